"""A Parquet file, or a folder of them, with the types that it declares."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.dataset

from lib.tables.errors import InputError, listed
from lib.tables.limits import check_memory, check_shape, free_memory


def read_parquet(path: Path) -> pd.DataFrame:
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
    names, rows = dataset.schema.names, dataset.count_rows()
    free, job = free_memory(), f"Reading {path}"
    check_shape(rows, len(names))
    check_memory(12 * rows * len(names), free, job)
    if len(set(names)) < len(names):
        raise InputError(f"Some columns of {path} share a name: {listed(names)}. Give each its own.")
    batches, size = [], 0
    for batch in dataset.to_batches(use_threads=False):  # the file's size says little about its texts'
        size += batch.nbytes
        check_memory(2 * size, free, job)
        batches.append(batch)
    # Whole numbers with blanks stay whole, so that an id or a label comes back as it was.
    frame = pa.Table.from_batches(batches, dataset.schema).to_pandas(
        integer_object_nulls=True, use_threads=False
    )
    named = [name for name in frame.index.names if name is not None and name not in frame]
    return (frame.reset_index(named) if named else frame).reset_index(drop=True).rename(columns=str)
