"""A sheet of an Excel or OpenDocument workbook as columns of text. calamine does the parsing."""

import re
import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from lib.tables.bulk import Dialect
from lib.tables.cells import text_of
from lib.tables.errors import InputError, listed
from lib.tables.grid import Grid, footnotes
from lib.tables.header import ROWS_SEARCHED, Header
from lib.tables.limits import check_memory, free_memory
from lib.tables.names import find_columns
from lib.tables.plain import decimal_votes

BYTES_A_CELL = 60  # as a Python object, and then as text
UNCOMPUTED = re.compile(rb"</f>(<v\s*/>|<v></v>)?</c>")  # a formula as openpyxl writes it


def read_workbook(path: Path, expected: Collection[str], sheet: str | None, decimal: str) -> Grid:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            largest = max((member.file_size for member in archive.infolist()), default=0)
        check_memory(3 * largest, free_memory(), f"Reading {path}")  # a cell takes more room than its XML
    has_merges = path.suffix.lower() != ".ods"  # as far as calamine can tell
    try:
        with CalamineWorkbook.from_path(path) as book:
            names = _candidates(path, book, sheet)
            sheets = (book.get_sheet_by_name(name, load_merged_cells=has_merges) for name in names)
            chosen = max(sheets, key=lambda each: _rank(each, expected))
    except CalamineError as error:
        raise InputError(
            f"{path} cannot be read as a workbook ({error}). Save it again, or as CSV."
        ) from None
    if not chosen.height:
        raise InputError(f"The sheet {chosen.name!r} of {path} is empty. Export the table again.")
    check_memory(chosen.height * chosen.width * BYTES_A_CELL, free_memory(), f"Reading {path}")
    head = _head(chosen)
    header = Header.among(head, expected)
    notes = [f"Read the sheet {chosen.name!r}, of {listed(names)}."] * (len(names) > 1) + header.notes(head)
    rows = chosen.to_python()
    if has_merges:
        _fill_merged_cells(rows, chosen, header.row)
    del rows[: header.row]
    count, below = footnotes([[_text(cell, ".") for cell in row] for row in rows[-50:]], len(header.cells))
    rows = rows[1 : len(rows) - count]
    places = range(len(header.cells))
    # Numbers stored as text show the user's decimal separator. True numbers are written to match.
    typed = [[row[place] for row in rows[:200] if isinstance(row[place], str)] for place in places[:200]]
    decimal = (
        decimal or decimal_votes([pa.chunked_array([each], pa.string()) for each in typed]).settled or "."
    )
    columns = [
        pa.chunked_array([[_text(row[place], decimal) or None for row in rows]], pa.string())
        for place in places
    ]
    blank = [
        name
        for name, column in zip(header.cells, columns, strict=True)
        if name and column.null_count == len(rows)
    ]
    if blank and rows and _has_uncomputed_formulas(path):
        cause = f"{path} has formulas with no saved value, and no value in {listed(blank)}."
        notes.append(f"{cause} Open it in a spreadsheet, and save it again.")
        if any(place is not None for place in find_columns(list(expected), blank)):
            raise InputError(notes[-1])
    return Grid(header.cells, columns, Dialect(decimal=decimal), [*notes, *below])


def _has_uncomputed_formulas(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return any(
            UNCOMPUTED.search(archive.read(name)) for name in archive.namelist() if "worksheets/" in name
        )


def _candidates(path: Path, book: CalamineWorkbook, sheet: str | None) -> list[str]:
    if sheet is not None and sheet not in book.sheet_names:
        raise InputError(f"{path} has no sheet {sheet!r}. It has {listed(book.sheet_names)}.")
    shown = [
        each.name
        for each in book.sheets_metadata
        if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible
    ]
    return [sheet] if sheet is not None else shown or book.sheet_names


def _rank(sheet: CalamineSheet, expected: Collection[str]) -> tuple[int, int]:
    """The table is on the sheet with most of the expected names, and then with most cells."""
    recognised = Header.among(_head(sheet), expected).recognised if sheet.height else -1
    return recognised, sheet.height * sheet.width


def _fill_merged_cells(rows: list[list[Any]], sheet: CalamineSheet, header_row: int) -> None:
    """A value that is merged down several rows shows in all of them, but is stored in the first."""
    first_row, first_column = sheet.start or (0, 0)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        top, bottom, left = top - first_row, bottom - first_row, left - first_column
        if top > header_row and 0 <= left < sheet.width:
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]


def _head(sheet: CalamineSheet) -> list[list[str]]:
    return [[_text(cell, ".") for cell in row] for row in sheet.to_python(nrows=ROWS_SEARCHED)]


def _text(cell: Any, decimal: str) -> str:
    if isinstance(cell, float):
        return text_of(cell).replace(".", decimal)
    return str(cell).upper() if isinstance(cell, bool) else str(cell)
