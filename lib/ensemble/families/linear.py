"""A ridge or logistic regression. With splines it is an additive model."""

from dataclasses import dataclass

import numpy as np

from lib.ensemble import packing
from lib.ensemble.families import ridge
from lib.ensemble.families.base import Parameters, Rows, Shape, Training
from lib.ensemble.families.mlp_inputs import Inputs
from lib.ensemble.families.ridge import Ridge

VERSION = 1
HYPERPARAMETERS = ["n_knots", "patience", "scaling"]
REFUSALS: tuple[str, ...] = ("LinAlgError",)
MODULE = "scipy.optimize"
DISTRIBUTIONS: tuple[str, ...] = ("scipy",)
SECONDS_PER_OPERATION: tuple[float, ...] = (3e-08,)
MOST_INPUTS, MOST_CELLS = 1200, 30_000_000


def effective(values: Parameters) -> Parameters:
    return {"n_knots": 0, "patience": 2, "scaling": "standard"} | values


def operations(parameters: Parameters, shape: Shape) -> list[float]:
    inputs = min(shape.columns + parameters["n_knots"] * int((shape.distinct > 2).sum()), MOST_INPUTS)
    return [min(shape.rows * inputs, MOST_CELLS) * shape.trees_per_round]


@dataclass(frozen=True)
class Linear:
    columns: np.ndarray
    inputs: Inputs
    ridge: Ridge

    def predict(self, features: np.ndarray) -> np.ndarray:
        return self.ridge(self.inputs(features[:, self.columns]))

    def dump(self) -> bytes:
        return packing.dump(self)


def fit(parameters: Parameters, training: Training) -> Linear:
    assert training.validation
    knots, rows = parameters["n_knots"], training.rows
    columns = ridge.narrowed(training, MOST_INPUTS // (1 + knots))
    inputs = Inputs.of(rows.features[:, columns], parameters["scaling"], knots)
    left_out = inputs(training.validation.features[:, columns])
    rows = rows.take(ridge.sampled(training, MOST_CELLS // left_out.shape[1]))
    rows = Rows(inputs(rows.features[:, columns]), rows.target, rows.weights)
    return Linear(columns, inputs, ridge.fit_ridge(rows, left_out, training, parameters["patience"]))


def load(saved: bytes) -> Linear:
    fields = packing.load(saved)
    return Linear(fields["columns"], Inputs(**fields["inputs"]), Ridge(**fields["ridge"]))
