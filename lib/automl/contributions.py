"""What each of the user's columns adds to one row's prediction: Shapley values, from sampled permutations."""

from dataclasses import replace

import numpy as np

from lib.automl.model import Model
from lib.automl.threshold import choose
from lib.automl.typical import stacked
from lib.ensemble.ensemble import Ensemble
from lib.tables.errors import InputError
from lib.tables.typed import TypedTable

MANY_COLUMNS = 20  # beyond this, half of the typical rows must do
MOST_FEATURES = 5000  # one row needs memory for their square
CELLS_AT_ONCE = 2_000_000


def contributions(
    model: Model, table: TypedTable, threads: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's base, and a contribution for each of the schema's columns. They add up to its prediction.

    For two classes that is the positive one's probability, and for more the predicted one's.
    """
    typical, names = model.typical_rows(), model.schema.names
    if len(table.sources) > MOST_FEATURES:
        raise InputError(
            f"Explanations are for up to {MOST_FEATURES:,} features, "
            f"and the model has {len(table.sources):,}. Fit it on fewer columns."
        )
    typical = typical.take(slice(len(typical) // (2 if len(names) > MANY_COLUMNS else 1)))
    outputs, base = model.outputs_of(table, threads), model.outputs_of(typical).mean(axis=0)
    shown = np.full(len(table), model.summary.positive if model.classes else 0)
    shown = choose(outputs, model.threshold) if model.kind == "multiclass" else shown
    found = np.zeros((len(table), len(names)))
    size = max(CELLS_AT_ONCE // (len(names) * len(table.sources)), 1)
    for start in range(0, len(table), size):
        rows = slice(start, start + size)
        found[rows] = _walks(model.ensemble, table.take(rows), typical, shown[rows], threads)
    base = np.atleast_1d(base)[shown]
    # Each permutation uses one fold's models. The remainder is split in proportion to the contributions.
    left = _picked(outputs, shown) - base - found.sum(axis=1)
    sizes = np.abs(found) + np.finfo(float).tiny
    return base, found + left[:, None] * (sizes / sizes.sum(axis=1, keepdims=True))


def _walks(
    ensemble: Ensemble, table: TypedTable, typical: TypedTable, shown: np.ndarray, threads: int | None
) -> np.ndarray:
    """Turn each typical row into each row, a column at a time, and credit each change to its column."""
    names, count = list(dict.fromkeys(table.sources)), len(table)
    both, rng = stacked(table, typical), np.random.default_rng(0)
    differs = ~np.isclose(table.values[:, None], typical.values, 0, 0, equal_nan=True)
    differs = np.logical_or.reduceat(differs, [table.sources.index(name) for name in names], axis=2)
    for name, cells in both.strings.items():
        differs[:, :, names.index(name)] |= cells.codes[:count, None] != cells.codes[count:]
    found, order = np.zeros((count, len(names))), np.arange(len(names))
    for walk in range(len(typical)):
        # An order and its reverse share an interaction evenly between its two columns.
        order = order[::-1] if walk % 2 else rng.permutation(order)
        rows, steps = np.nonzero(differs[:, walk, order])  # any other step changes nothing
        donors = {
            names[column]: np.append(np.where(steps >= step, rows, count + walk), count + walk)
            for step, column in enumerate(order)
        }
        members = [(weight, [models[walk % len(models)]]) for weight, models in ensemble.members]
        outputs = replace(ensemble, members=members).predict(
            both.take(np.append(rows, count + walk), donors), threads
        )
        after, is_first = _picked(outputs[:-1], shown[rows]), np.diff(rows, prepend=-1) > 0
        before = np.where(is_first, np.atleast_1d(outputs[-1])[shown[rows]], np.roll(after, 1))
        found[rows, order[steps]] += after - before
    return found / len(typical)


def _picked(outputs: np.ndarray, shown: np.ndarray) -> np.ndarray:
    return outputs if outputs.ndim == 1 else outputs[np.arange(len(outputs)), shown]
