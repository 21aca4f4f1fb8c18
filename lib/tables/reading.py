"""One gate for every table in a file."""

import lzma
import zipfile
import zlib
from collections.abc import Collection
from difflib import get_close_matches
from pathlib import Path

import pandas as pd
import pyarrow as pa

from lib.tables.cells import matches
from lib.tables.delimited import read_delimited
from lib.tables.errors import InputError, listed
from lib.tables.grid import Grid
from lib.tables.header import distinct_names
from lib.tables.names import find_columns
from lib.tables.plain import plain_numbers
from lib.tables.schema import Schema

WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
PARQUET = {".parquet", ".parq", ".pq"}
OTHER_FORMATS = {".json", ".jsonl", ".feather", ".arrow", ".pkl", ".pickle", ".npy", ".sav", ".dta", ".tar"}
DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException)


def read_table(
    path: str | Path,
    as_written: Collection[str] = (),
    *,
    schema: Schema | None = None,
    encoding: str = "utf-8",
    decimal: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, Parquet or Excel file. Plain numbers become float64, and all else stays text.

    Columns in `as_written` must exist, and keep their cells as they are; `Target.of`, `as_numbers` and
    `as_times` read them. Pass the fitted `schema` for a file to predict, so that each column means what it
    did in training however few rows there are. The frame's `attrs` carry the file's decimal mark and the
    reader's notes to those functions and to the schema.
    """
    path, as_written = Path(path).expanduser(), list(dict.fromkeys(as_written))
    suffix = path.suffix.lower()
    if decimal not in (None, ".", ","):
        raise InputError(f"The decimal mark must be '.' or ',', not {decimal!r}.")
    expected = [*as_written, *(schema.names if schema else ())]
    try:
        _check_path(path)
        if suffix in PARQUET:
            from lib.tables.parquet import read_parquet

            frame = read_parquet(path)
            frame.columns = _renamed(path, frame.columns.tolist(), as_written)
        elif suffix in WORKBOOKS:
            from lib.tables.workbook import read_workbook

            frame = _frame(path, read_workbook(path, expected, sheet, decimal), as_written, schema, decimal)
        else:
            frame = _frame(path, read_delimited(path, expected, encoding), as_written, schema, decimal)
    except MemoryError:
        raise InputError(f"{path} does not fit in memory. Use fewer rows or columns.") from None
    except DAMAGE as error:
        cause = (getattr(error, "strerror", None) or str(error)).partition("\n")[0].rstrip(".")
        raise InputError(f"{path} cannot be read: {cause}. Check the file, or export it again.") from None
    if not len(frame):
        raise InputError(f"{path} has column names but no rows. Export the table again.")
    return frame


def _check_path(path: Path) -> None:
    if not path.exists():
        raise InputError(f"There is no file {path}. Check the path.")
    if path.is_dir() and path.suffix.lower() not in PARQUET:
        raise InputError(f"{path} is a folder. Name a file in it.")
    if (
        OTHER_FORMATS.intersection(suffix.lower() for suffix in path.suffixes[-2:])
        and ".csv" not in path.name
    ):
        raise InputError(f"{path} is in a format that is not read. Save it as CSV, Parquet or Excel.")


def _renamed(path: Path, names: list[str], as_written: list[str]) -> list[str]:
    """The names, with those asked for spelled as they were asked for."""
    places = find_columns(as_written, names)
    for name, place in zip(as_written, places, strict=True):
        if place is None:
            close = get_close_matches(name, names, 1)
            hint = f"Did you mean {close[0]!r}?" if close else f"Its header has {listed(names, 12)}."
            raise InputError(f"{path} has no column {name!r}. {hint}")
    asked = dict(zip(places, as_written, strict=True))
    return [asked.get(place, name) for place, name in enumerate(names)]


def _frame(
    path: Path, grid: Grid, as_written: list[str], schema: Schema | None, decimal: str | None
) -> pd.DataFrame:
    notes: list[str] = []
    names = _renamed(path, distinct_names(grid.header, as_written, notes), as_written)
    needed = set(find_columns(schema.names, names)) if schema else set()
    texts = set(find_columns(schema.text_columns, names)) if schema else set()
    grid = grid.without_blank_rows().without_repeated_headers()
    numeric = [n for n in range(len(names)) if n not in texts and (n in needed or not schema)]
    mark = decimal or grid.decimal or _decimal_mark(grid, numeric, schema, notes)
    grid = grid.without_units_row(mark).without_totals_row(mark)
    columns = {}
    for place, (name, cells) in enumerate(zip(names, grid.columns, strict=True)):
        if not grid.header[place].strip() and place not in needed and not matches(cells, r"\S").any():
            continue  # left by a separator at the end of each line
        numbers = None if place in texts or name in as_written else plain_numbers(cells, mark)
        columns[name] = pd.array(cells, "str") if numbers is None else numbers
    frame = pd.DataFrame(columns, copy=len(columns) > 100)  # a wide frame is quicker as one block
    frame.attrs = {"decimal": mark, "separator": grid.separator, "notes": (*grid.notes, *notes)}
    return frame


def _decimal_mark(grid: Grid, places: list[int], schema: Schema | None, notes: list[str]) -> str:
    """What the cells prove, or else the training file's mark, or else the one that suits the separator."""
    texts, written = grid.sample(places)
    trained = schema.decimal if schema and schema.separator == grid.separator else None
    mark = written.proven_mark or trained or ("," if grid.separator == ";" else ".")
    # 1.200 with a decimal point needs no word, nor does what training or the other cells make plain.
    doubtful = written.doubtful & (matches(texts, ",") | (mark == ","))
    if doubtful.any() and mark != (trained or (None if schema else written.proven_mark)):
        example = texts[int(doubtful.argmax())].as_py()
        notes.append(f"The decimal mark is taken to be {mark!r}, which decides the value of {example!r}.")
    return mark
