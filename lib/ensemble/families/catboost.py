"""CatBoost."""

import math
from functools import partial
from types import SimpleNamespace

from lib.ensemble.families.base import Parameters, Predictor, Shape, Training

DISTRIBUTIONS: tuple[str, ...] = ("catboost",)
SECONDS_PER_OPERATION: tuple[float, ...] = (2e-07, 8.1e-10, 8.7e-09, 8.3e-09, 1.2e-06)
# A row's weight is an exponential draw to this power, in float32. At the grid's 50 it overflows, and
# CatBoost then fails or, worse, learns nothing.
HOTTEST = 25


def effective(values: Parameters) -> Parameters:
    if values.get("bootstrap_type", "").startswith("Bayesian_"):
        temperature = int(values["bootstrap_type"].removeprefix("Bayesian_"))
        values |= {"bootstrap_type": "Bayesian", "bagging_temperature": min(temperature, HOTTEST)}
    if values.get("grow_policy") == "SymmetricTree":
        values.pop("min_data_in_leaf", None)
    return values


def operations(parameters: Parameters, shape: Shape) -> list[float]:
    trees, depth = parameters.get("n_estimators", 1000), parameters.get("max_depth", 6)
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


def fit(parameters: Parameters, training: Training) -> Predictor:
    from catboost import CatBoost

    # The authors use MultiClass for two classes too.
    loss = "MultiClass" if training.n_classes else "MAE" if training.absolute_error else "RMSE"
    fixed = {"thread_count": 1, "allow_writing_files": False, "logging_level": "Silent"}
    model = CatBoost(parameters | fixed | {"loss_function": loss, "random_seed": training.seed})
    # CatBoost wraps a callback's exception in its own, so this one only asks it to stop.
    watch = SimpleNamespace(after_iteration=lambda _: not training.deadline.passed)
    model.fit(training.features, training.target, callbacks=[watch])
    training.deadline.check()
    output = "Probability" if training.n_classes else "RawFormulaVal"
    return partial(model.predict, prediction_type=output, thread_count=1)
