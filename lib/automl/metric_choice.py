"""The metric that a user asked for, and its fallback where it is undefined or too coarse."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from lib.automl.options import Options
from lib.tables.errors import InputError
from lib.tables.metrics import METRICS, Metric, custom_metric, metric_for, metric_named
from lib.tables.target import Target, TaskKind

DEFAULT_METRICS = {"regression": "rmse", "binary": "auc", "multiclass": "nll"}


def task_for(options: Options) -> TaskKind | None:
    """A metric for regression says that whole numbers are quantities, and not classes."""
    metric = metric_named(options.metric) if isinstance(options.metric, str) else None
    return options.task or ("regression" if metric and metric.kinds == ("regression",) else None)


def chosen_metric(target: Target, weights: np.ndarray | None, options: Options) -> Metric:
    if options.metric == "quantile":
        raise InputError("Give the quantile's level after a colon, as in quantile:0.9.")
    if callable(options.metric):
        return _tried_out(options.metric, bool(options.higher_is_better), target, weights)
    metric = metric_for(target.kind, options.metric or DEFAULT_METRICS[target.kind]).checked_on(target.values)
    if metric.positive is None and options.positive is not None:
        scoring_one = [each.name for each in METRICS.values() if each.positive is not None]
        raise InputError(
            f"{metric.name} treats all classes alike. A positive class is for {' or '.join(scoring_one)}."
        )
    return metric if metric.positive is None else metric.scoring(target.positive_class(options.positive))


def smooth_metric(name: str, classifies: bool) -> Metric:
    """The nearest metric to `name` that any rows can be scored by, however few."""
    own = metric_named(name)
    return METRICS["nll"] if classifies else own if own and not own.needs_variety else METRICS["rmse"]


def can_score(metric: Metric, target: Target, rows: np.ndarray) -> bool:
    """AUC and F1 need both classes, and R2 a target that varies. A user's function may need either."""
    return not metric.needs_variety or len(np.unique(target.values[rows])) >= max(len(target.classes), 2)


def _tried_out(
    function: Callable[..., float], higher_is_better: bool, target: Target, weights: np.ndarray | None
) -> Metric:
    """Call it once on made-up predictions, so that it fails before training if it is going to."""
    metric, rng = (
        custom_metric(function, target.kind, higher_is_better, target.classes),
        np.random.default_rng(0),
    )
    if target.kind == "multiclass":  # float32 sums can be off by more than scikit-learn's metrics allow
        metric = replace(metric, part=lambda _, chances: chances / chances.sum(axis=1, keepdims=True))
    if target.classes:
        trial = rng.dirichlet(np.ones(len(target.classes)), len(target.values))
    else:
        trial = rng.permutation(target.values)
    try:
        metric.weighted(weights).loss(target.values, trial)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        given = "probabilities, not labels" if target.classes else "predicted numbers"
        raise InputError(
            f"The metric {metric.name} failed: {error}. It gets the target and {given}."
        ) from error
    return metric
