"""A fitted model, and what is known of its fit."""

from dataclasses import dataclass, field
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from lib.automl.intervals import Spread
from lib.automl.threshold import Threshold, choose
from lib.ensemble.ensemble import Ensemble
from lib.ensemble.families.base import Refused
from lib.ensemble.recipes.as_given import GivenTable
from lib.tables.bulk import FRAME, Dialect
from lib.tables.errors import InputError, listed
from lib.tables.metrics import Kind
from lib.tables.names import find_columns
from lib.tables.schema import Schema
from lib.tables.typed import TypedTable


# The loader holds a file's summary to these types.
class Candidate(TypedDict):
    family: str
    proposer: str
    weight: float
    score: float | None
    folds: int
    seconds: float
    status: str
    reason: str
    values: dict[str, Any]


class Confusion(TypedDict):
    classes: list[int]
    counts: list[list[float]]


class Curves(TypedDict, total=False):
    calibration: list[tuple[float, float]]
    errors: list[tuple[float, float]]
    roc: list[tuple[float, float]]
    thresholds: list[tuple[float, float, float, float]]  # with its precision, recall and share of rows
    confusion: Confusion


class Importance(TypedDict):
    metric: str
    rows: int
    loss: float
    rises: list[tuple[str, float]]


class Segment(TypedDict):
    column: str
    rows: str  # their level or band, in words
    share: float
    ratio: float  # of their mean loss to that of the other rows


@dataclass(frozen=True)
class Summary:
    """JSON values alone. It is saved with the model, and the report is drawn from it."""

    metric: str
    higher_is_better: bool
    score: float  # out of fold
    rows: int
    scored_rows: int
    folds: int
    split: str
    seconds: float
    proposers: str  # who chose the configurations, in words
    reasoning: str  # the language model's
    blend_metric: str  # of the leaderboard's scores
    leaderboard: list[Candidate]
    notes: list[str]
    warnings: list[str]
    curves: Curves
    importance: Importance | None
    positive: int = 1  # the position of the class that a metric such as f1 scores
    constant_score: float | None = None  # of the best single guess, on the same rows
    scores: dict[str, float | None] = field(default_factory=dict)  # by the task's usual metrics
    segments: list[Segment] | None = None
    versions: dict[str, str] = field(default_factory=dict)  # of what made it


@dataclass(frozen=True, eq=False)
class Model:
    target: str
    kind: Kind
    classes: list[Any]  # empty for regression
    threshold: Threshold
    columns: list[str]  # as they were given, ignored ones included
    schema: Schema
    ensemble: Ensemble
    summary: Summary
    floor: float | None = None  # the least that it predicts
    spread: Spread | None = None
    typical: TypedTable | None = None
    format_version: int | None = None  # of the file that it came from

    def read(
        self, frame: pd.DataFrame, notes: list[str] | None = None, dialect: Dialect = FRAME
    ) -> TypedTable:
        """`notes` gets what was unreadable."""
        table = self.schema.read(frame, notes, dialect)
        needs_cells = any(models[0].recipe == "as_given" for _, models in self.ensemble.members)
        return with_cells(table, frame, self.columns) if needs_cells else table

    def outputs_of(self, table: TypedTable, threads: int | None = None) -> np.ndarray:
        """Numbers for regression, or a probability for each class."""
        try:
            outputs = self.ensemble.predict(table, threads)
        except Refused as error:
            raise InputError(f"One of the extra_models could not predict these rows. {error}") from error
        if self.classes:  # the learners' float32 sums can be off by more than scikit-learn's metrics allow
            return outputs / outputs.sum(axis=1, keepdims=True)
        return outputs if self.floor is None else np.maximum(outputs, self.floor)

    def outputs(
        self,
        frame: pd.DataFrame,
        threads: int | None = None,
        notes: list[str] | None = None,
        dialect: Dialect = FRAME,
    ) -> np.ndarray:
        return self.outputs_of(self.read(frame, notes, dialect), threads)

    def predict(self, frame: pd.DataFrame) -> np.ndarray:
        return self.decided(self.outputs(frame))

    def decided(self, outputs: np.ndarray) -> np.ndarray:
        """Numbers, or labels as the user gave them."""
        return self.labels[choose(outputs, self.threshold)] if self.classes else outputs

    def interval_of(self, table: TypedTable, predictions: np.ndarray, level: float) -> np.ndarray:
        bounds = self.error_spread().bounds(table, predictions, level)
        return bounds if self.floor is None else np.maximum(bounds, 0)

    def error_spread(self) -> Spread:
        if self.classes:
            raise InputError(
                f"An interval needs a number, but {listed([self.target])} has classes. "
                "Ask for their probabilities."
            )
        if self.spread is None:
            remedy = (
                "It is from an earlier release: fit again"
                if self.typical is None
                else "Fit again on more rows"
            )
            raise InputError(f"This model holds no errors to draw an interval from. {remedy}.")
        return self.spread

    def typical_rows(self) -> TypedTable:
        if self.typical is None:
            raise InputError(
                "This model holds nothing to compare a row with. It is from an earlier release: fit again."
            )
        return self.typical

    @property
    def labels(self) -> np.ndarray:
        # NumPy alone would turn a mix of numbers and text into text.
        types = {type(label) for label in self.classes}
        return pd.Series(
            self.classes, dtype=None if len(types) == 1 and str not in types else object
        ).to_numpy()

    @property
    def positive(self) -> Any:
        """Of two classes, the one that is scored and explained."""
        return self.plain_classes[self.summary.positive] if self.kind == "binary" else None

    @property
    def plain_classes(self) -> list[Any]:
        return [label if isinstance(label, str | int | float) else str(label) for label in self.classes]


def with_cells(table: TypedTable, frame: pd.DataFrame, names: list[str]) -> GivenTable:
    places = find_columns(names, list(map(str, frame.columns)))
    if absent := [name for name, place in zip(names, places, strict=True) if place is None]:
        raise InputError(f"These columns are missing: {listed(absent, 20)}. The extra_models need them.")
    return GivenTable(**vars(table), cells=frame.iloc[:, places].to_numpy(object), names=names)
