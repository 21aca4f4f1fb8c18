"""Small made-up tables with a signal, missing values and a categorical column."""

import numpy as np
import pandas as pd

from lib.ensemble.problem import Problem
from lib.ensemble.space import Config, Space

SPACE = Space.named("paper")
USUAL_METRIC = {"regression": "rmse", "binary": "auc", "multiclass": "nll"}
SENSIBLE = {
    "catboost": dict(
        bootstrap_type="MVS", border_count=32, grow_policy="SymmetricTree", l2_leaf_reg=3, learning_rate=0.2,
        max_depth=3, min_data_in_leaf=5, n_estimators=20, random_strength=1,
    ),
    "lgbm": dict(
        boosting_type="gbdt_1", colsample_bynode=1, colsample_bytree=1, drop_rate=0.1, learning_rate=0.2,
        max_bin=256, max_depth=3, min_child_weight=1, min_data_in_leaf=5, min_split_gain=0, n_estimators=20,
        reg_alpha=0, reg_lambda=1, subsample=0.8,
    ),
    "xgboost": dict(
        colsample_bylevel=1, colsample_bynode=1, colsample_bytree=1, gamma=0, learning_rate=0.2, max_depth=3,
        min_child_weight=1, n_estimators=20, reg_alpha=0, reg_lambda=1, subsample=0.8,
    ),
    "skmlp": dict(
        activation="relu", alpha=0.001, beta_1=0.9, beta_2=0.999, epsilon=1e-08, layers="32",
        learning_rate_init=0.01, max_iter=5000, n_iter_no_change=20, n_knots=10,
    ),
}  # fmt: skip


def config(family, **changes):
    return Config(family, dict(sorted((SENSIBLE[family] | changes).items())))


def table(kind, rows=240, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": rng.normal(size=rows), "noise": rng.normal(size=rows)})
    frame["colour"] = rng.choice(["red", "green", "blue"], rows)
    signal = 2 * frame["x"] + (frame["colour"] == "red") + rng.normal(0, 0.3, rows)
    frame.loc[::7, "noise"] = np.nan
    frame.loc[::11, "colour"] = None
    labels = {"binary": ["no", "yes"], "multiclass": ["low", "mid", "top"]}.get(kind)
    return frame.assign(y=pd.qcut(signal, len(labels), labels=labels).astype(str) if labels else signal + 20)


def problem(kind, metric=None, rows=240, repeats=1):
    frame = table(kind, rows)
    features = frame.drop(columns="y")
    return Problem.of(features, frame["y"], features[:9], kind, metric or USUAL_METRIC[kind], 2, repeats)
