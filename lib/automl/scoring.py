"""Judge predictions: by the model's metric and the usual others, beside a constant guess."""

from typing import Any

import numpy as np
import pandas as pd

from lib.automl.effects import bands
from lib.automl.model import Model
from lib.automl.table import Table
from lib.automl.threshold import Threshold, as_judged
from lib.tables.cells import Cells
from lib.tables.errors import InputError, counted, listed
from lib.tables.metrics import METRICS, Kind, Metric, metric_named
from lib.tables.numbers import as_numbers
from lib.tables.target import positions_of, quantities

USUAL = {
    "regression": ["rmse", "mae", "r2"],
    "binary": ["auc", "average_precision", "nll", "accuracy", "balanced_accuracy", "f1"],
    "multiclass": ["nll", "accuracy", "balanced_accuracy", "f1_macro"],
}
MANY_NUMBERS = 20  # a column with more is broken down in bands
MOST_PARTS = 200


def metrics_of(kind: Kind, own: Metric | None, positive: int) -> list[Metric]:
    """A model's own metric, and then the usual ones of its task."""
    metrics = [own] if own else []
    metrics += [METRICS[name] for name in USUAL[kind] if not own or name != own.name]
    return [each if each.positive is None else each.scoring(positive) for each in metrics]


def score_of(
    metric: Metric,
    target: np.ndarray,
    outputs: np.ndarray,
    weights: np.ndarray | None,
    threshold: Threshold = None,
) -> float | None:
    """None where these rows cannot be scored so, as one class cannot by AUC."""
    if metric.needs_variety and not np.ptp(target):
        return None
    try:
        judged = as_judged(outputs, threshold) if metric.of_labels else outputs
        score = metric.score(metric.checked_on(target).weighted(weights).loss(target, judged))
    except InputError:
        return None
    score = round(score, 12) + 0 if metric.name == "r2" else score  # a constant's is 0, and not -2e-16
    return score if np.isfinite(score) else None


def constant_score(
    metric: Metric, target: np.ndarray, classes: int, weights: np.ndarray | None
) -> float | None:
    """The best that one prediction for all rows scores."""
    if classes:
        shares = np.bincount(target, weights, classes)[:classes] + 1e-300
        guesses = [shares / shares.sum(), *([] if metric.positive is None else [np.eye(2)[metric.positive]])]
    elif metric.training_loss in ("absolute_error", "quantile"):
        guesses = [np.quantile(target, metric.parameter or 0.5, weights=weights, method="inverted_cdf")]
    elif metric.log_target:
        guesses = [np.expm1(np.average(np.log1p(np.maximum(target, 0)), weights=weights))]
    else:
        guesses = [np.average(target, weights=weights)]
    scores = [score_of(metric, target, np.repeat([guess], len(target), axis=0), weights) for guess in guesses]
    best = max if metric.higher_is_better else min
    return best((score for score in scores if score is not None), default=None)


def labelled_rows(model: Model, table: Table, notes: list[str]) -> tuple[Table, np.ndarray]:
    """The rows that have a target, and that target as the model numbers it."""
    table, left_out = table.usable(True, "classification" if model.classes else "regression")
    notes += left_out
    if not len(table.target):
        raise InputError(f"No row has a value of {listed([model.target])}, so nothing can be scored.")
    if not model.classes:
        return table, quantities(table.target, table.dialect)
    target = positions_of(table.target, model.classes)
    if (unknown := target == len(model.classes)).any():
        fault = f"The model knows no class {listed(table.target[unknown].unique())}"
        if unknown.all():
            raise InputError(f"{fault}. It has {listed(model.classes)}.")
        notes.append(f"{fault}, in {counted(unknown.sum(), 'row')}. Those count as errors.")
    return table, target


def evaluation(model: Model, table: Table, threads: int | None = None) -> dict[str, Any]:
    """JSON values: what `metablend score` prints. The table's `groups` break it down."""
    notes, summary = list[str](), model.summary
    table, target = labelled_rows(model, table, notes)
    outputs = model.outputs(table.features, threads, notes, table.dialect)
    weights = None if table.weights is None else np.asarray(table.weights)
    if (own := metric_named(summary.metric)) is None:
        notes.append(f"The model's metric, {summary.metric}, was a function, which is not kept with it.")
    metrics = metrics_of(model.kind, own, summary.positive)

    def scores(rows: np.ndarray | slice) -> dict[str, float | None]:
        of_rows = target[rows], outputs[rows], None if weights is None else weights[rows]
        return {metric.name: score_of(metric, *of_rows, model.threshold) for metric in metrics}

    whole, out_of_fold = scores(slice(None)), summary.scores | {summary.metric: summary.score}
    found = {
        "target": model.target,
        "positive": model.positive,
        "rows": len(target),
        "metric": metrics[0].name,
        "score": whole[metrics[0].name],
        "metrics": {
            metric.name: {
                "score": whole[metric.name],
                "out_of_fold": out_of_fold.get(metric.name),
                "constant": constant_score(metric, target, len(model.classes), weights),
                "higher_is_better": metric.higher_is_better,
            }
            for metric in metrics
        },
    }
    if table.groups is not None:
        parts = _parts(table, notes)
        found["by"] = [{"value": value, "rows": len(rows), **scores(rows)} for value, rows in parts]
    return found | {"notes": notes}


def _parts(table: Table, notes: list[str]) -> list[tuple[str | None, np.ndarray]]:
    """The rows of each value, commonest first; or of each value or band of numbers, in order."""
    cells = Cells.of(table.groups)
    try:
        numbers = as_numbers(table.groups, table.dialect)
    except InputError:
        numbers = None
    in_bands = numbers is not None and len(cells.texts) > MANY_NUMBERS
    codes = bands(numbers) - 1 if numbers is not None and in_bands else cells.codes
    parts = list(pd.Series(codes).groupby(codes).indices.values())
    parts.sort(
        key=lambda rows: -len(rows) if numbers is None else np.nan_to_num(numbers[rows[0]], nan=np.inf)
    )
    if len(parts) > MOST_PARTS:
        notes.append(f"Only the {MOST_PARTS} commonest of {len(parts):,} values are shown.")

    def name(rows: np.ndarray) -> str | None:
        ends = rows[:1] if numbers is None else rows[np.argsort(numbers[rows])[[0, -1]]]
        return " to ".join(dict.fromkeys(cells.texts[cells.codes[row]] for row in ends))

    return [(None if codes[rows[0]] < 0 else name(rows), rows) for rows in parts[:MOST_PARTS]]
