"""Each column's type is decided once, on the training rows, and then applied to any frame."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from lib.tables.columns import Columns
from lib.tables.errors import InputError


@dataclass(frozen=True)
class Schema:
    columns: Columns
    notes: list[str]  # sentences on what was set aside or reinterpreted

    @classmethod
    def of(cls, frame: pd.DataFrame) -> Self:
        return cls(Columns.of(frame.rename(columns=str)), [])

    @property
    def categorical(self) -> np.ndarray:
        return self.columns.categorical

    @property
    def sources(self) -> list[str]:
        """The user's column behind each column of the matrix. A date stands behind several."""
        return list(self.columns.levels)

    @property
    def text_columns(self) -> list[str]:
        return [name for name, levels in self.columns.levels.items() if levels and isinstance(levels[0], str)]

    def encode(self, frame: pd.DataFrame, notes: list[str] | None = None) -> np.ndarray:
        """Numbers and level codes, matched by name. What could not be read is said in `notes`."""
        try:
            return self.columns.encode(frame.rename(columns=str))
        except ValueError as error:
            raise InputError(str(error)) from None

    def to_json(self) -> dict[str, Any]:
        return {"columns": list(self.columns.levels.items())}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        return cls(Columns(dict(saved["columns"])), [])
