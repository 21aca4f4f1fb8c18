"""A Parquet file, or a folder of them, with the types that it declares."""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.dataset

from lib.tables.errors import InputError, listed
from lib.tables.limits import check_memory, check_shape, free_memory
from lib.tables.names import find_columns
from lib.tables.tally import Replay

BATCH_ROWS, BATCH_CELLS = 50_000, 2_000_000


def read_parquet(path: Path, whole: bool, copied: Collection[str] = ()) -> Iterable[pd.DataFrame]:
    """One frame if the file is small or wanted `whole`, and otherwise its batches."""
    dataset = pyarrow.dataset.dataset(path, format="parquet")
    if path.is_dir():
        # Folders such as year=2024 give a column, unless the files have it. Arrow reads one file's schema.
        schemas = [fragment.physical_schema for fragment in dataset.get_fragments()]
        schema = pa.unify_schemas(schemas, promote_options="permissive")
        keys = {
            part.partition("=")[0]
            for file in dataset.files
            for part in Path(file).relative_to(path).parts[:-1]
        }
        partitioning = None if keys & set(schema.names) else "hive"
        first = pyarrow.dataset.dataset(path, format="parquet", partitioning=partitioning).schema
        schema = pa.unify_schemas([schema, first], promote_options="permissive")
        dataset = pyarrow.dataset.dataset(path, schema, format="parquet", partitioning=partitioning)
    names, free, job = dataset.schema.names, free_memory(), f"Reading {path}"
    rows = dataset.count_rows()
    check_shape(rows * whole, len(names))
    check_memory(12 * rows * len(names) * whole, free, job)
    if len(set(names)) < len(names):
        raise InputError(f"Some columns of {path} share a name: {listed(names)}. Give each its own.")
    # Reading ahead, or a whole group of rows at once, would take memory in step with the file.
    lean = pyarrow.dataset.ParquetFragmentScanOptions(
        pre_buffer=False, use_buffered_stream=True, buffer_size=1 << 16
    )
    options = {"batch_readahead": 0, "fragment_readahead": 0, "fragment_scan_options": lean}
    step = min(BATCH_ROWS, BATCH_CELLS // max(len(names), 1) + 1)

    def frames() -> Iterator[pd.DataFrame]:
        batches, size, start, end = [], 0, 0, 0
        for batch in dataset.to_batches(use_threads=False, **{} if whole else options | {"batch_size": step}):
            batches.append(batch)
            size, end = size + batch.nbytes, end + len(batch)
            check_memory(2 * size, free, job)  # the file's size says little about its texts'
            if not whole and end - start >= step and end < rows:
                yield _frame(pa.Table.from_batches(batches), start, rows, copied)
                batches, size, start = [], 0, end
        yield _frame(pa.Table.from_batches(batches, dataset.schema), start, rows, copied)

    return list(frames()) if whole or rows <= step else Replay(frames)


def _frame(table: pa.Table, start: int, rows: int, copied: Collection[str]) -> pd.DataFrame:
    """The table's rows from `start` on, of `rows` in all."""
    # Whole numbers with blanks stay whole, so that an id or a label comes back as it was.
    table.validate(full=True)
    try:
        frame = table.to_pandas(integer_object_nulls=True, use_threads=False)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise pa.ArrowInvalid(f"what it says of its columns is damaged ({error})") from None
    for index in (table.schema.pandas_metadata or {}).get("index_columns", ()):
        # pandas saves an index that counts in steps as its ends alone.
        if (
            isinstance(index, dict)
            and len(steps := range(index["start"], index["stop"], index["step"])) == rows
        ):
            frame.index = pd.RangeIndex.from_range(steps[start : start + len(frame)], index["name"])
    named = [name for name in frame.index.names if name is not None and name not in frame]
    frame = (frame.reset_index(named) if named else frame).reset_index(drop=True).rename(columns=str)
    # A column that is copied to the output keeps the file's type, which no batch's cells can change.
    for place in find_columns(list(copied), table.column_names):
        if place is not None and (name := table.column_names[place]) in frame:
            column = table.column(place)
            plain = column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column
            frame[name] = pd.arrays.ArrowExtensionArray(plain)
    return frame
