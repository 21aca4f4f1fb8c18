"""Judge a fitted model on labelled rows that it was not trained on."""

import numpy as np

from lib.automl.model import Model
from lib.automl.options import Table
from lib.automl.preparation import usable_rows
from lib.automl.threshold import as_judged
from lib.tables.cells import text_of
from lib.tables.columns import codes_of
from lib.tables.errors import InputError, listed
from lib.tables.metrics import METRICS
from lib.tables.target import Target


def labelled_rows(model: Model, table: Table) -> tuple[Table, np.ndarray]:
    """The rows that have a target, and that target as the model numbers it."""
    table, _ = usable_rows(table, True, "classification" if model.classes else "regression")
    if not len(table.target):
        raise InputError(f"No row has a value of {listed([model.target])}, so nothing can be scored.")
    if not model.classes:
        return table, Target.of(table.target, "regression").values
    # As text, since a file's labels are text even if the model's are not.
    return table, codes_of(table.target.map(text_of), list(map(text_of, model.classes)))


def score_on(model: Model, table: Table) -> float:
    """By the model's own metric, which must be a named one. A class that it never met counts against it."""
    table, target = labelled_rows(model, table)
    metric = METRICS[model.summary.metric].weighted(table.weights)
    return metric.score(metric.loss(target, as_judged(model.outputs(table.features), model.threshold)))
