"""Synthetic background rows, for explanations. A saved model holds these and no training row.

Each column has its own quantiles, in an order that is unrelated to any other column's.
"""

from dataclasses import replace

import numpy as np

from lib.ensemble.recipes.as_given import GivenTable
from lib.tables.cells import Cells
from lib.tables.features import Category, Text
from lib.tables.schema import Schema
from lib.tables.typed import TypedTable

ROWS = 20
SAMPLED, MANY_COLUMNS = (2000, 200), 500  # rows that give the quantiles, up to so many columns and beyond


def typical_rows(table: TypedTable, schema: Schema, weights: np.ndarray | None, seed: int) -> TypedTable:
    """Either half of the rows also spans each column. Free text and rare categories are blank."""
    rng, size = np.random.default_rng(seed), SAMPLED[len(schema.names) > MANY_COLUMNS]
    shares = np.cumsum(np.ones(len(table)) if weights is None else weights)
    sample = np.searchsorted(shares, (np.arange(size) + rng.random(size)) / size * shares[-1])
    middles, donors = ((np.arange(ROWS) + 0.5) * size / ROWS).astype(int), {}
    for name, place in zip(schema.names, first_places(schema), strict=True):
        quantiles = sample[np.argsort(table.values[sample, place], kind="stable")[middles]]
        halves = rng.permuted(quantiles.reshape(-1, 2), axis=1).T
        donors[name] = rng.permuted(halves, axis=1).ravel()
    rows = table.take(sample[middles], donors)
    for feature, place in zip(schema.features, first_places(schema), strict=True):
        if isinstance(feature, Text):
            rows.values[:, place : place + len(feature.categorical)] = [np.nan, *[0] * len(feature.words)]
    return replace(rows, strings=from_values(rows.values, schema).strings)


def from_values(values: np.ndarray, schema: Schema) -> TypedTable:
    """Typical rows, from the matrix that is saved of them."""
    strings = {}
    for feature, place in zip(schema.features, first_places(schema), strict=True):
        if isinstance(feature, Category):
            strings[feature.name] = Cells(feature.levels, np.nan_to_num(values[:, place], nan=-1).astype(int))
        elif isinstance(feature, Text):
            strings[feature.name] = Cells([], np.full(len(values), -1))
    return TypedTable(values, schema.categorical, schema.sources, strings)


def first_places(schema: Schema) -> list[int]:
    """Where each column's first feature stands in the matrix: its number, moment, level or length."""
    return np.cumsum([0, *(len(feature.categorical) for feature in schema.features[:-1])]).tolist()


def stacked(top: TypedTable, bottom: TypedTable) -> TypedTable:
    """One table above another, with only the texts that their rows use."""
    strings = {}
    for name, cells in top.strings.items():
        places, codes = dict[str, int](), []
        for part in (cells, bottom.strings[name]):
            texts = (part.texts[code] if code >= 0 else None for code in part.codes.tolist())
            codes += [-1 if text is None else places.setdefault(text, len(places)) for text in texts]
        strings[name] = Cells(list(places), np.array(codes))
    table = replace(top, values=np.vstack([top.values, bottom.values]), strings=strings)
    if isinstance(table, GivenTable) and isinstance(bottom, GivenTable):
        return replace(table, cells=np.vstack([table.cells, bottom.cells]))
    return table
