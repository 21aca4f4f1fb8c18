"""Find the row of column names among titles and notes, and make its names usable."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from lib.tables.errors import InputError, counted, listed
from lib.tables.names import folded

ROWS_SEARCHED = 100


@dataclass(frozen=True)
class Header:
    row: int
    cells: list[str]
    recognised: int  # how many of the expected names it has

    @classmethod
    def among(cls, rows: Sequence[list[str]], expected: Collection[str]) -> Self:
        """The first row with the most expected names that fills more than half of the table's width."""
        keys = {folded(name) for name in expected}
        recognised = [len(keys.intersection(_keys(row))) if keys else 0 for row in rows]
        filled = [_filled(row) for row in rows]
        widths = sorted(filter(None, filled)) or [0]
        usual = widths[len(widths) * 3 // 4]
        best = max(range(len(rows)), key=lambda n: (recognised[n], filled[n] > usual / 2, -n))
        return cls(best, rows[best], recognised[best])

    def notes(self, rows: Sequence[list[str]]) -> list[str]:
        above = [cells for row in rows[: self.row] if (cells := [cell for cell in row if cell.strip()])]
        if not above:
            return []
        return [f"Skipped {counted(len(above), 'row')} above the column names, from {listed(above[0][:1])}."]


def _keys(row: list[str]) -> Iterator[str]:
    return map(str.strip, folded("\0".join(row)).split("\0"))  # one call for the row, which may be long


def _filled(row: list[str]) -> int:
    """pandas leaves its index without a name, so a blank first cell counts if any other is filled."""
    later = sum(map(bool, map(str.strip, row[1:])))
    return later + bool(later or (row and row[0].strip()))


def distinct_names(cells: list[str], needed_once: Collection[str], notes: list[str]) -> list[str]:
    """Name blank and repeated headers as pandas does, so that its frames and our files agree."""
    written = [cell.strip() or f"Unnamed: {place}" for place, cell in enumerate(cells)]
    taken, names, repeated = set(written), {}, []
    for name in written:
        if name in names:
            if folded(name) in map(folded, needed_once):
                raise InputError(f"More than one column is named {name!r}. Rename or remove the others.")
            name = next(new for n in range(1, len(cells) + 1) if (new := f"{name}.{n}") not in taken)
            taken.add(name)
            repeated.append(name)
        names[name] = True
    if repeated:
        notes.append(f"Some columns share a name, so the later ones are called {listed(repeated)}.")
    return list(names)
