"""Means over the rows that share a level, or a combination of levels: target encoding, and its kin."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from lib.ensemble.recipes.base import FEWEST_ROWS, INNER_FOLDS, TrainingRows, mixed
from lib.tables.typed import TypedTable

WIDEST = 3  # columns in a combination
STEP = 1 / 64  # of a standard deviation. Means are rounded to it, so that they tell less of any one row


@dataclass(frozen=True)
class Means:
    columns: np.ndarray  # the positions of the features that are combined
    groups: np.ndarray  # each combination's places among those. -1 pads a short one
    counted: int  # so many of the first combinations also give how common a level is
    keys: np.ndarray  # the sorted hashes of every combination's common levels
    table: np.ndarray  # for each key, its means and then the log of its count. A last row is for the rest

    @classmethod
    def fit(
        cls, rows: TrainingRows, groups: Sequence[Sequence[int]], values: np.ndarray, counted: int = 0
    ) -> tuple[Self, np.ndarray]:
        """Of standardised `values`. Each training row is given the means of the other inner folds."""
        columns = sorted({column for group in groups for column in group})
        places = np.full((len(groups), WIDEST), -1)
        for place, group in zip(places, groups, strict=True):
            place[: len(group)] = [columns.index(column) for column in group]
        hashes, width = _hashes(rows.table, np.array(columns, int)), values.shape[1] + 1
        weights = np.ones(len(values)) if rows.weights is None else rows.weights
        summed = [*(values.T * weights), weights, None]
        keys, tables = [np.empty(0, np.uint32)], [np.empty((0, width), np.float16)]
        found = np.empty((len(groups), len(values), width), np.float16)
        for number, place in enumerate(places):
            levels, distinct = pd.factorize(hashes[place].sum(axis=0, dtype=np.uint32))
            cells = rows.inner_folds * len(distinct) + levels
            sums = np.array([np.bincount(cells, each, INNER_FOLDS * len(distinct)) for each in summed])
            sums = sums.reshape(len(summed), INNER_FOLDS, -1)
            total = sums.sum(axis=1)
            prior, common = _prior_rows(total), total[-1] >= FEWEST_ROWS
            others = (total[:, None] - sums).reshape(len(summed), -1)
            found[number] = _statistics(others, prior, INNER_FOLDS / (INNER_FOLDS - 1))[cells]
            keys.append(distinct[common])
            tables.append(_statistics(total[:, common], prior, 1))
        order = np.argsort(every := np.concatenate(keys), kind="stable")
        table = np.vstack([np.vstack(tables)[order], np.zeros(width, np.float16)])
        means = cls(np.array(columns, int), places, counted, every[order], table)
        return means, means._laid_out(found)

    def __call__(self, table: TypedTable) -> np.ndarray:
        wanted = _hashes(table, self.columns)[self.groups].sum(axis=1, dtype=np.uint32)
        return self._laid_out(self.table[places_of(wanted, self.keys)])

    def _laid_out(self, found: np.ndarray) -> np.ndarray:
        """A column for each combination and value, and then the counts."""
        groups, rows, width = found.shape
        means = found[:, :, :-1].transpose(1, 0, 2).reshape(rows, groups * (width - 1))
        return np.hstack([means, found[: self.counted, :, -1].T], dtype=np.float32)


def places_of(wanted: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Each one's position among the sorted keys, or -1."""
    if not len(keys):
        return np.full(wanted.shape, -1)
    places = np.searchsorted(keys[:-1], wanted)
    return np.where(keys[places] == wanted, places, -1)


def _hashes(table: TypedTable, columns: np.ndarray) -> np.ndarray:
    """A row for each column, and a last one of zeros. A level too rare for a code goes by its text."""
    values = table.values[:, columns].T + np.float32(0)  # which makes -0 a 0
    bits = np.where(np.isnan(values), np.float32(np.inf), values).view(np.uint32)
    for place in np.flatnonzero(table.categorical[columns] & np.isnan(values).any(axis=1)):
        if cells := table.strings.get(table.sources[columns[place]]):
            rare = np.isnan(values[place]) & (cells.codes >= 0)
            codes, distinct = pd.factorize(cells.codes[rare])
            texts = (cells.texts[code].encode(errors="replace") for code in distinct)
            bits[place, rare] = np.fromiter(map(zlib.crc32, texts), np.uint32)[codes]
    salts = mixed(columns.astype(np.uint32) + np.uint32(1))
    return np.vstack([mixed(bits ^ salts[:, None]), np.zeros(len(table), np.uint32)])


def _prior_rows(total: np.ndarray) -> float:
    """How many rows the overall mean counts for: the variance within levels, over that between them."""
    sums, weights = total[:-2], total[-2]
    explained = (sums**2 / weights).sum(axis=1).mean() - len(weights)
    between = np.clip(explained / max(weights.sum() - len(weights), 1), 0.02, 0.8)
    return float((1 - between) / between)


def _statistics(sums: np.ndarray, prior: float, scale: float) -> np.ndarray:
    means = np.round(sums[:-2] / (sums[-2] + prior) / STEP) * STEP
    counts = np.round(2 * np.log2(1 + scale * sums[-1])) / 2
    return (np.vstack([means, counts]) * (sums[-1] >= FEWEST_ROWS)).T.astype(np.float16)
