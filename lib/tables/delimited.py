"""A CSV or TSV file, plain or compressed, as columns of text. Arrow does the parsing."""

import bz2
import codecs
import csv
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from lib.tables.bulk import Dialect
from lib.tables.cells import matches
from lib.tables.errors import InputError, counted, listed
from lib.tables.grid import Grid, footnotes
from lib.tables.layout import HEAD, Layout, rows_of
from lib.tables.limits import check_memory, check_shape, free_memory

BLOCK = 1 << 23
LAST_LINES = 50
NOT_A_ROW = re.compile(r"""[\s,;|"\x1a]*|```\w*\s*|# [^,;|\t]*""")
ESCAPED_QUOTE = re.compile(rb'\\"[^,;|\t\r\n"]')  # in a standard file, a backslash can only end a cell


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


def read_delimited(parts: Sequence[Path], expected: Collection[str], encoding: str) -> Grid:
    """`parts` is one file, or the files of one table that each start with its header."""
    path = parts[0] if len(parts) == 1 else parts[0].parent
    data, layout = _load(path, parts, expected, encoding)
    if layout.separator == " ":  # runs of spaces align columns, and Arrow would take them for empty cells
        data = bytearray(re.sub(rb'(?m)("[^"\r\n]*")|^ +| +(?=[ \r\n])', rb"\1", data))
    notes = [*layout.notes, *_cut_footnotes(data, layout)]
    columns, names = _parse_with_any_quoting(path, data, layout, notes), layout.names
    if any(column.null_count < len(column) for column in columns[len(names) :]):
        raise InputError(
            f"The rows of {path} have {layout.width} fields, but its header has {len(names)}. Name every "
            f"column, and quote any cell that holds {layout.separator!r}."
        )
    header_line = data[:BLOCK].splitlines()[layout.lines_above - 1] if b" " in data[:HEAD] else b""
    if header_line.count(f"{layout.separator} ".encode()) == len(names) - 1 > 0:
        columns = [pc.replace_substring_regex(column, r'^ (?:"(.*)"$)?', r"\1") for column in columns]
        columns = [pc.if_else(pc.equal(column, ""), None, column) for column in columns]
    return Grid(names[: layout.width], columns[: len(names)], Dialect(layout.separator), notes)


def _load(
    path: Path, parts: Sequence[Path], expected: Collection[str], encoding: str
) -> tuple[bytearray, Layout]:
    """The file as UTF-8. Its lines are counted on the way, to stop early on one that is too large."""
    free, job = free_memory(), f"Reading {path}"
    data, lines, layout = bytearray(), 0, None
    for block in _joined(parts, encoding):
        if layout is None:
            if not block.strip():
                break
            layout = Layout.of(block, expected)
            check_shape(0, layout.width)
            check_memory(2 * sum(part.stat().st_size for part in parts), free, job)
        data += block
        lines += block.count(b"\n") or block.count(b"\r")
        check_shape(lines - layout.lines_above, layout.width)
        # The bytes and their parsed copy, with an offset and a float64 for each cell.
        check_memory(2 * len(data) + 12 * min(lines * layout.width, len(data)), free, job)
    if layout is None:
        raise InputError(f"{path} is empty. Export the table again.")
    data += b"\n"  # Arrow cannot skip a header that has no line end
    return data, layout


def _joined(parts: Sequence[Path], encoding: str) -> Iterator[bytes]:
    headers: set[bytes] = set()
    for part in parts:
        for number, block in enumerate(_blocks(part, encoding)):
            if not number and len(parts) > 1:
                header, _, rows = block.partition(b"\n")
                block = b"\n" + rows if headers else block
                headers.add(header.strip())
                if len(headers) > 1:
                    raise InputError(
                        f"The files in {part.parent} start with different lines. Give each the header."
                    )
            yield block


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


def _cut_footnotes(data: bytearray, layout: Layout) -> list[str]:
    """Remove the notes below the table from `data`, and say so."""
    lines = data[-HEAD:].splitlines(keepends=True)[layout.lines_above - 1 if len(data) <= HEAD else 1 :][
        -LAST_LINES:
    ]
    texts = [line.decode(errors="ignore") for line in lines]
    rows: list[list[str]] = [
        [] if text.startswith("```") else next(rows_of([text], layout.separator), []) for text in texts
    ]
    count, notes = footnotes(rows, layout.width)
    cut = b"".join(lines[len(lines) - count :])
    if not cut or cut.count(b'"') % 2:  # the last lines of a quoted cell
        return []
    del data[-len(cut) :]
    return notes


def _parse_with_any_quoting(
    path: Path, data: bytearray, layout: Layout, notes: list[str]
) -> list[pa.ChunkedArray]:
    """The first way of quoting under which every row is whole: the standard's, Spark's, or none at all."""
    ways = ["standard"]
    if b'\\"' in data:
        ways.insert(
            0 if ESCAPED_QUOTE.search(data) and b'\\""' not in data[:HEAD].replace(b'\\"",', b"") else 1,
            "backslash",
        )
    if layout.separator == "\t" and b'"' in data:
        ways.append("none")
    faults = {}
    for way in ways:
        try:
            text = data.replace(b'\\"', b'""') if way == "backslash" else data
            columns = _parse(path, text, layout, quoted=way != "none")
        except InputError as fault:
            faults[way] = fault
        else:
            notes += ["Quotes are read as ordinary characters, since they do not pair up within rows."] * (
                way == "none"
            )
            return columns
    raise faults["standard"]


def _parse(path: Path, data: bytearray, layout: Layout, quoted: bool) -> list[pa.ChunkedArray]:
    names = [str(place) for place in range(layout.width)]
    ragged, quoted = [], quoted and b'"' in data

    def skip_unless_ragged(row: Any) -> str:
        if NOT_A_ROW.fullmatch(row.text):
            return "skip"
        ragged.append(row)
        return "error"

    try:
        columns = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            # Arrow's threads each reserve memory, which a ulimit counts.
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=BLOCK, skip_rows=layout.lines_above, column_names=names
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
        if ragged and ("\n" not in ragged[0].text or not _unclosed_quote(data, layout)):
            row = ragged[0]
            line = _line_number(data, row.text)
            raise InputError(
                f"Line {line} of {path} has {counted(row.actual_columns, 'field')}, but the header has "
                f"{len(layout.names)}: {listed([row.text])}. Correct or remove it, and quote any "
                f"cell that holds {layout.separator!r}."
            ) from None
        _refuse_unclosed_quote(path, data, layout)
        raise
    if quoted:
        _check_quotes(path, data, layout, columns)
    return columns


def _line_number(data: bytearray, text: str) -> int:
    """Arrow counts rows, which leaves out empty lines and those inside a cell."""
    found = re.search(rb"[\r\n]" + re.escape(text.encode()) + rb"(?![^\r\n])", data)
    end = found.start() + 1 if found else 0
    return 1 + data.count(b"\n", 0, end) + data.count(b"\r", 0, end) - data.count(b"\r\n", 0, end)


def _check_quotes(path: Path, data: bytearray, layout: Layout, columns: list[pa.ChunkedArray]) -> None:
    """A stray quote swallows the rows up to the next one, and Arrow does not mind."""
    lines = max(data.count(b"\n"), data.count(b"\r")) - layout.lines_above - 1
    if lines <= len(columns[0]) or layout.width == 1:
        return _refuse_unclosed_quote(path, data, layout) if lines > len(columns[0]) else None
    gap = f"\\x{ord(layout.separator):02x}"
    field = rf"[^\r\n{gap}]*"
    for place, column in enumerate(columns):
        broken = column.filter(
            matches(column, rf"[\r\n](?:{field}{gap}){{{min(layout.width - 1, 5)}}}")
            | matches(column, rf"{gap}.*[\r\n]")
        )
        if len(broken):
            _refuse_unclosed_quote(path, data, layout)
        for cell in broken.to_pylist():
            # The rest of one row, whole rows, and the start of another. Two lines of an address may look so.
            gaps = [line.count(layout.separator) for line in cell.splitlines()]
            whole = [layout.width - 1 - place, *[layout.width - 1] * (len(gaps) - 2), place]
            if (
                gaps == whole
                and (layout.separator == "\t" or len(gaps) > 2)
                and len(broken) <= 3 + len(column) / 100
            ):
                line = 1 + data.count(b"\n", 0, max(data.find(cell[:40].encode()), 0))
                raise InputError(
                    f'Line {line} of {path} opens a quote (") that a later row closes. Remove it.'
                )


def _unclosed_quote(data: bytearray, layout: Layout) -> int | None:
    """The line on which a row starts that runs over several lines and breaks the rules of quoting."""
    reader = rows_of(io.TextIOWrapper(io.BytesIO(data), "utf-8", newline=""), layout.separator, strict=True)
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
