"""Dates and times as people write them, as days since 1970.

pandas guesses a format from the first cell, and dateutil an order for each cell, so one text could mean
another day in another file. Here a column's training cells decide what a text leaves open, once.
"""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lib.tables.bulk import FRAME, Dialect, Votes, is_few
from lib.tables.cells import Cells, floats_where, matches, typed_numbers
from lib.tables.date_fields import fields_of
from lib.tables.errors import InputError, listed
from lib.tables.numbers import Numbers, mixes_clocks

DAY = 86_400
YEAR_1000 = -354_285  # earlier dates, such as 0001-01-01, are placeholders
ISO_START = re.compile(r"\d{4}-\d\d-\d\d")
ZONES = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9, "est": -5}
ZONES |= {
    "edt": -4,
    "cst": -6,
    "cdt": -5,
    "mst": -7,
    "mdt": -6,
    "pst": -8,
    "pdt": -7,
    "bst": 1,
    "wet": 0,
    "west": 1,
}
ZONES |= {"aest": 10, "aedt": 11, "awst": 8, "nzst": 12, "nzdt": 13, "sgt": 8, "hkt": 8, "kst": 9, "sast": 2}
TIME = (
    r"^(?P<hour>[01]?\d|2[0-4])(?:[:.](?P<minute>[0-5]\d)(?:[:.](?P<second>[0-5]\d)(?:[.,:](?P<fraction>\d+))?)?)?"
    r" ?(?:(?P<half>[ap])\.?m\.?)? ?(?P<name>z|[a-z]{2,3}t|utc)? ?"
    r"(?:(?P<zone>[-+]\d\d?):?(?P<zone_minute>\d\d)?)?"
    r"(?: utc| ?uhr| ?[a-z]+/[a-z_/]+| ?[(\[].*)?$"
)
# A time is known by its colon or its "pm". The C library puts the year last.
DATE_THEN_TIME = (
    r"^(?P<date>[^:]*?)(?:(?:^|[t:_]|,? (?:at )?)(?P<time>\d\d?(?::| ?[ap]\.?m\b).*?)(?P<year> \d{4})?)?$"
)
DOTTED_TIME = r"^(\S*\d{4}\S* |\d\d-[a-z]{3}-\d\d |\d{4}-\d\d-\d\d-)(\d\d?)[.h](\d\d)"


@dataclass(frozen=True)
class Calendar:
    """A column's date format, inferred at fit. With it, each cell is parsed independently of the others."""

    first: str = ""  # "day", "month" or "year", which leads in 01/02/24
    century: int = 1969  # the first of the hundred years that two digits stand for
    zone: float | None = None  # hours east of UTC, to which other zones are moved. None keeps each clock


def _midnights(days: np.ndarray, unit: str) -> np.ndarray:
    return days.astype("datetime64[D]").astype(f"datetime64[{unit}]")


# The calendar features, computed from whole days since 1970 and the fraction of a day.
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


def _seconds_of(values: pa.Array) -> np.ndarray:
    microseconds = values.cast(pa.timestamp("us"), safe=False).cast(pa.int64())
    seconds = microseconds.to_numpy(zero_copy_only=False) / 1e6
    return np.where(seconds < YEAR_1000 * DAY, np.nan, seconds)


def _days(year: np.ndarray, month: np.ndarray, day: np.ndarray) -> np.ndarray:
    valid = (month >= 1) & (month <= 12) & (day >= 1) & (year >= 1000)
    months = np.where(valid, (year - 1970) * 12 + month - 1, 0).astype(np.int64).astype("datetime64[M]")
    first, following = (start.astype("datetime64[D]").astype(np.int64) for start in (months, months + 1))
    return np.where(valid & (day <= following - first), first + day - 1, np.nan)


def _clock_and_zone(texts: pa.Array) -> np.ndarray:
    """Two rows: the seconds since midnight, which are 0 for no time at all, and the hours east of UTC."""
    parts = pc.extract_regex(texts, TIME)
    hour, minute, second, fraction, zone, zone_minute = (
        floats_where(parts.field(name), np.asarray(pc.binary_length(parts.field(name))) > 0)
        for name in ("hour", "minute", "second", "fraction", "zone", "zone_minute")
    )
    half = np.asarray(parts.field("half"))
    hour = np.where(half == "", hour, hour % 12 + 12 * (half == "p"))
    fraction /= 10.0 ** np.asarray(pc.binary_length(parts.field("fraction")))
    clock = hour * 3600 + np.nan_to_num(minute) * 60 + np.nan_to_num(second) + np.nan_to_num(fraction)
    named = pc.index_in(parts.field("name"), pa.array(ZONES, pa.large_string())).fill_null(-1)
    zone += np.copysign(np.nan_to_num(zone_minute), zone) / 60
    zone = np.where(np.isnan(zone), np.array([*ZONES.values(), np.nan])[named], zone)
    return np.array([np.where(np.asarray(pc.binary_length(texts)) == 0, 0, clock), zone])


class Dates:
    """A column's distinct dates split into fields, before its format is known.

    A datetime column has one entry for each row.
    """

    def __init__(self, column: pd.Series | Cells) -> None:
        self._date_of, self._fields = np.zeros(1, int), np.array([[1970.0], [1], [1], [0]])
        if isinstance(column, pd.Series):
            values = pa.array(column)
            zoned = getattr(values.type, "tz", None)
            self.cells, self._clock = None, _seconds_of(pc.local_timestamp(values) if zoned else values)
            self.zones = np.round(self._clock - _seconds_of(values)) / 3600 if zoned else self._clock * np.nan
            self._counts = np.ones(len(values), int)
            return
        self.cells, self._counts, self.zones = column, column.counts, np.full(len(column.texts), np.nan)
        if column.texts and ISO_START.match(column.texts[0]):
            with suppress(pa.ArrowInvalid):  # Arrow reads the standard form many times faster
                self._clock = _seconds_of(column.array)
                return
        # Timestamps share few distinct dates and times of day, so each of those is parsed once.
        texts = column.lowered
        if matches(column.sample.lowered, DOTTED_TIME).any():
            texts = pc.replace_substring_regex(texts, DOTTED_TIME, r"\1 \2:\3")
        parts = pc.extract_regex(texts, DATE_THEN_TIME)
        date, year = parts.field("date"), parts.field("year")
        dates = pc.binary_join_element_wise(date, year, pa.scalar("", date.type)).dictionary_encode()
        times = parts.field("time").dictionary_encode()
        self._date_of = np.asarray(dates.indices)
        fields = [fields_of(text) if text else (1970, 1, 1, False) for text in dates.dictionary.to_pylist()]
        self._fields = np.array(fields, float).reshape(-1, 4).T
        self._clock, self.zones = _clock_and_zone(times.dictionary)[:, times.indices]
        self._clock[~np.asarray(parts.is_valid())] = np.nan

    @classmethod
    def of(cls, column: pd.Series) -> "Dates":
        return cls(column if column.dtype.kind == "M" else Cells.of(column))

    def values(self, calendar: Calendar) -> np.ndarray:
        """Days since 1970, or NaN. A text such as 31/01 is read in the only order that is valid."""
        month_first, day_first = self._in_both_orders(calendar)
        first, second = (day_first, month_first) if calendar.first == "day" else (month_first, day_first)
        shift = 0 if calendar.zone is None else np.nan_to_num(calendar.zone - self.zones) * 3600
        return (np.where(np.isnan(first), second, first) * DAY + self._clock + shift) / DAY

    def by_row(self, calendar: Calendar) -> np.ndarray:
        return self.cells.by_row(self.values(calendar)) if self.cells else self.values(calendar)

    def _in_both_orders(self, calendar: Calendar) -> tuple[np.ndarray, np.ndarray]:
        year, a, b, is_open = self._fields
        if calendar.first == "year":
            short = (year < 100) & (is_open == 1)
            year, a, b = np.where(short, a, year), np.where(short, b, a), np.where(short, year, b)
            is_open = is_open * ~short
        year = np.where(year < 100, calendar.century + (year - calendar.century) % 100, year)
        month_first = _days(year, a, b)
        day_first = np.where(is_open, _days(year, b, a), month_first)
        return self._spread(month_first), self._spread(day_first)

    def _spread(self, for_each_date: np.ndarray) -> np.ndarray:
        return np.broadcast_to(for_each_date[self._date_of], self._clock.shape)

    @cached_property
    def doubtful(self) -> np.ndarray:
        """Texts such as 01/02/2024, whose meaning depends on the order."""
        return np.abs(np.subtract(*self._in_both_orders(Calendar()))) > 0

    @cached_property
    def votes(self) -> Votes:
        no_month_first, no_day_first = np.isnan(self._in_both_orders(Calendar()))
        proofs = {"day": no_month_first & ~no_day_first, "month": no_day_first & ~no_month_first}
        rows = Counter({first: int(self._counts[mask].sum()) for first, mask in proofs.items()})
        return Votes(rows, int(self._counts[self.doubtful].sum()))

    @cached_property
    def short_years(self) -> np.ndarray:
        return self._spread(self._fields[0] < 100)

    def example(self, mask: np.ndarray) -> str:
        return self.cells.texts[mask.argmax()] if self.cells else ""

    def calendar(self, dialect: Dialect = FRAME) -> Calendar:
        """The date format that suits most of these cells."""
        first = "year" if self._has_the_year_first() else self.votes.settled
        first = first or (self._likely_order(dialect) if self.doubtful.any() else "")
        zoned = ~np.isnan(self.zones)
        zones = pd.Series(self._counts[zoned]).groupby(self.zones[zoned]).sum() if zoned.any() else None
        in_zones = zones is not None and not is_few(zones.sum(), self._counts.sum())
        calendar = Calendar(first, zone=float(zones.idxmax()) if zones is not None and in_zones else None)
        years = 1970 + self.values(calendar) / 365.2425
        if not (read := ~np.isnan(years)).any():
            return calendar
        middle = np.average(years[read], weights=self._counts[read])
        if self.short_years.any():  # a circular mean, since 99 and 01 are neighbours
            turns = np.average(np.exp(2j * np.pi * years[read] / 100), weights=self._counts[read])
            if abs(turns) < 0.15:  # they fill the century, so the standard's reading is as good as any
                return calendar
            middle = 1940 + (np.angle(turns) / (2 * np.pi) * 100 - 40) % 100
        return replace(calendar, century=round(middle) - 50)

    def _has_the_year_first(self) -> bool:
        """In 24-01-31 the last field runs through a month's days, and the first takes a few
        values past 12.
        """
        last, first = self._fields[:2, (self._fields[0] < 100) & (self._fields[3] == 1)]
        days = np.unique(last[(last >= 1) & (last <= 31)])
        if len(days) < 25 or not is_few(len(last) - np.isin(last, days).sum(), len(last)):
            return False
        return bool(np.median(first) > 12 and len(np.unique(first)) < len(days) - 5)

    def _likely_order(self, dialect: Dialect) -> str:
        """Monthly figures all fall on one day. Otherwise, decimal commas go with the day first."""
        for first in ("day", "month"):
            days = part_of(self.values(Calendar(first))[self.doubtful], "day")
            if len(days) > 1 and np.ptp(days) == 0:
                return first
        return "day" if dialect.likely_decimal == "," else "month"


def might_be_dates(cells: Cells) -> bool:
    could_be = matches(cells.sample.lowered, r"\d[^\d]|[a-z]{2}[-/' ]?\d\d|^\d{8}$").any()
    return bool(could_be) and not mixes_clocks(cells)


def order_in_doubt(name: object, dates: Dates) -> InputError:
    return InputError(
        f"In {name!r}, {dates.example(dates.doubtful)!r} could have the day or the month first. "
        "Write the dates with the year first, as in 2024-01-31."
    )


def as_times(column: pd.Series, dialect: Dialect = FRAME) -> np.ndarray:
    """A column of dates or numbers as float64 that sorts in time's order. Blank cells are NaN."""
    if (typed := typed_numbers(column)) is not None:
        return typed
    dates = Dates.of(column)
    calendar = dates.calendar(dialect)
    if cells := dates.cells:
        numbers = Numbers(cells)
        moments, values = dates.values(calendar), numbers.values(numbers.notation(dialect), strict=True)
        unparsed = min(cells.unparsed(moments), cells.unparsed(values), key=cells.rows)
        # One mistyped month must not turn 12.2022 into a number, which sorts in another order.
        are_dates = is_few(cells.rows(cells.unparsed(moments)), cells.rows())
        if (unparsed := cells.unparsed(moments) if are_dates else unparsed).any():
            odd = listed(cells.where(unparsed), 3)
            raise InputError(f"The column {column.name!r} must hold dates or numbers, but has {odd}.")
        if not are_dates:
            return cells.by_row(values)
    if dates.doubtful.any() and calendar.first != "year" and not dates.votes.settled:
        raise order_in_doubt(column.name, dates)
    return dates.by_row(calendar if calendar.zone is None else replace(calendar, zone=0))
