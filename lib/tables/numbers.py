"""Numbers as people write them: $1,200, 12%, 1.234,5, (30), 7 kg."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lib.tables.cells import Cells, floats_where, matches, typed_numbers
from lib.tables.errors import InputError, counted, listed

OTHER_MARK = {".": ",", ",": "."}
FEW_VALUES = 20  # so few distinct numbers do as well as categories, which lose no word among them
SIGNS = "$€£¥₹₩₽₺₪₫฿¢"
CURRENCY = rf"[a-z]{{0,3}}[{SIGNS}]|usd|eur|gbp|chf|jpy|cny|inr|cad|aud|rs\.?|kr\.?"
UNIT = rf"[%{SIGNS}]|[a-zà-žα-ωа-я°][a-zà-žα-ωа-я°/. {SIGNS}]{{0,11}}|[ck]?m[23]|ft[23]"
SPELLED = {"true": 1, "false": 0, "inf": np.inf, "+inf": np.inf, "-inf": -np.inf}
SPELLED |= {"infinity": np.inf, "-infinity": -np.inf}
# A sign or bracket, a currency, the digits, and a unit with a closing sign or bracket.
WRITTEN = (
    rf"^(?P<before>[-+(]? ?(?:{CURRENCY})? ?[-+(]?)(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?(?:e[-+]?\d+)?)"
    rf"(?P<after>\)? ?(?:{UNIT})?[-)]?)$"
)


def _digits_pattern(mark: str) -> str:
    """Digits with this decimal mark. The other mark may group them, in threes or as India does."""
    point, other = f"[{mark}]", f"[{OTHER_MARK[mark]}]"
    grouped = (
        rf"[1-9]\d{{0,2}}(?:(?:{other}\d{{3}})+|(?:[ ']\d{{3}})+)|[1-9]\d?(?:{other}\d\d)+{other}\d{{3}}"
    )
    return rf"^(?:(?:\d+(?:{point}\d*)?|{point}\d+)(?:e[-+]?\d+)?|(?:{grouped})(?:{point}\d+)?)$"


@dataclass(frozen=True, eq=False)
class Written:
    """Texts taken apart, before it is known which mark is the decimal one."""

    parts: pa.StructArray
    fits: dict[str, np.ndarray]  # for each mark, the texts that are numbers with it

    @classmethod
    def of(cls, lowered: pa.Array) -> Self:
        for fancy, plain in (("\u2212", "-"), ("\u2013", "-"), ("\u2019", "'")):
            lowered = pc.replace_substring(lowered, fancy, plain)
        parts = pc.extract_regex(lowered, WRITTEN)
        return cls(parts, {mark: matches(parts.field("digits"), _digits_pattern(mark)) for mark in ".,"})

    @property
    def proven_mark(self) -> str | None:
        """The decimal mark, if texts such as 1,5 or 0.25 show it."""
        points, commas = self.fits["."].sum(), self.fits[","].sum()
        return None if points == commas else "." if points > commas else ","

    @property
    def doubtful(self) -> np.ndarray:
        """Texts such as 1,200, whose value depends on the mark."""
        return self.fits["."] & self.fits[","] & matches(self.parts.field("digits"), "[.,]")

    def magnitudes(self, mark: str) -> np.ndarray:
        """Each text under `mark`, or under the other if only that makes it a number."""
        values = np.full(len(self.parts), np.nan)
        for point, mask in ((mark, self.fits[mark]), (OTHER_MARK[mark], ~self.fits[mark])):
            if (mask := mask & self.fits[point]).any():
                digits = self.parts.field("digits")
                for old, new in ((OTHER_MARK[point], ""), (" ", ""), ("'", ""), (",", ".")):
                    digits = pc.replace_substring(digits, old, new)
                values[mask] = floats_where(digits, mask)[mask]
        return values

    def signs_and_units(self) -> tuple[np.ndarray, np.ndarray]:
        before, after = self.parts.field("before"), self.parts.field("after")
        around = pc.binary_join_element_wise(before, after, pa.scalar("", before.type)).dictionary_encode()
        texts = around.dictionary.to_pylist()
        signs = [
            np.nan if ("(" in text) != (")" in text) else -1 if {*"-("} & {*text} else 1 for text in texts
        ]
        units = [text.translate(str.maketrans("", "", "-+()")).strip() for text in texts]
        return np.array(signs)[around.indices], np.array(units)[around.indices]


@dataclass(frozen=True, eq=False)
class Numbers:
    """A column's texts read as numbers."""

    cells: Cells
    values: np.ndarray  # for each distinct text
    mark: str
    unit: str = ""

    @classmethod
    def of(cls, cells: Cells, mark: str, unit: str = "") -> Self:
        """`mark` settles 1,200 unless the column itself does. Without `unit`, the usual one is taken."""
        spelled = pc.index_in(cells.lowered, pa.array(SPELLED, pa.large_string())).fill_null(-1)
        values = np.array([*SPELLED.values(), np.nan])[spelled]
        if not matches(cells.lowered, r"\d").any():
            return cls(cells, values, mark, unit)
        written = Written.of(cells.lowered)
        mark = written.proven_mark or mark
        signs, units = written.signs_and_units()
        numbers = signs * written.magnitudes(mark)
        unit = unit or _usual_unit(units, cells.counts * ~np.isnan(numbers))
        # 500 g among kilograms is not 500, and nobody can tell what a bare 12 is among percentages.
        bare = (units == "") & ((numbers == 0) | ~(units == "%").any() | (unit != "%"))
        numbers = np.where(bare | (units == unit), numbers / np.where(units == "%", 100, 1), np.nan)
        return cls(cells, np.where(np.isnan(numbers), values, numbers), mark, unit)

    @property
    def by_row(self) -> np.ndarray:
        return self.cells.by_row(self.values)

    @property
    def strays(self) -> np.ndarray:
        """The texts that are neither numbers nor the usual marks of a missing one."""
        return np.isnan(self.values) & ~self.cells.markers

    @property
    def distinct(self) -> int:
        return int((~np.isnan(self.values)).sum())

    @property
    def zero_padded(self) -> bool:
        return bool(matches(self.cells.array, r"^0\d+$").any())

    @property
    def convincing(self) -> bool:
        """Whether the column is one of numbers, and any words in it are strays."""
        read, unread = self.cells.counts[~np.isnan(self.values)].sum(), self.cells.counts[self.strays].sum()
        if self.distinct > FEW_VALUES:
            return bool(read >= 4 * unread or self.strays.sum() <= 3)
        return bool(read and (read >= 50 * unread or (unread == 1 and self.distinct >= 5)))

    @property
    def example(self) -> str:
        """How a cell that is no plain number was read, such as "'12%' as 0.12". Empty without one."""
        plain = rf"^[-+]?\d*[{self.mark}]?\d*(e[-+]?\d+)?$"
        odd = np.isfinite(self.values) & ~matches(self.cells.lowered, f"{plain}|^(true|false)$")
        grouped = odd & matches(self.cells.array, f"[{OTHER_MARK[self.mark]}]")
        place = (grouped if grouped.any() else odd).argmax()
        return f"{self.cells.texts[place]!r} as {self.values[place]:.12g}" if odd.any() else ""


def _usual_unit(units: np.ndarray, counts: np.ndarray) -> str:
    """A currency may stand on some cells only. Letters, as in seat 12A, must stand on nearly all."""
    names, places = np.unique(units, return_inverse=True)
    totals = np.bincount(places, counts) * (names != "")
    unit = str(names[totals.argmax()]) if totals.any() else ""
    share = totals.max() / max(counts.sum(), 1)
    if unit == "%":
        return unit if share >= 0.5 else ""
    return unit if {*unit} & {*SIGNS} or (share >= 0.9 and (units == unit).sum() > 1) else ""


def mark_of(table: pd.DataFrame | pd.Series) -> str:
    """The decimal mark of the file that `read_table` got this from."""
    return table.attrs.get("decimal", ".")


def as_numbers(column: pd.Series) -> np.ndarray:
    """A column such as weights as float64, under its file's decimal mark. Blank cells are NaN."""
    if (typed := typed_numbers(column)) is not None:
        return typed
    numbers = Numbers.of(Cells.of(column), mark_of(column))
    if numbers.strays.any():
        rows = counted(numbers.cells.counts[numbers.strays].sum(), "row")
        raise InputError(
            f"The column {column.name!r} must hold numbers, but has "
            f"{listed(numbers.cells.where(numbers.strays), 3)} in {rows}. Correct those cells."
        )
    return numbers.by_row
