"""How a text file is laid out: its separator, where its header is, and how many fields its rows have."""

import csv
import io
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any, Self

from lib.tables.header import ROWS_SEARCHED, Header

SEPARATORS = "\t;|,"  # commas last: they also stand inside the numbers and texts of other files
RARE_SEPARATORS = "\x01 "  # Hive's and R's. They count only if they give the names that are looked for
HEAD = 1 << 17  # characters that show a file's layout, unless its lines are very long


def rows_of(lines: Iterable[str], separator: str, **more: Any) -> Any:
    csv.field_size_limit(2**31 - 1)
    lines = map(str.strip, lines) if separator == " " else lines
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, **more)


@dataclass(frozen=True)
class Layout:
    separator: str
    header: Header
    names: list[str]  # a blank one stands over R's row names
    lines_above: int  # of the first row of data
    width: int
    agreement: int  # how many of the first rows have that width
    notes: list[str]

    @classmethod
    def of(cls, start: bytes, expected: Collection[str]) -> "Layout":
        text = io.StringIO(start.decode(errors="ignore").replace('\\"', "'"), newline="")
        lines = [*islice(text, 3), *text.readlines(HEAD)][: 5 * ROWS_SEARCHED]

        def candidates(separators: str) -> list["Layout"]:
            return [
                cls._with(each, lines, expected) for each in separators if any(each in line for line in lines)
            ]

        usual = max(
            candidates(SEPARATORS) or [cls._with(",", lines, expected)],
            key=lambda layout: (layout.header.recognised, layout.agreement),
        )
        if usual.header.recognised:
            return usual
        for rare in candidates(RARE_SEPARATORS):
            most_rows = rare.agreement >= (min(len(lines), ROWS_SEARCHED) - rare.header.row) / 2
            if most_rows and (rare.header.recognised if expected else usual.width == 1 and rare.width > 2):
                return rare
        return usual

    @classmethod
    def _with(cls, separator: str, lines: list[str], expected: Collection[str]) -> Self:
        reader = rows_of(lines, separator)
        ends, rows = zip(*((reader.line_num, row) for row in islice(reader, ROWS_SEARCHED)), strict=True)
        header = Header.among(rows, expected)
        names, below = header.cells, [row for row in rows[header.row + 1 :] if any(map(str.strip, row))]
        widths = Counter(map(len, below))
        width = len(names)
        # Some programs end only the header with a separator, and some every row but the header.
        named = max((n for n, cell in enumerate(names, 1) if cell.strip()), default=0)
        if widths and not widths[width] and (other := widths.most_common(1)[0][0]) >= named:
            width = other
        if width == len(names) + 1 and _has_row_names(below, separator, lines[ends[header.row] :]):
            names = ["", *names]
        agreement = (1 + widths[width] // (1 if width == len(names) else 2)) * (width > 1)
        return cls(separator, header, names, ends[header.row], width, agreement, header.notes(rows))


def _has_row_names(rows: list[list[str]], separator: str, lines: list[str]) -> bool:
    """R's write.table gives row names no header. An unquoted comma looks alike, so the test is strict."""
    firsts = [row[0] for row in rows]
    numbered = firsts == [str(n + 1) for n in range(len(rows))]
    sure = lines[0].startswith('"') or (len(rows) >= 3 and (separator != "," or numbered))
    return sure and len(set(firsts)) == len(firsts) and any(row[-1].strip() for row in rows)
