"""The cells of a CSV file or a sheet as text, and the rows among them that are not data."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lib.tables import units
from lib.tables.bulk import Dialect
from lib.tables.cells import MARKERS, PLACEHOLDERS, Cells, matches
from lib.tables.errors import counted, listed
from lib.tables.names import folded
from lib.tables.numbers import Numbers

TOTAL = (
    r"(?i)^\s*((grand |sub-?)?(totals?|totale|totaal|sum|summe|suma|somme|gesamt)\b.{0,20}"
    r"|overall|insgesamt|gesamt\w+|(合计|合計|总计|итого):?|.{0,30} total|all)\s*$"
)
MEAN = r"(?i)^\s*(average|avg\.?|mean|mittelwert|moyenne|promedio):?\s*$"
COLUMNS_SAMPLED, ROWS_SAMPLED, MOST_LABEL_ROWS = 50, 200, 4
VALUE = r"^\W{0,3}\d"  # a number or a date starts so
# What rows below the column names hold: a unit, a type, a question or a survey tool's id.
LABEL = re.compile(
    rf"[(\[{{].*[)\]}}]|.*\?|(\S+ ){{2}}.*|\S{{0,6}}[%°/{units.SIGNS}]\S{{0,6}}|{units.CURRENCY}"
    r"|(u?int|float)\d*|integer|numeric|number|double|real|continuous|discrete|string|text|date|count|units?"
)
NOTE = re.compile(
    r"(?i)(sources?|notes?|quelle|fuente|data source)\s*:.*"
    r"|[*†©].*(\s\w|[^\W\d]{4}).*|#.*\s.*|\(\d+ rows?\b.*\)"
)
Vocabulary = Mapping[
    int, Callable[[str], object] | None
]  # by column: a category's finder, or None for values


@dataclass(frozen=True, eq=False)
class Grid:
    header: list[str]
    columns: list[pa.ChunkedArray]  # empty cells are null
    dialect: Dialect
    notes: list[str]

    def __len__(self) -> int:
        return len(self.columns[0])

    def joined(self, later: Self) -> Self:
        pairs = zip(self.columns, later.columns, strict=True)
        return replace(self, columns=[pa.chunked_array([*a.chunks, *b.chunks], a.type) for a, b in pairs])

    def blank_rows(self) -> np.ndarray:
        blank = np.ones(len(self), bool)
        for column in self.columns:
            blank &= np.asarray(pc.utf8_is_space(column).fill_null(True))
            if not blank.any():
                break
        return blank

    def repeated_headers(self) -> np.ndarray:
        """Files that were joined end to end keep each part's header."""
        named = [
            (name, column) for name, column in zip(self.header, self.columns, strict=True) if name.strip()
        ]
        repeats = np.full(len(self), len(named) > 1 and any(re.search(r"[^\W\d]", name) for name, _ in named))
        for name, column in named:
            if not repeats.any():
                break
            repeats &= np.asarray(pc.equal(pc.utf8_trim(column, " \ufeff"), name.strip()).fill_null(False))
        return repeats

    def total_notes(self, known: Vocabulary) -> list[str]:
        """A note that a row of totals gets a prediction like any other, if the table ends in one."""
        place, label = next(((n, cell) for n, cell in enumerate(self._row(len(self) - 1)) if cell), (0, ""))
        is_level = (find := known.get(place)) and find(label) is not None
        if is_level or not matches(pa.array([label]), TOTAL)[0]:
            return []
        return [f"The last row, {listed([label])}, looks like a total. It gets a prediction like any other."]

    def without_label_rows(self, known: Vocabulary | None, expected: int) -> Self:
        """Units, types or questions below the column names: rows with no value, and with a sure
        sign of a label.

        In a table to predict, `known` says what each column holds, and training had `expected` such rows.
        """
        labels = 0
        for position in range(min(MOST_LABEL_ROWS, len(self) - 1)):
            if re.fullmatch(r"[-=:]*--[-=:]*", "".join(row := self._row(position))) and "---" in max(
                row, key=len
            ):
                labels = position + 1  # a rule, as database consoles draw
                continue
            if (words := self._unexpected_words(position, known)) is None:
                break
            sure = [word for word, _ in words if LABEL.fullmatch(word) or units.split(word)[1] in units.KNOWN]
            above_values = sum(is_above for _, is_above in words)
            if (
                (sure and (above_values or len(sure) > 1) and (known is None or len(sure) == len(words)))
                or (words and position < expected)
                or (known is None and above_values >= 2)
            ):
                labels = position + 1
        if not labels:
            return self
        shown = listed(dict.fromkeys(filter(None, self._row(0))), 3)
        note = f"Skipped {counted(labels, 'row')} of labels below the column names, from {shown}."
        return replace(self, dialect=replace(self.dialect, label_rows=labels))._without(
            np.arange(len(self)) < labels, note
        )

    def _unexpected_words(self, position: int, known: Vocabulary | None) -> list[tuple[str, bool]] | None:
        """A row's unexpected words, each with whether numbers stand below it. None if it has data."""
        words = []
        for place, column in enumerate(self.columns[:COLUMNS_SAMPLED]):
            cell = (column[position].as_py() or "").strip()
            if not cell or cell.lower() in MARKERS:
                continue
            find = known.get(place) if known else None
            if re.fullmatch(r"[\W\d]*\d[\W\d]*", cell) or (find and find(cell) is not None):
                return None
            below = column[position + 1 : ROWS_SAMPLED].drop_null()
            if cell.lower() in PLACEHOLDERS or pc.any(pc.equal(below, cell)).as_py():
                return None
            data = below[MOST_LABEL_ROWS:] if len(below) > 2 * MOST_LABEL_ROWS else below
            tops_values = matches(data, VALUE).sum() > len(data) / 2 or bool(
                known and place in known and not find
            )
            if tops_values and re.match(r"\W{0,3}\d", cell):
                return None
            if tops_values or find or len(data.unique()) < len(data) / 4:
                words.append((folded(cell), tops_values))
        return words

    def without_sums(self) -> Self:
        """Drop totals and subtotals: rows whose numbers are the sums of the rows above."""
        if len(self) < 4:
            return self
        labelled, means = np.zeros((2, len(self)), bool)
        for place, column in enumerate(self.columns[:COLUMNS_SAMPLED]):
            if place == 0 or (place < 3 and not matches(column[:ROWS_SAMPLED], VALUE).any()):
                labelled |= matches(column, TOTAL)
                means[-2:] |= matches(column[-2:], MEAN)
            else:  # among numbers and further right, only the last row is looked at
                labelled[-1] |= matches(column[-1:], TOTAL)[0]
        labelled |= means
        candidates = labelled.copy()
        candidates[-1] |= len(self) > 10 and ("" in self._row(len(self) - 1) or self._ends_large())
        if not candidates.any() or labelled.sum() > len(self) / 2:
            return self
        places, agree, filled = np.flatnonzero(candidates), 0, 0
        numeric = (
            column for column in self.columns[:COLUMNS_SAMPLED] if matches(column.take(places), VALUE).any()
        )
        for column, _ in zip(numeric, range(6), strict=False):
            numbers = Numbers(cells := Cells.of(column.to_pandas()))
            values = cells.by_row(numbers.values(numbers.notation(self.dialect)))
            agree, filled = agree + _are_sums(values, candidates, means), filled + ~np.isnan(values[places])
        # A total may give means beside its sums. With no label, every number must be a sum.
        candidates[places] = np.where(
            labelled[places], agree >= np.maximum(filled / 3, 1), agree >= np.maximum(filled, 2)
        )
        if not candidates.any():
            return self
        return self._without(candidates, f"Skipped {counted(candidates.sum(), 'row')} of totals.")

    def _ends_large(self) -> bool:
        """Whether two numbers of the last row have more digits than those just above, as sums would."""
        larger = 0
        for column in self.columns[:COLUMNS_SAMPLED]:
            *above, last = (
                len(re.split(r"[.,](?!\d{3}\b)", cell or "")[0]) for cell in column[-6:].to_pylist()
            )
            larger += last > max(above)
        return larger >= 2

    def _row(self, position: int) -> list[str]:
        return [(column[position].as_py() or "").strip() for column in self.columns]

    def _without(self, rows: np.ndarray, note: str) -> Self:
        kept = pa.array(~rows)
        columns = [column.filter(kept) for column in self.columns]
        return replace(self, columns=columns, notes=[*self.notes, note] if note else self.notes)


def data_rows(
    grids: Iterable[Grid], known: Vocabulary | None, label_rows: int, notes: list[str]
) -> Iterator[Grid]:
    """A table's batches without blank rows, repeated headers and labels.

    Empty batches are skipped, unless all are.
    `notes` says what was skipped, once the last has been given.
    """
    blanks = trailing = repeats = 0

    def filtered() -> Iterator[Grid]:
        nonlocal blanks, trailing, repeats
        for grid in grids:
            blank, repeated = grid.blank_rows(), grid.repeated_headers()
            blanks, repeats = blanks + blank.sum(), repeats + repeated.sum()
            trailing = trailing + len(blank) if blank.all() else int(blank[::-1].argmin())
            yield grid._without(blank | repeated, "") if blank.any() or repeated.any() else grid

    rest = filtered()
    head = next(rest)
    while len(head) < ROWS_SAMPLED and (later := next(rest, None)) is not None:
        head = head.joined(later)
    head = replace(head, notes=[]).without_label_rows(known, label_rows)
    labels = head.notes
    yield head
    del head
    yield from filter(len, rest)
    # Blank rows at the end shift nothing, so they need no note.
    notes += [f"Skipped {counted(blanks - trailing, 'row')} with no values."] * bool(blanks - trailing)
    notes += [f"Skipped {counted(repeats, 'row')} that repeated the header."] * bool(repeats) + labels


def samples(grids: Iterable[Grid], rows: int, places: Sequence[int]) -> list[pa.ChunkedArray]:
    """Cells from all over these columns of a table of so many `rows`."""
    step, start, chunks = rows // ROWS_SAMPLED + 1, 0, [list[pa.Array]() for _ in places]
    for grid in grids:
        for found, place in zip(chunks, places, strict=True):
            found += grid.columns[place].take(np.arange(-start % step, len(grid), step)).chunks
        start += len(grid)
    return [pa.chunked_array(found, pa.string()) for found in chunks]


def _are_sums(values: np.ndarray, candidates: np.ndarray, means: np.ndarray) -> np.ndarray:
    terms = np.where(candidates | ~np.isfinite(values), 0, values)
    agree = np.zeros(candidates.sum(), bool)
    with np.errstate(over="ignore", invalid="ignore"):
        sums, counts = (np.diff(each.cumsum()[candidates], prepend=0) for each in (terms, terms != 0))
        for total, count in ((sums, counts), (terms.sum(), np.count_nonzero(terms))):
            agree |= np.isclose(total, values[candidates], rtol=1e-3) & (count >= 3)
        mean = terms.sum() / max(np.count_nonzero(np.isfinite(values) & ~candidates), 1)
        agree |= np.isclose(mean, values[candidates], rtol=2e-3) & means[candidates] & (mean != 0)
    return agree


def footnotes(last_rows: Sequence[list[str]], width: int) -> tuple[int, list[str]]:
    """How many of a table's last rows are notes or blank lines below it, and a note that says so.

    A footnote has no more than its first cell, or fewer fields than the table. It is also set off by a blank
    row, or starts as notes do, or is a sentence where a row would have more fields or start with a value.
    """
    filled = [list(filter(None, map(str.strip, row))) for row in last_rows]

    def is_narrow(n: int) -> bool:
        row = last_rows[n]
        return len(row) < width or not filled[n] or filled[n] == [row[0].strip()] or is_marked(n)

    def is_marked(n: int) -> bool:
        is_set_off = n > 0 and not filled[n - 1] and (width <= 2 or ": " in filled[n][0])
        return is_set_off and bool(NOTE.fullmatch(filled[n][0]))

    end = next((n + 1 for n in reversed(range(len(last_rows))) if not is_narrow(n)), 0)
    if not end:  # one column, or no row of data in sight: only a note that says so is one
        end = next(
            (n + 1 for n in reversed(range(len(filled))) if filled[n] and not is_marked(n)), len(filled)
        )
    starts_with_value = end and re.match(r"\W{0,3}\d", last_rows[end - 1][0] if last_rows[end - 1] else "")
    for start in range(end, len(last_rows)):
        if not filled[start]:
            continue
        text, is_short = filled[start][0], len(last_rows[start]) < width
        is_sentence = len(re.findall(r"[^\W\d]{2,}", text)) >= 2 and " " in text
        is_set_off = not filled[start - 1] and re.search(r"[^\W\d]", text) and (is_short or is_sentence)
        if (
            NOTE.fullmatch(text)
            or is_set_off
            or (
                is_sentence
                and len(filled[start]) == 1
                and (is_short or (starts_with_value and text.count(" ") > 1))
            )
        ):
            lines = counted(sum(map(bool, filled[start:])), "line")
            return len(last_rows) - start, [
                f"Skipped {lines} of notes below the table, from {listed([text])}."
            ]
    return 0, []
