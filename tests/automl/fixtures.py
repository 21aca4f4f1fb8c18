"""Cheap configurations of the tuned space, so that no test depends on the shipped portfolio."""

from lib.automl.options import Options
from lib.automl.preparation import prepare
from lib.automl.proposals import Proposals
from lib.automl.table import Table
from lib.automl.training import train
from lib.ensemble.space import Config

TREES = dict(categoricals="native", learning_rate=0.3, n_estimators=25, patience=5)
CHEAP = {
    "lgbm": Config("lgbm", TREES | dict(num_leaves=6, min_data_in_leaf=2, min_data_per_group=2)),
    "xgboost": Config("xgboost", TREES | dict(max_depth=2)),
    "catboost": Config("catboost", TREES | dict(max_depth=2, border_count=32)),
    "skmlp": Config(
        "skmlp",
        dict(layers="8", learning_rate_init=0.03, batches=4, max_iter=8, patience=3, scaling="standard"),
    ),
}


def prepared_of(frame, weights=None, groups=None, times=None, fold_ids=None, **options):
    return prepare(
        Table(frame.drop(columns="y"), frame["y"], weights, groups, times, fold_ids), Options(**options)
    )


def fitted(frame, families=("lgbm",), weights=None, groups=None, times=None, started=0.0, **options):
    options = dict(folds=3, threads=1) | options
    proposals = [Proposals("given", [CHEAP[family] for family in families])]
    return train(
        prepared_of(frame, weights, groups, times, **options), proposals, Options(**options), started
    )
