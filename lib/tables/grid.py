"""The cells of a CSV file or a sheet as text, and the rows among them that are not data."""

import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lib.tables.cells import MARKERS, Cells
from lib.tables.errors import counted, listed
from lib.tables.numbers import Numbers, Written

TOTAL = re.compile(
    r"(?i)(grand |sub)?(totals?|totale|totaal|sum|summe|suma|somme|gesamt|合计|合計|итого)\s*:?"
)
COLUMNS_SAMPLED, ROWS_SAMPLED = 50, 200


@dataclass(frozen=True, eq=False)
class Grid:
    header: list[str]
    columns: list[pa.ChunkedArray]  # empty cells are null
    separator: str  # empty for a sheet
    notes: list[str]
    decimal: str | None = None  # if the reader knows the mark

    def __len__(self) -> int:
        return len(self.columns[0])

    def sample(self, places: list[int]) -> tuple[pa.Array, Written]:
        """Cells from all over these columns, and their reading as numbers."""
        rows = np.arange(0, len(self), len(self) // ROWS_SAMPLED + 1)
        spread = places[:: len(places) // COLUMNS_SAMPLED + 1]
        chunks = [chunk for place in spread for chunk in self.columns[place].take(rows).chunks]
        texts = pc.utf8_trim_whitespace(pa.chunked_array(chunks, pa.string()).drop_null().unique())
        return texts, Written.of(pc.utf8_lower(pc.replace_substring_regex(texts, "[\xa0\u202f]", " ")))

    def without_blank_rows(self) -> Self:
        blank = np.ones(len(self), bool)
        for column in self.columns:
            blank &= np.asarray(pc.utf8_is_space(column).fill_null(True))
            if not blank.any():
                return self
        # Blank rows at the end shift nothing, so they need no word.
        inside = int(blank[: len(blank) - blank[::-1].argmin()].sum()) if not blank.all() else 0
        return self._without(blank, f"Skipped {counted(inside, 'row')} with no values." if inside else "")

    def without_repeated_headers(self) -> Self:
        """Files that were joined end to end keep each part's header."""
        repeats = np.ones(len(self), bool)
        named = [
            (name, column) for name, column in zip(self.header, self.columns, strict=True) if name.strip()
        ]
        for name, column in named:
            repeats &= np.asarray(pc.equal(pc.utf8_trim(column, " \ufeff"), name.strip()).fill_null(False))
            if not repeats.any():
                return self
        if len(named) < 2 or not any(re.search(r"[^\W\d]", name) for name, _ in named):
            return self
        return self._without(repeats, f"Skipped {counted(repeats.sum(), 'row')} that repeated the header.")

    def without_units_row(self, mark: str) -> Self:
        """A first row with no number, and with words where the rows below have numbers."""
        first = self._row(0) if len(self) >= 4 else []
        if not any(first) or any(re.fullmatch(r"[-+]?[\d.,]*\d", cell) for cell in first):
            return self
        above_numbers, elsewhere = [], []
        for cell, column in zip(first, self.columns[:COLUMNS_SAMPLED], strict=False):
            below = _numbers(column[1:ROWS_SAMPLED], mark)
            if below.distinct and not below.strays.any():
                above_numbers.append(cell)
            elif cell:
                elsewhere.append(cell)
        words = [cell for cell in above_numbers if cell and cell.lower() not in MARKERS]
        is_units = len(words) >= 2 if elsewhere else bool(words) or ("-" in above_numbers and "" in first)
        if not is_units or _numbers(pa.chunked_array([above_numbers], pa.string()), mark).distinct:
            return self
        note = f"Skipped a row of units below the column names: {listed(dict.fromkeys(filter(None, first)))}."
        return self._without(np.arange(len(self)) == 0, note)

    def without_totals_row(self, mark: str) -> Self:
        """A last row whose numbers are the sums of those above. Total is also a company's name."""
        last = self._row(len(self) - 1) if len(self) >= 3 else []
        label = next((cell for cell in last if TOTAL.fullmatch(cell)), None)
        if label is None and not (len(self) > 10 and any(last) and "" in last):
            return self
        sums = 0
        for cell, column in zip(last, self.columns[:COLUMNS_SAMPLED], strict=False):
            if cell and cell != label:
                if _ends_in_sum(column, mark):
                    sums += 1
                elif label is None:
                    return self
        if sums >= (1 if label else 2):
            return self._without(
                np.arange(len(self)) == len(self) - 1, "Skipped the last row, which holds totals."
            )
        if label and pc.sum(pc.equal(self.columns[last.index(label)], label)).as_py() == 1:
            note = f"The last row says {label!r} but is not the sum of the others, so it is read as data."
            return replace(self, notes=[*self.notes, note])
        return self

    def _row(self, position: int) -> list[str]:
        return [(column[position].as_py() or "").strip() for column in self.columns]

    def _without(self, rows: np.ndarray, note: str) -> Self:
        kept = pa.array(~rows)
        columns = [column.filter(kept) for column in self.columns]
        return replace(self, columns=columns, notes=[*self.notes, note] if note else self.notes)


def _numbers(column: pa.ChunkedArray, mark: str) -> Numbers:
    return Numbers.of(Cells.of(column.to_pandas()), mark)


def _ends_in_sum(column: pa.ChunkedArray, mark: str) -> bool:
    ending = _numbers(column[-ROWS_SAMPLED:], mark).by_row
    if np.isnan(ending[-1]) or ((ending[:-1] >= 0).all() and ending[:-1].sum() > 1.01 * ending[-1]):
        return False  # the usual case, settled without reading the whole column
    values = np.nan_to_num(_numbers(column, mark).by_row, posinf=0, neginf=0)
    return bool(np.count_nonzero(values[:-1]) >= 2 and np.isclose(values[:-1].sum(), values[-1], rtol=1e-3))
