"""The one entry point for reading a table from a file."""

import lzma
import warnings
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from lib.tables.bulk import FRAME, Dialect
from lib.tables.cells import Cells, matches
from lib.tables.choosing import choose
from lib.tables.delimited import read_delimited
from lib.tables.errors import InputError, listed
from lib.tables.features import Category, Date, Feature, Number
from lib.tables.features.base import Context
from lib.tables.grid import COLUMNS_SAMPLED, Grid, data_rows, samples
from lib.tables.header import distinct_names
from lib.tables.names import find_columns
from lib.tables.numbers import Numbers
from lib.tables.plain import decimal_votes, plain_numbers
from lib.tables.schema import Schema
from lib.tables.tally import Replay, held_like

WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
PARQUET = {".parquet", ".parq", ".pq"}
OTHER_FORMATS = {".json", ".jsonl", ".feather", ".arrow", ".orc", ".avro", ".pkl", ".pickle", ".npy", ".tar"}
OTHER_FORMATS |= {
    ".sav",
    ".dta",
    ".sas7bdat",
    ".xpt",
    ".rds",
    ".rda",
    ".rdata",
    ".arff",
    ".h5",
    ".db",
    ".sqlite",
}
DAMAGE = (
    OSError,
    EOFError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    NotImplementedError,
    pa.ArrowException,
)


@dataclass(frozen=True, eq=False)
class TableFile:
    frame: pd.DataFrame  # plain numbers as float64, and all else as text
    dialect: Dialect  # which that text needs to be read
    notes: list[str]


@dataclass(frozen=True, eq=False)
class TableParts:
    frames: Iterable[pd.DataFrame]  # a `TableFile`'s frame in batches, which may be gone over many times
    dialect: Dialect
    notes: list[str]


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

    A number such as 1.200 is read with the file's decimal separator. Columns in `as_written` must exist,
    and keep their cells as they are. Skipped rows and guesses are reported as warnings. To predict, give
    the model the path, or pass its `schema` here.
    """
    file = read_file(path, as_written, schema=schema, encoding=encoding, decimal=decimal, sheet=sheet)
    frame, context = file.frame, Context(file.dialect, schema.dialect if schema else FRAME, file.notes)
    features = _features_by_place(schema, frame.columns.tolist())
    for place, (name, dtype) in enumerate(frame.dtypes.items() if file.dialect != FRAME else ()):
        if dtype != np.float64 and (place in features or not schema):
            frame[name] = _without_file_notation(
                frame[name], features.get(place), name in as_written, context
            )
    for note in context.notes:
        warnings.warn(note, UserWarning, stacklevel=2)
    return frame


def _without_file_notation(
    column: pd.Series, trained: Feature | None, as_written: bool, context: Context
) -> pd.Series:
    """Rewrite a text column so that its numbers can be parsed without its file's decimal separator."""
    cells, name = Cells.of(column), str(column.name)
    if not matches(cells.array, r"\d[.,]\d").any():
        return column
    feature = trained or choose(name, column, Context(context.file))
    if not isinstance(feature, Number):
        return column
    numbers = Numbers(cells)
    notation = feature.notation_in(numbers, context) if trained else feature
    if feature.guessed and not trained:
        context.notes.append(numbers.guess_note(name, notation))
    if as_written:
        if numbers.doubtful.any() and notation.decimal != numbers.notation().decimal:
            context.notes.append(
                f"{name!r} is kept as written, so its decimal commas will not be known as such."
            )
        return column
    values = numbers.values(notation)
    if list(numbers.units) == [""] and not cells.unparsed(values).any():
        return pd.Series(cells.by_row(values))
    return pd.Series(cells.by_row(np.array(numbers.unambiguous(notation.decimal), object), None), dtype="str")


def read_file(
    path: str | Path,
    as_written: Collection[str] = (),
    *,
    schema: Schema | None = None,
    encoding: str = "utf-8",
    decimal: str | None = None,
    sheet: str | None = None,
) -> TableFile:
    """With a fitted `schema` the table is one to predict, and every row that could be data stays."""
    file = open_file(path, as_written, schema, encoding, decimal, sheet, whole=True)
    [frame] = file.frames
    return TableFile(frame, file.dialect, file.notes)


def open_file(
    path: str | Path,
    as_written: Collection[str],
    schema: Schema | None,
    encoding: str = "utf-8",
    decimal: str | None = None,
    sheet: str | None = None,
    whole: bool = False,
) -> TableParts:
    """A table to train on must be `whole`. Otherwise, a large text or Parquet file is not held in memory."""
    path, as_written = Path(path).expanduser(), list(dict.fromkeys(as_written))
    if decimal not in (None, ".", ","):
        raise InputError(f"The decimal separator must be '.' or ',', not {decimal!r}.")
    expected = [*as_written, *(schema.names if schema else ())]
    with _damage_refused(path):
        parts = _parts(path)
        if (suffix := parts[0].suffix.lower()) in PARQUET or path.name.lower().endswith(
            (*PARQUET, ".parquet.gzip")
        ):
            from lib.tables.parquet import read_parquet

            saved = read_parquet(path, whole, () if whole else as_written)
            names = _renamed(path, next(iter(saved)).columns.tolist(), as_written)
            frames = held_like(saved, lambda: (frame.set_axis(names, axis=1) for frame in saved))
            file = TableParts(frames, Dialect(decimal=decimal or ""), [])
        elif suffix in WORKBOOKS:
            from lib.tables.workbook import read_workbook

            file = _typed(
                path, [read_workbook(path, expected, sheet, decimal or "")], as_written, schema, decimal
            )
        else:
            file = _typed(path, read_delimited(parts, expected, encoding, whole), as_written, schema, decimal)

    def guarded() -> Iterator[pd.DataFrame]:
        with _damage_refused(path):
            yield from file.frames

    if not len(next(guarded())):
        raise InputError(f"{path} has column names but no rows. Export the table again.")
    return replace(file, frames=held_like(file.frames, guarded))


@contextmanager
def _damage_refused(path: Path) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise InputError(f"{path} does not fit in memory. Use fewer rows or columns.") from None
    except DAMAGE as error:
        cause = (getattr(error, "strerror", None) or str(error)).partition("\n")[0].rstrip(".")
        raise InputError(f"{path} cannot be read: {cause}. Check the file, or export it again.") from None


def _parts(path: Path) -> list[Path]:
    """The file itself, or the parts of a table that Spark or Arrow wrote as a folder."""
    if not path.exists():
        raise InputError(f"There is no file {path}. Check the path.")
    if not path.is_dir():
        if OTHER_FORMATS.intersection(map(str.lower, path.suffixes[-2:])) and ".csv" not in path.name:
            raise InputError(f"{path} is in a format that is not read. Save it as CSV, Parquet or Excel.")
        return [path]
    files = sorted(file for file in path.rglob("[!._]*") if file.is_file())
    are_parquet = path.suffix.lower() in PARQUET or all(file.suffix.lower() in PARQUET for file in files)
    if not files or not (are_parquet or all(file.match("part-*") and file.parent == path for file in files)):
        raise InputError(f"{path} is a folder, and not one of Parquet files or of parts. Name a file in it.")
    return files


def _renamed(path: Path, names: list[str], as_written: list[str]) -> list[str]:
    """The header's names. One that loosely matches an `as_written` name takes that spelling."""
    places = find_columns(as_written, names)
    for name, place in zip(as_written, places, strict=True):
        if place is None:
            close = get_close_matches(name, names, 1)
            hint = f"Did you mean {close[0]!r}?" if close else f"Its header has {listed(names, 12)}."
            raise InputError(f"{path} has no column {name!r}. {hint}")
    asked = dict(zip(places, as_written, strict=True))
    return [asked.get(place, name) for place, name in enumerate(names)]


def _features_by_place(schema: Schema | None, names: list[str]) -> dict[int, Feature]:
    pairs = zip(find_columns(schema.names, names), schema.features, strict=True) if schema else ()
    return {place: feature for place, feature in pairs if place is not None}


def _typed(
    path: Path, grids: Iterable[Grid], as_written: list[str], schema: Schema | None, stated: str | None
) -> TableParts:
    """Convert text to frames. Decisions that depend on several rows are made first, over all `grids`."""
    grid, renamings, skipped = next(iter(grids)), list[str](), list[str]()
    header, notes = grid.header, grid.notes
    names = _renamed(path, distinct_names(header, as_written, renamings), as_written)
    features, training = _features_by_place(schema, names), schema.dialect if schema else FRAME
    known = {
        place: feature.find if isinstance(feature, Category) else None
        for place, feature in features.items()
        if isinstance(feature, Number | Date | Category)
    }
    rows = held_like(grids, lambda: data_rows(grids, known if schema else None, training.label_rows, skipped))
    count, label_rows = 0, 0
    # A separator at the end of each line leaves a column with no name and no cell.
    empty = {
        n
        for n, name in enumerate(header)
        if not name.strip() and n not in features and names[n] not in as_written
    }
    for grid in rows:
        count, label_rows = count + len(grid), label_rows or grid.dialect.label_rows
        empty = {place for place in empty if not matches(grid.columns[place], r"\S").any()}
    notes = [*notes, *skipped, *(grid.total_notes(known) if schema and count > 1 else ())]
    numeric = [
        place
        for place in range(len(names))
        if not schema
        or (isinstance(each := features.get(place), Number) and each.decimal == training.decimal)
    ]
    votes = decimal_votes(samples(rows, count, numeric[:: len(numeric) // COLUMNS_SAMPLED + 1]))
    dialect = replace(
        grid.dialect, decimal=stated or grid.dialect.decimal, votes=votes, label_rows=label_rows
    )
    if not schema:
        rows = [grid := replace(grid, dialect=dialect, notes=[]).without_sums()]
        notes += grid.notes
    # Where the decimal separator is in any doubt, a column with fractions goes on as text.
    decimal = dialect.decimal or (votes.certain if schema else votes.settled)
    if not decimal and dialect.separator == "," and training.decimal != "," and votes.leaning != ",":
        decimal = "."
    quick = {place for place in numeric if names[place] not in as_written}
    counts = {place for place in quick if getattr(features.get(place), "thousands", False)}

    def plain(grid: Grid, place: int) -> np.ndarray | None:
        numbers = plain_numbers(grid.columns[place], decimal, bool(schema))
        # If training had whole numbers in the thousands, 7.917 may mean 7917.
        return (
            None
            if numbers is not None and place in counts and (numbers > np.floor(numbers)).any()
            else numbers
        )

    for grid in rows if isinstance(rows, Replay) else ():
        quick = {place for place in quick if plain(grid, place) is not None}

    def frame_of(grid: Grid) -> pd.DataFrame:
        columns = {}
        for place, (name, cells) in enumerate(zip(names, grid.columns, strict=True)):
            if place not in empty:
                numbers = plain(grid, place) if place in quick else None
                columns[name] = pd.array(cells, "str") if numbers is None else numbers
        return pd.DataFrame(columns, copy=len(columns) > 100)  # a wide frame is quicker as one block

    return TableParts(held_like(rows, lambda: map(frame_of, rows)), dialect, [*notes, *renamings])
