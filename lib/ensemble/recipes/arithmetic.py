"""Sums, differences, products and ratios of two numbers, which a tree needs many splits to follow."""

from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np

OPERATIONS = (np.subtract, np.divide, np.multiply, np.add)
LIKE_COLUMNS, PARTNERS = 64, 3  # so many leading columns are also paired with those most like them
LARGEST = 1e30  # learners refuse infinity


@dataclass(frozen=True)
class Arithmetic:
    formulas: np.ndarray  # in each row, an operation's number and the positions of its two columns

    @classmethod
    def of(cls, values: np.ndarray, residuals: np.ndarray, ranked: list[int], paired: int, most: int) -> Self:
        """The formulas at which one split best explains the residuals, among the leading columns' pairs."""
        pairs, ranked = set(combinations(ranked[:paired], 2)), ranked[:LIKE_COLUMNS]
        if len(ranked) > paired:  # how two columns that move together differ is what trees see least
            ranks = np.argsort(np.argsort(values[:, ranked].T, kind="stable"))
            likeness = np.abs(np.corrcoef(ranks)) - np.eye(len(ranked))
            for place, others in enumerate(np.argsort(-likeness, kind="stable")[:, :PARTNERS]):
                pairs |= {(ranked[min(place, other)], ranked[max(place, other)]) for other in others}
        formulas = [(operation, *pair) for pair in sorted(pairs) for operation in range(len(OPERATIONS))]
        if not formulas:
            return cls(np.empty((0, 3), int))
        parts = np.array_split(np.array(formulas), 1 + len(formulas) // 100)
        gains = np.concatenate([_gains(cls(part)(values).T, residuals) for part in parts])
        return cls(np.array(formulas)[np.argsort(-gains, kind="stable")[: min(most, (gains > 0).sum())]])

    def __call__(self, values: np.ndarray) -> np.ndarray:
        made = np.empty((len(self.formulas), len(values)), np.float32)
        with np.errstate(all="ignore"):
            for number, operation in enumerate(OPERATIONS):
                _, left, right = self.formulas[own := self.formulas[:, 0] == number].T
                made[own] = operation(values.T[left], values.T[right])
            return np.where(np.abs(made) < LARGEST, made, np.float32(np.nan)).T


def _gains(features: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """For each row of `features`, the fall in squared error at its best split."""
    count = features.shape[1]
    features = np.where(np.isnan(features), np.float32(np.inf), features)
    order = np.argsort(features)
    ordered, left = np.take_along_axis(features, order, 1), np.arange(1, count, dtype=np.float32)
    squares = sum(np.cumsum(each[order], axis=1)[:, :-1] ** 2 for each in (residuals - residuals.mean(0)).T)
    # The margin keeps a split from winning by cutting off a few odd rows.
    gains = squares / ((left + 20) * (count - left + 20))
    return (gains * (ordered[:, 1:] != ordered[:, :-1])).max(axis=1, initial=0)
