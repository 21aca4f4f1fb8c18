"""Target leakage: columns that give the target away, and so make a score too good to be true."""

import numpy as np
import pandas as pd

from lib.ensemble.problem import Problem
from lib.tables.errors import listed

SAMPLE = 5000  # rows, shared evenly among the classes so that a rare one is seen
FEWEST_CHANGES = 10  # with fewer expected, a column could sort the target by luck
UNEXPLAINED = 0.03  # a column that leaves a smaller share of the target's variation is suspect
RARE = 0.05  # a class below this share is also looked at against all others together


def giveaways(problem: Problem) -> list[str]:
    """Sorted by a column that predicts the target, neighbouring rows have nearly the same target."""
    rng, classes = np.random.default_rng(0), len(problem.classes)
    rows = rng.permutation(len(problem.target))
    if classes:
        turns = pd.Series(rows).groupby(problem.target[rows]).cumcount()
        rows = rng.permutation(rows[np.argsort(turns, kind="stable")][:SAMPLE])
        rare = np.flatnonzero(np.bincount(problem.target) < RARE * len(problem.target))[: 10 * (classes > 2)]
        targets = np.array([problem.target[rows], *(problem.target[rows] == each for each in rare)])
    else:
        targets = pd.Series(problem.target[rows := rows[:SAMPLE]]).rank().to_numpy()[None]
    fewest = FEWEST_CHANGES / (1 if len(rows) < 200 else 2)  # luck is rarer among many rows
    targets = targets[np.count_nonzero(np.diff(targets), axis=1) >= fewest]

    def variation(ordered: np.ndarray) -> np.ndarray:
        steps = np.diff(ordered)
        return np.count_nonzero(steps, axis=1) if classes else np.square(steps).sum(axis=1)

    least = variation(np.sort(targets))
    bar = least + 1 * bool(classes) + UNEXPLAINED * (variation(targets) - least)
    suspects = {
        source: None
        for source, column in zip(problem.table.sources, problem.table.values[rows].T, strict=True)
        if (variation(targets[:, np.argsort(column, kind="stable")]) <= bar).any()
    }
    if not suspects:
        return []
    return [
        f"{listed(suspects)} {'alone predicts' if len(suspects) == 1 else 'each predict'} the "
        "target, or a rare "
        "class of it, almost perfectly. Drop any column that will not be known when you predict."
    ]
