"""A table after its columns have been read: what every fit learns from, and every model predicts."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from lib.tables.cells import Cells


@dataclass(frozen=True, eq=False)
class TypedTable:
    values: np.ndarray  # float32, a column for each feature: numbers, and the codes of common levels
    categorical: np.ndarray  # a mask of the features that are codes
    sources: list[str]  # the input column of each feature. A date or a text gives several features
    strings: dict[str, Cells] = field(default_factory=dict)  # categories and free text whole, rare values too

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: np.ndarray | slice, donors: Mapping[str, np.ndarray] | None = None) -> Self:
        """Select rows. A column named in `donors` takes its values from the rows listed there instead."""
        values, donors = self.values[rows], donors or {}
        for place, source in enumerate(self.sources if donors else ()):
            if source in donors:
                values[:, place] = self.values[donors[source], place]
        strings = {
            name: Cells(cells.texts, cells.codes[donors.get(name, rows)])
            for name, cells in self.strings.items()
        }
        return replace(self, values=values, strings=strings)

    def as_frame(self) -> pd.DataFrame:
        """A column for each feature, whose dtype says whether it is categorical."""
        names = [f"{source} {place}" for place, source in enumerate(self.sources)]
        coded = dict.fromkeys(np.compress(self.categorical, names).tolist(), "category")
        return pd.DataFrame(self.values, columns=names).astype(coded)

    def anonymous(self) -> pd.DataFrame:
        """A column for each of the user's, with no name or label to give away."""
        columns = []
        for source, place in zip(*np.unique(self.sources, return_index=True), strict=True):
            cells = self.strings.get(source)
            columns.append(
                pd.Categorical.from_codes(cells.codes, range(len(cells.texts)))
                if cells
                else self.values[:, place]
            )
        return pd.DataFrame(dict(enumerate(columns)))
