"""Decide from its training rows what a column is, or that it is set aside."""

import re
from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa

from lib.tables.cells import Cells, matches, typed_numbers
from lib.tables.dates import PARTS, Dates, part_of, typed_moments
from lib.tables.errors import listed
from lib.tables.features import (
    Category,
    Date,
    Feature,
    Number,
    Text,
    mixed_orders,
    stray_note,
    within_float32,
    words_in,
)
from lib.tables.names import lookalikes
from lib.tables.numbers import FEW_VALUES, Numbers

MOST_LEVELS = 1000
MOST_CODES = 100  # more zero-padded values than this, as with postcodes, do better as numbers
LONGEST_LEVEL = 200
MOST_WORDS = 32
TEXTS_SAMPLED = 2000
DAY_NUMBERS = (36_500, 49_400)  # the years 2000 to 2035 as spreadsheets count days
SURE_ID = re.compile(r"(^|[\W_])(?i:id|uuid|guid)$|[a-z]I[dD]$|^(?i:id)[\W_]|^Unnamed: \d+$")
LIKELY_ID = re.compile(
    r"(?i)(id|index|idx|key|no\.?|nr\.?|num|number|row|rownames?|record|obs|sample|case|serial|#)$"
)

# Why a column is set aside, as a note says it.
EMPTY, CONSTANT, ROW_ID, UNIQUE = "empty", "constant", "row ids", "ids, since few values repeat"


def choose(name: str, column: pd.Series, mark: str, notes: list[str]) -> Feature | str:
    """A column's feature, or the reason to set it aside."""
    if (moments := typed_moments(column)) is not None:
        return _date(name, moments, notes)
    if (values := typed_numbers(column)) is not None:
        return _number(name, values, notes)
    cells = Cells.of(column)
    if cells.markers.all() and len(cells.texts) <= 1:
        return _category(name, cells, notes) if cells.texts else EMPTY
    numbers = Numbers.of(cells, mark)
    are_codes = (_is_declared_category(column) and len(cells.texts) <= MOST_LEVELS) or (
        0 < numbers.distinct <= MOST_CODES and numbers.zero_padded and not _is_row_id(name, numbers.by_row)
    )
    if numbers.convincing and not are_codes:
        return _written_number(name, numbers, mark, notes)
    if (dates := Dates.of(cells)).convincing:
        return _written_date(name, dates, mark, notes)
    feature = _category(name, cells, notes)
    mostly_numbers = cells.counts[~numbers.strays].sum() > cells.counts[numbers.strays].sum()
    if numbers.strays.any() and (numbers.distinct > FEW_VALUES or (numbers.distinct and mostly_numbers)):
        strays = listed(cells.where(numbers.strays), 3)
        notes.append(f"{name!r} is not read as numbers, because it also has {strays}.")
    return feature


def _is_declared_category(column: pd.Series) -> bool:
    if isinstance(column.dtype, pd.ArrowDtype):
        return bool(pa.types.is_dictionary(column.dtype.pyarrow_dtype))
    return isinstance(column.dtype, pd.CategoricalDtype)


def _uninformative(values: np.ndarray) -> str:
    """One value and some blanks do tell rows apart."""
    if np.isnan(values[0]):
        return EMPTY if np.isnan(values).all() else ""
    return CONSTANT if (values == values[0]).all() else ""


def _is_row_id(name: str, values: np.ndarray) -> bool:
    """The name must say so too: years, days and prices can also be whole numbers that never repeat."""
    sure = SURE_ID.search(name)
    if not (sure or LIKELY_ID.search(name)):
        return False
    present = values[~np.isnan(values)]
    if len(present) < 0.9 * len(values) or (present != np.round(present)).any():
        return False
    distinct = len(pd.unique(present))
    return distinct >= 0.9 * len(present) and bool(
        sure or (distinct >= 10 and np.ptp(present) < 2 * distinct)
    )


def _number(
    name: str, values: np.ndarray, notes: list[str], decimal: str = "", unit: str = ""
) -> Number | str:
    values = within_float32(name, values, notes)
    if reason := _uninformative(values) or (ROW_ID if _is_row_id(name, values) else ""):
        return reason
    low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    if high - low == len(values) - 1 >= 50 and low in (0, 1) and (np.diff(values) == 1).all():
        notes.append(f"{name!r} counts the rows, and is used as a feature. Drop it if it is an id.")
    if DAY_NUMBERS[0] < low and high < DAY_NUMBERS[1] and (len(values) >= 50 or "date" in name.lower()):
        notes.append(f"{name!r} is read as numbers. If they are a spreadsheet's days, format them as dates.")
    crowded = 0 < (high - low) * 1e5 < abs(low)
    return Number(name, decimal, unit, round(low, -int(np.log10(high - low)) - 1) if crowded else 0)


def _written_number(name: str, numbers: Numbers, mark: str, notes: list[str]) -> Number | str:
    feature = _number(name, numbers.by_row, notes, "" if numbers.mark == mark else numbers.mark, numbers.unit)
    if isinstance(feature, Number) and (example := numbers.example):
        notes.append(f"{name!r} is read as numbers: {example}.")
    elif numbers.mark != mark:
        notes.append(f"{name!r} is read as numbers, with {numbers.mark!r} as the decimal mark.")
    if numbers.strays.any():
        notes.append(stray_note(name, numbers.cells, numbers.strays, "numbers"))
    return feature


def _date(
    name: str, moments: np.ndarray, notes: list[str], first: str = "", guessed: bool = False
) -> Date | str:
    if reason := _uninformative(moments):
        return reason
    present = moments[~np.isnan(moments)]
    parts = [part for part in PARTS if np.ptp(part_of(present, part))]
    notes.append(f"{name!r} is read as dates, and gives these features: {', '.join(['time', *parts])}.")
    return Date(name, parts, int(present.mean()), first, guessed)


def _written_date(name: str, dates: Dates, mark: str, notes: list[str]) -> Date | str:
    order = dates.proven_order or ""
    if guessed := bool(not order and dates.doubtful):
        order = dates.likely_order(mark)
        notes.append(
            f"In {name!r}, {dates.doubtful[0]!r} is taken to have the {order} first, which no date proves. "
            "If that is wrong, write the dates as in 2024-01-31."
        )
    elif dates.mixed:
        notes.append(mixed_orders(name, order))
    if dates.strays.any():
        notes.append(stray_note(name, dates.cells, dates.strays, "dates"))
    return _date(name, dates.by_row(order), notes, order, guessed)


def _category(name: str, cells: Cells, notes: list[str]) -> Category | Text | str:
    distinct, counts = len(cells.texts), cells.counts
    if distinct == 1 and (cells.codes == 0).all():
        return CONSTANT
    # A rare value teaches nothing, and a saved list of them would be a list of training rows.
    fewest = 1 if distinct <= 10 else 2 if distinct <= max(30, counts.sum() / 4) else 3
    common = [place for place in np.flatnonzero(counts >= fewest) if len(cells.texts[place]) <= LONGEST_LEVEL]
    kept = sorted(common, key=lambda place: (-counts[place], cells.texts[place]))[:MOST_LEVELS]
    covered = counts[kept].sum() / counts.sum()
    if covered < 0.5 and counts[matches(cells.array, r"\S\s+\S")].sum() > counts.sum() / 2:
        words = _common_words(cells)
        notes.append(
            f"{name!r} is free text, and gives its length and {len(words)} common words as features."
        )
        return Text(name, words)
    if covered < 0.05:
        return UNIQUE
    levels = sorted(cells.texts[place] for place in kept)
    if covered < 0.95:
        notes.append(
            f"{name!r} has {distinct:,} values. The {len(levels):,} commonest are categories, "
            f"and the rest, in {1 - covered:.0%} of its cells, count as missing."
        )
    if pair := lookalikes(cells.texts if distinct <= MOST_LEVELS else levels):
        notes.append(f"In {name!r}, {pair[0]!r} and {pair[1]!r} count as different values.")
    return Category(name, levels)


def _common_words(cells: Cells) -> list[str]:
    """Words that many texts share, which leaves out what is particular to a row, but not most texts."""
    sample = cells.array[:: -(-len(cells.texts) // TEXTS_SAMPLED)]
    counts: Counter[str] = Counter()
    for owners, words in words_in(sample):
        counts.update(word for _, word in set(zip(owners.tolist(), words.to_pylist(), strict=True)))
    fewest, most = max(5, len(sample) / 100), 0.7 * len(sample)
    useful = [word for word, count in counts.items() if fewest <= count <= most and 0 < len(word) <= 30]
    return sorted(sorted(useful, key=lambda word: (-counts[word], word))[:MOST_WORDS])
