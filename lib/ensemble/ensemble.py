"""A fitted blend: the models of each member's folds, and the members' weights."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Self

import numpy as np

from lib.cores import cpu_count, one_blas_thread
from lib.ensemble.blending import weighted_average
from lib.ensemble.fold_model import FoldModel
from lib.ensemble.trial import Trial
from lib.tables.typed import TypedTable

ROWS_AT_ONCE = 20_000  # of a prediction, which bounds its memory


@dataclass(frozen=True)
class Ensemble:
    members: list[tuple[float, list[FoldModel]]]  # a weight, and a model for each fold

    @classmethod
    def of(cls, trials: Sequence[Trial], weights: np.ndarray) -> Self:
        return cls(
            [(float(weight), trial.models) for trial, weight in zip(trials, weights, strict=True) if weight]
        )

    def predict(self, table: TypedTable, threads: int | None = None) -> np.ndarray:
        if len(table) < 500:
            return self._predict(table)
        threads = threads or cpu_count()
        size = math.ceil(len(table) / (threads * math.ceil(len(table) / ROWS_AT_ONCE / threads)))
        pieces = [table.take(slice(start, start + size)) for start in range(0, len(table), size)]
        with one_blas_thread(), ThreadPoolExecutor(threads) as pool:
            return np.concatenate(list(pool.map(self._predict, pieces)))

    def _predict(self, table: TypedTable) -> np.ndarray:
        by_fold = []
        for models in zip(*(models for _, models in self.members), strict=True):
            encoders = {id(model.encoder): model.encoder for model in models}  # members may share one
            matrices = {key: encoder(table) for key, encoder in encoders.items()}
            by_fold.append([model.predict_encoded(matrices[id(model.encoder)]) for model in models])
        return weighted_average(np.mean(by_fold, 0, float), np.array([weight for weight, _ in self.members]))
