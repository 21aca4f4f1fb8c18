"""Permutation importance: how far the loss rises when one of the user's columns is shuffled."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from lib.automl.metric_choice import smooth_metric
from lib.automl.model import Model
from lib.automl.options import Table
from lib.automl.scoring import labelled_rows
from lib.tables.errors import InputError, listed
from lib.tables.metrics import Metric

ROWS_AT_ONCE = 4000
GIVEN_ROWS = (100, 5000)
GIVEN_PREDICTIONS = 200_000  # shared among the columns, within those bounds


def importance_on(model: Model, table: Table) -> dict[str, Any] | None:
    """Of the whole model, on a user's labelled rows."""
    table, target = labelled_rows(model, table)
    if model.classes and len(unknown := table.target[target == len(model.classes)].unique()):
        raise InputError(f"The model knows no class {listed(unknown)}. It has {listed(model.classes)}.")
    features, metric = (
        model.schema.encode(table.features),
        smooth_metric(model.summary.metric, bool(model.classes)),
    )
    rows = int(np.clip(GIVEN_PREDICTIONS // len(model.schema.names), *GIVEN_ROWS))
    return permutation_importance(
        model.ensemble.predict, features, target, table.weights, model.schema.sources, metric, rows
    )


def permutation_importance(
    predict: Callable[[np.ndarray], np.ndarray],
    features: np.ndarray,
    target: np.ndarray,
    weights: np.ndarray | None,
    sources: list[str],
    metric: Metric,
    most_rows: int,
    ends: float = math.inf,
) -> dict[str, Any] | None:
    """None if the clock passes `ends` first. The features of one source, such as a date's, move together."""
    rows = np.random.default_rng(0).permutation(len(target))[:most_rows]
    features, target = features[rows], target[rows]
    scorer = metric.weighted(None if weights is None else weights[rows])
    names, source_of = list(dict.fromkeys(sources)), np.array(sources, object)
    # The rows are in random order, so the next row's value is a shuffle that leaves no row its own.
    shuffled = np.roll(features, 1, axis=0)
    masks = [np.zeros(len(sources), bool), *(source_of == name for name in names)]
    losses, step = [], max(ROWS_AT_ONCE // len(rows), 1)
    for start in range(0, len(masks), step):
        if time.monotonic() > ends:
            return None
        tables = [np.where(mask, shuffled, features) for mask in masks[start : start + step]]
        losses += [scorer.loss(target, each) for each in np.split(predict(np.vstack(tables)), len(tables))]
    rises = sorted(zip(names, np.subtract(losses[1:], losses[0]).tolist(), strict=True), key=lambda x: -x[1])
    return {"metric": metric.name, "rows": len(rows), "loss": losses[0], "rises": [list(x) for x in rises]}
