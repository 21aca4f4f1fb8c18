"""Numbers as people write them."""

import numpy as np
import pandas as pd


def as_numbers(column: pd.Series) -> np.ndarray:
    """A column such as weights as float64, under its file's decimal mark. Blank cells are NaN."""
    return pd.to_numeric(column).to_numpy(np.float64, na_value=np.nan)
