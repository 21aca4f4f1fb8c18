"""Turn level codes into indicator columns, knowing only one fold's training rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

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

    def __call__(self, features: np.ndarray) -> np.ndarray:
        indicators = np.nan_to_num(features[:, self.sources], nan=MISSING) == self.levels
        return np.ascontiguousarray(np.hstack([features[:, self.numeric], indicators], dtype=np.float32))
