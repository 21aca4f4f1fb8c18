"""A fitted model, and what is known of its fit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lib.automl.threshold import choose
from lib.ensemble.ensemble import Ensemble
from lib.tables.bulk import FRAME, Dialect
from lib.tables.metrics import Kind
from lib.tables.schema import Schema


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
    leaderboard: list[dict[str, Any]]
    notes: list[str]
    warnings: list[str]
    curves: dict[str, Any]
    importance: dict[str, Any] | None
    positive: int = 1  # the position of the class that a metric such as f1 scores


@dataclass(frozen=True, eq=False)
class Model:
    target: str
    kind: Kind
    classes: list[Any]  # empty for regression
    threshold: float | None  # of the second class's probability. None picks the likeliest class
    columns: list[str]  # as they were given, those set aside included
    schema: Schema
    ensemble: Ensemble
    summary: Summary

    def outputs(
        self,
        frame: pd.DataFrame,
        threads: int | None = None,
        notes: list[str] | None = None,
        dialect: Dialect = FRAME,
    ) -> np.ndarray:
        """Numbers for regression, or a probability for each class. `notes` gets what was unreadable."""
        outputs = self.ensemble.predict(self.schema.read(frame, notes, dialect), threads)
        # The learners' float32 sums can be off by more than scikit-learn's metrics allow.
        return outputs / outputs.sum(axis=1, keepdims=True) if self.classes else outputs

    def predict(
        self,
        frame: pd.DataFrame,
        threads: int | None = None,
        notes: list[str] | None = None,
        dialect: Dialect = FRAME,
    ) -> np.ndarray:
        """Numbers, or labels as the user gave them."""
        outputs = self.outputs(frame, threads, notes, dialect)
        return self.labels[choose(outputs, self.threshold)] if self.classes else outputs

    @property
    def labels(self) -> np.ndarray:
        # NumPy alone would turn a mix of numbers and text into text.
        alike = len({type(label) for label in self.classes}) == 1
        return pd.Series(self.classes, dtype=None if alike else object).to_numpy()
