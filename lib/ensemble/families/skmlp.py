"""scikit-learn's multilayer perceptron."""

import io
import itertools
import json
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from lib.ensemble.families.base import Parameters, Refused, Rows, Shape, Training, best_checkpoint
from lib.ensemble.families.mlp_inputs import Inputs
from lib.store import plain, read_arrays

VERSION = 1
HYPERPARAMETERS = (  # noqa: SIM905
    "activation alpha batch_size batches beta_1 beta_2 epsilon layers learning_rate_init max_iter "
    "n_iter_no_change n_knots patience scaling tol "
).split()
LOSSES = ("poisson",)
REFUSALS: tuple[str, ...] = ("InvalidParameterError",)
MODULE = "sklearn.neural_network"
DISTRIBUTIONS: tuple[str, ...] = ("scikit-learn",)
SECONDS_PER_OPERATION: tuple[float, ...] = (1.2e-06, 6.6e-11)
LARGEST_BATCH = 512
NEWEST_SHARE = 0.25  # of the latest epoch's weights, in their running average


def _softmax(values: np.ndarray) -> np.ndarray:
    powers = np.exp(values - values.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


ACTIVATIONS: dict[str, Any] = {
    "relu": lambda values: np.maximum(values, 0),
    "tanh": np.tanh,
    "logistic": lambda values: 0.5 + 0.5 * np.tanh(values / 2),
    "softmax": _softmax,
    "identity": lambda values: values,
    "exp": np.exp,
}


def effective(values: Parameters) -> Parameters:
    if "layers" in values:
        values["hidden_layer_sizes"] = [int(width) for width in values.pop("layers").split("-")]
    if values.get("n_knots") == 0:
        del values["n_knots"]
    return values


def operations(parameters: Parameters, shape: Shape) -> list[float]:
    splines = (parameters.get("n_knots", -1) + 1) * int((shape.distinct > 2).sum())
    widths = [shape.columns + splines, *parameters.get("hidden_layer_sizes", [100]), shape.trees_per_round]
    weights = sum(inputs * outputs for inputs, outputs in itertools.pairwise(widths))
    # Early stopping usually ends a fit after a few times its patience.
    patience = parameters.get("patience", parameters.get("n_iter_no_change"))
    epochs = 10 + 2 * patience if patience else 200
    return [epochs * shape.rows, epochs * shape.rows * weights]


@dataclass(frozen=True)
class Network:
    """A fitted network as plain arrays, which outlive any release of the library."""

    inputs: Inputs
    layers: list[np.ndarray]  # each layer's weights, then each layer's biases
    activation: str
    output: str
    centre: float = 0.0
    spread: float = 1.0

    def predict(self, features: np.ndarray) -> np.ndarray:
        return self.forward(self.inputs(features)).astype(np.float64) * self.spread + self.centre

    def forward(self, values: np.ndarray) -> np.ndarray:
        depth = len(self.layers) // 2
        for layer in range(depth):
            name = self.activation if layer < depth - 1 else self.output
            values = ACTIVATIONS[name](values @ self.layers[layer] + self.layers[depth + layer])
        return values[:, 0] if values.shape[1] == 1 else values

    def dump(self) -> bytes:
        rest = json.dumps(asdict(replace(self, layers=[])), default=plain).encode()
        np.savez(file := io.BytesIO(), np.frombuffer(rest, np.uint8), *self.layers)
        return file.getvalue()


def load(saved: bytes) -> Network:
    rest, *layers = read_arrays(io.BytesIO(saved)).values()
    fields = json.loads(rest.tobytes())
    return Network(**fields | {"inputs": Inputs(**fields["inputs"]), "layers": layers})


def fit(parameters: Parameters, training: Training) -> Network:
    from sklearn.neural_network import MLPClassifier, MLPRegressor

    settings, rows = dict(parameters), training.rows
    inputs = Inputs.of(rows.features, settings.pop("scaling", None), settings.pop("n_knots", None))
    centre, spread = (0.0, 1.0) if training.n_classes else (rows.target.mean(), rows.target.std())
    if training.objective.log_link:
        centre, spread, settings["loss"] = 0.0, centre, "poisson"

    def prepared(rows: Rows) -> Rows:
        target = rows.target if training.n_classes else ((rows.target - centre) / spread).astype(np.float32)
        return Rows(inputs(rows.features), target, rows.weights)

    network = Network(inputs, [], settings.get("activation", "relu"), training.link, centre, spread)
    kind = MLPClassifier if training.n_classes else MLPRegressor
    with np.errstate(all="ignore"), _divergence_refused():
        if training.validation:
            return _fit_averaged(
                kind, settings, network, prepared(rows), prepared(training.validation), training
            )
        return replace(network, layers=_fit_as_the_library_does(kind, settings, prepared(rows), training))


@contextmanager
def _divergence_refused() -> Iterator[None]:
    """scikit-learn reports weights that have blown up as a plain ValueError, as it does a
    caller's mistakes.
    """
    try:
        yield
    except ValueError as error:
        if "non-finite" in str(error) or "contains NaN" in str(error):
            raise Refused("the network diverged") from error
        raise


def _fit_as_the_library_does(
    kind: Any, settings: Parameters, rows: Rows, training: Training
) -> list[np.ndarray]:
    from sklearn.exceptions import ConvergenceWarning

    class Watched(kind):
        # The one method that runs after each epoch: the library offers no callback.
        def _update_no_improvement_count(self, *arguments: Any) -> None:
            training.deadline.check()
            super()._update_no_improvement_count(*arguments)

    # Its early stopping needs two validation rows, and for two classes a stratified split.
    can_hold_out = len(rows.target) > 20 and (training.n_classes != 2 or np.bincount(rows.target).min() > 1)
    stops_early = "n_iter_no_change" in settings and bool(can_hold_out)
    model = Watched(**settings, early_stopping=stops_early, random_state=training.seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        # scikit-learn would swallow Ctrl-C and hand back a half-trained network.
        warnings.filterwarnings("error", "Training interrupted", UserWarning)
        model.fit(rows.features, rows.target, rows.weights)
    return [*model.coefs_, *model.intercepts_]


def _fit_averaged(
    kind: Any, settings: Parameters, network: Network, rows: Rows, validation: Rows, training: Training
) -> Network:
    """Keep a running average of the weights, which settles as a falling learning rate would."""
    patience, epochs = settings.pop("patience"), settings.pop("max_iter")
    count = len(rows.target)
    settings["batch_size"] = min(count, int(np.clip(count // settings.pop("batches"), 16, LARGEST_BATCH)))
    model = kind(**settings, random_state=np.random.RandomState(training.seed))
    classes = {"classes": np.arange(training.n_classes)} if training.n_classes else {}

    def checkpoints(network: Network) -> Iterator[tuple[Network, np.ndarray]]:
        for epoch in range(1, epochs + 1):
            model.partial_fit(rows.features, rows.target, sample_weight=rows.weights, **classes)
            latest, share = [*model.coefs_, *model.intercepts_], max(NEWEST_SHARE, 2 / (epoch + 1))
            pairs = zip(latest, network.layers or latest, strict=True)
            network = replace(network, layers=[share * new + (1 - share) * old for new, old in pairs])
            yield network, network.forward(validation.features)

    return best_checkpoint(checkpoints(network), validation, patience, training)
