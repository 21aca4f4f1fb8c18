"""Which rows each fold leaves out: at random within classes, by whole groups, or in time order.

Each function gives a fold for every row. Rows of fold -1 are always trained on, and never scored.
"""

import math

import numpy as np

from lib.tables.errors import InputError

NEVER_LEFT_OUT = -1
LATEST_SHARE = 1 / 3  # of the rows, over which folds in time order are spread
ENOUGH_ROWS = 30_000  # once this many rows have been validated on, further folds add time and little else


def enough_rows(classes: int) -> float:
    """Multiclass folds are slower, so stop after fewer validation rows."""
    return ENOUGH_ROWS / min(max(classes / 2, 1), 10)


def deal(strata: np.ndarray, folds: int, repeats: int, seed: int) -> np.ndarray:
    """For each repeat, deal each stratum's shuffled rows out in turn.

    That suits a class rarer than `folds` too.
    """
    if not 2 <= folds <= len(strata) or repeats < 1:
        raise ValueError(f"{len(strata)} rows need 2 to {len(strata)} folds and at least 1 repeat.")
    rng = np.random.default_rng(seed)
    orders = [np.lexsort((rng.random(len(strata)), strata)) for _ in range(repeats)]
    return (np.argsort(orders, axis=1) % folds).astype(np.int32)


def as_given(numbers: np.ndarray) -> np.ndarray:
    if not 1 <= numbers.max() < 100:
        raise InputError(f"The rows are given {numbers.max() + 1:,} different folds. Give from 2 to 100.")
    return numbers.astype(np.int32)


def by_group(groups: np.ndarray, classes: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Deal out whole groups, numbered from 0, so that folds are alike in size and in their rare classes."""
    sizes = np.bincount(groups)
    if len(sizes) < 2:
        raise InputError("All rows are in one group, so none can be left out. Folds need at least two.")
    counts = np.bincount(classes)
    rarity = np.argsort(np.argsort(counts, kind="stable"))
    rarest = np.full(len(sizes), len(counts))
    np.minimum.at(rarest, groups, rarity[classes])

    # A model that never met a class cannot be scored on it, so a class's only group stays in training.
    some_group = np.zeros(len(counts), int)
    some_group[classes] = groups
    spread = np.bincount(classes, groups != some_group[classes]) > 0
    dealt = np.ones(len(sizes), bool)
    dealt[some_group[(counts > 0) & ~spread]] = False
    if dealt.sum() < 2:
        raise InputError(
            "Too few rows can be left out for scoring: the classes occur in only one row, or one group, each."
        )

    folds = min(folds, int(dealt.sum()))
    assigned = deal((rarest * (len(groups) + 1) - sizes)[dealt], folds, 1, seed)[0]
    # The first fold decides which models go on, so it should be of an ordinary size.
    rows = np.bincount(assigned, sizes[dealt])
    order = np.lexsort((np.abs(np.log(rows / np.median(rows))).round(), rows > len(groups) / 2))
    of_group = np.full(len(sizes), NEVER_LEFT_OUT, np.int32)
    of_group[dealt] = np.argsort(order)[assigned]
    return of_group[groups]


def by_time(times: np.ndarray, folds: int, classes: int = 0) -> np.ndarray:
    """Cut the latest rows into periods. Rows of one moment stay together."""
    ordered = np.sort(times)
    if ordered[0] == ordered[-1]:
        raise InputError("All rows have the same time, so there is no later period to score on.")
    period = max(len(times) * LATEST_SHARE / folds, 1)
    # A large table runs fewer folds, and those must be the latest.
    periods = np.arange(1, min(folds, math.ceil(enough_rows(classes) / period)) + 1)
    starts = ordered[np.maximum(len(times) - np.round(period * periods).astype(int), 0)]
    starts = np.unique(np.maximum(starts, ordered[ordered > ordered[0]][0]))
    return (np.searchsorted(starts, times, side="right") - 1).astype(np.int32)
