"""Duplicate rows, which must share a fold so that they do not leak into validation."""

import numpy as np
import pandas as pd

from lib.tables.typed import TypedTable

BY_CHANCE = 0.05  # rows that chance would match more often than this are not copies
DISAGREEING = 0.1  # of the rows with equal features: past this, equal features are a coincidence


def copy_groups(table: TypedTable, target: np.ndarray) -> np.ndarray | None:
    """A number for each row, which copies share. None if there is no copy."""
    columns = [*table.values.T, *(cells.codes for cells in table.strings.values())]
    alike = _numbered(columns)
    groups = _numbered([alike, target])
    if groups.max() + 1 == len(groups):
        return None
    if groups.max() >= 20 and np.gcd.reduce(np.bincount(groups)) > 1:  # a table appended to itself
        return groups
    # How many rows would equal each by chance, if the columns were independent. Copies must not count here.
    originals = np.unique(groups, return_index=True)[1]
    log_chance = np.full(len(originals), np.log(len(originals)))
    for column in (*table.values.T, target):
        codes = pd.factorize(column[originals], use_na_sentinel=False)[0]
        log_chance += np.log(np.bincount(codes) / len(codes))[codes]
    chance = np.exp(log_chance)[groups]
    with_twin, with_copy = ((chance < BY_CHANCE) & (np.bincount(each)[each] > 1) for each in (alike, groups))
    if len(np.unique(groups[with_copy])) <= 2 * chance[originals][chance[originals] < BY_CHANCE].sum():
        return None
    # Columns that repeat each other, such as a city and its code, make equal rows likelier than that. Rows
    # that are equal by chance show themselves by often having different targets.
    disagree = np.bincount(alike)[alike] > np.bincount(groups)[groups]
    if disagree[with_twin].mean() > max(DISAGREEING, _half_of_chance(target)):
        return None
    return pd.factorize(np.where(with_copy, groups, len(groups) + np.arange(len(groups))))[0]


def _half_of_chance(target: np.ndarray) -> float:
    """Half of the share of random pairs whose targets differ."""
    shares = np.unique(target, return_counts=True)[1] / len(target)
    return float(1 - shares @ shares) / 2


def joined(groups: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """Merge the groups that share a duplicate row."""
    from scipy.sparse import coo_array, csgraph

    size = groups.max() + copies.max() + 2
    links = coo_array((np.ones(len(groups)), (groups, groups.max() + 1 + copies)), (size, size))
    return pd.factorize(csgraph.connected_components(links, directed=False)[1][groups])[0]


def _numbered(columns: list[np.ndarray]) -> np.ndarray:
    hashes = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        hashes = hashes * np.uint64(1_000_003) + pd.util.hash_array(column)
    return pd.factorize(hashes)[0]
