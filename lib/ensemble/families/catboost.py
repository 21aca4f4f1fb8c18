"""CatBoost."""

import math
import tempfile
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from lib.ensemble.families.base import Parameters, Patience, Rows, Shape, Training, likely_rounds

VERSION = 1
HYPERPARAMETERS = (  # noqa: SIM905
    "bagging_temperature boosting_type bootstrap_type border_count colsample_bylevel grow_policy "
    "l2_leaf_reg leaf_estimation_iterations learning_rate max_ctr_complexity max_depth max_leaves "
    "min_data_in_leaf n_estimators one_hot_max_size patience random_strength subsample "
).split()
LOSSES = {"squared_error": "RMSE", "absolute_error": "MAE", "binary": "Logloss", "multiclass": "MultiClass"}
LOSSES |= {"poisson": "Poisson", "tweedie": "Tweedie:variance_power={}", "quantile": "Quantile:alpha={}"}
REFUSALS: tuple[str, ...] = ("CatBoostError",)
MODULE = "catboost"
DISTRIBUTIONS: tuple[str, ...] = ("catboost",)
SECONDS_PER_OPERATION: tuple[float, ...] = (2e-07, 8.1e-10, 8.7e-09, 8.3e-09, 1.2e-06)
# A row's weight is an exponential draw to this power, in float32. At the grid's 50 it overflows, and
# CatBoost then fails or, worse, learns nothing.
HOTTEST = 25
MOST_ONE_HOT = 16  # a column with more levels is encoded by statistics of the target
# Those are made for each class, so with many classes one prior and one order of the rows must do.
# `has_time` takes the rows in the order given. Unless both lists are set, CatBoost prints a warning.
FEWER_STATISTICS = {"has_time": True} | dict.fromkeys(
    ("simple_ctr", "combinations_ctr"), ("Borders:Prior=0.5/1",)
)


def effective(values: Parameters) -> Parameters:
    if values.get("bootstrap_type", "").startswith("Bayesian_"):
        temperature = int(values["bootstrap_type"].removeprefix("Bayesian_"))
        values |= {"bootstrap_type": "Bayesian", "bagging_temperature": min(temperature, HOTTEST)}
    if values.get("grow_policy") == "SymmetricTree":
        values.pop("min_data_in_leaf", None)
    return values


def operations(parameters: Parameters, shape: Shape) -> list[float]:
    trees, depth = likely_rounds(parameters, 1000), parameters.get("max_depth", 6)
    outputs, bins = shape.n_classes or 1, shape.bins(parameters.get("border_count", 254))
    policy = parameters.get("grow_policy", "SymmetricTree")
    symmetric = policy == "SymmetricTree"
    leaves = min(2**depth, 31) if policy == "Lossguide" else 2**depth
    if not symmetric:  # such a tree cannot outgrow its rows
        leaves = min(leaves, 1 + 2 * shape.rows / (parameters.get("min_data_in_leaf", 1) + 4))
    levels = math.log2(leaves)
    per_tree = [
        shape.rows * outputs,
        shape.rows * shape.columns * levels * outputs,
        leaves * bins * outputs * symmetric,
        leaves * bins * outputs * (not symmetric),
        leaves * shape.columns * (not symmetric),
    ]
    return [trees * count for count in per_tree]


@dataclass(frozen=True)
class Trees:
    model: Any

    def predict(self, features: np.ndarray) -> np.ndarray:
        classifies = len(self.model.classes_) > 0
        log_link = self.model.get_all_params()["loss_function"].startswith(("Poisson", "Tweedie"))
        kind = "Probability" if classifies else "Exponent" if log_link else "RawFormulaVal"
        table = _table(features, self.model.get_cat_feature_indices())
        return self.model.predict(table, kind, thread_count=1)

    def dump(self) -> bytes:
        from catboost import CatBoostError

        with tempfile.TemporaryDirectory() as folder:  # CatBoost saves to files alone
            try:
                self.model.save_model(file := Path(folder, "model.cbm"))
            except CatBoostError as error:
                raise OSError(
                    f"A model could not be written in {Path(folder).parent}. Is the disk full?"
                ) from error
            return file.read_bytes()


def fit(parameters: Parameters, training: Training) -> Trees:
    from catboost import CatBoost, Pool

    def pool(rows: Rows) -> Pool:
        columns = training.categorical.tolist()
        return Pool(_table(rows.features, columns), rows.target, columns, weight=rows.weights, thread_count=1)

    settings: Parameters = parameters | {
        "thread_count": 1,
        "allow_writing_files": False,
        "logging_level": "Silent",
    }
    rows, patience = training.rows, Patience(settings.pop("patience", 0), training.deadline)
    # The authors use MultiClass for two classes too.
    loss = "MultiClass" if training.n_classes and not training.validation else LOSSES[training.objective.loss]
    loss = loss.format(training.objective.metric.parameter)
    if training.validation:
        least = training.objective.least_loss(training.validation.target, training.validation.weights)
        # Combinations of categorical columns, and repeated steps in a leaf, cost more than they give.
        settings = {
            "max_ctr_complexity": 1,
            "one_hot_max_size": MOST_ONE_HOT,
            "leaf_estimation_iterations": 1,
        } | settings
        if training.n_classes > 2 and (rows.features[:, training.categorical] >= MOST_ONE_HOT).any():
            settings |= FEWER_STATISTICS
            rows = rows.take(np.random.default_rng(training.seed).permutation(len(rows.target)))

    # CatBoost wraps a callback's exception in its own, so this one only asks it to stop.
    def goes_on(info: Any) -> bool:
        losses = next(iter(info.metrics["validation"].values())) if training.validation else None
        stalled = losses and not patience.goes_on(losses[-1] - least)
        return not stalled and not training.deadline.passed

    model = CatBoost(settings | {"loss_function": loss, "random_seed": training.seed})
    validation = training.validation and pool(training.validation)
    model.fit(pool(rows), eval_set=validation, callbacks=[SimpleNamespace(after_iteration=goes_on)])
    training.deadline.check()
    return Trees(model)


def load(saved: bytes) -> Trees:
    from catboost import CatBoost

    return Trees(CatBoost().load_model(blob=saved))


def _table(features: np.ndarray, categorical: list[int]) -> np.ndarray | pd.DataFrame:
    """CatBoost takes levels as whole numbers, none of them missing."""
    if not categorical:
        return features
    codes = np.nan_to_num(features[:, categorical], nan=-1).astype(np.int32)
    return pd.DataFrame(
        dict(enumerate(features.T)) | dict(zip(categorical, codes.T, strict=True)), copy=False
    )
