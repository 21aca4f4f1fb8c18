"""XGBoost."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from lib.ensemble.families.base import Parameters, Patience, Rows, Shape, Training, likely_rounds

VERSION = 1
HYPERPARAMETERS = (  # noqa: SIM905
    "colsample_bylevel colsample_bynode colsample_bytree gamma grow_policy learning_rate "
    "max_cat_to_onehot max_delta_step max_depth max_leaves min_child_weight n_estimators "
    "num_parallel_tree patience reg_alpha reg_lambda subsample "
).split()
LOSSES = {
    "squared_error": "reg:squarederror",
    "absolute_error": "reg:absoluteerror",
    "binary": "binary:logistic",
    "multiclass": "multi:softprob",
    "poisson": "count:poisson",
    "tweedie": "reg:tweedie",
    "quantile": "reg:quantileerror",
}
REFUSALS: tuple[str, ...] = ("XGBoostError",)
MODULE = "xgboost"
DISTRIBUTIONS: tuple[str, ...] = ("xgboost", "xgboost-cpu")
SECONDS_PER_OPERATION: tuple[float, ...] = (5.8e-05, 1.3e-08, 2.4e-10, 1e-10)


def effective(values: Parameters) -> Parameters:
    return values


def operations(parameters: Parameters, shape: Shape) -> list[float]:
    depth = parameters.get("max_depth", 6)
    leaves = min(2**depth, 1 + shape.rows / (5 * parameters.get("min_child_weight", 1)))
    per_tree = [
        1,
        shape.rows,
        shape.rows * shape.columns * math.log2(leaves),
        leaves * shape.bins(256),
    ]
    return [likely_rounds(parameters, 100) * shape.trees_per_round * count for count in per_tree]


@dataclass(frozen=True)
class Trees:
    booster: Any

    def predict(self, features: np.ndarray) -> np.ndarray:
        return self.booster.inplace_predict(features)

    def dump(self) -> bytes:
        return bytes(self.booster.save_raw("ubj"))


def fit(parameters: Parameters, training: Training) -> Trees:
    import xgboost

    objective: Parameters = {"objective": LOSSES[training.objective.loss]}
    objective |= {"num_class": training.n_classes} if training.n_classes > 2 else {}
    objective |= training.objective.settings(tweedie="tweedie_variance_power", quantile="quantile_alpha")
    # Without seed_per_iteration, draws come from a generator that earlier fits have advanced.
    fixed = {"nthread": 1, "verbosity": 0, "seed_per_iteration": True}
    settings: Parameters = parameters | objective | fixed | {"seed": training.seed}
    rounds, patience = (
        settings.pop("n_estimators", 100),
        Patience(settings.pop("patience", 0), training.deadline),
    )
    rows, validation = training.rows, training.validation
    columns: Parameters = {"nthread": 1}
    if len(training.categorical):
        types = np.where(np.isin(range(rows.features.shape[1]), training.categorical), "c", "q")
        columns |= {"feature_types": types.tolist(), "enable_categorical": True}
    data = xgboost.QuantileDMatrix(rows.features, rows.target, weight=rows.weights, **columns)
    left_out = validation and xgboost.DMatrix(
        validation.features, validation.target, weight=validation.weights, **columns
    )
    booster = xgboost.Booster(settings, [data, left_out] if validation else [data])

    def loss_on(rows: Rows) -> float:
        if training.objective.log_link:  # XGBoost's own measures are not 0 for perfect predictions
            return training.objective.stopping_loss(rows.target, booster.predict(left_out), rows.weights)
        return float(booster.eval(left_out).rpartition(":")[2])

    for iteration in range(rounds):
        booster.update(data, iteration)
        training.deadline.check()
        if validation and not patience.goes_on(loss_on(validation)):
            break
    return Trees(booster[: patience.best] if validation else booster)


def load(saved: bytes) -> Trees:
    import xgboost

    booster = xgboost.Booster({"nthread": 1})
    booster.load_model(bytearray(saved))
    return Trees(booster)
