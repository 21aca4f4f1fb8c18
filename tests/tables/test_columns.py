import numpy as np
import pandas as pd
import pytest

from lib.tables.columns import LARGEST, Columns

FRAME = pd.DataFrame({"a,b": [1.0, None, 3.0], "[c]": ["y", "x", None]})
ENCODED = [[1, 1], [np.nan, 0], [3, np.nan]]


@pytest.mark.parametrize("backend", ["numpy_nullable", "pyarrow"])
def test_every_dtype_backend_gives_the_same_numbers(backend):
    frame = FRAME.convert_dtypes(dtype_backend=backend)
    np.testing.assert_equal(Columns.of(frame).encode(frame), ENCODED)


def test_columns_are_matched_by_name():
    np.testing.assert_equal(Columns.of(FRAME).encode(FRAME.iloc[:, ::-1].assign(extra=1)), ENCODED)
    with pytest.raises(ValueError, match="missing: a,b"):
        Columns.of(FRAME).encode(FRAME[["[c]"]])


def test_unseen_levels_and_infinities_are_missing_and_huge_numbers_are_clipped():
    new = pd.DataFrame({"a,b": [np.inf, 1e300], "[c]": ["z", "y"]})
    np.testing.assert_equal(Columns.of(FRAME).encode(new), [[np.nan, np.nan], [LARGEST, 1]])
