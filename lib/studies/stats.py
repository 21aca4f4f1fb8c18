"""Intervals and paired tests that the studies share."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats


def mean_interval(
    table: pd.DataFrame, value: str, by: Sequence[str], unit: str, level: float = 0.9
) -> pd.DataFrame:
    """Each group's `mean`, with Student's interval (`low`, `high`) over its `n` independent units.

    Rows of one unit (a seed, a task, an episode) are averaged first. A single unit has no interval.
    """
    units = table.groupby([*by, unit], sort=False, observed=True)[value].mean()
    summary = units.groupby(list(by), sort=False, observed=True).agg(mean="mean", sem="sem", n="count")
    margin = stats.t.ppf((1 + level) / 2, summary["n"] - 1) * summary.pop("sem")
    return summary.assign(low=summary["mean"] - margin, high=summary["mean"] + margin).reset_index()


def paired_test(first: ArrayLike, second: ArrayLike, level: float = 0.9) -> dict[str, float]:
    """Mean of `first - second` with its interval, the t-test, Cohen's d and Wilcoxon's test.

    Pairs with a missing side are left out. What too few or identical pairs cannot give is NaN.
    """
    differences = np.asarray(first, float) - np.asarray(second, float)
    differences = differences[~np.isnan(differences)]
    result = {"pairs": len(differences), "difference": differences.mean() if len(differences) else np.nan}
    if len(np.unique(differences)) < 2:
        return result | dict.fromkeys(("low", "high", "t", "p", "cohens_d", "wilcoxon_p"), np.nan)
    test = stats.ttest_1samp(differences, 0)
    low, high = test.confidence_interval(level)
    return result | {
        "low": low,
        "high": high,
        "t": test.statistic,
        "p": test.pvalue,
        "cohens_d": differences.mean() / differences.std(ddof=1),
        "wilcoxon_p": stats.wilcoxon(differences).pvalue,
    }
