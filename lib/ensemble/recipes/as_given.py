"""The user's own cells, untouched, for an estimator of theirs that does its own preparation."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from lib.ensemble.recipes.base import Encoded, TrainingRows
from lib.tables.errors import InputError
from lib.tables.typed import TypedTable

VERSION = 1


@dataclass(frozen=True, eq=False, kw_only=True)
class GivenTable(TypedTable):
    """Typed columns that carry along the cells that they were read from."""

    cells: np.ndarray  # objects, with a column for each of `names`
    names: list[str]

    def take(self, rows: np.ndarray | slice, donors: Mapping[str, np.ndarray] | None = None) -> Self:
        cells = self.cells[rows]
        for name, donor in (donors or {}).items():
            cells[:, self.names.index(name)] = self.cells[donor, self.names.index(name)]
        return replace(super().take(rows, donors), cells=cells)


@dataclass(frozen=True)
class AsGiven:
    def __call__(self, table: TypedTable) -> np.ndarray:
        if not isinstance(table, GivenTable):
            raise InputError("The recipe as_given is for extra_models alone. Choose another.")
        return table.cells


def fit(rows: TrainingRows) -> Encoded:
    return Encoded(encoder := AsGiven(), encoder(rows.table), np.empty(0, int))


def load(saved: dict[str, Any]) -> AsGiven:
    raise ValueError("An extra model has no saved form.")
