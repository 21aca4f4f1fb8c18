"""The column to predict: its checks, its kind of task and its labels."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from lib.tables.columns import codes_of, levels_of
from lib.tables.errors import InputError
from lib.tables.metrics import Kind

Task = Kind | Literal["classification"]


@dataclass(frozen=True, eq=False)
class Target:
    kind: Kind
    values: np.ndarray  # float64 numbers, or each row's position among `classes`
    classes: list[Any]  # the labels as the user gave them, in order; empty for regression
    notes: list[str]

    @classmethod
    def of(cls, column: pd.Series, task: Task | None = None) -> Self:
        """Check a target, and guess its kind of task unless `task` says."""
        if blank := int(unlabelled(column).sum()):
            raise InputError(f"The target {column.name!r} is blank or infinite in {blank} rows.")
        numbers = pd.to_numeric(column, errors="coerce")
        if task == "regression" or (task is None and numbers.notna().all() and numbers.nunique() > 10):
            return cls("regression", numbers.to_numpy(np.float64), [], [])
        classes = levels_of(column)
        return cls("binary" if len(classes) == 2 else "multiclass", codes_of(column, classes), classes, [])


def unlabelled(column: pd.Series) -> np.ndarray:
    """A mask of the rows whose target is blank or infinite, for a caller that would drop them."""
    return (column.isna() | column.isin([np.inf, -np.inf])).to_numpy()
