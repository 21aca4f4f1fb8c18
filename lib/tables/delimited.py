"""A CSV or TSV file, plain or compressed, as columns of text. Arrow does the parsing."""

import bz2
import codecs
import csv
import gzip
import io
import lzma
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, Any, Self

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from lib.tables.cells import matches
from lib.tables.errors import InputError, counted, listed
from lib.tables.grid import Grid
from lib.tables.header import ROWS_SEARCHED, Header
from lib.tables.limits import check_memory, check_shape, free_memory

SEPARATORS = "\t;|,"  # commas last: they also stand inside the numbers and texts of other files
BLOCK = 1 << 23
HEAD = 1 << 17  # characters that show a file's layout, unless its lines are very long
NOT_A_ROW = re.compile(r"""[\s,;|"\x1a]*|```\w*\s*|# [^,;|\t]*""")


@contextmanager
def _only_member(path: Path) -> Iterator[IO[bytes]]:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
        if len(names) != 1:
            raise InputError(f"{path} holds {len(names)} files: {listed(names)}. Unpack it, and name one.")
        with archive.open(names[0]) as member:
            yield member


OPENERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path: pa.input_stream(path, compression="zstd"),
    ".zip": _only_member,
}


@dataclass(frozen=True)
class Layout:
    separator: str
    header: Header
    lines_above: int  # of the first row of data
    width: int
    agreement: int  # how many of the first rows have that width
    notes: list[str]

    @classmethod
    def of(cls, start: bytes, expected: Collection[str]) -> Self:
        text = io.StringIO(start.decode(errors="ignore"), newline="")
        lines = [*islice(text, 3), *text.readlines(HEAD)][: 5 * ROWS_SEARCHED]
        present = [separator for separator in SEPARATORS if any(separator in line for line in lines)]
        layouts = [cls._with(separator, lines, expected) for separator in present or ","]
        return max(layouts, key=lambda layout: (layout.header.recognised, layout.agreement))

    @classmethod
    def _with(cls, separator: str, lines: list[str], expected: Collection[str]) -> Self:
        reader = _rows(lines, separator)
        ends, rows = zip(*((reader.line_num, row) for row in islice(reader, ROWS_SEARCHED)), strict=True)
        header = Header.among(rows, expected)
        widths = Counter(len(row) for row in rows[header.row :] if any(cell.strip() for cell in row))
        width = len(header.cells)
        # Some programs end only the header with a separator, and some every row but the header.
        named = max((n for n, cell in enumerate(header.cells, 1) if cell.strip()), default=0)
        if widths[width] == 1 and len(widths) == 2 and (other := sum(widths) - width) >= named:
            width = other
        agreement = widths[len(header.cells)] + (width != len(header.cells)) * widths[width] // 2
        return cls(separator, header, ends[header.row], width, agreement * (width > 1), header.notes(rows))


def _rows(lines: Any, separator: str, strict: bool = False) -> Any:
    csv.field_size_limit(2**31 - 1)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def read_delimited(path: Path, expected: Collection[str], encoding: str) -> Grid:
    data, layout = _load(path, expected, encoding)
    columns = _parse(path, data, layout)
    names = layout.header.cells
    if any(column.null_count < len(column) for column in columns[len(names) :]):
        raise InputError(
            f"The rows of {path} have {layout.width} fields, but its header has {len(names)}. Name every "
            f"column, and quote any cell that holds {layout.separator!r}."
        )
    if b'"' in data:
        _check_quotes(path, data, layout, columns)
    header_line = data[:BLOCK].splitlines()[layout.lines_above - 1] if b" " in data[:HEAD] else b""
    if header_line.count(f"{layout.separator} ".encode()) == len(names) - 1 > 0:
        columns = [pc.replace_substring_regex(column, r'^ (?:"(.*)"$)?', r"\1") for column in columns]
        columns = [pc.if_else(pc.equal(column, ""), None, column) for column in columns]
    return Grid(names[: layout.width], columns[: len(names)], layout.separator, layout.notes)


def _load(path: Path, expected: Collection[str], encoding: str) -> tuple[bytearray, Layout]:
    """The file as UTF-8. Its lines are counted on the way, to stop early on one that is too large."""
    free, job = free_memory(), f"Reading {path}"
    data, lines, layout = bytearray(), 0, None
    for block in _blocks(path, encoding):
        if layout is None:
            if not block.strip():
                break
            layout = Layout.of(block, expected)
            check_shape(0, layout.width)
            check_memory(2 * path.stat().st_size, free, job)
        data += block
        lines += block.count(b"\n") or block.count(b"\r")
        check_shape(lines - layout.lines_above, layout.width)
        # The bytes and their parsed copy, with an offset and a float64 for each cell.
        check_memory(2 * len(data) + 12 * min(lines * layout.width, len(data)), free, job)
    if layout is None:
        raise InputError(f"{path} is empty. Export the table again.")
    data += b"\n"  # Arrow cannot skip a header that has no line end
    return data, layout


def _blocks(path: Path, encoding: str) -> Iterator[bytes]:
    try:
        is_utf8 = codecs.lookup(encoding).name == "utf-8"
        decoder = codecs.getincrementaldecoder("utf-8-sig" if is_utf8 else encoding)()
    except LookupError:
        raise InputError(f"There is no encoding {encoding!r}. Usual ones are cp1252 and utf-16.") from None
    with OPENERS.get(path.suffix.lower(), lambda path: path.open("rb"))(path) as file:
        try:
            while block := file.read(BLOCK):
                yield decoder.decode(block).encode()
            decoder.decode(b"", final=True)
        except UnicodeError as error:
            start = getattr(error, "start", 0)
            near = bytes(getattr(error, "object", b"")[max(start - 12, 0) : start + 12])
            raise InputError(
                f"{path} is not {encoding.upper()} text, near {str(near)[1:]}. Save it as CSV UTF-8, or name "
                "its encoding, such as cp1252 or utf-16."
            ) from None


def _parse(path: Path, data: bytearray, layout: Layout) -> list[pa.ChunkedArray]:
    names = [str(place) for place in range(layout.width)]
    ragged = []

    def skip_unless_ragged(row: Any) -> str:
        if NOT_A_ROW.fullmatch(row.text):
            return "skip"
        ragged.append(row)
        return "error"

    try:
        return pyarrow.csv.read_csv(
            pa.py_buffer(data),
            # Arrow's threads each reserve memory, which a ulimit counts.
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=BLOCK, skip_rows=layout.lines_above, column_names=names
            ),
            pyarrow.csv.ParseOptions(
                delimiter=layout.separator,
                ignore_empty_lines=layout.width
                > 1,  # in a single column, a note says that they were left out
                newlines_in_values=b'"' in data,
                invalid_row_handler=skip_unless_ragged,
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        ).columns
    except pa.ArrowInvalid:
        if ragged and ("\n" not in ragged[0].text or not _unclosed_quote(data, layout)):
            row = ragged[0]
            line = _line_number(data, row.text)
            raise InputError(
                f"Line {line} of {path} has {counted(row.actual_columns, 'field')}, but the header has "
                f"{len(layout.header.cells)}: {listed([row.text])}. Correct or remove it, and quote any "
                f"cell that holds {layout.separator!r}."
            ) from None
        _refuse_unclosed_quote(path, data, layout)
        raise


def _line_number(data: bytearray, text: str) -> int:
    """Arrow counts rows, which leaves out empty lines and those inside a cell."""
    found = re.search(rb"[\r\n]" + re.escape(text.encode()) + rb"(?![^\r\n])", data)
    end = found.start() + 1 if found else 0
    return 1 + data.count(b"\n", 0, end) + data.count(b"\r", 0, end) - data.count(b"\r\n", 0, end)


def _check_quotes(path: Path, data: bytearray, layout: Layout, columns: list[pa.ChunkedArray]) -> None:
    """A quote that is never closed swallows the rows after it, and Arrow does not mind."""
    lines = max(data.count(b"\n"), data.count(b"\r")) - layout.lines_above - 1
    swallowed_row = rf"[\r\n](?:[^\r\n]*?[{layout.separator}]){{{min(layout.width - 1, 5)}}}"
    if lines > len(columns[0]) and any(matches(column, swallowed_row).any() for column in columns):
        _refuse_unclosed_quote(path, data, layout)


def _unclosed_quote(data: bytearray, layout: Layout) -> int | None:
    """The line on which a row starts that runs over several lines and breaks the rules of quoting."""
    reader = _rows(io.TextIOWrapper(io.BytesIO(data), "utf-8", newline=""), layout.separator, strict=True)
    while True:
        start = reader.line_num + 1
        try:
            next(reader)
        except StopIteration:
            return None
        except csv.Error:
            if reader.line_num > start:
                return start


def _refuse_unclosed_quote(path: Path, data: bytearray, layout: Layout) -> None:
    if line := _unclosed_quote(data, layout):
        raise InputError(f'Line {line} of {path} opens a quote (") that is not closed. Close or remove it.')
