"""Each column's type is decided once, on the training rows, and then applied to any frame."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from lib.tables.bulk import FRAME, Dialect
from lib.tables.cells import is_categorical, text_of
from lib.tables.choosing import choose
from lib.tables.errors import InputError, listed
from lib.tables.features import TYPES, Category, Feature, Number
from lib.tables.features.base import Context
from lib.tables.limits import check_size
from lib.tables.names import find_columns, tidy
from lib.tables.tally import Tally
from lib.tables.typed import TypedTable

VERSION = 1
MOST_NOTES = 30
FAR_BEYOND = 20


@dataclass(frozen=True)
class Schema:
    features: list[Feature]
    dialect: Dialect = FRAME  # of the training file. It settles 1,200 in a file too short to show it
    # Sentences on what was ignored or reinterpreted. They quote cells, so they are not saved.
    notes: list[str] = field(default_factory=list, compare=False)

    @classmethod
    def of(cls, frame: pd.DataFrame, dialect: Dialect = FRAME) -> Self:
        if not len(frame):
            raise InputError("The table has no rows to learn from.")
        check_size(*frame.shape)
        names = [str(name) for name in frame.columns]
        _check_distinct(names, names)
        features, ignored, context = [], defaultdict(list), Context(dialect)
        for name, (_, column) in zip(names, frame.items(), strict=True):
            if isinstance(choice := choose(name, column, context), str):
                ignored[choice].append(name)
            else:
                features.append(choice)
        reasons = [f"Ignored as {reason}: {listed(names)}." for reason, names in ignored.items()]
        if not features:
            raise InputError(" ".join(["No column is left to learn from.", *reasons, "Add some features."]))
        kept = Dialect(dialect.separator, dialect.likely_decimal, label_rows=dialect.label_rows)
        return cls(features, kept, _shortened([*reasons, *context.notes]))

    @classmethod
    def declared(cls, frame: pd.DataFrame) -> Self:
        """With no guess: each column is what its dtype says, and every level is kept."""

        def feature(name: str, column: pd.Series) -> Feature:
            if not is_categorical(column):
                return Number(name=name)
            levels = sorted(
                column.dropna().unique().tolist(), key=lambda level: (isinstance(level, str), level)
            )
            return Category(name=name, levels=[tidy(text_of(level)) for level in levels])

        return cls([feature(str(name), column) for name, column in frame.items()])

    @cached_property
    def names(self) -> list[str]:
        """The columns that a table to predict must have."""
        return [feature.name for feature in self.features]

    @cached_property
    def sources(self) -> list[str]:
        """The input column that each feature comes from. A date or a text gives several features."""
        return [feature.name for feature in self.features for _ in feature.categorical]

    @cached_property
    def categorical(self) -> np.ndarray:
        return np.array([flag for feature in self.features for flag in feature.categorical], bool)

    def encode(
        self, frame: pd.DataFrame, notes: list[str] | None = None, dialect: Dialect = FRAME
    ) -> np.ndarray:
        """The numbers and level codes of `read`."""
        return self.read(frame, notes, dialect).values

    def read(
        self,
        frame: pd.DataFrame,
        notes: list[str] | None = None,
        dialect: Dialect = FRAME,
        tally: Tally | None = None,
    ) -> TypedTable:
        """Columns are matched by name. What could not be read is added to `notes`.

        A table's batches share a `tally`, and the last of them gives the notes and the refusal of all.
        """
        tally = tally or Tally()
        places, context = self.places_in(frame), Context(dialect, self.dialect, tally=tally)
        matrix = np.empty((self._starts[-1], len(frame)), np.float32)
        for n in self._copy_plain_numbers(frame, places, matrix, tally):
            try:
                column = frame[frame.columns[places[n]]]
                for row, values in enumerate(self.features[n].encode(column, context), self._starts[n]):
                    matrix[row] = values
            except InputError as fault:
                tally.faults.setdefault(n, fault)
        if tally.is_last and tally.faults:
            raise tally.faults[min(tally.faults)]
        blank = [*self._blank_columns(matrix, tally), *self._outsized_columns(matrix, tally)]
        if notes is not None:
            notes += _shortened([*context.notes, *blank])
        return TypedTable(np.ascontiguousarray(matrix.T), self.categorical, self.sources, context.strings)

    @cached_property
    def _starts(self) -> np.ndarray:
        """Each feature's first column in the matrix, and then the matrix's width."""
        return np.cumsum([0, *(len(feature.categorical) for feature in self.features)])

    def places_in(self, frame: pd.DataFrame) -> np.ndarray:
        available = [str(name) for name in frame.columns.tolist()]
        places = find_columns(self.names, available)
        if absent := [name for name, place in zip(self.names, places, strict=True) if place is None]:
            raise InputError(
                f"These columns are missing: {listed(absent, 20)}. The model needs them, under the names "
                f"that they had in training; the table has {listed(available, 5)}."
            )
        _check_distinct(self.names, available)
        return np.array(places)

    def _copy_plain_numbers(
        self, frame: pd.DataFrame, places: np.ndarray, matrix: np.ndarray, tally: Tally
    ) -> np.ndarray:
        """Fill in at one go the columns that need no reading. Returns the positions of the other features."""
        dtypes = frame.dtypes.to_numpy()[places]
        done = np.array(
            [
                isinstance(each, Number)
                and each.is_plain
                and each.name not in tally.totals
                and isinstance(dtype, np.dtype)
                and dtype.kind in "biuf"
                for each, dtype in zip(self.features, dtypes, strict=True)
            ]
        )
        with np.errstate(over="ignore"):
            numbers = frame.take(places[done], axis=1).to_numpy(np.float32).T
        matrix[self._starts[:-1][done]] = numbers
        done[done] = ~np.isinf(numbers).any(axis=1)
        return np.flatnonzero(~done)

    def _blank_columns(self, matrix: np.ndarray, tally: Tally) -> list[str]:
        """A whole column of nothing is more often a failed export than a fact."""
        filled = ~np.isnan(matrix[self._starts[:-1], :1]).all(axis=1)
        filled[~filled] = ~np.isnan(matrix[self._starts[:-1][~filled]]).all(axis=1)
        total = tally.add("", table_rows=matrix.shape[1], filled_columns=filled)
        blank = (
            np.compress(~total.filled_columns, self.names).tolist()
            if total.table_rows >= 20 and not total.filled_columns.all()
            else []
        )
        return [f"No row has a usable value in {listed(blank)}."] if blank else []

    @cached_property
    def _far_beyond(self) -> np.ndarray:
        """For each feature, a magnitude far above any that was seen in training."""
        sizes = [getattr(each, "largest", 0) or np.inf for each in self.features for _ in each.categorical]
        return np.where(self.categorical, np.inf, FAR_BEYOND * np.array(sizes))[:, None]

    def _outsized_columns(self, matrix: np.ndarray, tally: Tally) -> list[str]:
        """Notes on columns whose unit may have changed, as from seconds to milliseconds."""
        total = tally.add("", outsized=np.count_nonzero(matrix > self._far_beyond, axis=1))
        if not (outsized := total.outsized > total.table_rows / 2).any():
            return []
        names = listed(np.compress(outsized, self.sources).tolist())
        return [
            f"Most values of {names} are over {FAR_BEYOND} times the largest in training. Check the unit."
        ]

    def to_json(self) -> dict[str, Any]:
        """Plain lists and dictionaries. Fields at their defaults are left out."""
        columns = [
            {"type": type(feature).__name__.lower()}
            | {
                each.name: value
                for each in fields(feature)
                if (value := getattr(feature, each.name)) != each.default
                and (value != [] or each.name != "words")
            }
            for feature in self.features
        ]
        return {"columns": columns} | {
            key: getattr(self.dialect, key) for key in ("separator", "decimal", "label_rows")
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        try:
            features = [
                TYPES[column["type"]](**{key: value for key, value in column.items() if key != "type"})
                for column in saved["columns"]
            ]
            return cls(
                features, Dialect(saved["separator"], saved["decimal"], label_rows=saved["label_rows"])
            )
        except (KeyError, TypeError) as error:
            raise InputError(
                f"The model's list of columns is damaged, or from a newer release ({error}). "
                "Upgrade metablend, or fit again."
            ) from None


def _check_distinct(needed: list[str], available: list[str]) -> None:
    counts = Counter(available)
    if repeated := [name for name in dict.fromkeys(needed) if counts[name] > 1]:
        raise InputError(f"More than one column is named {listed(repeated)}. Give each its own name.")


def _shortened(notes: list[str]) -> list[str]:
    if len(notes) <= MOST_NOTES + 1:
        return notes
    return [*notes[:MOST_NOTES], f"There are {len(notes) - MOST_NOTES:,} more notes like these."]
