"""Dates as people write them, as days since 1970.

pandas guesses a format from the first cell, so the same text could mean another day in another file.
Here only the order of day and month is ever in doubt, and the caller settles it.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lib.tables.cells import Cells, floats_where, matches, typed_numbers
from lib.tables.errors import InputError, listed
from lib.tables.numbers import Numbers, mark_of

DAY = 86_400
YEAR_1000 = -354_285  # earlier dates, such as 0001-01-01, are placeholders
ISO_START = re.compile(r"\d{4}-\d\d-\d\d")
MONTHS = "january february march april may june july august september october november december"
MONTH_NUMBERS = {name[:end]: n for n, name in enumerate(MONTHS.split(), 1) for end in (3, 4, None)}
FIELD = r"\d{1,4}|[a-z]{3,9}"
DATE = (
    rf"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<a>{FIELD})(?:st|nd|rd|th)?(?P<gap>[-/. ]) ?"
    rf"(?P<b>{FIELD})(?:st|nd|rd|th)?(?:[-/., ] ?(?P<c>\d{{1,4}}))?$"
)
TIME = (
    r"^(?P<hour>\d{1,2}):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))? ?(?P<half>[ap]m)? ?"
    r"(?:z|utc|gmt)?(?:(?P<zone>[-+]\d\d):?(?P<zone_minute>\d\d)?)?$"
)
DATE_THEN_TIME = r"^(?P<date>[^:]*?)(?:(?:^|t|,? )(?P<time>\d{1,2}:.*))?$"


def _midnights(days: np.ndarray, unit: str) -> np.ndarray:
    return days.astype("datetime64[D]").astype(f"datetime64[{unit}]")


# What a date tells a learner, from whole days since 1970 and the fraction of a day.
PARTS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "month": lambda days, _: _midnights(days, "M").astype(int) % 12 + 1,
    "day": lambda days, _: (_midnights(days, "D") - _midnights(days, "M")).astype(int) + 1,
    "weekday": lambda days, _: (days + 3) % 7,
    "hour": lambda _, fraction: np.round(fraction * DAY) / 3600,
}


def part_of(moments: np.ndarray, part: str) -> np.ndarray:
    blank = np.isnan(moments)
    days = np.floor(np.where(blank, 0, moments))
    return np.where(blank, np.nan, PARTS[part](days.astype(np.int64), moments - days))


def typed_moments(column: pd.Series) -> np.ndarray | None:
    """The column as days since 1970 if its dtype is a date's. Zoned times are taken in UTC."""
    return _moments(pa.array(column)) if column.dtype.kind == "M" else None


def _moments(values: pa.Array) -> np.ndarray:
    microseconds = values.cast(pa.timestamp("us"), safe=False).cast(pa.int64())
    moments = microseconds.to_numpy(zero_copy_only=False) / 1e6 / DAY
    return np.where(moments < YEAR_1000, np.nan, moments)


def _field(parts: pa.StructArray, name: str) -> tuple[np.ndarray, np.ndarray]:
    """A field's numbers, and how many characters each has."""
    texts = parts.field(name)
    lengths = np.asarray(pc.binary_length(texts))
    return floats_where(texts, (lengths > 0) & ~np.asarray(pc.ascii_is_alpha(texts))), lengths


def _month_names(parts: pa.StructArray, name: str) -> np.ndarray:
    places = pc.index_in(parts.field(name), pa.array(MONTH_NUMBERS, pa.large_string())).fill_null(-1)
    return np.array([*MONTH_NUMBERS.values(), np.nan])[places]


def _days(year: np.ndarray, month: np.ndarray, day: np.ndarray) -> np.ndarray:
    valid = (month >= 1) & (month <= 12) & (day >= 1) & (year >= 1000)
    months = np.where(valid, (year - 1970) * 12 + month - 1, 0).astype(np.int64).astype("datetime64[M]")
    first, following = (start.astype("datetime64[D]").astype(np.int64) for start in (months, months + 1))
    return np.where(valid & (day <= following - first), first + day - 1, np.nan)


def _both_orders(texts: pa.Array) -> np.ndarray:
    """Two rows of days: each text with the month first, and with the day first."""
    parts = pc.extract_regex(texts, DATE)
    (a, a_size), (b, b_size), (c, c_size) = (_field(parts, name) for name in "abc")
    a_name, b_name = _month_names(parts, "a"), _month_names(parts, "b")
    gap = np.asarray(parts.field("gap"))
    # 1.2.10 is a version and 1 2 10 a list, but 01.02.10 and 1 Feb 10 are dates.
    short = (c_size == 2) & (np.isin(gap, ["/", "-"]) | (a_size + b_size >= 4))
    year = np.where(c_size == 4, c, np.where(short, c + np.where(c < 69, 2000, 1900), np.nan))
    certain = [
        _days(a, np.fmax(b, b_name), np.where((c_size == 0) & (gap != "."), 1, c)),
        _days(year, a_name, b),
        _days(year, b_name, a),
        _days(np.where((c_size == 0) & (gap != "."), b, np.nan), np.fmax(a, a_name), np.ones(len(a))),
    ]
    day_first = _days(year, b, a)
    month_first = np.where(gap == ".", day_first, _days(year, a, b))  # dots always put the day first
    return np.fmax(np.fmax.reduce(certain), [month_first, day_first])


def _seconds(texts: pa.Array) -> np.ndarray:
    parts = pc.extract_regex(texts, TIME)
    hour, minute = _field(parts, "hour")[0], _field(parts, "minute")[0]
    second, zone, zone_minute = (
        np.nan_to_num(_field(parts, n)[0]) for n in ("second", "zone", "zone_minute")
    )
    half = np.asarray(parts.field("half"))
    hour = np.where(half == "", hour, hour % 12 + 12 * (half == "pm"))
    return (hour - zone) * 3600 + (minute - np.copysign(zone_minute, zone)) * 60 + second


def _each_once(texts: pa.Array, read: Callable[[pa.Array], np.ndarray]) -> np.ndarray:
    """Read distinct texts only: many moments share few dates and times. An absent part counts as 0."""
    encoded = texts.dictionary_encode()
    absent = np.asarray(pc.binary_length(encoded.dictionary)) == 0
    return np.where(absent, 0, read(encoded.dictionary))[..., encoded.indices]


@dataclass(frozen=True, eq=False)
class Dates:
    """A column's texts read as dates, times of day, or both."""

    cells: Cells
    month_first: np.ndarray  # for each distinct text
    day_first: np.ndarray

    @classmethod
    def of(cls, cells: Cells) -> Self:
        if cells.texts and ISO_START.match(cells.texts[0]):
            with suppress(pa.ArrowInvalid):  # Arrow reads the standard form many times faster
                moments = _moments(cells.array)
                return cls(cells, moments, moments)
        if not matches(cells.lowered, r"\d[-/.: ]|[a-z]{3}[-/ ]\d").any():
            return cls(cells, *np.full((2, len(cells.texts)), np.nan))
        parts = pc.extract_regex(cells.lowered, DATE_THEN_TIME)
        seconds = _each_once(parts.field("date"), _both_orders) * DAY + _each_once(
            parts.field("time"), _seconds
        )
        return cls(cells, *np.where(parts.is_valid(), seconds / DAY, np.nan))

    @property
    def strays(self) -> np.ndarray:
        return np.isnan(self.month_first) & np.isnan(self.day_first) & ~self.cells.markers

    @property
    def convincing(self) -> bool:
        read = self.cells.counts[~self.strays & ~self.cells.markers].sum()
        return bool(read and (read >= 4 * self.cells.counts[self.strays].sum() or self._has_placeholder))

    @property
    def _has_placeholder(self) -> bool:
        """Many dates, and a word or two such as "never" in the other rows."""
        return self.strays.sum() <= 2 and len(self.cells.texts) > 20

    @property
    def doubtful(self) -> list[str]:
        """Texts such as 01/02/2024, whose meaning depends on the order."""
        return self.cells.where(np.abs(self.month_first - self.day_first) > 0)

    @property
    def mixed(self) -> bool:
        """Whether some texts can only have the day first, and others only the month."""
        lead = np.isnan(self.month_first).astype(int) - np.isnan(self.day_first)
        return bool((lead > 0).any() and (lead < 0).any())

    @property
    def proven_order(self) -> str | None:
        """Which comes first, "day" or "month", if texts such as 31/01/2024 show it."""
        lead = np.isnan(self.month_first).sum() - np.isnan(self.day_first).sum()
        return "day" if lead > 0 else "month" if lead < 0 else None

    def likely_order(self, mark: str) -> str:
        """Monthly figures all fall on one day. Otherwise, decimal commas go with the day first."""
        days = [len(pd.unique(part_of(dates, "day"))) for dates in (self.day_first, self.month_first)]
        if min(days) == 1 < max(days):
            return "day" if days[0] == 1 else "month"
        return "day" if mark == "," else "month"

    def by_row(self, order: str | None) -> np.ndarray:
        first, second = (self.day_first, self.month_first)[:: 1 if order == "day" else -1]
        return self.cells.by_row(np.where(np.isnan(first), second, first))


def order_in_doubt(name: object, dates: Dates) -> InputError:
    return InputError(
        f"In {name!r}, {dates.doubtful[0]!r} could have the day or the month first. "
        "Write the dates with the year first, as in 2024-01-31."
    )


def as_times(column: pd.Series) -> np.ndarray:
    """A column of dates or numbers as float64 that sorts in time's order. Blank cells are NaN."""
    for typed in (typed_moments(column), typed_numbers(column)):
        if typed is not None:
            return typed
    cells = Cells.of(column)
    numbers = Numbers.of(cells, mark_of(column))
    if not numbers.strays.any():
        return numbers.by_row
    dates = Dates.of(cells)
    if dates.strays.any():
        strays = listed(cells.where(numbers.strays if numbers.convincing else dates.strays), 3)
        raise InputError(f"The column {column.name!r} must hold dates or numbers, but has {strays}.")
    if dates.doubtful and (dates.mixed or not dates.proven_order):
        raise order_in_doubt(column.name, dates)
    return dates.by_row(dates.proven_order)
