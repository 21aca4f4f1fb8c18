"""Any pandas column, in any dtype backend, as plain numbers or as distinct texts."""

import sys
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lib.tables.bulk import is_few
from lib.tables.errors import InputError
from lib.tables.names import tidy

# These mean "missing" among numbers or dates, in any letter case. Among words, NA is Namibia.
MARKERS = frozenset(
    {"na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "none", "nil", "<na>", "\\n", "?", ".", "-", "--"}
    | {"\u2013", "\u2014", "#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
    | {"(null)", "[null]", "<null>", "..", "#nv"}
    | {f".{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"}  # Stata's and SAS's kinds of missing
)
# Words that people type where they have no value. Unlike the markers, they are named in a note.
PLACEHOLDERS = frozenset({"unknown", "missing", "refused", "not available", "not applicable", "tbd"})
TRUTHS = {"true": 1, "yes": 1, "y": 1, "t": 1, "false": 0, "no": 0, "n": 0, "f": 0}
NUMERIC_OBJECTS = {"floating", "integer", "mixed-integer-float", "decimal", "boolean", "empty"}
SAMPLE = 300


def typed_numbers(column: pd.Series) -> np.ndarray | None:
    """The column as float64 if it holds numbers, booleans or durations, and no text."""
    dtype = column.dtype
    if dtype.kind == "c":
        raise InputError(f"The column {column.name!r} holds complex numbers. Give their parts as columns.")
    if dtype.kind == "m":
        return column.dt.total_seconds().to_numpy(np.float64, na_value=np.nan)
    if dtype.kind in "biuf":
        if isinstance(dtype, np.dtype):
            return np.asarray(column.values, np.float64)  # several times quicker than to_numpy
        return column.to_numpy(np.float64, na_value=np.nan)
    if dtype == np.dtype(object) and pd.api.types.infer_dtype(column) in NUMERIC_OBJECTS:
        values = column.to_numpy(na_value=np.nan)
        try:
            return values.astype(np.float64)
        except OverflowError:  # an integer beyond float64 is infinite, as it is in a file
            return np.array([np.inf if abs(value) > sys.float_info.max else value for value in values], float)
    return None


def is_categorical(column: pd.Series) -> bool:
    return not pd.api.types.is_numeric_dtype(column) or pd.api.types.is_bool_dtype(column)


def text_of(value: Any) -> str:
    """A value as a file would hold it, so that the code 2.0 in a frame is the code 2 in a file."""
    if isinstance(value, float | np.floating):
        return str(value).removesuffix(".0")
    if isinstance(value, np.ndarray):
        return str(value.tolist())
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


@dataclass(frozen=True, eq=False)
class Cells:
    """A column as its distinct texts, so that each is read once however many rows hold it."""

    texts: list[str]
    codes: np.ndarray  # each row's position among the texts, or -1 if it is blank

    @classmethod
    def of(cls, column: pd.Series) -> Self:
        try:
            codes, distinct = column.array.factorize()
        except (TypeError, NotImplementedError):  # lists and dictionaries cannot be hashed
            codes, distinct = pd.factorize(column.astype(object).map(text_of, na_action="ignore"))
        values = np.asarray(distinct, object).tolist()
        many_texts = len(values) > 100 and isinstance(column.dtype, pd.StringDtype)
        if many_texts and not matches(pa.array(distinct), "[^ -~]|^ | $|^$").any():
            return cls(values, codes)  # already tidy
        places = {"": -1}
        merged = [
            places.setdefault(tidy(value if isinstance(value, str) else text_of(value)), len(places) - 1)
            for value in values
        ]
        return cls(list(places)[1:], np.array([*merged, -1])[codes])

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]

    @cached_property
    def array(self) -> pa.Array:
        return pa.array(self.texts, pa.large_string())

    @cached_property
    def lowered(self) -> pa.Array:
        """The texts in lower case, to parse as numbers or dates. A long one is replaced by a short word."""
        return pc.utf8_lower(pc.if_else(pc.greater(pc.binary_length(self.array), 80), "text", self.array))

    @cached_property
    def sample(self) -> "Cells":
        """Evenly spaced rows, on which a parser is tried before it runs on the whole column."""
        if len(self.texts) <= SAMPLE:
            return self
        filled = self.codes[self.codes >= 0]
        places, codes = np.unique(filled[:: len(filled) // SAMPLE], return_inverse=True)
        return Cells([self.texts[place] for place in places], codes)

    @cached_property
    def markers(self) -> np.ndarray:
        return np.asarray(pc.is_in(self.lowered, pa.array(MARKERS, pa.large_string())))

    def rows(self, mask: np.ndarray | slice = slice(None)) -> int:
        """How many rows hold one of the texts under `mask`."""
        return int(self.counts[mask].sum())

    def unparsed(self, values: np.ndarray) -> np.ndarray:
        """A mask of the texts that failed to parse, apart from markers of a missing value such as NA."""
        return np.isnan(values) & ~self.markers

    def mostly(self, pattern: str) -> bool:
        sample = self.sample
        others = ~matches(sample.array, pattern) & ~sample.markers
        return is_few(sample.rows(others), sample.rows(~sample.markers))

    def by_row(self, values: Any, blank: Any = np.nan) -> np.ndarray:
        """Each row's value, from one value for each distinct text."""
        return np.append(values, blank)[self.codes]

    def where(self, mask: np.ndarray) -> list[str]:
        return [self.texts[place] for place in np.flatnonzero(mask)]


def matches(texts: pa.Array, pattern: str) -> np.ndarray:
    return np.asarray(pc.fill_null(pc.match_substring_regex(texts, pattern), False))


def floats_where(texts: pa.Array, mask: np.ndarray) -> np.ndarray:
    """The texts under `mask`, which must be plain numbers, as float64. The rest are NaN."""
    values = np.full(len(texts), np.nan)
    if mask.any():
        values[mask] = np.asarray(texts.filter(mask).cast(pa.float64()))
    return values
