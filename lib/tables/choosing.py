"""Infer a column's type from its training cells. The first parser that fails on only a few cells wins."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from lib.tables.bulk import is_few
from lib.tables.cells import Cells, matches, typed_numbers
from lib.tables.dates import Calendar, Dates, might_be_dates
from lib.tables.errors import listed
from lib.tables.features import Category, Date, Feature, Number, Pattern, Text, base
from lib.tables.features.base import Context
from lib.tables.features.category import MOST_LEVELS, repeating
from lib.tables.features.number import WHOLE_UP_TO
from lib.tables.numbers import Notation, Numbers

FEW_VALUES = 20  # with so few distinct values, a category works as well and parses every cell
MOST_CODES = 100  # more zero-padded values than this, as with postcodes, do better as numbers
NAMED_CODE = r"^[A-Za-z][\d_]+$"  # such as c17, which is not worth parsing as a number
DAY_NUMBERS = (36_500, 49_400)  # the years 2000 to 2035 as spreadsheets count days
SURE_ID = re.compile(r"(^|[\W_])(?i:id|uuid|guid)$|[a-z]I[dD]$|^(?i:id)[\W_]|^Unnamed: \d+$")
LIKELY_ID = re.compile(
    r"(?i)(id|index|idx|key|no\.?|nr\.?|num|number|row|rownames?|record|obs|sample|case|serial|#)$"
)


def choose(name: str, column: pd.Series, context: Context) -> Feature | str:
    """A column's feature, or the reason to ignore it."""
    if column.dtype.kind == "M":
        return _date(name, dates := Dates(column), dates.calendar(), context)
    if (values := typed_numbers(column)) is not None:
        notation = Notation(context.file.likely_decimal, "s" if column.dtype.kind == "m" else "")
        number = _number(name, values, notation, context)
        if number == base.CONSTANT and column.dtype.kind in "iu" and column.nunique() > 1:
            return Category.of(name, Cells.of(column), context.notes)  # they differ past float64's digits
        if isinstance(number, Number) and (number.largest or 0) > WHOLE_UP_TO and not notation.unit:
            whole = (np.nan_to_num(values, posinf=0, neginf=0) % 1 == 0).all()
            if whole and _merges_codes(cells := Cells.of(column), np.array(cells.texts, float), number):
                return Category.of(name, cells, context.notes)
        return number
    cells = Cells.of(column)
    if not cells.texts:
        return base.EMPTY
    if len(cells.texts) == 1 and (cells.codes == 0).all():
        return base.CONSTANT
    repeats = len(cells.texts) <= min(MOST_LEVELS, max(FEW_VALUES, cells.rows() / 2))
    return _written(name, cells, repeats and _is_declared_category(column), context)


def _written(name: str, cells: Cells, is_category: bool, context: Context) -> Feature | str:
    # A parser that fails on half of a sample is not tried on the whole column.
    sample, lost = cells.sample, {}
    if might_be_dates(cells) and _reads_some(sample, (dates := Dates(sample)).values(Calendar())):
        calendar = (dates := Dates(cells)).calendar(context.file)
        lost["dates"] = _lost(cells, dates.values(calendar))
    has_digits = matches(sample.lowered, r"\d|^(true|false)$").any()
    if (
        not is_category
        and has_digits
        and not cells.mostly(NAMED_CODE)
        and not _is_kept(cells, lost.get("dates"))
    ):
        numbers = Numbers(sample)
        if _reads_some(sample, numbers.values(numbers.notation(context.file))):
            notation = (numbers := numbers if sample is cells else Numbers(cells)).notation(context.file)
            values = numbers.values(notation, strict=True)
            if _are_codes(name, cells, values, notation):
                return Category.of(name, cells, context.notes)
            lost["numbers"] = _lost(cells, values)
    best = min(lost, key=lambda reading: cells.rows(lost[reading]), default="")
    covered = cells.rows(repeating(cells))
    if not _is_kept(cells, lost.get(best)):
        if (
            has_digits
            and not is_category
            and _may_have_a_form(name, cells, covered)
            and (form := Pattern.of(name, cells))
        ):
            context.notes.append(
                f"{name!r} has cells such as {listed(cells.texts[:1])}, so each number in them is a feature."
            )
            return form
        if not best or cells.rows(lost[best]) > min(cells.rows() - covered, cells.rows(~cells.markers) / 3):
            if best and cells.rows(lost[best]) < cells.rows() / 2:
                odd = listed(cells.where(lost[best]), 3)
                context.notes.append(f"{name!r} is not read as {best}, because it also has {odd}.")
            return _labels(name, cells, covered / cells.rows(), context)
    if best == "dates":
        return _date(name, dates, calendar, context)
    return _written_number(name, numbers, values, notation, context)


def _may_have_a_form(name: str, cells: Cells, covered: int) -> bool:
    """Whether to try patterns such as 120/80. Not for few values, repeated names ("Store 17") or ids."""
    if is_few(cells.rows() - covered, cells.rows()):
        return len(cells.texts) > FEW_VALUES and not cells.mostly(r"^\pL")
    return len(cells.texts) > FEW_VALUES and not SURE_ID.search(name)


def _reads_some(cells: Cells, values: np.ndarray) -> bool:
    """Whether more cells parse than fail to. Common words such as "never" count as neither."""
    return cells.rows(~np.isnan(values)) > cells.rows(
        base.unread(cells, values, base.common_words(cells, values))
    )


def _words(cells: Cells, values: np.ndarray) -> list[str]:
    return base.common_words(cells, values) if np.count_nonzero(~np.isnan(values)) > FEW_VALUES else []


def _lost(cells: Cells, values: np.ndarray) -> np.ndarray:
    return base.unread(cells, values, _words(cells, values))


def _is_kept(cells: Cells, lost: np.ndarray | None) -> bool:
    return lost is not None and is_few(cells.rows(lost), cells.rows(~cells.markers))


def _are_codes(name: str, cells: Cells, values: np.ndarray, notation: Notation) -> bool:
    """Whether reading the cells as numbers would drop zeros or digits that tell them apart."""
    distinct = len(cells.texts)
    if notation.unit or _is_row_id(name, cells.by_row(values)):
        return False
    padded = cells.rows(matches(cells.array, r"^0\d+$"))
    if distinct <= MOST_CODES and padded and not is_few(padded, cells.rows()):
        return True
    # 1 and 1.0 are one number, but 250.1 and 250.10 may be two codes: if they are few, or stand beside V27.0.
    fractions = np.where(np.nan_to_num(values, posinf=0, neginf=0) % 1 != 0, values, np.nan)
    beside_codes = cells.rows(cells.unparsed(values) & matches(cells.lowered, r"\d")) > 1
    if (distinct <= MOST_CODES or beside_codes) and _merged_rows(cells, fractions) > max(
        1, cells.rows() / 100
    ):
        return True
    number = Number.of(name, cells.by_row(values), notation)
    return (
        (number.largest or 0) > WHOLE_UP_TO
        and bool(np.isnan(fractions).all())
        and _merges_codes(cells, values, number)
    )


def _merges_codes(cells: Cells, values: np.ndarray, number: Number) -> bool:
    """Long whole numbers that repeat, and that float32 cannot tell apart."""
    merged = _merged_rows(cells, number.scaled(values, []).astype(np.float32))
    return merged > max(1, cells.rows() / 100) and cells.rows(repeating(cells)) >= cells.rows() / 2


def _merged_rows(cells: Cells, values: np.ndarray) -> int:
    """How many rows would get the same number as a different, commoner text."""
    order = np.argsort(-cells.counts, kind="stable")
    return int(cells.counts[order][pd.Series(values[order]).duplicated() & ~np.isnan(values[order])].sum())


def _is_declared_category(column: pd.Series) -> bool:
    if isinstance(column.dtype, pd.ArrowDtype):
        return bool(pa.types.is_dictionary(column.dtype.pyarrow_dtype))
    return isinstance(column.dtype, pd.CategoricalDtype)


def _is_row_id(name: str, values: np.ndarray) -> bool:
    """An id needs a name such as `id`, since years and prices can also be unique whole numbers."""
    sure = SURE_ID.search(name)
    if not (sure or LIKELY_ID.search(name)):
        return False
    present = values[np.isfinite(values)]
    if len(present) < 0.9 * len(values) or not is_few((present != np.round(present)).sum(), len(present)):
        return False
    distinct = len(pd.unique(present))
    if distinct < 0.9 * len(present):
        return False
    return bool(sure or (distinct >= 10 and np.ptp(np.quantile(present, [0.05, 0.95])) < 2 * distinct))


def _number(name: str, values: np.ndarray, notation: Notation, context: Context) -> Number | str:
    low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    finite = np.where(np.isinf(values), np.nan, values) if np.isinf([low, high]).any() else values
    if reason := base.uninformative(finite) or (base.ROW_ID if _is_row_id(name, values) else ""):
        return reason
    number, notes = Number.of(name, values, notation), context.notes
    if max(-low, high) > WHOLE_UP_TO:
        number.scaled(values, notes)  # for its notes on infinite and huge values
    if high - low == len(values) - 1 >= 50 and low in (0, 1) and (np.diff(values) == 1).all():
        notes.append(f"{name!r} counts the rows, and is used as a feature. Drop it if it is an id.")
    if DAY_NUMBERS[0] < low and high < DAY_NUMBERS[1] and (len(values) >= 50 or "date" in name.lower()):
        notes.append(f"{name!r} is read as numbers. If they are a spreadsheet's days, format them as dates.")
    return number


def _written_number(
    name: str, numbers: Numbers, values: np.ndarray, notation: Notation, context: Context
) -> Number | str:
    cells, notes = numbers.cells, context.notes
    if isinstance(number := _number(name, cells.by_row(values), notation, context), str):
        return number
    number = replace(number, words=_words(cells, values), guessed=numbers.is_guess(context.file))
    values = numbers.values(number)
    if number.guessed:
        notes.append(numbers.guess_note(name, number))
    elif example := numbers.example(values):
        notes.append(f"{name!r} is read as numbers: {example}.")
    _note_other_cells(name, cells, values, number.words, "numbers", notes)
    return number


def _date(name: str, dates: Dates, calendar: Calendar, context: Context) -> Date | str:
    if reason := base.uninformative(dates.by_row(calendar)):
        return reason
    date = Date.of(name, dates, calendar, context.notes)
    if cells := dates.cells:
        date = replace(date, words=_words(cells, values := dates.values(calendar)))
        _note_other_cells(name, cells, values, date.words, "dates", context.notes)
    return date


def _note_other_cells(
    name: str, cells: Cells, values: np.ndarray, words: list[str], what: str, notes: list[str]
) -> None:
    if words:
        notes.append(
            f"Beside {what}, {name!r} often has {listed(words, 3)}, which gets a feature of its own."
        )
    base.report_unread(name, cells, base.unread(cells, values, words), what, notes)


def _labels(name: str, cells: Cells, covered: float, context: Context) -> Category | Text | str:
    """`covered` is the share of the cells whose text repeats."""
    if covered < 0.5 and (text := Text.of(name, cells)):
        what = "holds lists of varying length, so it is read as" if cells.mostly(r"^[\[{]") else "is"
        context.notes.append(f"{name!r} {what} free text.")
        return text
    return base.UNIQUE if covered < 0.05 else Category.of(name, cells, context.notes)
