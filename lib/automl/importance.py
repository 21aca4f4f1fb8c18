"""Permutation importance: how far the loss rises when one of the user's columns is shuffled."""

import math
import time
from collections.abc import Callable

import numpy as np

from lib.automl.metric_choice import smooth_metric
from lib.automl.model import Importance, Model
from lib.automl.scoring import labelled_rows
from lib.automl.table import Table
from lib.tables.metrics import Metric
from lib.tables.typed import TypedTable

ROWS_AT_ONCE = 4000
GIVEN_ROWS = (100, 5000)
GIVEN_PREDICTIONS = 200_000  # shared among the columns, within those bounds


def importance_on(model: Model, table: Table) -> Importance | None:
    """The permutation importance for the whole blend, on a user's labelled rows."""
    table, target = labelled_rows(model, table, [])
    features, metric = (
        model.read(table.features, None, table.dialect),
        smooth_metric(model.summary.metric, bool(model.classes)),
    )
    rows = int(np.clip(GIVEN_PREDICTIONS // len(model.schema.names), *GIVEN_ROWS))
    return permutation_importance(model.outputs_of, features, target, table.weights, metric, rows)


def permutation_importance(
    predict: Callable[[TypedTable], np.ndarray],
    table: TypedTable,
    target: np.ndarray,
    weights: np.ndarray | None,
    metric: Metric,
    most_rows: int,
    ends: float = math.inf,
) -> Importance | None:
    """None if the clock passes `ends` first. The features of one source, such as a date's, move together."""
    rows = np.random.default_rng(0).permutation(len(target))[:most_rows]
    table, target = table.take(rows), target[rows]
    scorer = metric.weighted(None if weights is None else weights[rows])
    names, own = list(dict.fromkeys(table.sources)), np.arange(len(rows))
    # The rows are in random order, so the next row's value is a shuffle that leaves no row its own.
    turns, shuffled = [None, *names], np.roll(own, 1)
    losses, step = [], max(ROWS_AT_ONCE // len(rows), 1)
    for start in range(0, len(turns), step):
        if time.monotonic() > ends:
            return None
        batch = turns[start : start + step]
        donors = {
            name: np.concatenate([shuffled if turn == name else own for turn in batch])
            for name in batch
            if name is not None
        }
        predictions = predict(table.take(np.tile(own, len(batch)), donors))
        losses += [scorer.loss(target, each) for each in np.split(predictions, len(batch))]
    rises = sorted(zip(names, np.subtract(losses[1:], losses[0]).tolist(), strict=True), key=lambda x: -x[1])
    return {"metric": metric.name, "rows": len(rows), "loss": losses[0], "rises": rises}
