"""The tables as the model sees them: five features and a target, each in [-1, 1] with two decimals."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.preprocessing import minmax_scale

from lib.studies import suites
from lib.studies.meta_icl.csv_files import csv_files, read_cells, short_name
from lib.studies.meta_icl.design import among, distinct

VERSION = 1
FEATURES = 5
COLUMNS = [*(f"x{index}" for index in range(FEATURES)), "y"]
AUTHORS, OPEN = SUITES = ("regression42", "open")
ScaledTables = dict[str, np.ndarray]  # by name; the target is the last column


class TooFewFeatures(ValueError):
    """A table has fewer than `FEATURES` usable columns."""


def read_tables(suite: str, names: Sequence[str] | None, data: Path) -> ScaledTables:
    """The named tables of a suite, or all that are usable."""
    among("suite", [suite], SUITES)
    if names is not None:
        distinct(tables=names)
    return _open_tables(names, data) if suite == OPEN else _supplied_tables(names, data / AUTHORS)


def prepare(frame: pd.DataFrame, target: str, name: str) -> np.ndarray:
    """The authors' recipe: numbers and two-level factors, complete rows, the best features by F-test."""
    factors = [column for column in frame.select_dtypes(exclude="number") if frame[column].nunique() == 2]
    coded = {column: frame[column].astype("category").cat.codes.replace(-1, np.nan) for column in factors}
    numbers = frame.assign(**coded).select_dtypes("number").astype(float)
    rows = numbers[np.isfinite(numbers).all(axis=1)]
    varying = rows.loc[:, rows.nunique() > 1]
    if target not in varying:
        raise ValueError(
            f"The target {target!r} of {name} must hold numbers that vary over its complete rows."
        )
    features = varying.drop(columns=target)
    if features.shape[1] < FEATURES:
        raise TooFewFeatures(f"{name} has {features.shape[1]} usable features, and {FEATURES} are needed.")
    best = SelectKBest(f_regression, k=FEATURES).fit_transform(features, varying[target])
    return minmax_scale(np.column_stack([best, varying[target]]), (-1, 1)).round(2)


def _open_tables(names: Sequence[str] | None, data: Path) -> ScaledTables:
    tasks = {name: task for name, task in suites.suite(OPEN).items() if task.kind == "regression"}
    among("tables", names or (), tasks)
    tables = {}
    for name in names or tasks:
        try:
            tables[name] = prepare(suites.read_training_file(tasks[name], data), tasks[name].target, name)
        except TooFewFeatures as error:
            if names:
                raise
            print(f"{error} It is left out.")
    return tables


def _supplied_tables(names: Sequence[str] | None, folder: Path) -> ScaledTables:
    if not (files := csv_files(folder)):
        raise FileNotFoundError(
            f"DATA_DIR/{AUTHORS} holds no CSV files. docs/meta-in-context.md says how to supply them. "
            f"`suite: {OPEN}` needs none."
        )
    among("tables", names or (), files)
    return {name: _read(files[name]) for name in names or files}


def _read(path: Path) -> np.ndarray:
    """A prepared table is used as it is: scaling a sample of it again would move its values."""
    cells, name = read_cells(path).map(str.strip), short_name(path)
    frame = cells.iloc[1:].set_axis(cells.iloc[0], axis=1)
    if "y" not in frame or frame.columns.has_duplicates:
        raise ValueError(
            f"{name} needs a first line of distinct, comma-separated names, with y for the target."
        )
    if frame.empty:
        raise ValueError(f"{name} has no rows.")
    frame = frame.mask(frame.isin(["", "NA"]))
    numbers = frame.apply(pd.to_numeric, errors="coerce")
    is_text = numbers.isna() & frame.notna()
    for column in frame:
        if is_text[column].any() and (column in COLUMNS or is_text[column].sum() < numbers[column].count()):
            row = is_text[column].idxmax()
            raise ValueError(
                f"{name}, row {row}: {frame.loc[row, column]!r} in {column} is not a plain number."
            )
    if set(frame) == set(COLUMNS) and not (numbers.abs() > 1).any(axis=None):
        return numbers[COLUMNS].dropna().to_numpy(float).round(2)
    print(f"{name} is not just x0 to x4 and y within [-1, 1], so it is being prepared.")
    return prepare(numbers.assign(**frame.loc[:, is_text.any()]), "y", name)
