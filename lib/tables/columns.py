"""A column's type is decided once, on the training rows, and then applied to any frame."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

LARGEST = float(np.finfo(np.float32).max)


def is_categorical(column: pd.Series) -> bool:
    return not pd.api.types.is_numeric_dtype(column) or pd.api.types.is_bool_dtype(column)


def levels_of(column: pd.Series) -> list[Any]:
    """The values that occur, in an order that does not depend on the rows'."""
    return sorted(column.dropna().unique().tolist(), key=lambda level: (isinstance(level, str), level))


@dataclass(frozen=True)
class Columns:
    levels: dict[str, list[Any] | None]  # None marks a numeric column

    @classmethod
    def of(cls, frame: pd.DataFrame) -> Self:
        return cls(
            {
                str(name): levels_of(column) if is_categorical(column) else None
                for name, column in frame.items()
            }
        )

    @property
    def categorical(self) -> np.ndarray:
        return np.array([levels is not None for levels in self.levels.values()], bool)

    def encode(self, frame: pd.DataFrame) -> np.ndarray:
        """Numbers and level codes, matched by name. Infinities and unseen levels become missing."""
        if absent := [name for name in self.levels if name not in frame]:
            raise ValueError(f"These columns are missing: {', '.join(absent)}.")
        matrix = np.empty((len(frame), len(self.levels)), np.float32)
        for position, (name, levels) in enumerate(self.levels.items()):
            if levels is None:
                values = frame[name].to_numpy(np.float64, na_value=np.nan)
                matrix[:, position] = np.where(np.isinf(values), np.nan, values.clip(-LARGEST, LARGEST))
            else:
                codes = codes_of(frame[name], levels)
                matrix[:, position] = np.where(codes == len(levels), np.nan, codes)
        return matrix


def codes_of(column: pd.Series, levels: list[Any]) -> np.ndarray:
    """Each value's position among `levels`, or `len(levels)` for any other."""
    codes = pd.Index(levels, dtype=object).get_indexer(column.astype(object))
    return np.where(codes < 0, len(levels), codes)
