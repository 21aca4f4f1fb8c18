"""Whatever a Python caller hands over, as a pandas frame or column."""

import os
import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import issparse
from sklearn.utils import check_array

from lib.tables.errors import InputError, listed
from lib.tables.limits import check_size

SURROGATE = re.compile("[\ud800-\udfff]")  # what Python makes of a byte that it cannot decode
READ_AGAIN = "Read the data again with its right encoding."


def as_frame(X: Any, estimator: object) -> pd.DataFrame:
    if isinstance(X, pd.DataFrame):
        if broken := [name for name in map(str, X.columns) if SURROGATE.search(name)]:
            raise InputError(f"The column name {listed(broken, 3)} is not valid Unicode. {READ_AGAIN}")
        return X
    if isinstance(X, str | os.PathLike):
        raise InputError(f"X must be a table here, not a path. Read it first: read_table({str(X)[:200]!r}).")
    if hasattr(X, "collect_schema") and not hasattr(X, "to_pandas"):
        raise InputError("X is a lazy frame. Pass X.collect().")
    if hasattr(X, "to_pandas"):  # Polars and Arrow
        return pd.DataFrame(X.to_pandas())
    if issparse(X) and X.ndim == 2:
        check_size(*X.shape)
        X = X.toarray()
    # NumPy would turn the numbers in a list of mixed rows into text.
    rows = np.array(X, object) if isinstance(X, list | tuple) else X
    rows = check_array(rows, dtype=None, ensure_all_finite=False, estimator=estimator)
    try:
        return pd.DataFrame(rows).infer_objects()
    except UnicodeEncodeError as error:
        raise InputError(f"The text {listed([error.object])} is not valid Unicode. {READ_AGAIN}") from None


def as_column(values: Any) -> Any:
    values = values.to_pandas() if hasattr(values, "to_pandas") else values
    return values if values is None or isinstance(values, pd.Series | pd.Index) else np.asarray(values)


def has_names(X: Any) -> bool:
    """An array has none, and nor has a frame whose columns are merely numbered in order."""
    names = X.column_names if isinstance(X, pa.Table | pa.RecordBatch) else getattr(X, "columns", ())
    return list(map(str, names)) != list(map(str, range(len(names))))
