"""The paper's recipe, and what it loses: the target's mean for each of many levels, and the strings."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lib.ensemble.recipes import one_hot, strings
from lib.ensemble.recipes.base import Encoded, TrainingRows
from lib.ensemble.recipes.means import Means
from lib.ensemble.recipes.one_hot import MOST_LEVELS, OneHot
from lib.ensemble.recipes.strings import StringScores
from lib.tables.typed import TypedTable

VERSION = 1
MODULES = ("scipy.sparse",)
MOST_MEANS = 200


@dataclass(frozen=True)
class Compact:
    plain: OneHot
    means: Means
    scores: StringScores

    def __call__(self, table: TypedTable) -> np.ndarray:
        return np.hstack([self.plain(table), self.means(table), self.scores(table)])


def fit(rows: TrainingRows) -> Encoded:
    plain = OneHot.of(rows.table.values, rows.table.categorical)
    many = np.flatnonzero(np.bincount(plain.sources) >= MOST_LEVELS)[: MOST_MEANS // rows.targets.shape[1]]
    means, encoded = Means.fit(rows, many[:, None].tolist(), rows.targets, len(many))
    scores, scored = rows.once(strings.fit)
    matrix = np.hstack([plain(rows.table), encoded, scored])
    return Encoded(Compact(plain, means, scores), matrix, np.empty(0, int))


def load(saved: dict[str, Any]) -> Compact:
    return Compact(one_hot.load(saved["plain"]), Means(**saved["means"]), StringScores.load(saved["scores"]))
