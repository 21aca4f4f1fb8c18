"""Numbers as people write them: $1,200, 12%, 1.234,5, (30), 5.8K, <1, 7 kg, 1:14:03."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lib.tables import units
from lib.tables.bulk import FRAME, Dialect, Votes, is_few
from lib.tables.cells import TRUTHS, Cells, floats_where, matches, typed_numbers
from lib.tables.errors import InputError, counted, listed
from lib.tables.units import CURRENCY, SIGNS

OTHER = {".": ",", ",": "."}
LETTER = "a-z\xe0-\u017e\u03b1-\u03c9\u0430-\u044f\xb0\u4e07\u4ebf"
UNIT = rf"""[%'"{SIGNS}]|/?[{LETTER}][{LETTER}/. {SIGNS}]{{0,11}}[²³]?|[ck]?m[23]|ft[23]"""
SPELLED = {"true": 1, "false": 0, "inf": np.inf, "+inf": np.inf, "-inf": -np.inf}
SPELLED |= {"infinity": np.inf, "-infinity": -np.inf}
DIGITS = r"[.,]?\d(?:[\d.,' ]*\d)?\.?(?:e[-+]?\d+)?"
# What may stand round them: a bound, a sign or bracket and a currency; then a unit, and a closing
# sign or bracket.
AFFIXES = rf"^(?:[<>≤≥~≈]=? ?)?[-+(]? ?(?:{CURRENCY})? ?[-+(]?\|[+)]? ?(?:{UNIT})?[-+)]?$"
PLAINER = {"[\u2212\u2013]": "-", "[\u2019\u2032]": "'", "\u201d": '"', r"^(rs|kr)\. ?": r"\1 "}
PLAINER |= {r"(\d)[.,]--?( |$)": r"\1\2"}  # the dash in the price 678.- stands for no cents
MAYBE_COMPOUND = r"""\d ?[a-z'"].*\d|\d[:/^]-?\d|^pt?\d|^[\d .x\x{d7}*-]*[^ -~]"""
BEYOND = 1e-3  # <1 and >100 are read this share past their bound, which keeps them apart from 1 and 100


@dataclass(frozen=True)
class Notation:
    """A column's number format, inferred at fit. With it, each cell is parsed on its own."""

    decimal: str = "."
    unit: str = ""
    grouped: bool = False  # the other separator groups digits, so 45,00 among 50,000 is a typo
    minutes_first: bool = False  # of 55:46
    largest: float | None = None  # magnitude in training, rounded up


def _digits_pattern(decimal: str) -> str:
    """Digits with this decimal separator. The other may group them, in threes or as India does."""
    point, other = f"[{decimal}]", f"[{OTHER[decimal]}]"
    grouped = (
        rf"[1-9]\d{{0,2}}(?:(?:{other}\d{{3}})+|(?:[ ']\d{{3}})+)|[1-9]\d?(?:{other}\d\d)+{other}\d{{3}}"
    )
    return rf"^(?:(?:\d+(?:{point}\d*)?|{point}\d+)(?:e[-+]?\d+)?|(?:{grouped})(?:{point}\d+)?)$"


class Numbers:
    """A column's distinct texts split into digits and affixes, before its number format is known."""

    def __init__(self, cells: Cells) -> None:
        self.cells, texts = cells, cells.lowered
        if matches(texts, r"[^ -~]|^(rs|kr)\.|\d[.,]-").any():
            for fancy, plain in PLAINER.items():
                texts = pc.replace_substring_regex(texts, fancy, plain)
        if (millions := matches(cells.array, r"\d ?M\b")).any():  # a small m may be metres or minutes
            millions = millions & ~matches(texts, r"^pt?\d")  # and so is the M of an ISO duration
            texts = pc.if_else(
                millions, pc.replace_substring_regex(texts, r"^(\D*[\d., ]+)m\b", r"\1mio"), texts
            )
        # Many numbers share few affixes, and each of those is checked once.
        around = pc.replace_substring_regex(texts, DIGITS, "|", max_replacements=1).dictionary_encode()
        allowed, self._affix_of = matches(around.dictionary, AFFIXES), np.asarray(around.indices)
        self._affixes = pc.if_else(allowed, around.dictionary, "|").to_pylist()
        self.digits = pc.extract_regex(texts, f"(?P<digits>{DIGITS})").field("digits")
        self.fits = {
            each: matches(self.digits, _digits_pattern(each)) & allowed[self._affix_of] for each in ".,"
        }
        simple = self.fits["."] | self.fits[","]
        rest = np.flatnonzero(~simple & matches(texts, MAYBE_COMPOUND)) if not simple.all() else ()
        found = zip(
            rest, map(units.terms_of, texts.take(pa.array(rest, pa.int64())).to_pylist()), strict=True
        )
        self._compounds = {place: terms for place, terms in found if terms}

    @cached_property
    def doubtful(self) -> np.ndarray:
        """Texts such as 1,200, whose value depends on the decimal separator."""
        return self.fits["."] & self.fits[","] & matches(self.digits, "[.,]")

    def only_with(self, decimal: str) -> np.ndarray:
        return self.fits[decimal] & ~self.fits[OTHER[decimal]]

    @cached_property
    def votes(self) -> Votes:
        proofs = Counter({decimal: self.cells.rows(self.only_with(decimal)) for decimal in ".,"})
        return Votes(proofs, self.cells.rows(self.doubtful))

    @cached_property
    def units(self) -> Counter[str]:
        """How many rows have each unit. A bare number's is the empty text."""
        found: Counter[str] = Counter()
        rows = np.bincount(self._affix_of, self.cells.counts * (self.fits["."] | self.fits[","]))
        for affix, count in zip(self._affixes, rows, strict=True):
            found[_unit_of(affix)] += int(count)
        for place, terms in self._compounds.items():
            found["s" if terms[-1][1] in (*units.TIME, units.SHORT_CLOCK) else terms[0][1]] += int(
                self.cells.counts[place]
            )
        return +found

    def notation(self, dialect: Dialect = FRAME) -> Notation:
        """The format that parses most of these cells. The file's own format only breaks a tie."""
        decimal = self.votes.settled or dialect.likely_decimal
        grouping = self.cells.rows(self.fits[decimal] & matches(self.digits, f"[{OTHER[decimal]}]"))
        typos = self.cells.rows(self.only_with(OTHER[decimal]))
        leading = [terms[0][0] for terms in self._compounds.values() if terms[0][1] == units.SHORT_CLOCK]
        past_a_day = sum(abs(number) >= 24 for number in leading)
        notation = Notation(
            decimal,
            grouped=grouping > 1 and is_few(typos, self.cells.rows()),
            minutes_first=bool(leading)
            and ((past_a_day > 0 and not is_few(past_a_day, len(leading))) or mixes_clocks(self.cells)),
        )
        choices = [replace(notation, unit=unit) for unit in self._likely_units()]
        if len(choices) == 1:
            return choices[0]
        return max(choices, key=lambda each: self.cells.rows(~np.isnan(self.values(each, strict=True))))

    def _likely_units(self) -> list[str]:
        """Letters that are no known unit, as in seat 12A, must stand on nearly every cell."""
        likely = [""]
        if any(unit != "m" and unit in units.MULTIPLES for unit in self.units):
            likely.append(units.COUNT)
        for written, count in self.units.most_common(4):
            currency, unit = units.split(written)
            if unit in units.MULTIPLES and (unit != "m" or currency):
                likely.append(currency)
            elif unit in ("", "%", *units.KNOWN) or count >= 0.9 * self.units.total():
                likely.append(currency + unit)
        return list(dict.fromkeys(likely))

    def values(self, notation: Notation, strict: bool = False) -> np.ndarray:
        """A number for each distinct text, or NaN. `strict` takes no unit that the notation lacks."""
        per_affix = np.array([_meaning(affix, notation, strict) for affix in self._affixes]).reshape(-1, 3)
        scale, bound, most = per_affix[self._affix_of].T
        with np.errstate(over="ignore", invalid="ignore"):
            values = self._magnitudes(notation) * scale
            values[np.abs(values) > most] = np.nan
            values = np.where(bound, values + bound * BEYOND * np.where(values, np.abs(values), 1), values)
        short = "min" if notation.minutes_first else "h"
        for place, terms in self._compounds.items():
            alone = not terms[0][1]  # a fraction or a power; other sums make no sense without a unit
            values[place] = sum(
                number * units.factor(short if unit == units.SHORT_CLOCK else unit, notation.unit, not alone)
                for number, unit in terms
            )
        spelled = SPELLED | TRUTHS if notation.largest == 1 else SPELLED
        places = pc.index_in(self.cells.lowered, pa.array(spelled, pa.large_string())).fill_null(-1)
        return np.where(np.isnan(values), np.array([*spelled.values(), np.nan])[places], values)

    def _magnitudes(self, notation: Notation) -> np.ndarray:
        """A text that is valid only with the other decimal separator, as 2,5 is, is read with that one."""
        values, other = np.full(len(self.digits), np.nan), OTHER[notation.decimal]
        readings = {notation.decimal: self.fits[notation.decimal]}
        for decimal, mask in (
            readings | ({} if notation.grouped else {other: self.only_with(other)})
        ).items():
            if mask.any():
                digits = self.digits
                for old, new in ((OTHER[decimal], ""), (" ", ""), ("'", ""), (",", ".")):
                    digits = pc.replace_substring(digits, old, new)
                values[mask] = floats_where(digits, mask)[mask]
        return values

    def example(self, values: np.ndarray) -> str:
        """How a cell that is no plain number was read, such as "'12%' as 0.12". Empty without one."""
        plain = matches(self.cells.lowered, r"^[-+]?\d*[.,]?\d*(e[-+]?\d+)?$|^(true|false)$")
        doubtful = np.isfinite(values) & self.doubtful & matches(self.digits, ",")
        odd = doubtful if doubtful.any() else np.isfinite(values) & ~plain
        return f"{self.cells.texts[odd.argmax()]!r} as {values[odd.argmax()]:.12g}" if odd.any() else ""

    def is_guess(self, dialect: Dialect) -> bool:
        """Whether the decimal separator matters, and nothing settles it. Commas between fields suit 1.200."""
        open_cells = self.doubtful
        if dialect.separator in ("", ","):
            open_cells = open_cells & matches(self.digits, ",")
        return bool(open_cells.any()) and not (self.votes.settled or dialect.known_decimal)

    def guess_note(self, name: object, notation: Notation) -> str:
        place = self.doubtful.argmax()
        return (
            f"In {name!r}, {self.cells.texts[place]!r} is read as "
            f"{self.values(notation)[place]:.12g}, but no "
            f"cell proves that {notation.decimal!r} is the decimal separator. If it is not, give "
            f"--decimal {OTHER[notation.decimal]!r}."
        )

    def unambiguous(self, decimal: str) -> list[str]:
        """The texts, with those that depend on the decimal separator spelled so that they do not."""
        texts = list(self.cells.texts)
        for place in np.flatnonzero(self.doubtful):
            digits = self.digits[place].as_py()
            plain = (
                digits.replace(",", ".") + "0" if decimal in digits else digits.replace(OTHER[decimal], "")
            )
            texts[place] = texts[place].replace(digits, plain)
        return texts


def mixes_clocks(cells: Cells) -> bool:
    """Whether 12:40 stands beside 1:05:30, as in the lengths of videos, and so has its minutes first."""
    sample = cells.sample
    short = sample.rows(matches(sample.array, r"^\d\d?:\d\d$"))
    if not short or is_few(short, sample.rows()):
        return False
    return cells.rows(matches(cells.array, r"^\d:\d\d:\d\d$")) > 1


def _unit_of(affix: str) -> str:
    return affix.translate(str.maketrans("", "", "|-+()<>≤≥~≈=")).strip()


def _meaning(affix: str, notation: Notation, strict: bool) -> tuple[float, int, float]:
    """From a number's prefix and suffix: its multiplier, the side of any bound, and its largest size."""
    unit, largest = _unit_of(affix), notation.largest or 1
    sign = np.nan if ("(" in affix) != (")" in affix) else -1 if {*"-("} & {*affix} else 1
    bound = (
        -1 if affix.startswith(("<", "≤")) else affix.startswith((">", "≥")) or "+" in affix.partition("|")[2]
    )
    if unit == "%" and (notation.unit == "%" or not (strict or notation.unit)):
        in_points = not notation.unit and largest > 2  # training had 12 for 12%
        return sign / (1 if in_points else 100), bound, np.inf
    # Among percentages a bare 0.12 is a share, as a spreadsheet stores it. Nobody can tell what a bare 12 is.
    most = max(largest, 1) if notation.unit == "%" else np.inf
    return sign * units.factor(unit, notation.unit, strict), bound, most


def as_numbers(column: pd.Series, dialect: Dialect = FRAME) -> np.ndarray:
    """A column such as weights as float64. Blank cells are NaN."""
    if (typed := typed_numbers(column)) is not None:
        return typed
    numbers = Numbers(cells := Cells.of(column))
    values = numbers.values(numbers.notation(dialect), strict=True)
    if (unparsed := cells.unparsed(values)).any():
        raise InputError(
            f"The column {column.name!r} must hold numbers, but has {listed(cells.where(unparsed), 3)} in "
            f"{counted(cells.rows(unparsed), 'row')}. Correct those cells."
        )
    return cells.by_row(values)
