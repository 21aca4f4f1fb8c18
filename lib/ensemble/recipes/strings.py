"""What a table's strings say of the target: a ridge regression on their TF-IDF, given as a feature.

A learner then needs one column, not thousands, and no term is lost to a projection.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from lib.ensemble.recipes.base import FEWEST_ROWS, INNER_FOLDS, TrainingRows
from lib.ensemble.recipes.means import places_of
from lib.ensemble.recipes.one_hot import MOST_LEVELS
from lib.ensemble.recipes.terms import terms_of
from lib.tables.cells import Cells
from lib.tables.typed import TypedTable

MOST_COLUMNS = 20
SHORTEST_TEXT = 6  # characters on average. Shorter strings are codes, and only count whole
# How much of a column is read, in characters, and the least and most of each text.
READ = {"words": (30_000_000, 100, 10_000), "characters": (1_500_000, 30, 300)}
MOST_TERMS = 100_000  # of one kind in one column
PENALTY, MOST_STEPS, PATIENCE = 0.3, 60, 3


@dataclass(frozen=True)
class Vocabulary:
    """One kind of term in one column, and the ridge's slopes for them."""

    column: str
    kind: str
    length: int
    hashes: np.ndarray  # sorted
    rarity: np.ndarray  # each term's inverse document frequency
    slopes: np.ndarray

    @cached_property
    def _rarities(self) -> np.ndarray:
        """The last is for an unknown term."""
        return np.append(self.rarity, self.rarity.max()).astype(np.float32)

    def scores(self, cells: Cells) -> np.ndarray:
        return (self.weighted(cells) @ self.slopes)[cells.codes]

    def weighted(self, cells: Cells) -> Any:
        """A sparse matrix of TF-IDF, with a row for each of the column's distinct texts.

        Unknown terms count in a row's length, or its few known ones would stand for the whole text.
        """
        terms = terms_of(tuple(cells.texts), self.kind, self.length)
        places = places_of(terms.hashes, self.hashes)[terms.counts.indices]
        known, (size, _), starts = places >= 0, terms.counts.shape, terms.counts.indptr
        values = terms.counts.data * self._rarities[places]
        owners = np.repeat(np.arange(size, dtype=np.int32), np.diff(starts))
        values /= np.sqrt(np.bincount(owners, values**2, size), dtype=np.float32)[owners]
        starts = np.append(0, np.cumsum(known))[starts].astype(np.int32)
        values, places = values[known], places[known].astype(np.int32)
        return type(terms.counts)((values, places, starts), (size, len(self.hashes)))


@dataclass(frozen=True)
class StringScores:
    vocabularies: list[Vocabulary]

    def __call__(self, table: TypedTable) -> np.ndarray:
        scores = [each.scores(table.strings[each.column]) for each in self.vocabularies]
        return np.sum(scores, axis=0) if scores else np.empty((len(table), 0), np.float32)

    @classmethod
    def load(cls, saved: dict[str, Any]) -> Self:
        return cls([Vocabulary(**each) for each in saved["vocabularies"]])


def fit(rows: TrainingRows) -> tuple[StringScores, np.ndarray]:
    """The scores of the training rows come from ridges that did not see them."""
    table = rows.table
    categories = set(np.compress(table.categorical, table.sources))
    distinct = {name: np.count_nonzero(cells.counts) for name, cells in table.strings.items()}
    names = [name for name in distinct if distinct[name] > MOST_LEVELS or name not in categories]
    found = [
        vocabulary
        for name in sorted(names, key=lambda name: -distinct[name])[:MOST_COLUMNS]
        for kind, length in _kinds(table.strings[name], name in categories).items()
        if len((vocabulary := _vocabulary(name, table.strings[name], kind, length)).hashes)
    ]
    if not found:
        return StringScores([]), np.empty((len(table), 0), np.float32)
    slopes, scores = _ridges(rows, found)
    parts = np.split(slopes, np.cumsum([len(each.hashes) for each in found])[:-1])
    fitted = [replace(each, slopes=part) for each, part in zip(found, parts, strict=True)]
    return StringScores(fitted), scores


def _kinds(cells: Cells, is_category: bool) -> dict[str, int]:
    """The kinds of term that a column is worth, and how much of each text they read."""
    kinds = {"whole": 200} if is_category else {}
    if not is_category or np.mean(list(map(len, cells.texts))) >= SHORTEST_TEXT:
        kinds |= {
            kind: min(max(total // len(cells.texts), least), most)
            for kind, (total, least, most) in READ.items()
        }
    return kinds


def _vocabulary(name: str, cells: Cells, kind: str, length: int) -> Vocabulary:
    terms = terms_of(tuple(cells.texts), kind, length)
    holders = np.repeat(np.append(cells.counts, 0), np.diff(terms.counts.indptr))
    rows = np.bincount(terms.counts.indices, holders, len(terms.hashes))
    kept = np.flatnonzero(rows >= FEWEST_ROWS)
    kept = kept[np.lexsort((terms.hashes[kept], -rows[kept]))[:MOST_TERMS]]
    kept = kept[np.argsort(terms.hashes[kept])]
    rarity = (1 + np.log(len(cells.codes) / rows[kept])).astype(np.float16)
    return Vocabulary(name, kind, length, terms.hashes[kept], rarity, np.empty(0))


def _ridges(rows: TrainingRows, vocabularies: list[Vocabulary]) -> tuple[np.ndarray, np.ndarray]:
    """A ridge without each inner fold, all by conjugate gradients at once: their mean, and their scores.

    Stopping early is a further penalty, so the inner folds choose the step.
    """
    from scipy import sparse

    columns = [rows.table.strings[each.column] for each in vocabularies]
    blocks = [each.weighted(cells) for each, cells in zip(vocabularies, columns, strict=True)]
    terms, (count, outputs) = sparse.block_diag(blocks, "csr"), rows.targets.shape
    # Each row holds one text of each block, so a text that repeats is multiplied only once.
    texts = sparse.hstack(
        [sparse.eye_array(len(cells.texts) + 1, dtype=np.float32).tocsr()[cells.codes] for cells in columns],
        "csr",
    )
    weights = np.ones(count, np.float32) if rows.weights is None else rows.weights.astype(np.float32)
    seen = ((rows.inner_folds[:, None] != range(INNER_FOLDS)) * weights[:, None]).repeat(outputs, axis=1)
    slopes, fitted = np.zeros((terms.shape[1], seen.shape[1]), np.float32), np.zeros_like(seen)
    direction = gradient = terms.T @ (texts.T @ (seen * np.tile(rows.targets, INNER_FOLDS)))
    best = np.inf, 0, slopes, rows.targets

    def dot(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ij->j", left, right) + np.float32(1e-12)

    for step in range(MOST_STEPS):
        change = texts @ (terms @ direction)
        curved, before = terms.T @ (texts.T @ (seen * change)) + PENALTY * direction, dot(gradient, gradient)
        size = before / dot(direction, curved)
        slopes, fitted, gradient = slopes + size * direction, fitted + size * change, gradient - size * curved
        direction = gradient + dot(gradient, gradient) / before * direction
        scores = fitted.reshape(count, INNER_FOLDS, outputs)[np.arange(count), rows.inner_folds]
        if (loss := weights @ ((scores - rows.targets) ** 2).sum(axis=1)) < best[0] * (1 - 1e-4):
            best = loss, step, slopes, scores
        elif step >= best[1] + PATIENCE:
            break
    mean = best[2].reshape(-1, INNER_FOLDS, outputs).mean(axis=1)
    return mean.astype(np.float16).astype(np.float32), best[3]  # rounded, so that the file compresses
