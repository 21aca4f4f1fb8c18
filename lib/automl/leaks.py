"""Two reasons why a score may be too good to be true."""

import numpy as np
import pandas as pd

from lib.ensemble.problem import Problem
from lib.tables.errors import listed

SAMPLE = 5000  # rows, for the search for a column that gives the target away
FEWEST_CHANGES = 10  # with fewer expected, a column could sort the target by luck
UNEXPLAINED = 0.03  # a column that leaves a smaller share of the target's variation is suspect
NOTABLE_COPIES = 0.02  # of the rows


def giveaways(problem: Problem, sources: list[str]) -> list[str]:
    """Sorted by a column that predicts the target, neighbouring rows have nearly the same target."""
    rows = np.random.default_rng(0).permutation(len(problem.target))[:SAMPLE]
    target = problem.target[rows]
    if not problem.classes:
        target = pd.Series(target).rank().to_numpy()

    def variation(ordered: np.ndarray) -> float:
        steps = np.diff(ordered)
        return float(np.count_nonzero(steps) if problem.classes else np.square(steps).sum())

    if np.count_nonzero(np.diff(target)) < FEWEST_CHANGES:
        return []
    least = variation(np.sort(target))
    bar = least + UNEXPLAINED * (variation(target) - least)
    suspects = {
        source: None
        for source, column in zip(sources, problem.features[rows].T, strict=True)
        if variation(target[np.argsort(column, kind="stable")]) < bar
    }
    if not suspects:
        return []
    return [
        f"{listed(suspects)} {'alone predicts' if len(suspects) == 1 else 'each predict'} the target almost "
        "perfectly. Drop any column that will not be known when you predict."
    ]


def copies(problem: Problem) -> list[str]:
    """Rows that were scored while an exact copy was trained on, beyond what few distinct values explain."""
    columns = [*problem.features.T, problem.target]
    folds = problem.folds[0]
    share = _share_copied(columns, folds)
    if share < NOTABLE_COPIES:
        return []
    rng = np.random.default_rng(0)
    if share < 3 * _share_copied([rng.permutation(column) for column in columns], folds):
        return []
    return [
        f"{share:.0%} of the rows have an exact copy in another fold, which flatters the score unless new "
        "rows will repeat them too. Remove the copies, or put them in one group."
    ]


def _share_copied(columns: list[np.ndarray], folds: np.ndarray) -> float:
    hashes = np.zeros(len(folds), np.uint64)
    for column in columns:
        hashes = hashes * np.uint64(1_000_003) + pd.util.hash_array(column)
    kinds = pd.factorize(hashes)[0]
    some_fold = np.empty(kinds.max() + 1, int)
    some_fold[kinds] = folds
    straddles = np.bincount(kinds, folds != some_fold[kinds]) > 0
    return float(straddles[kinds].mean())
