"""How the prediction moves with one column, and the segments of rows with the largest errors."""

from typing import Any

import numpy as np

from lib.automl.model import Model, Segment
from lib.automl.typical import first_places
from lib.tables.features import Category, Date, Feature, Number
from lib.tables.schema import Schema
from lib.tables.typed import TypedTable

COLUMNS_SHOWN, SEGMENTS_SHOWN = 6, 5
BANDS = 5
SEGMENT_COLUMNS, SEGMENT_CELLS = 400, 500_000
FEWEST_ROWS, LEAST_SHARE = 20, 0.02  # of a segment
# Many segments are tried, so one must stand out by so many standard errors, and by a margin that matters.
LEAST_EVIDENCE, LEAST_RATIO = 4, 1.2


def effects(model: Model, names: list[str]) -> list[dict[str, Any]]:
    """Partial dependence on the typical rows, for the first of `names` that are numbers, dates or categories.

    Each has a column's `values`, and the mean prediction at each: for classes, one `label`'s probability.
    """
    typical, schema, found = model.typical_rows(), model.schema, list[dict[str, Any]]()
    features = dict(zip(schema.names, zip(schema.features, first_places(schema), strict=True), strict=True))
    for feature, place in (features[name] for name in names if name in features):
        values, donors = np.unique(typical.values[:, place], return_index=True)
        values, donors = values[~np.isnan(values)], donors[~np.isnan(values)]
        if len(values) < 2 or not isinstance(feature, Number | Date | Category):
            continue
        rows = np.tile(np.arange(len(typical)), len(values))
        outputs = model.outputs_of(typical.take(rows, {feature.name: donors.repeat(len(typical))}))
        means = outputs.reshape(len(values), len(typical), -1).mean(axis=1)
        shown = model.summary.positive if model.kind == "binary" else np.ptp(means, axis=0).argmax()
        found.append(
            {
                "column": feature.name,
                "label": model.classes[shown] if model.classes else None,
                "values": [
                    _worded(feature, value) if isinstance(feature, Category) else _plotted(feature, value)
                    for value in values.tolist()
                ],
                "means": means[:, shown].tolist(),
            }
        )
        if len(found) == COLUMNS_SHOWN:
            break
    return found


def worst_segments(
    schema: Schema,
    table: TypedTable,
    rows: np.ndarray,
    target: np.ndarray,
    outputs: np.ndarray,
    weights: np.ndarray | None,
) -> list[Segment] | None:
    """For each column, the level or band whose mean loss is furthest above that of the other rows.

    `target`, `outputs` and `weights` are of `rows`. The loss is the absolute error, or the log loss.
    """
    if len(schema.names) > SEGMENT_COLUMNS:
        return None
    kept = np.random.default_rng(0).permutation(len(rows))[: SEGMENT_CELLS // len(schema.names)]
    values, target, outputs = table.values[rows[kept]], target[kept], outputs[kept]
    weights = np.ones(len(kept)) if weights is None else weights[kept] / weights[kept].mean()
    losses = (
        np.abs(outputs - target) if outputs.ndim == 1 else -np.log(outputs[range(len(kept)), target] + 1e-7)
    )
    weighted, found = weights * losses, []
    noise = np.sqrt(np.mean((weights * (losses - weighted.mean())) ** 2))
    for feature, place in zip(schema.features, first_places(schema), strict=True):
        if not isinstance(feature, Number | Date | Category):
            continue
        column = values[:, place]
        codes = bands(column) if not isinstance(feature, Category) else np.nan_to_num(column + 1).astype(int)
        counts, sizes, sums = (np.bincount(codes, each) for each in (None, weights, weighted))
        with np.errstate(all="ignore"):
            inside, outside = sums / sizes, (weighted.sum() - sums) / (len(kept) - sizes)
            evidence = (inside - outside) / noise / np.sqrt(1 / counts + 1 / (len(kept) - counts))
            large = np.minimum(counts, len(kept) - counts) >= max(FEWEST_ROWS, LEAST_SHARE * len(kept))
            ratios = np.where(large & (evidence > LEAST_EVIDENCE) & (outside > 0), inside / outside, 0)
        if ratios[code := ratios.argmax()] >= LEAST_RATIO:
            ends = (_worded(feature, each(column[codes == code]).item()) for each in (np.min, np.max))
            where = " to ".join(dict.fromkeys(ends)) if code else "missing"
            share = sizes[code] / len(kept)
            found.append(
                Segment(column=feature.name, rows=where, share=float(share), ratio=float(ratios[code]))
            )
    return sorted(found, key=lambda segment: -segment["ratio"])[:SEGMENTS_SHOWN]


def bands(values: np.ndarray) -> np.ndarray:
    """Each value's quantile bin, counted from 1, or 0 if it is missing."""
    known = np.sort(values[~np.isnan(values)])
    edges = np.unique(known[len(known) * np.arange(1, BANDS) // BANDS]) if len(known) else known
    edges = distinct[:-1] if len(distinct := np.unique(known)) <= BANDS else edges
    return np.where(np.isnan(values), 0, 1 + np.searchsorted(edges, values))


def _plotted(feature: Feature, value: float) -> float:
    """A feature's value in its column's own unit. A date's is the year."""
    if isinstance(feature, Date):
        return 1970 + (value + feature.origin) / 365.2425
    if isinstance(feature, Number) and feature.log_from:
        return float(np.sign(value) * (np.exp(abs(value) + np.log(feature.log_from)) - feature.log_from))
    return value + getattr(feature, "offset", 0)


def _worded(feature: Feature, value: float) -> str:
    if isinstance(feature, Category):
        return feature.levels[int(value)]
    if isinstance(feature, Date):
        return str(np.datetime64(int(np.floor(value)) + feature.origin, "D"))
    number = _plotted(feature, value)
    return f"{number:,.0f}" if 1000 <= abs(number) < 1e15 else f"{number:.4g}"
