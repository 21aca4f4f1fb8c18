import numpy as np
import pandas as pd
import pytest
from scipy import stats

from lib.studies.stats import mean_interval, paired_test


def test_the_interval_is_students_over_units():
    table = pd.DataFrame({"method": "a", "seed": [0, 0, 1, 2], "value": [1.0, 3.0, 4.0, 9.0]})
    [row] = mean_interval(table, "value", ["method"], "seed").itertuples()
    assert (row.low, row.high) == pytest.approx(stats.t.interval(0.9, 2, 5, stats.sem([2, 4, 9])))


def test_too_few_pairs_give_no_verdict():
    result = paired_test([1, np.nan], [3, 4])
    assert (result["pairs"], result["difference"]) == (1, -2) and np.isnan(result["p"])
