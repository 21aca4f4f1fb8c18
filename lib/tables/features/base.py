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
    """The formats of this table and of the training table, and the notes and texts that parsing yields."""

    file: Dialect = FRAME
    training: Dialect = FRAME
    notes: list[str] = field(default_factory=list)
    strings: dict[str, Cells] = field(default_factory=dict)  # categories and texts leave their cells here
    tally: Tally = field(default_factory=Tally)


def uninformative(values: np.ndarray) -> str:
    """Why a column is useless, if it is. One value with some blanks is not: the blanks may matter."""
    if np.isnan(values[0]):
        return EMPTY if np.isnan(values).all() else ""
    return CONSTANT if (values == values[0]).all() else ""


def common_words(cells: Cells, values: np.ndarray) -> list[str]:
    """Words such as "never" or "free" that fill a real share of a column of dates or numbers."""
    unparsed = cells.unparsed(values)
    if is_few(cells.rows(unparsed), cells.rows()):
        return []
    places = np.flatnonzero(unparsed & (cells.counts >= 3) & ~matches(cells.lowered, r"\d"))
    return sorted(cells.texts[place] for place in places[np.argsort(-cells.counts[places])][:MOST_WORDS])


def word_codes(cells: Cells, words: list[str], unparsed: np.ndarray) -> np.ndarray:
    """For each distinct text, its position among `words`, or NaN."""
    codes = np.full(len(unparsed), np.nan)
    if words:
        codes[unparsed] = np.array(list(map(Finder(words), cells.where(unparsed))), float)
    return codes


def unread(cells: Cells, values: np.ndarray, words: list[str]) -> np.ndarray:
    """A mask of the texts that neither parse nor are one of `words`."""
    unparsed = cells.unparsed(values)
    return unparsed & np.isnan(word_codes(cells, words, unparsed))


def report_unread(
    name: str, cells: Cells, lost: np.ndarray, what: str, notes: list[str], tally: Tally | None = None
) -> None:
    if seen := (tally or Tally()).add(name, lost=Seen.of(cells, lost)).lost:
        notes.append(
            f"{name!r} holds {what}, so {seen}, in {counted(seen.rows, 'row')}, will count as missing."
        )


def refuse_if_mostly_unread(name: str, cells: Cells, lost: np.ndarray, what: str, tally: Tally) -> None:
    """A few unparseable cells count as missing, as in training. Many mean that the format has changed."""
    odd = lost & ~np.asarray(pc.is_in(cells.lowered, pa.array(PLACEHOLDERS, pa.large_string())))
    total = tally.add(name, odd=Seen.of(cells, odd), filled=cells.rows(~cells.markers))
    if tally.is_last and len(total.odd.texts) > 1 and total.odd.rows >= max(5, total.filled / 2):
        raise InputError(
            f"The column {name!r} held {what} in training, but here has {total.odd}. "
            "Write it as the training table does."
        )
