"""The column to predict: its checks, its kind of task and its labels."""

import re
from dataclasses import dataclass
from typing import Any, Literal, Self, get_args

import numpy as np
import pandas as pd
import pyarrow as pa

from lib.tables.cells import MARKERS, Cells, typed_numbers
from lib.tables.columns import codes_of, levels_of
from lib.tables.dates import Dates
from lib.tables.errors import InputError, counted, listed
from lib.tables.limits import check_classes
from lib.tables.metrics import Kind
from lib.tables.names import lookalikes, tidy
from lib.tables.numbers import Numbers, mark_of
from lib.tables.plain import plain_numbers

Task = Kind | Literal["classification"]
TASKS = (*get_args(Kind), "classification")
MOST_GUESSED_CLASSES = 10  # more distinct whole numbers than this are taken for a quantity


class Unlabelled(InputError):
    """Some rows have no target."""


@dataclass(frozen=True, eq=False)
class Target:
    kind: Kind
    values: np.ndarray  # float64 numbers, or each row's position among `classes`
    classes: list[Any]  # the labels as the user gave them, in order; empty for regression
    notes: list[str]

    @classmethod
    def of(cls, column: pd.Series, task: Task | None = None) -> Self:
        """Check a target, and guess its kind of task unless `task` says."""
        name = "The target" if column.name is None else f"The target {column.name!r}"
        reading = _Reading.of(column, task)
        reading.check(name, task)
        if reading.is_quantity:
            if np.ptp(reading.numbers) == 0:
                raise InputError(f"{name} is constant: one value in {_rows(column)} leaves nothing to learn.")
            example = reading.written.example if reading.written else ""
            return cls(
                "regression", reading.numbers, [], [f"{name} is read as numbers: {example}."] * bool(example)
            )
        classes, codes = _classes(column, reading.numbers)
        _check_classes(name, classes, column, task)
        kind: Kind = "binary" if len(classes) == 2 else "multiclass"
        return cls(kind, codes, classes, _class_notes(name, classes, reading))


def unlabelled(column: pd.Series, task: Task | None = None) -> np.ndarray:
    """A mask of the rows whose target is blank or infinite, for a caller that would drop them."""
    return _Reading.of(column, task).unlabelled


@dataclass(frozen=True, eq=False)
class _Reading:
    numbers: np.ndarray  # NaN where a row has none
    written: Numbers | None  # if they came from text
    is_quantity: bool

    @classmethod
    def of(cls, column: pd.Series, task: Task | None) -> Self:
        if task is not None and task not in TASKS:
            raise InputError(f"There is no task {task!r}. Choose from: {', '.join(TASKS)}.")
        numbers, written = typed_numbers(column), None
        if numbers is None and isinstance(column.dtype, pd.StringDtype) and task in (None, "regression"):
            plain = plain_numbers(pa.table({"": column}).column(0), mark_of(column))
            if plain is not None and _looks_like_a_quantity(plain):
                return cls(plain, None, True)
        if numbers is None:
            written = Numbers.of(Cells.of(column), mark_of(column))
            numbers = written.by_row
        if task is not None:
            return cls(numbers, written, task == "regression")
        are_labels = written is not None and (not written.convincing or written.zero_padded)
        return cls(numbers, written, not are_labels and _looks_like_a_quantity(numbers))

    @property
    def unlabelled(self) -> np.ndarray:
        if self.written is None:
            return ~np.isfinite(self.numbers)
        cells = self.written.cells
        if self.is_quantity:
            return ~np.isfinite(self.numbers) & ~cells.by_row(self.written.strays, False)
        return (cells.codes < 0) | (np.isinf(self.numbers) & self.written.convincing)

    def check(self, name: str, task: Task | None) -> None:
        if not len(self.numbers):
            raise InputError("The table has no rows to learn from.")
        if self.written and self.is_quantity and self.written.strays.any():
            cells, strays = self.written.cells, self.written.strays
            raise InputError(
                f"{name} must hold numbers for regression, but has {listed(cells.where(strays), 3)} in "
                f"{counted(cells.counts[strays].sum(), 'row')}. Correct them, or ask for classification."
            )
        if blank := self.unlabelled.sum():
            raise Unlabelled(
                f"{name} is blank or infinite in {counted(blank, 'row')} of {len(self.numbers):,}. "
                "Fill those in, or drop those rows."
            )
        if self.written is None or task is not None or self.is_quantity:
            return
        if (
            len(self.written.cells.texts) > 2 * MOST_GUESSED_CLASSES
            and Dates.of(self.written.cells).convincing
        ):
            raise InputError(f"{name} holds dates. Predict a number instead, such as the days from a start.")


def _looks_like_a_quantity(numbers: np.ndarray) -> bool:
    finite = numbers[np.isfinite(numbers)]
    distinct = pd.unique(finite)
    if len(distinct) <= 2:
        return False
    few = len(distinct) <= min(MOST_GUESSED_CLASSES, len(finite) / 2)
    return not few or bool((distinct != np.round(distinct)).any())


def _classes(column: pd.Series, numbers: np.ndarray) -> tuple[list[Any], np.ndarray]:
    """A frame's labels sort as scikit-learn's do. A file's sort as numbers if they all are numbers."""
    if "decimal" not in column.attrs or not pd.api.types.is_string_dtype(column):
        classes = levels_of(column)
        return classes, codes_of(column, classes)
    spellings = column.value_counts(sort=False).sort_index().sort_values(ascending=False, kind="stable")
    commonest: dict[str, str] = {}
    meant = {text: commonest.setdefault(_meaning(text), text) for text in spellings.index.tolist()}
    labels = column.map(meant)
    if np.isnan(numbers).any():
        classes = sorted(commonest.values(), key=_meaning)
    else:
        values = dict(zip(labels.tolist(), numbers.tolist(), strict=True))
        classes = sorted(values, key=lambda label: (values[label], label))
    return classes, codes_of(labels, classes)


def _meaning(label: str) -> str:
    """Padding, 1 against 1.0 and true against TRUE make no new class."""
    label = tidy(label)
    return label.lower() if label.lower() in ("true", "false") else re.sub(r"^(-?\d+)[.,]0$", r"\1", label)


def _rows(column: pd.Series) -> str:
    return (
        "1 sample" if len(column) == 1 else f"all {len(column):,} rows"
    )  # scikit-learn looks for "1 sample"


def _check_classes(name: str, classes: list[Any], column: pd.Series, task: Task | None) -> None:
    if len(classes) == 1:
        raise InputError(
            f"{name} is constant: one class, {listed(classes)}, in {_rows(column)} leaves nothing to learn."
        )
    check_classes(len(classes), name)
    if task == "binary" and len(classes) > 2:
        raise InputError(
            f"{name} has {len(classes):,} classes, but a binary task has two: {listed(classes, 4)}."
        )
    if task is None and len(classes) > max(2 * MOST_GUESSED_CLASSES, len(column) / 2):
        raise InputError(
            f"{name} has {len(classes):,} different labels in {len(column):,} rows, such as "
            f"{listed(classes[:3])}. Check that it is the right column, or ask for classification."
        )


def _class_notes(name: str, classes: list[Any], reading: _Reading) -> list[str]:
    if reading.written is None:
        return []
    notes, written = [], reading.written
    if pair := lookalikes(map(str, classes)):
        notes.append(f"{name} has both {pair[0]!r} and {pair[1]!r}, which count as different classes.")
    words = [label for label in classes if str(label).lower() in MARKERS]
    if written.distinct and written.convincing:
        words += written.cells.where(written.strays)
    if words:
        notes.append(f"{name} has {listed(words, 3)} as a class. If that means missing, drop those rows.")
    return notes
