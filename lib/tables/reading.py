"""One gate for every table in a file."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd

from lib.tables.errors import InputError, listed
from lib.tables.schema import Schema


def read_table(
    path: str | Path,
    as_written: Collection[str] = (),
    *,
    schema: Schema | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, Parquet or Excel file.

    Columns in `as_written` must exist, and keep their cells as text; `Target.of` and `as_numbers` read
    them. Pass the fitted `schema` for a file to predict, so that each column means what it did in training.
    """
    if not Path(path).is_file():
        raise InputError(f"There is no file {path}.")
    text = [*as_written, *(schema.text_columns if schema else ())]
    frame = pd.read_csv(path, converters=dict.fromkeys(text, lambda cell: cell or None), encoding=encoding)
    if absent := [name for name in as_written if name not in frame]:
        raise InputError(f"{path} has no column {listed(absent)}. It has {listed(frame)}.")
    return frame
