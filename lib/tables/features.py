"""The four ways in which a user's column becomes columns of the matrix.

Their fields are saved in models, and their output is what those models learned from. A later release may
add a field with a default, but must not rename one or change what it means.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lib.tables.cells import MARKERS, Cells, matches, typed_numbers
from lib.tables.columns import LARGEST
from lib.tables.dates import Dates, order_in_doubt, part_of, typed_moments
from lib.tables.errors import InputError, counted, listed
from lib.tables.names import Finder, folded
from lib.tables.numbers import Numbers

TEXT_READ = 1000  # characters at the start of a free text that are searched for words
TEXTS_AT_ONCE = 10_000
BLANK_TO_PANDAS = ("NA", "N/A", "n/a", "None", "NULL", "null", "NaN", "nan", "#N/A")
DAY_NUMBER = r"^[2-6]\d{4}([.,]\d+)?$"


@dataclass(frozen=True)
class Number:
    name: str
    decimal: str = ""  # set where the column's mark was not its table's
    unit: str = ""
    offset: float = 0  # subtracted, where float32 could not tell large and close numbers apart
    width = 1

    @property
    def is_plain(self) -> bool:
        return not self.offset and self.unit != "%"

    def encode(self, column: pd.Series, mark: str, notes: list[str]) -> list[np.ndarray]:
        values, unit = typed_numbers(column), ""
        if values is None and column.dtype.kind == "M" and column.notna().any():
            raise InputError(f"The column {self.name!r} held numbers in training, but holds dates here.")
        if values is None:
            numbers = Numbers.of(Cells.of(column), mark, self.unit)
            _check_strays(self.name, numbers.cells, numbers.strays, "numbers", notes)
            values = numbers.by_row
            unit = "%" if numbers.unit == "%" and matches(numbers.cells.array, "%").any() else ""
            if numbers.mark != mark:
                notes.append(
                    f"{self.name!r} is read with {numbers.mark!r} as the decimal mark, as its cells show."
                )
            if numbers.unit not in (self.unit, "%"):
                notes.append(f"{self.name!r} had no unit in training. Read {numbers.example}.")
        if (unit == "%") != (self.unit == "%") and np.nan_to_num(values).any():
            where = "here but not in training" if unit else "in training but not here"
            notes.append(f"{self.name!r} has percent signs {where}. 12% counts as 0.12.")
        return [within_float32(self.name, values - self.offset if self.offset else values, notes)]


@dataclass(frozen=True)
class Date:
    name: str
    parts: list[str]  # of dates.PARTS; they follow the moment itself
    origin: int = 0  # the day from which moments are counted, for float32's sake
    first: str = ""  # "day" or "month", if training had dates such as 01/02/2024
    guessed: bool = False

    @property
    def width(self) -> int:
        return 1 + len(self.parts)

    def encode(self, column: pd.Series, mark: str, notes: list[str]) -> list[np.ndarray]:
        moments = typed_moments(column)
        if moments is None:
            moments = self._read(Dates.of(Cells.of(column)), notes)
        return [moments - self.origin, *(part_of(moments, part) for part in self.parts)]

    def _read(self, dates: Dates, notes: list[str]) -> np.ndarray:
        no_dates = (dates.strays | dates.cells.markers).all()
        if no_dates and (serials := dates.cells.where(matches(dates.cells.array, DAY_NUMBER))):
            raise InputError(
                f"The column {self.name!r} held dates in training, but has a spreadsheet's day numbers "
                f"here, such as {serials[0]}. Format it as dates and save it again."
            )
        _check_strays(self.name, dates.cells, dates.strays, "dates", notes)
        order = dates.proven_order or self.first
        if not order and dates.doubtful:
            raise order_in_doubt(self.name, dates)
        if self.guessed and order != self.first:
            raise InputError(
                f"Training guessed that dates in {self.name!r} have the {self.first} first, but these have "
                f"the {order} first. Write the training dates as in 2024-01-31, and fit again."
            )
        if dates.mixed:
            notes.append(mixed_orders(self.name, order))
        elif self.first and order != self.first:
            notes.append(f"The dates in {self.name!r} have the {order} first, unlike those in training.")
        return dates.by_row(order)


@dataclass(frozen=True)
class Category:
    name: str
    levels: list[str]
    width = 1

    @cached_property
    def _find(self) -> Finder:
        return Finder(self.levels, _loose_level)

    def encode(self, column: pd.Series, mark: str, notes: list[str]) -> list[np.ndarray]:
        cells = Cells.of(column)
        codes = np.array(list(map(self._find, cells.texts)), np.float64)
        if (unknown := np.isnan(codes)).any():
            notes.append(
                f"{self.name!r} has values that were rare or absent in training, such as "
                f"{listed(cells.where(unknown)[:3])}, in {counted(cells.counts[unknown].sum(), 'row')}. "
                "They count as missing."
            )
        return [cells.by_row(codes)]

    def lost_words(self, column: pd.Series) -> list[str]:
        """A note if pandas may have read a level such as NA as a blank, which nothing can undo."""
        words = [word for word in BLANK_TO_PANDAS if word in self._find.exact]
        if not words or not column.isna().any() or column.isin(words).any():
            return []
        return [
            f"{listed(words)} was a value of {self.name!r} in training, but pandas reads it as a blank. "
            "If that happened here, read the file with read_table."
        ]


@dataclass(frozen=True)
class Text:
    name: str
    words: list[str]  # a column marks each, after one for the text's length

    @property
    def width(self) -> int:
        return 1 + len(self.words)

    def encode(self, column: pd.Series, mark: str, notes: list[str]) -> list[np.ndarray]:
        cells = Cells.of(column)
        present = np.zeros((len(self.words), len(cells.texts)), np.float32)
        for owners, words in words_in(cells.array):
            places = np.asarray(pc.index_in(words, pa.array(self.words, words.type)).fill_null(-1))
            present[places[places >= 0], owners[places >= 0]] = 1
        lengths = np.asarray(pc.utf8_length(cells.array))
        return [cells.by_row(lengths), *(cells.by_row(marks, np.float32(0)) for marks in present)]


Feature = Number | Date | Category | Text


def words_in(texts: pa.Array) -> Iterator[tuple[np.ndarray, pa.Array]]:
    """Batches of words in lower case, each word with the position of its text."""
    for start in range(0, len(texts), TEXTS_AT_ONCE):
        openings = pc.utf8_slice_codeunits(texts.slice(start, TEXTS_AT_ONCE), 0, TEXT_READ)
        split = pc.ascii_split_whitespace(pc.utf8_lower(openings))
        words = pc.ascii_trim(split.flatten(), ".,;:!?\"'()[]")
        yield start + np.asarray(pc.list_parent_indices(split)), words


def within_float32(name: str, values: np.ndarray, notes: list[str]) -> np.ndarray:
    if not np.count_nonzero(beyond := np.abs(values) > LARGEST):
        return values
    infinite = np.isinf(values)
    if infinite.any():
        notes.append(f"{name!r} is infinite in {counted(infinite.sum(), 'row')}. That counts as missing.")
    if clipped := (beyond & ~infinite).sum():
        notes.append(
            f"{name!r} is beyond {LARGEST:.1e} in {counted(clipped, 'row')}, and is clipped to that."
        )
    return np.where(infinite, np.nan, values.clip(-LARGEST, LARGEST))


def mixed_orders(name: str, order: str | None) -> str:
    return f"{name!r} mixes day-first and month-first dates. Where in doubt, the {order} is taken as first."


def stray_note(name: str, cells: Cells, strays: np.ndarray, what: str) -> str:
    rows = counted(cells.counts[strays].sum(), "row")
    return f"{name!r} holds {what}, so {listed(cells.where(strays), 3)}, in {rows}, will count as missing."


def _check_strays(name: str, cells: Cells, strays: np.ndarray, what: str, notes: list[str]) -> None:
    """A stray word is missing, as in training. A column of nothing but various strays is a mistake."""
    if strays.sum() >= 5 and strays.mean() > 0.8:
        raise InputError(
            f"The column {name!r} held {what} in training, but here has {listed(cells.where(strays), 3)}. "
            "Write it as the training table does."
        )
    if strays.any():
        notes.append(stray_note(name, cells, strays, what))


def _loose_level(text: str) -> str:
    """pandas and spreadsheets turn the code 01 into 1, and true into TRUE."""
    if folded(text) in MARKERS:  # pandas made None a blank in training, so it is not the level none
        return text
    text = folded(text).rstrip(".")
    if text.isdecimal():  # long codes would collide as floats
        return text.lstrip("0") or "0"
    try:
        return str(float(text.replace(",", "."))).removesuffix(".0")
    except ValueError:
        return text
