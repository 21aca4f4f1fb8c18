"""The text of a CSV or TSV file, plain or compressed, as blocks of UTF-8 that end where lines do."""

import bz2
import codecs
import gzip
import lzma
import re
import zipfile
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO, Any, Self

import pyarrow as pa

from lib.tables.errors import InputError, listed
from lib.tables.grid import footnotes
from lib.tables.layout import HEAD, Layout, rows_of
from lib.tables.limits import check_memory, check_shape, free_memory
from lib.tables.tally import Replay

FIRST_BLOCK = 1 << 23  # it shows the layout, even of very long lines
BLOCK = 1 << 22
LAST_LINES = 50
ESCAPED_QUOTE = re.compile(rb'\\"[^,;|\t\r\n"]')  # in a standard file, a backslash can only end a cell
ALIGNMENT = re.compile(rb'(?m)("[^"\r\n]*")|^ +| +(?=[ \r\n])')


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


@dataclass(frozen=True, eq=False)
class TextFile:
    path: Path
    layout: Layout
    blocks: Iterable[bytes]
    header_line: bytes
    start: int  # of the rows, in bytes
    end: int  # and where the notes below them begin
    quotings: list[str]  # to try, in order
    notes: list[str]

    @classmethod
    def of(cls, parts: Sequence[Path], expected: Collection[str], encoding: str, whole: bool) -> Self:
        """`parts` is one file, or the files of one table that each start with its header.

        The blocks are held if the file is wanted `whole`, is small, or is a pipe, which cannot be read twice.
        """
        path, raw = parts[0] if len(parts) == 1 else parts[0].parent, _joined(parts, encoding)
        if not (first := next(raw, b"")).strip():
            raise InputError(f"{path} is empty. Export the table again.")
        layout, whole = Layout.of(first, expected), whole or not parts[0].is_file()
        free, job = free_memory(), f"Reading {path}"
        check_shape(0, layout.width)
        check_memory(2 * sum(part.stat().st_size for part in parts) * whole, free, job)
        held, head, tail, size, lines, marks = [], b"", b"", 0, 0, set[str]()
        for block in _in_lines(chain([first], raw), layout):
            size, tail = size + len(block), (tail + block[-HEAD:])[-HEAD:]
            head += block[: FIRST_BLOCK - len(head)]
            marks |= _quote_marks(block)
            held += [block] if whole or size <= BLOCK else []
            if whole:  # lines are counted on the way, to stop early on a file that is too large
                lines += block.count(b"\n") or block.count(b"\r")
                check_shape(lines - layout.lines_above, layout.width)
                # The bytes and their parsed copy, with an offset and a float64 for each cell.
                check_memory(2 * size + 12 * min(lines * layout.width, size), free, job)
        above = [
            line.group()
            for line, _ in zip(
                re.finditer(rb"[^\r\n]*(?:\r\n?|\n|$)", head), range(layout.lines_above), strict=False
            )
        ]
        cut, notes = _footnotes(tail, layout, size)
        quotings = ["standard"]
        if "backslash" in marks:
            is_first = "escaped" in marks and b'\\""' not in head[:HEAD].replace(b'\\",', b"")
            quotings.insert(0 if is_first else 1, "backslash")
        quotings += ["none"] * (layout.separator == "\t" and "quote" in marks)
        blocks = (
            held if whole or size <= BLOCK else Replay(lambda: _in_lines(_joined(parts, encoding), layout))
        )
        return cls(
            path,
            layout,
            blocks,
            above[-1],
            sum(map(len, above)),
            size - cut,
            quotings,
            [*layout.notes, *notes],
        )

    def rows(self, quoting: str) -> Iterator[bytes]:
        """The blocks between the header and the footnotes, with Spark's quotes turned into the standard's."""
        start = 0
        for block in self.blocks:
            if inside := block[max(self.start - start, 0) : max(self.end - start, 0)]:
                yield inside.replace(b'\\"', b'""') if quoting == "backslash" else inside
            start += len(block)


def _quote_marks(block: bytes) -> set[str]:
    if b'"' not in block:
        return set()
    if b'\\"' not in block:
        return {"quote"}
    return {"quote", "backslash", *["escaped"] * bool(ESCAPED_QUOTE.search(block))}


def _in_lines(blocks: Iterable[bytes], layout: Layout) -> Iterator[bytes]:
    def aligned() -> Iterator[bytes]:
        rest = bytearray()
        for block in blocks:
            for start in range(0, len(block), BLOCK):
                searched = max(len(rest) - 1, 0)
                rest += block[start : start + BLOCK]
                # A last carriage return may be half of a line's end.
                if end := 1 + max(rest.rfind(b"\n", searched), rest.rfind(b"\r", searched, -1)):
                    yield bytes(memoryview(rest)[:end])
                    rest = rest[end:]
        if rest:
            yield bytes(rest) + b"\n"

    # Runs of spaces align columns, and Arrow would take them for empty cells.
    return (ALIGNMENT.sub(rb"\1", block) for block in aligned()) if layout.separator == " " else aligned()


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
            while block := file.read(FIRST_BLOCK):
                yield decoder.decode(block).encode()
            decoder.decode(b"", final=True)
        except UnicodeError as error:
            start = getattr(error, "start", 0)
            near = bytes(getattr(error, "object", b"")[max(start - 12, 0) : start + 12])
            raise InputError(
                f"{path} is not {encoding.upper()} text, near {str(near)[1:]}. Save it as CSV UTF-8, or name "
                "its encoding, such as cp1252 or utf-16."
            ) from None


def _footnotes(tail: bytes, layout: Layout, size: int) -> tuple[int, list[str]]:
    """How many of a file's last bytes are notes below its table, and a note that says so."""
    lines = tail.splitlines(keepends=True)[layout.lines_above - 1 if size <= HEAD else 1 :][-LAST_LINES:]
    texts = [line.decode(errors="ignore") for line in lines]
    rows: list[list[str]] = [
        [] if text.startswith("```") else next(rows_of([text], layout.separator), []) for text in texts
    ]
    count, notes = footnotes(rows, layout.width)
    cut = b"".join(lines[len(lines) - count :])
    # An odd number of quotes is the end of a quoted cell.
    return (len(cut), notes) if cut and not cut.count(b'"') % 2 else (0, [])
