"""The paper's recipe: numbers as they are, and an indicator for each common level."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from lib.ensemble.recipes.base import Encoded, TrainingRows
from lib.tables.typed import TypedTable

VERSION = 1
MOST_LEVELS = 20  # the commonest levels of a column get an indicator; the rest share none
MISSING = -1


@dataclass(frozen=True)
class OneHot:
    numeric: np.ndarray  # the positions of numeric columns that vary
    sources: np.ndarray  # for each indicator, its column's position
    levels: np.ndarray  # and the level that it marks

    @classmethod
    def of(cls, features: np.ndarray, categorical: np.ndarray) -> Self:
        numeric, sources, levels = [], [], []
        for position, column in enumerate(features.T):
            if categorical[position]:
                codes, counts = np.unique(np.nan_to_num(column, nan=MISSING), return_counts=True)
                kept = codes[np.argsort(-counts, kind="stable")][
                    : MOST_LEVELS if len(codes) > 2 else len(codes) - 1
                ]
                sources += [position] * len(kept)
                levels += list(kept)
            elif not np.isnan(column).all() and (column != column[0]).any():
                numeric.append(position)
        return cls(np.array(numeric, int), np.array(sources, int), np.array(levels, int))

    def __call__(self, table: TypedTable) -> np.ndarray:
        features = table.values
        indicators = np.nan_to_num(features[:, self.sources], nan=MISSING) == self.levels
        return np.ascontiguousarray(np.hstack([features[:, self.numeric], indicators], dtype=np.float32))


def fit(rows: TrainingRows) -> Encoded:
    encoder = OneHot.of(rows.table.values, rows.table.categorical)
    return Encoded(encoder, encoder(rows.table), np.empty(0, int))


def load(saved: dict[str, Any]) -> OneHot:
    return OneHot(**{name: np.array(values, int) for name, values in saved.items()})
