"""What the kinds of feature share: the file at hand, and the handling of cells that they cannot read."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lib.tables.bulk import FRAME, Dialect, is_few
from lib.tables.cells import PLACEHOLDERS, Cells, matches
from lib.tables.errors import InputError, counted
from lib.tables.names import Finder
from lib.tables.tally import Seen, Tally

MOST_WORDS = 10
# Why a column is ignored, as a note says it.
EMPTY, CONSTANT, ROW_ID, UNIQUE = "empty", "constant", "row ids", "ids, since few values repeat"


@dataclass(frozen=True)
class Context:
    """How the table at hand and the training table were written, and what reading it leaves behind."""

    file: Dialect = FRAME
    training: Dialect = FRAME
    notes: list[str] = field(default_factory=list)
    strings: dict[str, Cells] = field(default_factory=dict)  # categories and texts leave their cells here
    tally: Tally = field(default_factory=Tally)


def uninformative(values: np.ndarray) -> str:
    """One value and some blanks do tell rows apart."""
    if np.isnan(values[0]):
        return EMPTY if np.isnan(values).all() else ""
    return CONSTANT if (values == values[0]).all() else ""


def common_words(cells: Cells, values: np.ndarray) -> list[str]:
    """Words such as "never" or "free" that fill a real share of a column of dates or numbers."""
    strays = cells.strays(values)
    if is_few(cells.rows(strays), cells.rows()):
        return []
    places = np.flatnonzero(strays & (cells.counts >= 3) & ~matches(cells.lowered, r"\d"))
    return sorted(cells.texts[place] for place in places[np.argsort(-cells.counts[places])][:MOST_WORDS])


def word_codes(cells: Cells, words: list[str], strays: np.ndarray) -> np.ndarray:
    """For each distinct text, its position among `words`, or NaN."""
    codes = np.full(len(strays), np.nan)
    if words:
        codes[strays] = np.array(list(map(Finder(words), cells.where(strays))), float)
    return codes


def unread(cells: Cells, values: np.ndarray, words: list[str]) -> np.ndarray:
    """The texts that a reading loses."""
    strays = cells.strays(values)
    return strays & np.isnan(word_codes(cells, words, strays))


def report_unread(
    name: str, cells: Cells, lost: np.ndarray, what: str, notes: list[str], tally: Tally | None = None
) -> None:
    if seen := (tally or Tally()).add(name, lost=Seen.of(cells, lost)).lost:
        notes.append(
            f"{name!r} holds {what}, so {seen}, in {counted(seen.rows, 'row')}, will count as missing."
        )


def refuse_if_mostly_unread(name: str, cells: Cells, lost: np.ndarray, what: str, tally: Tally) -> None:
    """A stray word is missing, as in training. A column of little else is written in some other way."""
    odd = lost & ~np.asarray(pc.is_in(cells.lowered, pa.array(PLACEHOLDERS, pa.large_string())))
    total = tally.add(name, odd=Seen.of(cells, odd), filled=cells.rows(~cells.markers))
    if tally.is_last and len(total.odd.texts) > 1 and total.odd.rows >= max(5, total.filled / 2):
        raise InputError(
            f"The column {name!r} held {what} in training, but here has {total.odd}. "
            "Write it as the training table does."
        )
