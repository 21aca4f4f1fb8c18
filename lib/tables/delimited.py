"""A CSV or TSV file as columns of text, a piece at a time. Arrow does the parsing."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from lib.tables.bulk import Dialect
from lib.tables.cells import matches
from lib.tables.errors import InputError, counted, listed
from lib.tables.grid import Grid
from lib.tables.layout import Layout, rows_of
from lib.tables.tally import Replay, held_like
from lib.tables.text_file import TextFile

LONGEST_ROW = 1 << 24  # bytes, beyond which an open quote is taken never to close
NOT_A_ROW = re.compile(r"""[\s,;|"\x1a]*|[-+=]{3,}|```\w*\s*|# [^,;|\t]*""")
# Rows up to the last line's end that is outside quotes. As for Arrow, a quote opens only at a cell's start.
WHOLE_ROWS = rb'(?:(?:[^"\r\n]++|(?<![^%b\r\n])"(?:[^"]++|"")*+"|(?<=[^%b\r\n])")*+[\r\n])*+'
UNQUOTED = "Quotes are read as ordinary characters, since they do not pair up on each line."
Columns = list[pa.ChunkedArray]


def read_delimited(
    parts: Sequence[Path], expected: Collection[str], encoding: str, whole: bool
) -> Iterable[Grid]:
    """One grid if the file is held in memory, and otherwise one for each chunk. Each has all the notes."""
    text = TextFile.of(parts, expected, encoding, whole)
    quoting, pieces = _with_any_quoting(text)
    layout, names, notes = text.layout, text.layout.names, text.notes + [UNQUOTED] * (quoting == "none")
    is_padded = text.header_line.count(f"{layout.separator} ".encode()) == len(names) - 1 > 0

    def grids() -> Iterator[Grid]:
        has_unnamed = False
        for columns in pieces:
            has_unnamed |= any(column.null_count < len(column) for column in columns[len(names) :])
            if is_padded:
                columns = [pc.replace_substring_regex(column, r'^ (?:"(.*)"$)?', r"\1") for column in columns]
                columns = [pc.if_else(pc.equal(column, ""), None, column) for column in columns]
            yield Grid(names[: layout.width], columns[: len(names)], Dialect(layout.separator), notes)
        if has_unnamed:
            raise InputError(
                f"The rows of {text.path} have {layout.width} fields, but its header has {len(names)}. Name "
                f"every column, and quote any cell that holds {layout.separator!r}."
            )

    return held_like(pieces, grids)


def _with_any_quoting(text: TextFile) -> tuple[str, Iterable[Columns]]:
    """Parse with the first quoting style that keeps every row intact: RFC 4180's, Spark's, or none."""
    faults = {}
    for quoting in text.quotings:
        try:
            if isinstance(text.blocks, Replay):
                deque(_parsed(text, quoting), maxlen=0)
                return quoting, Replay(partial(_parsed, text, quoting))
            columns = zip(*_parsed(text, quoting), strict=True)
            chunks = ([chunk for piece in column for chunk in piece.chunks] for column in columns)
            return quoting, [[pa.chunked_array(each, pa.string()) for each in chunks]]
        except InputError as fault:
            faults[quoting] = fault
    raise faults["standard"]


def _parsed(text: TextFile, quoting: str) -> Iterator[Columns]:
    """An unmatched quote swallows the rows up to the next quote. Arrow allows that, so it is checked here."""
    layout, rows, is_suspect = text.layout, 0, False
    broken, swallowing = Counter[int](), dict[int, str]()
    for piece in _pieces(text, quoting):
        columns = _parse(text, quoting, piece)
        rows += len(columns[0])
        if quoting != "none" and b'"' in piece and _lines_in(piece) > len(columns[0]):
            is_suspect |= layout.width == 1
            for place, column in enumerate(columns if layout.width > 1 else ()):
                for cell in _broken_cells(column, layout):
                    broken[place] += 1
                    if _holds_rows(cell, place, layout):
                        swallowing.setdefault(place, cell)
        yield columns
    if is_suspect or broken.total():
        _refuse_unclosed_quote(text, quoting)
    for place, cell in sorted(swallowing.items()):
        if broken[place] <= 3 + rows / 100:
            line = _line_number(text, quoting, re.escape(cell[:40].encode()))
            raise InputError(
                f'Line {line} of {text.path} opens a quote (") that a later row closes. Remove it.'
            )


def _lines_in(piece: bytes) -> int:
    return piece.count(b"\n") + piece.count(b"\r") - piece.count(b"\r\n")


def _pieces(text: TextFile, quoting: str) -> Iterator[bytes]:
    """The rows' text, cut only between rows. There is always one piece."""
    gap, rest = re.escape(text.layout.separator.encode()), b""
    for block in text.rows(quoting):
        rest += block
        rows = re.match(WHOLE_ROWS % (gap, gap), rest) if quoting != "none" and b'"' in rest else None
        if end := rows.end() if rows else len(rest):
            yield rest[:end]
        if len(rest := rest[end:]) > LONGEST_ROW:
            break
    if len(rest) > LONGEST_ROW:
        _refuse_unclosed_quote(text, quoting)
        raise InputError(f"A row of {text.path} is longer than {LONGEST_ROW >> 20} MB. Shorten its cells.")
    yield rest


def _parse(text: TextFile, quoting: str, piece: bytes) -> Columns:
    layout, ragged, quoted = text.layout, [], quoting != "none" and b'"' in piece
    names = [str(place) for place in range(layout.width)]
    if not piece:
        return [pa.chunked_array([], pa.string())] * layout.width

    def skip_unless_ragged(row: Any) -> str:
        if NOT_A_ROW.fullmatch(row.text):
            return "skip"
        ragged.append(row)
        return "error"

    try:
        return pyarrow.csv.read_csv(
            pa.py_buffer(b"-\n" + piece),  # Arrow would drop a byte-order mark from a first line
            # Arrow's threads each reserve memory, which a ulimit counts.
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(piece) + 3, skip_rows=1, column_names=names
            ),
            pyarrow.csv.ParseOptions(
                delimiter=layout.separator,
                quote_char='"' if quoted else False,
                # In a single column they stay, so that a note can say that they were left out.
                ignore_empty_lines=layout.width > 1,
                newlines_in_values=quoted,
                invalid_row_handler=skip_unless_ragged,
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                quoted_strings_can_be_null=layout.width > 1,  # "" is how a single column's blank is written
            ),
        ).columns
    except pa.ArrowInvalid:
        if not ragged or "\n" in ragged[0].text:
            _refuse_unclosed_quote(text, quoting)
        if not ragged:
            raise
        row = ragged[0]
        line = _line_number(text, quoting, rb"(?<![^\r\n])%b(?![^\r\n])" % re.escape(row.text.encode()))
        raise InputError(
            f"Line {line} of {text.path} has {counted(row.actual_columns, 'field')}, but the header has "
            f"{len(layout.names)}: {listed([row.text])}. Correct or remove it, and quote any "
            f"cell that holds {layout.separator!r}."
        ) from None


def _line_number(text: TextFile, quoting: str, pattern: bytes) -> int:
    """The line of the first match. Arrow's row numbers skip empty lines and line breaks inside a cell."""
    line = 1 + text.layout.lines_above
    for piece in _pieces(text, quoting):
        if found := re.search(pattern, piece):
            return line + _lines_in(piece[: found.start()])
        line += _lines_in(piece)
    return 1


def _broken_cells(column: pa.ChunkedArray, layout: Layout) -> list[str]:
    """Cells that hold both line breaks and separators, as they do when a quote has swallowed rows."""
    gap = f"\\x{ord(layout.separator):02x}"
    starts_a_row = rf"[\r\n](?:[^\r\n{gap}]*{gap}){{{min(layout.width - 1, 5)}}}"
    return column.filter(matches(column, starts_a_row) | matches(column, rf"{gap}.*[\r\n]")).to_pylist()


def _holds_rows(cell: str, place: int, layout: Layout) -> bool:
    """Whether a cell looks like swallowed rows. A two-line address may look like that too."""
    gaps = [line.count(layout.separator) for line in cell.splitlines()]
    whole = [layout.width - 1 - place, *[layout.width - 1] * (len(gaps) - 2), place]
    return gaps == whole and (layout.separator == "\t" or len(gaps) > 2)


def _refuse_unclosed_quote(text: TextFile, quoting: str) -> None:
    """Find a row that runs over several lines, and breaks the rules of quoting."""
    lines = (line for block in text.rows(quoting) for line in io.StringIO(block.decode(), newline=""))
    reader = rows_of(lines, text.layout.separator, strict=True)
    csv.field_size_limit(LONGEST_ROW)
    with suppress(StopIteration):
        while True:
            start = reader.line_num + 1
            try:
                next(reader)
            except csv.Error:
                if reader.line_num > start:
                    line = start + text.layout.lines_above
                    raise InputError(
                        f'Line {line} of {text.path} opens a quote (") that is not closed. '
                        "Close or remove it."
                    ) from None
