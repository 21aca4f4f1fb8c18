"""The column to predict: its checks, its kind of task and its labels."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal, Self, get_args

import numpy as np
import pandas as pd
import pyarrow as pa

from lib.tables.bulk import FRAME, Dialect, is_few
from lib.tables.cells import MARKERS, PLACEHOLDERS, TRUTHS, Cells, matches, text_of, typed_numbers
from lib.tables.dates import Calendar, Dates, might_be_dates
from lib.tables.errors import InputError, counted, listed
from lib.tables.limits import check_classes
from lib.tables.metrics import Kind
from lib.tables.names import Finder, folded, lookalikes, misspellings, tidy
from lib.tables.numbers import Numbers
from lib.tables.plain import plain_numbers

TaskKind = Kind | Literal["classification"]
TASKS = (*get_args(Kind), "classification")
MOST_GUESSED_CLASSES = 10  # more distinct whole numbers than this are taken for a quantity
MAY_BE_ANSWERS = ("none", "na", "n/a")  # beside yes and no
WHOLE = re.compile(r"^(-?\d+)(?:[.,]00?|\.0{4,}|\.0+[eE]\+00)$")  # but 1.000 may be a thousand
NEGATIVE_AND_POSITIVE = (("0", "1"), ("-1", "1"), ("false", "true"), ("no", "yes"), ("n", "y"), ("f", "t"))


class Unlabelled(InputError):
    """Some rows have no target."""


@dataclass(frozen=True, eq=False)
class Target:
    kind: Kind
    values: np.ndarray  # float64 numbers, or each row's position among `classes`
    classes: list[Any]  # the labels as the user gave them, in order; empty for regression
    notes: list[str]

    @classmethod
    def of(cls, column: pd.Series, task: TaskKind | None = None, dialect: Dialect = FRAME) -> Self:
        """Check a target, and guess its kind of task unless `task` says."""
        name = "The target" if column.name is None else f"The target {column.name!r}"
        if not len(column):
            raise InputError("The table has no rows to learn from.")
        reading = _Reading.of(column, task, dialect)
        reading.check(name, task)
        if reading.is_quantity:
            if np.ptp(reading.numbers) == 0:
                raise InputError(f"{name} is constant: one value in {_rows(column)} leaves nothing to learn.")
            return cls("regression", reading.numbers, [], reading.notes)
        classes, codes = _classes(column, reading.numbers, dialect != FRAME)
        _check_classes(name, classes, column, task)
        kind: Kind = "binary" if len(classes) == 2 else "multiclass"
        return cls(kind, codes, classes, _class_notes(name, classes))

    @property
    def strata(self) -> np.ndarray:
        """What the folds are stratified by."""
        return self.values if self.classes else np.zeros(len(self.values), int)

    def positive_class(self, label: Any = None) -> int:
        """The position of `label`.

        By default, that of 1, true or yes, or else of the rarer of two classes.
        """
        if self.kind != "binary":
            raise InputError("A positive class needs a target of two classes.")
        if label is not None:
            if (position := int(positions_of(pd.Series([label]), self.classes)[0])) == 2:
                raise InputError(f"The positive class {label!r} is not one of {listed(self.classes)}.")
            return position
        meanings = tuple(folded(_meaning(text_of(each))).removeprefix("+") for each in self.classes)
        for position in (1, 0):
            if (meanings[1 - position], meanings[position]) in NEGATIVE_AND_POSITIVE:
                return position
        return int(self.values.mean() <= 0.5)


def unlabelled(column: pd.Series, task: TaskKind | None = None, dialect: Dialect = FRAME) -> np.ndarray:
    """A mask of the rows that have no target, for a caller that would drop them."""
    return _Reading.of(column, task, dialect).unlabelled


def quantities(column: pd.Series, dialect: Dialect = FRAME) -> np.ndarray:
    """A regression target's numbers, however few or alike they are."""
    reading = _Reading.of(column, "regression", dialect)
    reading.check(f"The target {column.name!r}", "regression")
    return reading.numbers


def positions_of(column: pd.Series, classes: list[Any]) -> np.ndarray:
    """Each label's position among `classes`, however it is typed or spelled, or `len(classes)`
    for another.
    """
    cells, find = (
        Cells.of(column),
        Finder([tidy(text_of(each)) for each in classes], lambda x: folded(_meaning(x))),
    )
    found = [len(classes) if (place := find(text)) is None else place for text in cells.texts]
    return cells.by_row(np.array(found, int), len(classes))


@dataclass(frozen=True, eq=False)
class _Reading:
    numbers: np.ndarray  # NaN where a row has none
    is_quantity: bool
    unlabelled: np.ndarray
    odd: list[str] = field(default_factory=list)  # texts that stand where a number should
    notes: list[str] = field(default_factory=list)
    are_dates: bool = False

    @classmethod
    def of(cls, column: pd.Series, task: TaskKind | None, dialect: Dialect) -> Self:
        if task is not None and task not in TASKS:
            raise InputError(f"There is no task {task!r}. Choose from: {', '.join(TASKS)}.")
        numbers = typed_numbers(column)
        if numbers is None and isinstance(column.dtype, pd.StringDtype) and task in (None, "regression"):
            decimal = dialect.known_decimal or ("." if dialect.separator in ("", ",") else "")
            plain = plain_numbers(pa.table({"": column}).column(0), decimal)
            numbers = plain if plain is not None and _looks_like_a_quantity(plain) else None
        if numbers is None:
            return cls._written(str(column.name), Cells.of(column), task, dialect)
        return cls(
            numbers, task == "regression" if task else _looks_like_a_quantity(numbers), ~np.isfinite(numbers)
        )

    @classmethod
    def _written(cls, name: str, cells: Cells, task: TaskKind | None, dialect: Dialect) -> Self:
        notation = (written := Numbers(cells)).notation(dialect)
        values = written.values(notation, strict=True)
        numbers, unparsed, read = cells.by_row(values), cells.unparsed(values), cells.rows(~np.isnan(values))
        # Among numbers, NA is no class. Among None, Mild and Severe, None is one.
        blanks = cells.markers | np.isin(cells.lowered, list(PLACEHOLDERS))
        are_numbers = read > 0 and (
            not (unparsed & ~blanks).any() or is_few(cells.rows(unparsed & ~blanks), read)
        )
        padded = cells.rows(matches(cells.array, r"^0\d+$"))
        are_codes = padded > 0 and not is_few(padded, read)
        if task:
            is_quantity = task == "regression"
        else:
            many = len(np.unique(values)) > 2 * MOST_GUESSED_CLASSES and read > cells.rows(unparsed)
            is_quantity = (are_numbers or many) and not are_codes and _looks_like_a_quantity(numbers)
        if not is_quantity:
            are_dates = len(cells.texts) > 2 * MOST_GUESSED_CLASSES and might_be_dates(cells)
            are_dates = are_dates and is_few(
                np.isnan(Dates(cells).values(Calendar())).sum(), len(cells.texts)
            )
            missing = (blanks | np.isinf(values)) & (are_numbers and not are_codes)
            if sorted(TRUTHS.get(folded(text), -1) for text in cells.where(~cells.markers)[:3]) == [0, 1]:
                missing = cells.markers & ~np.isin(cells.lowered, MAY_BE_ANSWERS)
            return cls(numbers, False, cells.by_row(missing, True), cells.where(missing), are_dates=are_dates)
        if not are_numbers and unparsed.any():
            raise InputError(
                f"The target {name!r} must hold numbers for regression, but has "
                f"{listed(cells.where(unparsed), 3)} "
                f"in {counted(cells.rows(unparsed), 'row')}. Correct them, or ask for classification."
            )
        example = written.example(values)
        notes = [f"The target {name!r} is read as numbers: {example}."] * bool(example)
        notes = [written.guess_note(name, notation)] if written.is_guess(dialect) else notes
        return cls(numbers, True, ~np.isfinite(numbers), cells.where(np.isnan(values)), notes)

    def check(self, name: str, task: TaskKind | None) -> None:
        if blank := self.unlabelled.sum():
            what = f"has no value, counting {listed(self.odd, 3)}," if self.odd else "is blank or infinite"
            raise Unlabelled(
                f"{name} {what} in {counted(blank, 'row')} of {len(self.numbers):,}. Fill those in, or "
                "drop those rows."
            )
        if self.are_dates and task is None:
            raise InputError(f"{name} holds dates. Predict a number instead, such as the days from a start.")


def _looks_like_a_quantity(numbers: np.ndarray) -> bool:
    finite = numbers[np.isfinite(numbers)]
    distinct = pd.unique(finite)
    if len(distinct) <= 2:
        return False
    few = len(distinct) <= min(MOST_GUESSED_CLASSES, len(finite) / 2)
    return not few or bool((distinct != np.round(distinct)).any())


def _classes(column: pd.Series, numbers: np.ndarray, from_file: bool) -> tuple[list[Any], np.ndarray]:
    """A frame's labels sort as scikit-learn's do. A file's sort as numbers if they all are numbers."""
    codes, distinct = pd.factorize(column)
    labels = meant = distinct.tolist()
    if all(isinstance(label, str) for label in labels):
        counts = dict(zip(labels, np.bincount(codes).tolist(), strict=True))
        usual, misspelt = dict[str, str](), misspellings(counts)
        for label in sorted(labels, key=lambda label: (-counts[label], label)):
            usual.setdefault(_meaning(label), label)
        if usual.keys() <= {"0", "1", "false", "true"}:
            usual |= {word: usual[n] for word, n in (("false", "0"), ("true", "1")) if n in usual}
        meant = [usual[_meaning(misspelt.get(label, label))] for label in labels]
    classes = sorted(set(meant), key=lambda label: (isinstance(label, str), label))
    if from_file and not np.isnan(numbers).any():
        values = dict(zip(meant, numbers[np.unique(codes, return_index=True)[1]].tolist(), strict=True))
        classes.sort(key=values.__getitem__)
    elif from_file:
        classes.sort(key=lambda label: _meaning(str(label)))
    positions = {label: position for position, label in enumerate(classes)}
    return classes, np.array([positions[label] for label in meant])[codes]


def _meaning(label: str) -> str:
    """A key that is equal for labels of one class, such as 1 and 1.0, or true and TRUE."""
    label = tidy(label)
    return label.lower() if label.lower() in ("true", "false") else WHOLE.sub(r"\1", label)


def _rows(column: pd.Series) -> str:
    return (
        "1 sample" if len(column) == 1 else f"all {len(column):,} rows"
    )  # scikit-learn looks for "1 sample"


def _check_classes(name: str, classes: list[Any], column: pd.Series, task: TaskKind | None) -> None:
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


def _class_notes(name: str, classes: list[Any]) -> list[str]:
    notes, labels = [], [label for label in classes if isinstance(label, str)]
    if pair := lookalikes(labels):
        notes.append(f"{name} has both {pair[0]!r} and {pair[1]!r}, which count as different classes.")
    if words := [label for label in labels if folded(label) in MARKERS]:
        notes.append(f"{name} has {listed(words, 3)} as a class. If that means missing, drop those rows.")
    return notes
