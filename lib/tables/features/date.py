"""A column of dates, periods or times of day."""

from dataclasses import asdict, dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from lib.tables.bulk import Votes, is_few
from lib.tables.cells import Cells, matches
from lib.tables.dates import PARTS, Calendar, Dates, order_in_doubt, part_of
from lib.tables.errors import InputError
from lib.tables.features import base
from lib.tables.features.base import Context
from lib.tables.tally import Seen, Tally

DAY_NUMBER = r"^[2-6]\d{4}([.,]\d+)?$"
ISO = "Write the training dates as in 2024-01-31, and fit again."


@dataclass(frozen=True, kw_only=True)
class Date(Calendar):
    name: str
    parts: list[str]  # of dates.PARTS; they follow the moment itself
    origin: int = 0  # the day from which moments are counted, for float32's sake
    guessed: bool = False  # no date in training proved the order of day and month
    short_years: bool = False  # training had years of two digits, so its century is a guess
    several_zones: bool = False
    words: list[str] = field(default_factory=list)  # such as "never"; they get a categorical feature

    @classmethod
    def of(cls, name: str, dates: Dates, calendar: Calendar, notes: list[str]) -> Self:
        moments = dates.by_row(calendar)
        present = moments[~np.isnan(moments)]
        parts = [part for part in PARTS if np.ptp(part_of(present, part))]
        notes.append(f"{name!r} is read as dates, and gives these features: {', '.join(['time', *parts])}.")
        if guessed := bool(dates.doubtful.any() and (calendar.first == "year" or not dates.votes.settled)):
            notes.append(
                f"In {name!r}, {dates.example(dates.doubtful)!r} is taken to have the "
                f"{calendar.first} first, "
                "which the other dates do not prove. If that is wrong, write the dates as in 2024-01-31."
            )
        if (
            short_years := not is_few(dates.short_years.sum(), len(dates.short_years))
            and dates.short_years.any()
        ):
            notes.append(
                f"In {name!r}, two-digit years such as that of "
                f"{dates.example(dates.short_years)!r} are taken "
                f"to be from {calendar.century} to {calendar.century + 99}. If that is wrong, "
                "write four digits."
            )
        if calendar.zone:
            notes.append(
                f"The days and hours of {name!r} are those of its commonest zone, UTC{calendar.zone:+g}."
            )
        zones = dates.zones[~np.isnan(dates.zones)]
        return cls(
            name=name,
            parts=parts,
            origin=int(present.mean()),
            guessed=guessed,
            short_years=bool(short_years),
            several_zones=calendar.zone is not None
            and not is_few((zones != calendar.zone).sum(), len(zones)),
            **asdict(calendar),
        )

    @property
    def categorical(self) -> list[bool]:
        return [False] * (1 + len(self.parts)) + [True] * bool(self.words)

    def encode(self, column: pd.Series, context: Context) -> list[np.ndarray]:
        dates = Dates.of(column)
        values = dates.values(self._calendar_in(dates, context))
        self._check_century_and_zone(dates, values, context)
        self._check_place_of_year(dates, values, context.tally)
        moments, codes = values, np.full(len(column), np.nan)
        if cells := dates.cells:
            self._check_unread(cells, base.unread(cells, values, self.words), context)
            moments = cells.by_row(values)
            codes = cells.by_row(base.word_codes(cells, self.words, cells.unparsed(values)))
        features = [moments - self.origin, *(part_of(moments, part) for part in self.parts), codes]
        return features[: len(self.categorical)]

    def _calendar_in(self, dates: Dates, context: Context) -> Calendar:
        """Training's date format, unless these dates clearly have another. An ambiguous case is an error."""
        whole = context.tally.whole(self.name, votes=dates.votes, short_dates=dates.short_years.sum())
        # Training's 24-01-31 says nothing of the order in 01/02/2024.
        is_new_form = self.first == "year" and not whole.short_dates
        trained = replace(self, first="", guessed=False) if is_new_form else self
        return trained._ordered(dates, whole.votes, context)

    def _ordered(self, dates: Dates, votes: Votes, context: Context) -> Calendar:
        if self.first == "year" or votes.leaning in ("", self.first):
            if dates.doubtful.any() and not self.first:
                raise order_in_doubt(self.name, dates)
            return self
        if self.guessed:
            raise InputError(
                f"Training guessed that dates in {self.name!r} have the {self.first} first, but these have "
                f"the {votes.leaning} first. {ISO}"
            )
        if dates.doubtful.any() and not (votes.certain if self.first else votes.settled):
            raise order_in_doubt(self.name, dates)
        if self.first:
            context.notes.append(
                f"The dates in {self.name!r} have the {votes.leaning} first, unlike those in training."
            )
        return replace(self, first=votes.leaning)

    def _check_century_and_zone(self, dates: Dates, values: np.ndarray, context: Context) -> None:
        rows = (dates.cells.counts if dates.cells else 1) * ~np.isnan(values)
        notes = context.notes
        total = context.tally.add(
            self.name,
            read=rows.sum(),
            beyond=rows.sum(where=np.abs(1970 + values / 365.2425 - self.century - 50) > 51),
            short=rows.sum(where=dates.short_years),
            zoned=rows.sum(where=~np.isnan(dates.zones)),
            shifted=rows.sum(where=np.nan_to_num(dates.zones) != 0),
        )
        if not (context.tally.is_last and total.read):
            return
        if self.short_years and not total.short and total.beyond and not is_few(total.beyond, total.read):
            raise InputError(
                f"Training took two-digit years in {self.name!r} to be from {self.century} to "
                f"{self.century + 99}, but these dates are of another century. {ISO}"
            )
        if self.zone is None and total.shifted:
            notes.append(
                f"{self.name!r} had no time zone in training, so each clock time is taken as it is written."
            )
        elif self.zone is not None and "hour" in self.parts and not total.zoned:
            if self.several_zones:
                raise InputError(
                    f"The times in {self.name!r} had several offsets from UTC in training, and have none "
                    "here. Write each with its time zone."
                )
            if self.zone:
                notes.append(
                    f"{self.name!r} has no time zone here, so that of training is taken: UTC{self.zone:+g}."
                )

    def _check_place_of_year(self, dates: Dates, values: np.ndarray, tally: Tally) -> None:
        """In 21/03/15 the year may be first or last. Refuse if the other order fits training much better."""
        nearer = Seen()
        if dates.cells and dates.short_years.any():
            turned = dates.values(replace(self, first="day" if self.first == "year" else "year"))
            gap = np.abs(values - self.origin)
            nearer = Seen.of(dates.cells, (gap > 1000) & (np.abs(turned - self.origin) < gap / 2))
        total = tally.add(self.name, nearer=nearer)
        if tally.is_last and len(total.nearer.texts) >= 10 and total.nearer.rows > total.read / 2:
            raise InputError(
                f"In {self.name!r}, {total.nearer.texts[0]!r} could have the year first or last. "
                "Write the dates as in 2024-01-31."
            )

    def _check_unread(self, cells: Cells, lost: np.ndarray, context: Context) -> None:
        days = Seen.of(cells, matches(cells.array, DAY_NUMBER) & lost) if lost.any() else Seen()
        tally = context.tally
        total = tally.add(self.name, days=days, not_days=cells.rows(~cells.markers) - days.rows)
        if tally.is_last and total.days and is_few(total.not_days, total.not_days + total.days.rows):
            raise InputError(
                f"The column {self.name!r} held dates in training, but has a spreadsheet's day numbers here, "
                f"such as {total.days.texts[0]}. Format it as dates and save it again."
            )
        base.refuse_if_mostly_unread(self.name, cells, lost, "dates", tally)
        base.report_unread(self.name, cells, lost, "dates", context.notes, tally)
