"""A network after RealMLP (Holzmüller et al. 2024), trained by Muon.

It is written in NumPy. The libraries that have it need torch, and draw from one global generator, so
folds on threads would not give one model for one seed.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from lib.ensemble import packing
from lib.ensemble.families import ridge
from lib.ensemble.families.base import Parameters, Shape, Training, best_checkpoint
from lib.ensemble.families.mlp_inputs import Inputs
from lib.ensemble.families.muon import Muon
from lib.ensemble.families.periodic_network import EMBEDDING, PeriodicNetwork
from lib.ensemble.families.skmlp import ACTIVATIONS

VERSION = 1
DEFAULTS: Parameters = {"dropout": 0.1, "frequency": 0.3, "layers": "128-128-128", "learning_rate": 0.012}
DEFAULTS |= {"patience": 10, "scaling": "standard", "steps": 400, "weight_decay": 0.1}
HYPERPARAMETERS = list(DEFAULTS)
LOSSES = ("poisson",)
REFUSALS: tuple[str, ...] = ()
MODULE = "numpy"
DISTRIBUTIONS: tuple[str, ...] = ()
SECONDS_PER_OPERATION: tuple[float, ...] = (1.5e-08, 1e-10)
MOST_COLUMNS, MOST_EMBEDDED, ROWS_AT_ONCE = 400, 100, 1000
CHECKS = 25  # of the validation loss, evenly spaced. Patience counts these
SPEEDS = [3, 3, 1, 6]  # factors on the rate, for the weights that come before the layers


def effective(values: Parameters) -> Parameters:
    return DEFAULTS | values


def operations(parameters: Parameters, shape: Shape) -> list[float]:
    steps, batch = _schedule(parameters["steps"], shape.rows)
    inputs = min(shape.columns, MOST_COLUMNS) + EMBEDDING * min((shape.distinct > 2).sum(), MOST_EMBEDDED)
    weights = sum(map(math.prod, pairwise([inputs, *_hidden_widths(parameters)])))
    return [steps * weights, steps * weights * batch]


@dataclass(frozen=True)
class RealMLP:
    columns: np.ndarray
    inputs: Inputs
    network: PeriodicNetwork
    link: str
    bounds: list[float]  # a prediction stays within the training targets' range

    def predict(self, features: np.ndarray) -> np.ndarray:
        return self.predict_scaled(self.inputs(features[:, self.columns]))

    def predict_scaled(self, values: np.ndarray) -> np.ndarray:
        parts = np.array_split(values, math.ceil(len(values) / ROWS_AT_ONCE))
        scores = np.vstack([self.network.forward(part)[0] for part in parts], dtype=float)
        predictions = np.clip(ACTIVATIONS[self.link](scores), self.bounds[0], self.bounds[1])
        return predictions[:, 0] if predictions.shape[1] == 1 else predictions

    def dump(self) -> bytes:
        return packing.dump(self)


def fit(parameters: Parameters, training: Training) -> RealMLP:
    assert training.validation
    rows, validation, columns = training.rows, training.validation, ridge.narrowed(training, MOST_COLUMNS)
    inputs = Inputs.of(rows.features[:, columns], parameters["scaling"], None)
    values, validation_values = inputs(rows.features[:, columns]), inputs(validation.features[:, columns])
    targets, link = ridge.as_columns(rows.target, training.n_classes), training.link
    numeric = np.flatnonzero(((values != 0) & (values != 1)).any(axis=0))[:MOST_EMBEDDED]
    widths = [values.shape[1], *_hidden_widths(parameters), targets.shape[1]]
    rng = np.random.default_rng(training.seed)
    network = PeriodicNetwork.drawn(numeric, widths, parameters["frequency"], rng)
    network.weights[-1] += ridge.intercepts(np.average(targets, 0, rows.weights), link)
    weights = np.ones(len(values)) if rows.weights is None else rows.weights
    shares = weights[:, None].astype(np.float32)

    def gradient(scores: np.ndarray, batch: np.ndarray) -> np.ndarray:
        return (ACTIVATIONS[link](scores) - targets[batch]) * shares[batch] / len(batch)

    bounds = [float(targets.min()), float(targets.max())]
    networks = _descend(network, values, gradient, parameters, rng)
    models = (RealMLP(columns, inputs, each, link, bounds) for each in networks)
    with np.errstate(over="ignore", under="ignore", invalid="ignore"):
        checkpoints = ((model, model.predict_scaled(validation_values)) for model in models)
        return best_checkpoint(checkpoints, validation, parameters["patience"], training)


def load(saved: bytes) -> RealMLP:
    fields = packing.load(saved)
    parts = {"inputs": Inputs(**fields["inputs"]), "network": PeriodicNetwork(**fields["network"])}
    return RealMLP(**fields | parts)


def _descend(
    network: PeriodicNetwork,
    values: np.ndarray,
    gradient: Callable[[np.ndarray, np.ndarray], np.ndarray],
    parameters: Parameters,
    rng: np.random.Generator,
) -> Iterator[PeriodicNetwork]:
    """Train, and at each of the checks yield a running average of the weights."""
    layers, decay = (len(network.weights) - len(SPEEDS)) // 2, parameters["weight_decay"]
    optimiser = Muon(
        network.weights,
        matrices=range(len(SPEEDS), len(network.weights) - 2, 2),
        speeds=SPEEDS + [1, 1] * layers,
        decays=[0, 0, decay, decay] + [decay, 0] * layers,
    )
    network, average = replace(network, weights=optimiser.parts(optimiser.flat)), optimiser.flat
    (steps, size), order = _schedule(parameters["steps"], len(values)), np.empty(0, int)
    for step in range(1, steps + 1):
        order = order if len(order) >= size else rng.permutation(len(values))
        batch, order, left = order[:size], order[size:], 1 - step / steps
        dropout = _dropout(parameters["dropout"] * min(1, 2 * left), rng)
        scores, backward = network.forward(values[batch], dropout)
        # The rate warms up, holds, and falls to 0.
        rate = parameters["learning_rate"] * min(20 * (1 - left), 1, 1.4 * left)
        optimiser.step(backward(gradient(scores, batch)), rate)
        average = average + (optimiser.flat - average) * (CHECKS / steps)
        if step % (steps // CHECKS) == 0:
            yield replace(network, weights=optimiser.parts(average))


def _dropout(share: float, rng: np.random.Generator) -> Callable[[np.ndarray], np.ndarray] | None:
    def mask(outputs: np.ndarray) -> np.ndarray:
        draws = np.frombuffer(rng.bytes(outputs.size), np.uint8)  # far quicker than drawing floats
        return (draws >= dropped).reshape(outputs.shape) * np.float32(256 / (256 - dropped))

    return mask if (dropped := int(256 * share)) else None


def _schedule(steps: int, rows: int) -> tuple[int, int]:
    """The number of steps and the batch's size. Both grow with the cube root of the rows, in thousands."""
    growth = math.cbrt(rows / 1000)
    return CHECKS * math.ceil(steps * growth / CHECKS), min(rows, round(128 * growth))


def _hidden_widths(parameters: Parameters) -> list[int]:
    return [int(width) for width in str(parameters["layers"]).split("-")]
