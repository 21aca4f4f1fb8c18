"""Judge a fitted model on labelled rows that it was not trained on."""

import numpy as np

from lib.automl.model import Model
from lib.automl.table import Table
from lib.automl.threshold import as_judged
from lib.tables.errors import InputError, listed
from lib.tables.metrics import METRICS
from lib.tables.target import positions_of, quantities


def labelled_rows(model: Model, table: Table) -> tuple[Table, np.ndarray]:
    """The rows that have a target, and that target as the model numbers it."""
    table, _ = table.usable(True, "classification" if model.classes else "regression")
    if not len(table.target):
        raise InputError(f"No row has a value of {listed([model.target])}, so nothing can be scored.")
    return table, positions_of(table.target, model.classes) if model.classes else quantities(
        table.target, table.dialect
    )


def score_on(model: Model, table: Table) -> float:
    """By the model's own metric, which must be a named one. A class that it never met counts against it."""
    table, target = labelled_rows(model, table)
    metric = METRICS[model.summary.metric].weighted(table.weights)
    metric = metric if metric.positive is None else metric.scoring(model.summary.positive)
    outputs = model.outputs(table.features, dialect=table.dialect)
    return metric.score(metric.loss(target, as_judged(outputs, model.threshold)))
