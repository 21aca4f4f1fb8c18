"""Features for trees, made from the columns that matter most to a small, quick booster.

They are arithmetic, the target's mean for levels and their crosses, and numbers less their group's mean.
Their count is bounded, however wide the table.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from lib.ensemble.recipes import one_hot, strings
from lib.ensemble.recipes.arithmetic import Arithmetic
from lib.ensemble.recipes.base import Encoded, TrainingRows
from lib.ensemble.recipes.means import Means
from lib.ensemble.recipes.one_hot import OneHot
from lib.ensemble.recipes.strings import StringScores
from lib.tables.typed import TypedTable

VERSION = 1
ROWS_SURVEYED, CELLS_SURVEYED = 6000, 1_000_000
MOST_COLUMNS, MOST_MEANS = 300, 200  # of the table's own features, and of single columns' means
ROWS_A_LEVEL = 10  # a number whose values repeat so often is also taken as levels
ROWS_A_FEATURE = 40  # a small table gets fewer formulas and crosses
MOST_CROSSED_LEVELS = 32  # of a number that is crossed


@dataclass(frozen=True)
class Generated:
    plain: OneHot
    scores: StringScores
    singles: Means
    crosses: Means
    arithmetic: Arithmetic
    centres: Means  # of the standardised numbers, in each group
    numbers: np.ndarray  # their positions
    scale: np.ndarray  # their means, and their standard deviations

    def __call__(self, table: TypedTable) -> np.ndarray:
        return self.joined(
            table, self.scores(table), self.singles(table), self.crosses(table), self.centres(table)
        )

    def joined(self, table: TypedTable, *learned: np.ndarray) -> np.ndarray:
        numbers = _standardised(table.values[:, self.numbers], self.scale)
        differences = np.tile(numbers, len(self.centres.groups)) - learned[-1]
        parts = [self.plain(table), *learned[:-1], differences, self.arithmetic(table.values)]
        return np.ascontiguousarray(np.hstack(parts, dtype=np.float32))


@dataclass(frozen=True)
class Recipe:
    paired: int  # so many leading numbers are paired in every way
    formulas: int
    crossed: int  # so many leading columns of levels are crossed
    crosses: int
    grouped: int  # so many leading numbers are set against the groups of as many categories
    VERSION = VERSION
    MODULES = ("lightgbm",)

    def fit(self, rows: TrainingRows) -> Encoded:
        table, survey, outputs = rows.table, rows.once(_survey), rows.targets.shape[1]
        levels, most = survey.levels, len(table) // ROWS_A_FEATURE
        ranked = [column for column in survey.ranked if levels[column] > 1]
        numbers = [column for column in ranked if not table.categorical[column] and levels[column] > 2]
        repeating = [c for c in ranked if table.categorical[c] or levels[c] <= len(table) / ROWS_A_LEVEL]
        alone = [[c] for c in repeating if levels[c] > (2 if table.categorical[c] else 8)]
        alone = alone[: MOST_MEANS // outputs]
        counted = [[c] for [c] in alone if table.categorical[c] and levels[c] > one_hot.MOST_LEVELS]
        coarse = [c for c in repeating if table.categorical[c] or levels[c] <= MOST_CROSSED_LEVELS]
        # Each further column is crossed with all that come before it, so the leading ones come first.
        groups = [
            group
            for size in (2, 3)
            for group in sorted(combinations(coarse[: self.crossed], size), key=lambda g: coarse.index(g[-1]))
        ]
        categories = [[c] for c in ranked if table.categorical[c] and levels[c] > 4][: self.grouped]
        compared = np.array(numbers[: self.grouped], int)
        values = table.values[:, compared].astype(float)
        scale = np.array([np.nanmean(values, axis=0), np.nanstd(values, axis=0)])

        scores, scored = rows.once(strings.fit)
        alone = counted + [each for each in alone if each not in counted]
        singles, single = Means.fit(rows, alone, rows.targets, len(counted))
        crosses, cross = Means.fit(rows, groups[: min(self.crosses, most) // outputs], rows.targets)
        standard = np.nan_to_num(_standardised(values, scale))
        centres, centre = Means.fit(rows, categories if len(compared) else [], standard)
        sample = table.values[survey.rows]
        arithmetic = Arithmetic.of(sample, survey.residuals, numbers, self.paired, min(self.formulas, most))
        none = np.empty(0, int)
        plain = OneHot(np.array(sorted(ranked[:MOST_COLUMNS]), int), none, none)
        encoder = Generated(plain, scores, singles, crosses, arithmetic, centres, compared, scale)
        return Encoded(encoder, encoder.joined(table, scored, single, cross, centre), none)

    def load(self, saved: dict[str, Any]) -> Generated:
        parts: dict[str, Any] = {name: Means(**saved[name]) for name in ("singles", "crosses", "centres")} | {
            "plain": one_hot.load(saved["plain"]),
            "scores": StringScores.load(saved["scores"]),
            "arithmetic": Arithmetic(**saved["arithmetic"]),
        }
        return Generated(**saved | parts)


def _standardised(values: np.ndarray, scale: np.ndarray) -> np.ndarray:
    return np.clip((values - scale[0]) / scale[1], -100, 100)


@dataclass(frozen=True)
class Survey:
    levels: list[int]  # how many values each column takes. A blank counts only beside a single other
    ranked: list[int]  # the columns, by their gain in the booster
    rows: np.ndarray  # that it learned from
    residuals: np.ndarray


def _survey(rows: TrainingRows) -> Survey:
    import lightgbm

    table, ordered = rows.table, np.sort(rows.table.values.T)
    known = (ordered[:, 1:] > ordered[:, :-1]).sum(axis=1) + ~np.isnan(ordered[:, 0])
    levels = np.where(known == 1, 1 + np.isnan(ordered[:, -1]), known)
    size = int(np.clip(CELLS_SURVEYED // len(levels), 1000, ROWS_SURVEYED))
    sample = np.random.default_rng(rows.seed).permutation(len(table))[:size]
    features, targets = table.values[sample], rows.targets[sample, :3]
    coded = np.flatnonzero(table.categorical & (levels > 4))[:MOST_MEANS]
    features[:, coded] = Means.fit(rows, coded[:, None].tolist(), rows.targets[:, :1])[1][sample]
    settings = {"num_leaves": 12, "learning_rate": 0.25, "max_bin": 63, "colsample_bynode": 0.7, "seed": 0}
    settings |= {"num_threads": 1, "verbosity": -1, "deterministic": True, "force_col_wise": True}
    gains, residuals = np.zeros(len(levels)), targets.copy()
    for target, residual in zip(targets.T.copy(), residuals.T, strict=True):
        booster = lightgbm.train(settings, lightgbm.Dataset(features, target), 24 // targets.shape[1])
        gains += booster.feature_importance("gain")
        residual -= booster.predict(features, num_threads=1)
    return Survey(levels.tolist(), np.argsort(-gains, kind="stable").tolist(), sample, residuals)
