"""Each column's type is decided once, on the training rows, and then applied to any frame."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from lib.tables.choosing import choose
from lib.tables.errors import InputError, listed
from lib.tables.features import Category, Date, Feature, Number, Text
from lib.tables.limits import check_size
from lib.tables.names import find_columns
from lib.tables.numbers import mark_of

TYPES: dict[str, type[Feature]] = {"number": Number, "date": Date, "category": Category, "text": Text}
TYPE_NAMES = {kind: name for name, kind in TYPES.items()}
MOST_NOTES = 30


@dataclass(frozen=True)
class Schema:
    features: list[Feature]
    # How the training file was written, which settles 1,200 in a file too short to show it.
    decimal: str = "."
    separator: str = ""
    # Sentences on what was set aside or reinterpreted. They quote cells, so they are not saved.
    notes: list[str] = field(default_factory=list, compare=False)

    @classmethod
    def of(cls, frame: pd.DataFrame) -> Self:
        if not len(frame):
            raise InputError("The table has no rows to learn from.")
        check_size(*frame.shape)
        names = [str(name) for name in frame.columns]
        _check_distinct(names, names)
        features, aside, mark = [], defaultdict(list), mark_of(frame)
        notes: list[str] = []
        for name, (_, column) in zip(names, _without_attrs(frame).items(), strict=True):
            if isinstance(choice := choose(name, column, mark, notes), str):
                aside[choice].append(name)
            else:
                features.append(choice)
        reasons = [f"Set aside as {reason}: {listed(names)}." for reason, names in aside.items()]
        if not features:
            raise InputError(" ".join(["No column is left to learn from.", *reasons, "Add some features."]))
        notes = _shortened([*frame.attrs.get("notes", ()), *reasons, *notes])
        return cls(features, mark, frame.attrs.get("separator", ""), notes)

    @property
    def names(self) -> list[str]:
        """The columns that a table to predict must have."""
        return [feature.name for feature in self.features]

    @property
    def sources(self) -> list[str]:
        """The user's column behind each column of the matrix. A date or a text stands behind several."""
        return [feature.name for feature in self.features for _ in range(feature.width)]

    @property
    def categorical(self) -> np.ndarray:
        return np.array([isinstance(each, Category) for each in self.features for _ in range(each.width)])

    @property
    def text_columns(self) -> list[str]:
        """The columns that a reader must not turn into numbers, however numeric a few rows look."""
        return [each.name for each in self.features if not isinstance(each, Number) or each.decimal]

    def encode(self, frame: pd.DataFrame, notes: list[str] | None = None) -> np.ndarray:
        """Numbers and level codes, matched by name. What could not be read is added to `notes`."""
        places = self._places(frame)
        found, mark = list(frame.attrs.get("notes", ())), frame.attrs.get("decimal", self.decimal)
        as_trained = (mark, frame.attrs.get("separator", self.separator)) == (self.decimal, self.separator)
        from_pandas, frame = "decimal" not in frame.attrs, _without_attrs(frame)
        matrix = np.empty((self._starts[-1], len(frame)), np.float32)
        for n in self._copy_plain_numbers(frame, places, matrix):
            feature = self.features[n]
            own_mark = feature.decimal if isinstance(feature, Number) and as_trained else ""
            column = frame[frame.columns[places[n]]]
            for row, values in enumerate(feature.encode(column, own_mark or mark, found), self._starts[n]):
                matrix[row] = values
            if from_pandas and self.separator and isinstance(feature, Category):
                found += feature.lost_words(column)
        if notes is not None:
            notes += _shortened([*found, *self._blank_columns(matrix)])
        return np.ascontiguousarray(matrix.T)

    @cached_property
    def _starts(self) -> np.ndarray:
        """Each feature's first column in the matrix, and then the matrix's width."""
        return np.cumsum([0, *(feature.width for feature in self.features)])

    def _places(self, frame: pd.DataFrame) -> np.ndarray:
        available = [str(name) for name in frame.columns.tolist()]
        places = find_columns(self.names, available)
        if absent := [name for name, place in zip(self.names, places, strict=True) if place is None]:
            raise InputError(
                f"These columns are missing: {listed(absent, 20)}. The model needs them, under the names "
                f"that they had in training; the table has {listed(available, 5)}."
            )
        _check_distinct(self.names, available)
        return np.array(places)

    def _copy_plain_numbers(self, frame: pd.DataFrame, places: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        """Fill in at one go the columns that need no reading. Returns the positions of the other features."""
        dtypes = frame.dtypes.to_numpy()[places]
        done = np.array(
            [
                isinstance(each, Number)
                and each.is_plain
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

    def _blank_columns(self, matrix: np.ndarray) -> list[str]:
        """A whole column of nothing is more often a failed export than a fact."""
        if matrix.shape[1] < 20:
            return []
        blank = [
            feature.name
            for feature, start in zip(self.features, self._starts, strict=False)
            if np.isnan(matrix[start, 0]) and np.isnan(matrix[start]).all()
        ]
        return [f"No row has a usable value in {listed(blank)}."] if blank else []

    def to_json(self) -> dict[str, Any]:
        """Plain lists and dictionaries. Fields at their defaults are left out."""
        columns = [
            {"type": TYPE_NAMES[type(feature)]}
            | {
                each.name: value
                for each in fields(feature)
                if (value := getattr(feature, each.name)) != each.default
            }
            for feature in self.features
        ]
        return {"columns": columns, "decimal": self.decimal, "separator": self.separator}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        try:
            features = [
                TYPES[column["type"]](**{key: value for key, value in column.items() if key != "type"})
                for column in saved["columns"]
            ]
            return cls(features, saved["decimal"], saved["separator"])
        except (KeyError, TypeError) as error:
            raise InputError(
                f"The model's list of columns is damaged, or from a newer release ({error}). "
                "Upgrade metablend, or fit again."
            ) from None


def _without_attrs(frame: pd.DataFrame) -> pd.DataFrame:
    """pandas copies them for each column that is looked at."""
    return pd.DataFrame(frame) if frame.attrs else frame


def _check_distinct(needed: list[str], available: list[str]) -> None:
    counts = Counter(available)
    if repeated := [name for name in dict.fromkeys(needed) if counts[name] > 1]:
        raise InputError(f"More than one column is named {listed(repeated)}. Give each its own name.")


def _shortened(notes: list[str]) -> list[str]:
    if len(notes) <= MOST_NOTES + 1:
        return notes
    return [*notes[:MOST_NOTES], f"There are {len(notes) - MOST_NOTES:,} more notes like these."]
