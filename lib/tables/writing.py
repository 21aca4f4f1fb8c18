"""Write a table, batch by batch, in the format that its file's name asks for."""

import bz2
import csv
import gzip
import io
import lzma
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from lib.store import atomic
from lib.tables.errors import InputError
from lib.tables.reading import PARQUET

STANDARD_OUTPUT = Path("-")
SPOOLED = 1 << 23  # bytes for standard output that wait in memory. More wait in a temporary file
SEPARATORS = {".csv": ",", ".txt": ",", "": ",", ".tsv": "\t", ".tab": "\t"}
# A spreadsheet runs a cell that starts with =, or with +, - or @ and goes on to a call, a link,
# a reference or a sum.
FORMULA = r"(?s)\s*(?:=.|[-+@](?:.*[(|!]|\$?[A-Za-z]{1,3}\$?\d+(?:\W|$)|[\d. ]+[-+*/^&].))"


@contextmanager
def _zipped(path: Path, name: str) -> Iterator[Any]:
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open(name, "w", force_zip64=True) as file,
    ):
        yield file


OPENERS: dict[str, Callable[[Path, str], Any]] = {
    ".gz": lambda path, name: gzip.GzipFile(path, "wb", 6),
    ".bz2": lambda path, name: bz2.BZ2File(path, "wb"),
    ".xz": lambda path, name: lzma.LZMAFile(path, "wb"),  # noqa: SIM115
    ".zst": lambda path, name: pa.output_stream(path, compression="zstd"),
    ".zip": _zipped,
}


def separator_for(path: Path) -> str | None:
    """None for Parquet. A name that promises any other format is refused."""
    if path.suffix.lower() in PARQUET:
        return None
    suffix = (path.with_suffix("") if path.suffix.lower() in OPENERS else path).suffix.lower()
    if suffix not in SEPARATORS:
        raise InputError(
            f"{path} cannot be written. Name a .csv, .tsv or .parquet file; {', '.join(OPENERS)} may "
            "follow the first two."
        )
    return SEPARATORS[suffix]


def write_table(batches: Iterable[pd.DataFrame], path: Path) -> None:
    """Nothing is replaced, or sent to standard output (`-`), until the table is whole."""
    separator = separator_for(path)
    if path == STANDARD_OUTPUT:
        with tempfile.SpooledTemporaryFile(SPOOLED) as spool:
            _write_text(batches, nullcontext(spool), ",")
            spool.seek(0)
            shutil.copyfileobj(spool, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return
    with atomic(path) as scratch:
        if separator is None:
            _write_parquet(iter(batches), scratch)
        else:
            opener = OPENERS.get(path.suffix.lower(), lambda path, name: path.open("wb"))
            _write_text(batches, opener(scratch, path.stem), separator)


def _write_text(batches: Iterable[pd.DataFrame], opened: Any, separator: str) -> None:
    with opened as file:
        for number, batch in enumerate(batches):
            columns = [_cells(column) for _, column in batch.items()]
            rows = zip(*columns, strict=True)
            # The csv module quotes a cell with a bare carriage return only if its own lines end in one.
            writer = csv.writer(text := _Lines(), delimiter=separator, lineterminator="\r\n")
            writer.writerows([] if number else [_cells(batch.columns.to_series())])
            writer.writerows(rows)
            file.write(text.getvalue().encode(errors="backslashreplace"))
        file.flush()


class _Lines(io.StringIO):
    def write(self, row: str) -> int:
        return super().write(row[:-2] + "\n")


def _cells(column: pd.Series) -> list[Any]:
    """An apostrophe keeps a formula as text."""
    if column.dtype.kind not in "biuf":
        texts = column.astype("str")
        column = texts.mask(texts.str.match(FORMULA), "'" + texts)
    return column.astype(object).where(column.notna(), "").tolist() if column.hasnans else column.tolist()


def _write_parquet(batches: Iterator[pd.DataFrame], path: Path) -> None:
    import pyarrow.parquet

    def arrow(batch: pd.DataFrame, schema: pa.Schema | None = None) -> pa.Table:
        mixed = [
            name for name, column in batch.items() if pd.api.types.infer_dtype(column).startswith("mixed")
        ]
        return pa.Table.from_pandas(batch.astype(dict.fromkeys(mixed, "str")), schema, preserve_index=False)

    first = arrow(next(batches))
    with pyarrow.parquet.ParquetWriter(path, first.schema) as writer:
        writer.write_table(first)
        for batch in batches:
            writer.write_table(arrow(batch, first.schema))
