"""LightGBM."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from lib.ensemble.families.base import Parameters, Patience, Shape, Training, likely_rounds

VERSION = 1
HYPERPARAMETERS = (  # noqa: SIM905
    "boosting_type cat_l2 cat_smooth colsample_bynode colsample_bytree drop_rate extra_trees "
    "learning_rate linear_tree max_bin max_cat_threshold max_cat_to_onehot max_depth min_child_samples "
    "min_child_weight min_data_in_leaf min_data_per_group min_split_gain n_estimators num_leaves "
    "path_smooth patience reg_alpha reg_lambda subsample "
).split()
LOSSES = {"squared_error": "l2", "absolute_error": "l1", "binary": "binary", "multiclass": "multiclass"}
LOSSES |= {"poisson": "poisson", "tweedie": "tweedie", "quantile": "quantile"}
REFUSALS: tuple[str, ...] = ("LightGBMError",)
MODULE = "lightgbm"
DISTRIBUTIONS: tuple[str, ...] = ("lightgbm",)
SECONDS_PER_OPERATION: tuple[float, ...] = (4.8e-08, 4.4e-10, 6.9e-10, 3.1e-09)
LEAVES = 31  # the library's default, which the paper's grid never changes


def effective(values: Parameters) -> Parameters:
    # The authors pass this as an alias of min_data_in_leaf, which overrides it.
    values.pop("min_child_weight", None)
    booster, _, frequency = values.pop("boosting_type", "gbdt_0").partition("_")
    if booster == "goss":
        values["data_sample_strategy"] = "goss"
    if booster == "dart":
        values["boosting"] = "dart"
    else:
        values.pop("drop_rate", None)
    if int(frequency or 0) and values.get("subsample", 1) < 1:
        values["bagging_freq"] = int(frequency)
    else:
        values.pop("subsample", None)
    if values.get("max_depth", 0) >= LEAVES - 1:
        del values["max_depth"]
    return values


def operations(parameters: Parameters, shape: Shape) -> list[float]:
    rounds = likely_rounds(parameters, 100)
    most = parameters.get("num_leaves", min(LEAVES, 2 ** parameters.get("max_depth", 5)))
    leaves = min(most, 1 + shape.rows / parameters.get("min_data_in_leaf", 20))
    share = parameters.get("colsample_bytree", 1)
    dropped = min(parameters.get("drop_rate", 0) * rounds / 2, 50)  # DART re-scores each tree that it drops
    per_tree = [
        shape.rows,
        shape.rows * shape.columns * share * math.log2(leaves),
        leaves * shape.bins(parameters.get("max_bin", 255)) * share,
        dropped * shape.rows * math.log2(leaves),
    ]
    return [rounds * shape.trees_per_round * count for count in per_tree]


@dataclass(frozen=True)
class Trees:
    booster: Any
    text: bytes  # kept, since writing it takes longer than many a fit's predictions

    def predict(self, features: np.ndarray) -> np.ndarray:
        return self.booster.predict(features, num_threads=1)

    def dump(self) -> bytes:
        return self.text


def fit(parameters: Parameters, training: Training) -> Trees:
    import lightgbm

    objective: Parameters = {"objective": LOSSES[training.objective.loss]}
    objective |= {"num_class": training.n_classes} if training.n_classes > 2 else {}
    objective |= training.objective.settings(tweedie="tweedie_variance_power", quantile="alpha")
    # Left to itself, LightGBM picks its histogram layout by timing both.
    fixed = {"num_threads": 1, "verbosity": -1, "deterministic": True, "force_col_wise": True}
    settings: Parameters = parameters | objective | fixed | {"seed": training.seed}
    rounds, patience = (
        settings.pop("n_estimators", 100),
        Patience(settings.pop("patience", 0), training.deadline),
    )
    rows, columns = training.rows, training.categorical.tolist()
    data = lightgbm.Dataset(
        rows.features, rows.target, weight=rows.weights, categorical_feature=columns, params=settings
    )
    booster = lightgbm.Booster(settings, data)
    if validation := training.validation:
        left_out = data.create_valid(
            validation.features, validation.target, validation.weights, params=data.params
        )
        booster.add_valid(left_out, "left out")
        least = training.objective.least_loss(validation.target, validation.weights)
    for _ in range(rounds):
        booster.update()
        training.deadline.check()
        if validation and not patience.goes_on(booster.eval_valid()[0][2] - least):
            break
    # Reading it back frees the training rows, and the rounds past the best.
    return load(booster.model_to_string(patience.best if validation else None).encode())


def load(saved: bytes) -> Trees:
    import lightgbm

    return Trees(lightgbm.Booster(model_str=saved.decode()), saved)
