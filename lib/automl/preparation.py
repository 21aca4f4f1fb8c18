"""Check a user's table and turn it into a problem to train on. Every refusal comes here, before any fit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lib.automl import folds
from lib.automl.options import Options, Table
from lib.automl.threshold import LABEL_METRICS
from lib.ensemble.problem import Problem
from lib.tables.errors import InputError, listed
from lib.tables.limits import check_size
from lib.tables.metrics import METRICS, Metric, check_weights, custom_metric, metric_for
from lib.tables.numbers import as_numbers
from lib.tables.schema import Schema
from lib.tables.target import Target, unlabelled

DEFAULT_METRICS = {"regression": "rmse", "binary": "auc", "multiclass": "nll"}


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


def prepare(table: Table, options: Options) -> Prepared:
    table, notes = usable_rows(table, options.drop_unlabelled)
    target = Target.of(table.target, options.task)
    metric = _metric(target, options)
    check_size(*table.features.shape, len(target.classes))
    assignment, split = _folds(table, target, options)
    schema = Schema.of(table.features)
    features = schema.encode(table.features)
    if not features.shape[1]:
        raise InputError(" ".join(["No column is left to learn from.", *schema.notes[:2]]))
    notes += [*target.notes, *schema.notes, *_rare_classes(target, assignment, table.times is not None)]

    steering = metric
    if metric.name in LABEL_METRICS:  # counts of right labels are too coarse to choose weights by
        steering = smooth_metric(metric)
    elif not can_score(metric, target, assignment == 0):
        steering = smooth_metric(metric)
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


def smooth_metric(metric: Metric) -> Metric:
    """A metric of the same task that any rows can be scored by, however few."""
    if "regression" not in metric.kinds:
        return METRICS["nll"]
    return metric if metric in (METRICS["mae"], METRICS["rmsle"]) else METRICS["rmse"]


def can_score(metric: Metric, target: Target, rows: np.ndarray) -> bool:
    """AUC needs both classes and R2 a target that varies. A user's function may need either."""
    if metric in METRICS.values() and metric.name not in ("auc", "r2"):
        return True
    return len(np.unique(target.values[rows])) >= max(len(target.classes), 2)


def usable_rows(table: Table, drop_unlabelled: bool) -> tuple[Table, list[str]]:
    """The rows that count, with weights, groups and times as arrays, and notes on the other rows."""
    count, notes = len(table.features), []
    given = {"labels": table.target, "weights": table.weights, "groups": table.groups, "times": table.times}
    for what, values in given.items():
        if values is not None and (shape := np.shape(values)) != (count,):
            raise InputError(f"The table has {count:,} rows, but the {what} have the shape {shape}.")
    kept = np.ones(count, bool)
    if drop_unlabelled and (blank := unlabelled(table.target)).any():
        kept &= ~blank
        notes.append(f"Left out {blank.sum():,} rows with no target.")
    weights, groups, times = (
        None if values is None else pd.Series(values)[kept]
        for values in (table.weights, table.groups, table.times)
    )
    if weights is not None:
        weights = check_weights(as_numbers(weights))
        if not (counted := weights > 0).all():
            kept[kept] = counted
            weights, groups, times = (
                None if each is None else each[counted] for each in (weights, groups, times)
            )
            notes.append(f"Left out {(~counted).sum():,} rows of weight 0.")
    features, target = (
        (table.features, table.target) if kept.all() else (table.features[kept], table.target[kept])
    )
    return Table(features, target, weights, groups, times), notes


def _metric(target: Target, options: Options) -> Metric:
    if callable(options.metric):
        return custom_metric(options.metric, target.kind, bool(options.higher_is_better), target.classes)
    metric = metric_for(target.kind, options.metric or DEFAULT_METRICS[target.kind])
    if metric.log_target and (negative := (target.values < 0).sum()):
        raise InputError(
            f"The target is negative in {negative:,} rows, which {metric.name} cannot score. Use rmse."
        )
    return metric


def _folds(table: Table, target: Target, options: Options) -> tuple[np.ndarray, str]:
    if table.groups is not None and table.times is not None:
        raise InputError("Folds follow either groups or time. Give one of the two.")
    if table.times is not None:
        return folds.by_time(_moments(_filled(table.times, "time")), options.folds), "in time order"
    classes = target.values if target.classes else np.zeros(len(target.values), int)
    if table.groups is None:
        return folds.at_random(classes, options.folds, options.seed), "drawn at random"
    groups = pd.factorize(_filled(table.groups, "group"))[0]
    return folds.by_group(groups, classes, options.folds, options.seed), "of whole groups"


def _filled(column: pd.Series, what: str) -> pd.Series:
    if blank := column.isna().sum():
        raise InputError(f"The {what} is blank in {blank:,} rows. Fill it in, or remove those rows.")
    return column


def _moments(column: pd.Series) -> np.ndarray:
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy()
    return pd.to_datetime(column, utc=True).astype("int64").to_numpy()


def _rare_classes(target: Target, assignment: np.ndarray, in_time_order: bool) -> list[str]:
    def labels(present: np.ndarray) -> list[Any]:
        return [label for number, label in enumerate(target.classes) if number not in present]

    always_trained = assignment == folds.NEVER_LEFT_OUT
    if in_time_order:
        late = labels(np.unique(target.values[always_trained]))
        return [
            f"These classes occur only in the latest rows, so some folds cannot learn them: {listed(late)}."
        ] * bool(late)
    unscored = labels(np.unique(target.values[~always_trained]))
    return [
        f"These classes are too rare to leave out, so they are learned but not scored: {listed(unscored)}."
    ] * bool(unscored)
