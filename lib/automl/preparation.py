"""Check a user's table and turn it into a problem to train on. Every refusal comes here, before any fit."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from lib.automl.copies import copy_groups, joined
from lib.automl.metric_choice import can_score, chosen_metric, smooth_metric, task_for
from lib.automl.options import Options
from lib.automl.table import Table
from lib.ensemble import folds
from lib.ensemble.problem import Problem
from lib.tables.cells import Cells
from lib.tables.dates import as_times
from lib.tables.errors import InputError, counted, listed
from lib.tables.limits import check_size
from lib.tables.metrics import Metric
from lib.tables.schema import Schema
from lib.tables.target import Target

FINAL_FOLDS = 5  # drawn at random, on which a blend that was chosen in time order is trained anew


@dataclass(frozen=True, eq=False)
class Prepared:
    name: str  # the target's
    columns: list[str]
    schema: Schema
    target: Target
    metric: Metric  # the user's. The blend may be chosen by another: `problem.metric`
    problem: Problem
    split: str  # how the folds were drawn, in words
    final_folds: np.ndarray | None  # if the problem's folds never train on the latest rows
    notes: list[str]
    features: pd.DataFrame  # as they were given, of the rows that count
    units: np.ndarray  # each row's time, or else its group: what no fold may split
    file_notes: tuple[str, ...] = ()  # how the file was read, if the table came from one

    @property
    def positive(self) -> int:
        """Of two classes, the one whose precision and recall are shown."""
        if self.metric.positive is not None:
            return self.metric.positive
        return self.target.positive_class() if self.target.kind == "binary" else 1

    @property
    def reading_notes(self) -> list[str]:
        """How the file and its columns were read. These quote cells, so they are shown but never saved."""
        return [*self.file_notes, *self.target.notes, *self.schema.notes]


def prepare(table: Table, options: Options) -> Prepared:
    task = task_for(options)
    table, notes = table.usable(options.drop_unlabelled, task)
    target = Target.of(table.target, task, table.dialect)
    metric = chosen_metric(target, table.weights, options)
    schema = Schema.of(table.features, table.dialect)
    check_size(len(target.values), len(schema.sources), len(target.classes))
    typed = schema.read(table.features, None, table.dialect)
    strata = target.strata
    copies, in_time_order = copy_groups(typed, target.values), table.times is not None
    assignment, split, units = _folds(table, strata, copies, options, notes)
    notes += _rare_classes(target, assignment, in_time_order)

    blend_metric = metric
    if metric.of_labels:  # counts of right labels are too coarse to choose weights by
        blend_metric = smooth_metric(metric.name, bool(target.classes))
    elif not can_score(metric, target, assignment == 0):
        blend_metric = smooth_metric(metric.name, bool(target.classes))
        notes.append(
            f"One fold is too small or too uniform for {metric.name}, "
            f"so {blend_metric.name} guides the blend."
        )
    problem = Problem(
        typed,
        target.values,
        target.classes,
        blend_metric,
        assignment[None],
        None,
        table.weights,
        in_time_order,
    )
    final_folds = None
    if in_time_order:
        originals = np.arange(len(strata)) if copies is None else copies
        final_folds = folds.deal(
            np.zeros(originals.max() + 1), min(FINAL_FOLDS, originals.max() + 1), 1, options.seed
        )[:, originals]
    name = "prediction" if table.target.name is None else str(table.target.name)
    return Prepared(
        name,
        list(map(str, table.features)),
        schema,
        target,
        metric,
        problem,
        split,
        final_folds,
        notes,
        table.features,
        units,
    )


def _folds(
    table: Table, strata: np.ndarray, copies: np.ndarray | None, options: Options, notes: list[str]
) -> tuple[np.ndarray, str, np.ndarray]:
    if sum(each is not None for each in (table.groups, table.times, table.fold_ids)) > 1:
        raise InputError("Folds follow either groups or time, or are given. Choose one of those.")
    if table.fold_ids is not None:
        return folds.as_given(numbers := _codes("fold", table.fold_ids)), "as given", numbers
    if table.times is not None:
        times = as_times(table.times, table.dialect)
        _refuse_blanks("time", np.isnan(times))
        if copies is not None:  # a duplicate row takes the time of its first occurrence
            np.minimum.at(first := np.full(copies.max() + 1, np.inf), copies, times)
            times = first[copies]
        return folds.by_time(times, options.folds, int(strata.max()) + 1), "in time order", times
    groups = np.arange(len(strata)) if table.groups is None else _codes("group", table.groups)
    if copies is not None:
        together = copies if table.groups is None else joined(groups, copies)
        extra = counted(len(copies) - copies.max() - 1, "row")
        if np.bincount(together).max() <= max(len(groups) / 2, np.bincount(groups).max()):
            groups = together
            notes.append(f"The table repeats {extra}. Each copy is in the fold of its original.")
        else:
            notes.append(
                f"The table repeats {extra}, and too widely for copies to share a fold. That "
                "makes the score optimistic."
            )
    split = "drawn at random" if table.groups is None else "of whole groups"
    return folds.by_group(groups, strata, options.folds, options.seed), split, groups


def _codes(what: str, column: pd.Series) -> np.ndarray:
    """Each row's value by number: in sorted order for folds, and in order of appearance for groups."""
    cells = Cells.of(column)
    _refuse_blanks(what, cells.codes < 0)
    ranks = np.argsort(np.argsort([text.rjust(20) for text in cells.texts]))
    return ranks[cells.codes] if what == "fold" else cells.codes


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
        rows, fate = ~always_trained, "are too rare to validate on, so they are learned but not scored"
    numbers = np.setdiff1d(np.arange(len(target.classes)), target.values[rows]) if target.classes else ()
    return [f"These classes {fate}: {listed(target.classes[n] for n in numbers)}."] if len(numbers) else []
