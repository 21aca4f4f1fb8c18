"""Extremely randomised trees. scikit-learn grows them, and they are kept as plain arrays."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from lib.ensemble import packing
from lib.ensemble.families.base import Parameters, Shape, Training
from lib.ensemble.families.ridge import as_columns, sampled

VERSION = 1
HYPERPARAMETERS = ["max_features", "min_samples_leaf", "n_estimators"]
REFUSALS: tuple[str, ...] = ("InvalidParameterError",)
MODULE = "sklearn.tree"
DISTRIBUTIONS: tuple[str, ...] = ("scikit-learn",)
SECONDS_PER_OPERATION: tuple[float, ...] = (4e-09,)
FEWEST_IN_A_LEAF = 2  # a leaf of one row would save that row's target
MOST_ROWS, MOST_TRIED = 40_000, 30  # for one tree, and columns at one split
ROWS_A_LEAF_ROW = 12_000  # leaves grow with the table, which bounds the file
LOWEST = np.float32(-1e30)


def effective(values: Parameters) -> Parameters:
    return {"max_features": 0.5, "min_samples_leaf": FEWEST_IN_A_LEAF, "n_estimators": 100} | values


def operations(parameters: Parameters, shape: Shape) -> list[float]:
    rows, tried = min(shape.rows, MOST_ROWS), min(shape.columns * parameters["max_features"], MOST_TRIED)
    return [parameters["n_estimators"] * rows * math.log2(rows + 1) * tried]


@dataclass(frozen=True)
class Forest:
    """Every tree's nodes in one list. A node's left child comes right after it."""

    fills: np.ndarray  # for each column's gaps
    roots: np.ndarray
    features: np.ndarray
    thresholds: np.ndarray
    jumps: np.ndarray  # to the right child, and 0 at a leaf
    values: np.ndarray  # of the leaves, and 0 elsewhere
    centre: float
    spread: float

    def predict(self, features: np.ndarray) -> np.ndarray:
        filled = np.where(np.isnan(features), self.fills, features)
        total = np.vstack([self._summed(part) for part in np.array_split(filled, 1 + len(filled) // 1000)])
        if total.shape[1] > 1:
            return total / total.sum(axis=1, keepdims=True)
        return total[:, 0] / len(self.roots) * self.spread + self.centre

    def _summed(self, features: np.ndarray) -> np.ndarray:
        count, cells = len(features), features.ravel()
        nodes = np.repeat(self.roots, count)
        starts = np.tile(np.arange(count) * features.shape[1], len(self.roots))
        moving = np.flatnonzero(self.jumps[nodes])
        while len(moving):
            at = nodes[moving]
            left = cells[starts[moving] + self.features[at]] <= self.thresholds[at]
            nodes[moving] = at = at + np.where(left, 1, self.jumps[at])
            moving = moving[self.jumps[at] > 0]
        return self.values[nodes].reshape(len(self.roots), count, -1).sum(axis=0, dtype=float)

    def dump(self) -> bytes:
        return packing.dump(self)


def fit(parameters: Parameters, training: Training) -> Forest:
    from sklearn.tree import ExtraTreeRegressor

    rows = training.rows.take(sampled(training, MOST_ROWS))
    low, high = (np.nan_to_num(end.reduce(rows.features)) for end in (np.fmin, np.fmax))
    fills = np.maximum(low - (high / 10 - low / 10) - 1e-3, LOWEST)  # a gap lies below every value
    features = np.asfortranarray(np.where(np.isnan(rows.features), fills, rows.features))
    centre, spread = (0.0, 1.0) if training.n_classes else (rows.target.mean(), rows.target.std() or 1.0)
    targets = as_columns((rows.target - centre) / spread, training.n_classes).astype(float)
    settings = {
        "max_features": int(np.clip(round(parameters["max_features"] * len(fills)), 1, MOST_TRIED)),
        "min_samples_leaf": max(
            parameters["min_samples_leaf"], FEWEST_IN_A_LEAF, len(targets) // ROWS_A_LEAF_ROW
        ),
        "random_state": np.random.RandomState(training.seed),
    }
    trees: list[tuple[np.ndarray, ...]] = []
    while len(trees) < parameters["n_estimators"] and not (trees and training.deadline.hurry()):
        grown = ExtraTreeRegressor(**settings).fit(features, targets, rows.weights, check_input=False)
        trees.append(_arrays(grown.tree_, np.min_scalar_type(len(fills))))
        training.deadline.check()
    roots = np.cumsum([0, *(len(tree[0]) for tree in trees[:-1])])
    columns, thresholds, jumps, values = map(np.concatenate, zip(*trees, strict=True))
    return Forest(fills, roots, columns, thresholds, jumps, values, float(centre), float(spread))


def _arrays(tree: Any, column_type: np.dtype) -> tuple[np.ndarray, ...]:
    splits = tree.children_right > 0
    return (
        (tree.feature * splits).astype(column_type),
        (tree.threshold * splits).astype(np.float32),
        ((tree.children_right - np.arange(tree.node_count)) * splits).astype(np.uint16),
        (tree.value[:, :, 0] * ~splits[:, None]).astype(np.float16),
    )


def load(saved: bytes) -> Forest:
    return Forest(**packing.load(saved))
