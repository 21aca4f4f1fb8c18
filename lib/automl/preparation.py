"""Check a user's table and turn it into a problem to train on. Every refusal comes here, before any fit."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from lib.automl import folds
from lib.automl.metric_choice import can_score, chosen_metric, smooth_metric
from lib.automl.options import Options, Table
from lib.ensemble.problem import Problem
from lib.tables.cells import Cells
from lib.tables.dates import as_times
from lib.tables.errors import InputError, counted, listed
from lib.tables.limits import check_size
from lib.tables.metrics import LABEL_METRICS, Metric, check_weights
from lib.tables.numbers import as_numbers
from lib.tables.schema import Schema
from lib.tables.target import Target, Task, unlabelled


@dataclass(frozen=True, eq=False)
class Prepared:
    name: str  # the target's
    columns: list[str]
    schema: Schema
    target: Target
    metric: Metric  # the user's. The problem's own, which steers the blend, may stand in for it
    problem: Problem
    split: str  # how the folds were drawn, in words
    notes: list[str]

    @property
    def reading_notes(self) -> list[str]:
        """How columns were read. These quote cells, so they are shown but never saved."""
        return [*self.target.notes, *self.schema.notes]


def prepare(table: Table, options: Options) -> Prepared:
    table, notes = usable_rows(table, options.drop_unlabelled, options.task)
    target = Target.of(table.target, options.task)
    metric = chosen_metric(target, table.weights, options)
    assignment, split = _folds(table, target, options)
    notes += _rare_classes(target, assignment, table.times is not None)
    schema = Schema.of(table.features)
    check_size(len(target.values), len(schema.sources), len(target.classes))
    features = schema.encode(table.features)

    steering = metric
    if metric.name in LABEL_METRICS:  # counts of right labels are too coarse to choose weights by
        steering = smooth_metric(metric.name, bool(target.classes))
    elif not can_score(metric, target, assignment == 0):
        steering = smooth_metric(metric.name, bool(target.classes))
        notes.append(
            f"One fold is too small or too uniform for {metric.name}, so {steering.name} guides the blend."
        )
    problem = Problem(
        features,
        schema.categorical,
        target.values,
        target.classes,
        steering,
        assignment[None],
        features[:0],
        table.weights,
        in_time_order=table.times is not None,
    )
    name = "prediction" if table.target.name is None else str(table.target.name)
    return Prepared(name, list(map(str, table.features)), schema, target, metric, problem, split, notes)


def usable_rows(table: Table, drop_unlabelled: bool, task: Task | None) -> tuple[Table, list[str]]:
    """The rows that count, with their weights as an array, and notes on the other rows."""
    count, notes = len(table.features), []
    given = {"labels": table.target, "weights": table.weights, "groups": table.groups, "times": table.times}
    for what, values in given.items():
        if values is not None and (shape := np.shape(values)) != (count,):
            raise InputError(f"The table has {count:,} rows, but the {what} have the shape {shape}.")
    target, weights, groups, times = (
        values if values is None or isinstance(values, pd.Series) else pd.Series(values, name=what)
        for what, values in given.items()
    )
    table = Table(table.features, target, None if weights is None else as_numbers(weights), groups, times)
    if drop_unlabelled and (blank := unlabelled(target, task)).any():
        table = table.only(~blank)
        notes.append(f"Left out {counted(blank.sum(), 'row')} with no target.")
    if weights is not None and (idle := check_weights(table.weights) == 0).any():
        table = table.only(~idle)
        notes.append(f"Left out {counted(idle.sum(), 'row')} of weight 0.")
    return table, notes


def _folds(table: Table, target: Target, options: Options) -> tuple[np.ndarray, str]:
    if table.groups is not None and table.times is not None:
        raise InputError("Folds follow either groups or time. Give one of the two.")
    if table.times is not None:
        times = as_times(table.times)
        _refuse_blanks("time", np.isnan(times))
        return folds.by_time(times, options.folds, len(target.classes)), "in time order"
    classes = target.values if target.classes else np.zeros(len(target.values), int)
    if table.groups is None:
        return folds.at_random(classes, options.folds, options.seed), "drawn at random"
    groups = Cells.of(table.groups).codes
    _refuse_blanks("group", groups < 0)
    return folds.by_group(groups, classes, options.folds, options.seed), "of whole groups"


def _refuse_blanks(what: str, blank: np.ndarray) -> None:
    if blank.any():
        raise InputError(
            f"The {what} is blank in {counted(blank.sum(), 'row')}. Fill it in, or drop those rows."
        )


def _rare_classes(target: Target, assignment: np.ndarray, in_time_order: bool) -> list[str]:
    always_trained = assignment == folds.NEVER_LEFT_OUT
    if in_time_order:
        rows, fate = always_trained, "occur only in the latest rows, so some folds cannot learn them"
    else:
        rows, fate = ~always_trained, "are too rare to leave out, so they are learned but not scored"
    numbers = np.setdiff1d(np.arange(len(target.classes)), target.values[rows]) if target.classes else ()
    return [f"These classes {fate}: {listed(target.classes[n] for n in numbers)}."] if len(numbers) else []
