"""What a user hands over to learn from, and which of its rows count."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from lib.tables.bulk import FRAME, Dialect
from lib.tables.errors import InputError, counted
from lib.tables.metrics import check_weights
from lib.tables.numbers import as_numbers
from lib.tables.target import TaskKind, unlabelled


@dataclass(frozen=True, eq=False)
class Table:
    """Everything is matched to the rows by position, never by index."""

    features: pd.DataFrame
    target: pd.Series
    weights: Any = None
    groups: Any = None
    times: Any = None
    fold_ids: Any = None
    dialect: Dialect = FRAME  # of the file that the columns' text came from

    def usable(self, drop_unlabelled: bool, task: TaskKind | None) -> tuple[Self, list[str]]:
        """The rows that count, with their weights as an array, and notes on the other rows."""
        count, notes, columns = len(self.features), [], {}
        for name, values in self._columns().items():
            if (shape := np.shape(values)) != (count,):
                raise InputError(f"The table has {count:,} rows, but the shape of its {name} is {shape}.")
            columns[name] = values if isinstance(values, pd.Series) else pd.Series(values, name=name)
        if self.weights is not None:
            columns["weights"] = as_numbers(columns["weights"], self.dialect)
        table = replace(self, **columns)
        if drop_unlabelled and (blank := unlabelled(table.target, task, self.dialect)).any():
            table = table._only(~blank)
            notes.append(f"Left out {counted(blank.sum(), 'row')} with no target.")
        if self.weights is not None and (idle := check_weights(table.weights) == 0).any():
            table = table._only(~idle)
            notes.append(f"Left out {counted(idle.sum(), 'row')} of weight 0.")
        return table, notes

    def _columns(self) -> dict[str, Any]:
        given = {each.name: getattr(self, each.name) for each in fields(self)[1:-1]}
        return {name: values for name, values in given.items() if values is not None}

    def _only(self, rows: np.ndarray) -> Self:
        columns = {name: values[rows] for name, values in self._columns().items()}
        return replace(self, features=self.features[rows], **columns)
