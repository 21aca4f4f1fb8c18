"""The aggregate description of a table that a language model sees (the paper's Appendix C.1)."""

import json
import statistics
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from lib.tables.cells import is_categorical
from lib.tables.metrics import Kind

Metadata = dict[str, Any]
PREDICTION_TYPES = {
    "regression": "regression",
    "binary": "binary classification",
    "multiclass": "multi-class classification",
}


def describe(
    features: pd.DataFrame, target: pd.Series, kind: Kind, metric: str, test: pd.DataFrame | None = None
) -> Metadata:
    """Describe training rows. `test` adds Kaggle's unlabelled rows to the counts, as the authors do."""
    frames = [features] if test is None else [features, test[features.columns]]
    rows = sum(map(len, frames))
    missing = sum(int(frame.isna().to_numpy().sum()) for frame in frames)
    sizes: Metadata = {"n_train": len(features)}
    if test is not None:
        sizes |= {
            "n_test": len(test),
            "total_samples": rows,
            "train_test_ratio": round(len(features) / len(test), 2),
        }
    return {
        "prediction_type": PREDICTION_TYPES[kind],
        "score_name": metric,
        **sizes,
        "features": _features(features),
        "missing_data": {
            "has_missing": missing > 0,
            "total_missing_values": missing,
            "data_density": round(1 - missing / (rows * features.shape[1]), 2),
        },
        "target_values": _spread(target)
        if kind == "regression"
        else {"unique_target_classes_count": target.nunique()},
    }


def _features(features: pd.DataFrame) -> Metadata:
    levels = [column.nunique(dropna=False) for _, column in features.items() if is_categorical(column)]
    numeric = [column.astype(float) for _, column in features.items() if not is_categorical(column)]
    finite = [column[np.isfinite(column)] for column in numeric]
    ranges = [column.max() - column.min() for column in finite if len(column)]
    described: Metadata = {
        "total": features.shape[1],
        "numeric_features": len(numeric),
        "numerical_range_avg": round(float(np.mean(ranges)), 2) if ranges else 0.0,
        "categorical_features": len(levels),
    }
    if levels:
        described["unique_values_per_categorical"] = {
            "min": min(levels),
            "max": max(levels),
            "median": statistics.median_high(levels),
            "mode": min(statistics.multimode(levels)),
        }
    return described


def _spread(target: pd.Series) -> Metadata:
    figures = {
        "min": target.min(),
        "max": target.max(),
        "mean": target.mean(),
        "median": target.median(),
        "std": target.std(),
        # The skewness is corrected for sample size, while the kurtosis is not: so are the authors'.
        "skewness": target.skew(),
        "kurtosis": _kurtosis(target.to_numpy(np.float64)),
    }
    return {f"target_{name}": round(np.asarray(value).item(), 3) for name, value in figures.items()}


def _kurtosis(values: np.ndarray) -> float:
    """As scipy.stats.kurtosis, whose import would add half a second to every fit."""
    squares = (values - values.mean()) ** 2
    return float((squares**2).mean() / squares.mean() ** 2 - 3) if squares.any() else np.nan


def leaves(metadata: Metadata) -> Iterator[tuple[str, Any]]:
    """Every field under its dotted path, such as `features.total`."""
    for name, value in metadata.items():
        if isinstance(value, dict):
            yield from ((f"{name}.{path}", leaf) for path, leaf in leaves(value))
        else:
            yield name, value


def _markdown(metadata: Metadata, depth: int = 2) -> str:
    """A line of `name: value` pairs, then a heading for each group of fields."""
    groups = {name: value for name, value in metadata.items() if isinstance(value, dict)}
    lines = [" ".join(f"{name}: {value}" for name, value in metadata.items() if name not in groups)]
    for name, group in groups.items():
        # A heading such as target_values already says what its fields begin with.
        short = {field.removeprefix(name.split("_")[0] + "_"): value for field, value in group.items()}
        lines += [f"{'#' * depth} {name}", _markdown(short, depth + 1)]
    return "\n".join(filter(None, lines))


FORMATS: dict[str, Callable[[Metadata], str]] = {
    "markdown": _markdown,
    "json": lambda metadata: json.dumps(metadata, indent=4),
    "compact_json": lambda metadata: json.dumps(metadata, separators=(",", ":")),
}


def render(metadata: Metadata, format: str) -> str:
    if format not in FORMATS:
        raise ValueError(f"There is no metadata format {format!r}. Choose from: {', '.join(FORMATS)}.")
    return FORMATS[format](metadata)
