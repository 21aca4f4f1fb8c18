"""A column of numbers, booleans or durations."""

import math
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from lib.tables import units
from lib.tables.bulk import is_few
from lib.tables.cells import Cells, matches, typed_numbers
from lib.tables.errors import InputError, counted, listed
from lib.tables.features import base
from lib.tables.features.base import Context
from lib.tables.numbers import OTHER, Notation, Numbers
from lib.tables.tally import Seen, Tally

LARGEST = float(np.finfo(np.float32).max)
WHOLE_UP_TO = 2**24  # beyond this, float32 cannot tell neighbouring whole numbers apart
EXTREME = 1e30  # and its inverse: beyond these, learners overflow or round to zero


@dataclass(frozen=True, kw_only=True)
class Number(Notation):
    name: str
    guessed: bool = False  # nothing in training proved the decimal separator
    thousands: bool = False  # training had whole numbers that reached 1000, so 7.917 is no fraction
    offset: float = 0  # subtracted, where float32 could not tell large and close numbers apart
    log_from: float = 0  # if set, magnitudes above it are put on a log scale, since float32 cannot span them
    words: list[str] = field(default_factory=list)  # such as "free"; they get a categorical feature

    @classmethod
    def of(cls, name: str, values: np.ndarray, notation: Notation) -> Self:
        """Choose an offset or a log scale, so that most of `values` stay distinct in float32."""
        finite = values if (is_finite := np.isfinite(values)).all() else values[is_finite]
        low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0, 0)
        largest, sizes = max(-low, high), np.abs(finite)
        rounded = float(f"{largest:.0e}")
        rounded = min(rounded if rounded >= largest else float(f"{rounded * 1.5:.1e}"), LARGEST)
        thousands = largest >= 1000 and finite[0] % 1 == 0 and bool((finite == np.rint(finite)).all())
        number = cls(name=name, thousands=bool(thousands), **vars(replace(notation, largest=rounded)))
        if largest > EXTREME or np.count_nonzero(sizes < 1 / EXTREME) > np.count_nonzero(sizes == 0):
            sizes = sizes[sizes > 0]
            extreme = int(np.count_nonzero((sizes > EXTREME) | (sizes < 1 / EXTREME)))
            if not is_few(extreme, len(sizes)):
                return replace(number, log_from=max(float(f"{sizes.min():.0e}"), 5e-324))
        if largest > WHOLE_UP_TO:  # a placeholder such as 0 among timestamps must not hide the crowding
            low, high = np.quantile(finite, [0.05, 0.95], method="nearest").tolist()
        crowded = 0 < (high - low) * 1e5 < abs(low)
        return replace(number, offset=round(low, -int(math.log10(high - low)) - 1)) if crowded else number

    @property
    def categorical(self) -> list[bool]:
        return [False, True] if self.words else [False]

    @property
    def is_plain(self) -> bool:
        """Whether a column of floats can be used with no transformation."""
        return not (self.offset or self.log_from or self.words or self.guessed or self.unit == "%")

    def encode(self, column: pd.Series, context: Context) -> list[np.ndarray]:
        values, codes = typed_numbers(column), np.full(len(column), np.nan)
        if column.dtype.kind == "M" and column.notna().any():
            raise InputError(f"The column {self.name!r} held numbers in training, but holds dates here.")
        if values is None:
            numbers = Numbers(Cells.of(column))
            values, codes = self._read(numbers, self.notation_in(numbers, context), context)
        elif self.unit == "%":
            values, codes = self._read(Numbers(Cells.of(column)), replace(self, decimal="."), context)
        elif column.dtype.kind == "m" and self.unit in units.TIME:
            values = values / units.TIME[self.unit]
        if self.guessed and self._is_a_thousandfold_off(values, context.tally):
            raise self._wrong_guess()
        return [self.scaled(values, context.notes, context.tally), codes][: len(self.categorical)]

    def notation_in(self, numbers: Numbers, context: Context) -> Notation:
        """Training's number format, unless this table clearly has another. An ambiguous case is an error."""
        cells = numbers.cells
        whole = context.tally.whole(
            self.name,
            votes=numbers.votes,
            doubtful=Seen.of(cells, numbers.doubtful),
            bare=Seen.of(cells, numbers.doubtful & ~matches(cells.lowered, "[a-z%]")),
            points=Seen.of(cells, numbers.only_with(".")),
            commas=Seen.of(cells, numbers.only_with(",")),
            any=Seen(cells.rows(), tuple(cells.texts[:1])),
        )
        file, training, own = context.file, context.training, whole.votes
        same_kind = file.separator in ("", training.separator) or (self.grouped and not training.separator)
        # A column whose separator differed from its file's in training does not follow the file now.
        others = file.votes if self.decimal == training.decimal or not same_kind else own
        decimal = own.certain or file.decimal or others.certain
        leaning = own.leaning or others.leaning
        if self.guessed and (decimal or leaning) == OTHER[self.decimal]:
            raise self._wrong_guess()
        if not decimal and not same_kind:
            decimal = leaning if leaning == replace(file, votes=type(own)()).likely_decimal else ""
            decimal = decimal or ("." if file.separator == "," and not leaning else "")
        elif not decimal and leaning in ("", self.decimal):
            decimal = self.decimal
        if whole.bare.rows > whole.any.rows / 4 and not (file.decimal or own.leaning or self.guessed):
            separator = "," if "," in whole.bare.texts[0] else "."
            if (self.largest or math.inf) <= 100:
                decimal = separator
            elif self.thousands and decimal == separator:
                decimal = ""
        if decimal:
            return replace(self, decimal=decimal, grouped=self.grouped and decimal == self.decimal)
        if not whole.doubtful and not (self.grouped and same_kind):
            return replace(self, grouped=False)
        text = next(
            iter((whole.doubtful or (whole.points if leaning == "." else whole.commas) or whole.any).texts),
            "",
        )
        if not self.grouped and not self.guessed and (self.largest or math.inf) <= 1000 and not own.leaning:
            return replace(self, decimal="," if "," in text else ".")  # training had no thousands to group
        raise InputError(
            f"In {self.name!r}, the value of {text!r} depends on the decimal separator, and "
            "this table may not "
            "have that of training. Give --decimal '.' or --decimal ','."
        )

    def scaled(self, values: np.ndarray, notes: list[str], tally: Tally | None = None) -> np.ndarray:
        if (infinite := np.isinf(values)).any():
            values = np.where(infinite, np.nan, values)
        total = (tally or Tally()).add(
            self.name, infinite=infinite.sum(), clipped=np.count_nonzero(np.abs(values) > LARGEST)
        )
        if total.infinite:
            notes.append(
                f"{self.name!r} is infinite in {counted(total.infinite, 'row')}. That counts as missing."
            )
        if self.log_from:
            with np.errstate(divide="ignore", invalid="ignore"):
                return np.sign(values) * np.logaddexp(0, np.log(np.abs(values)) - math.log(self.log_from))
        if total.clipped:
            rows = counted(total.clipped, "row")
            notes.append(f"{self.name!r} is beyond {LARGEST:.1e} in {rows}, and is clipped to that.")
        return (values - self.offset).clip(-LARGEST, LARGEST)

    def _read(self, numbers: Numbers, notation: Notation, context: Context) -> tuple[np.ndarray, np.ndarray]:
        cells, values, notes, tally = numbers.cells, numbers.values(notation), context.notes, context.tally
        lost = base.unread(cells, values, self.words)
        what = f"numbers in {self.unit!r}" if self.unit not in ("", units.COUNT) else "numbers"
        base.refuse_if_mostly_unread(self.name, cells, lost, what, tally)
        base.report_unread(self.name, cells, lost, "numbers", notes, tally)
        example = "" if self.unit else numbers.example(np.where(numbers.doubtful, np.nan, values))
        total = tally.add(
            self.name,
            units=numbers.units,
            nonzero=np.count_nonzero(np.nan_to_num(values)),
            examples=Seen(1, (example,)) if example else Seen(),
        )
        new_units = sorted(unit for unit in total.units if unit and unit not in units.MULTIPLES)
        if not self.unit and new_units:
            shown = "".join(f": {text}" for text in total.examples.texts[:1])
            notes.append(
                f"{self.name!r} had no unit in training, but here has {listed(new_units, 3)}{shown}."
            )
        elif self.unit in ("%", "s") and list(total.units) == [""] and total.nonzero:
            meaning = "0.12 counts as 12%" if self.unit == "%" else "its numbers count as seconds"
            notes.append(f"{self.name!r} had a unit in training, and has none here, so {meaning}.")
        return cells.by_row(values), cells.by_row(base.word_codes(cells, self.words, cells.unparsed(values)))

    def _is_a_thousandfold_off(self, values: np.ndarray, tally: Tally) -> bool:
        sizes, largest = np.abs(values[np.isfinite(values)]), self.largest or math.inf
        total = tally.add(
            self.name,
            finite=len(sizes),
            sizable=np.count_nonzero(sizes >= largest / 900),
            fractional=np.count_nonzero(sizes % 1),
            huge=np.count_nonzero(sizes > 20 * largest),
        )
        is_off = total.fractional and not total.sizable if self.grouped else total.huge > total.finite / 2
        return tally.is_last and bool(is_off)

    def _wrong_guess(self) -> InputError:
        return InputError(
            f"Training guessed that {self.decimal!r} is the decimal separator in {self.name!r}, "
            "but this table "
            f"suggests {OTHER[self.decimal]!r}. Fit again with --decimal."
        )
