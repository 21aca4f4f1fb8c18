"""A competition's whole files as a problem, and predictions in the form that it asks for."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from lib.ensemble.problem import Problem
from lib.store import digest
from lib.studies import suites
from lib.studies.benchmark.protocol import Protocol, features_of
from lib.studies.suites import Task

VERSION = 1


@dataclass(frozen=True, eq=False)
class Competition:
    task: Task
    problem: Problem  # every training row, with Kaggle's test rows as its queries
    ids: np.ndarray

    @classmethod
    def read(cls, task: Task, data: Path, protocol: Protocol) -> Self | None:
        """None unless both of its files are here."""
        if not suites.is_present(task, data) or (test := suites.read_test_file(task, data)) is None:
            return None
        training = suites.read_training_file(task, data)
        if task.id_column and task.id_column not in test:
            raise ValueError(f"The test file of {task.name} has no column {task.id_column!r}.")
        ids = test[task.id_column].to_numpy(np.int64) if task.id_column else np.arange(1, len(test) + 1)
        features, folding = features_of(task, training), folding_of(protocol)
        try:
            problem = Problem.of(features, training[task.target], test, task.kind, task.metric, *folding)
        except ValueError as error:
            raise ValueError(f"{task.name}: {error}") from None
        return cls(task, problem, ids)

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.problem.fingerprint, self.problem.classes, self.ids)

    def submission(self, predictions: np.ndarray) -> bytes:
        id_column, *columns = self.task.submission
        table = pd.DataFrame({id_column: self.ids} | self._answers(columns, predictions))
        # Nine digits keep apart any two of the single-precision numbers that were stored.
        return table.to_csv(index=False, float_format="%.9g", lineterminator="\n").encode()

    def _answers(self, columns: list[str], predictions: np.ndarray) -> dict[str, Any]:
        task, classes = self.task, self.problem.classes
        if task.kind == "regression":
            return {columns[0]: predictions}
        if self.problem.metric.of_labels:
            return {columns[0]: np.array(classes)[predictions.argmax(axis=1)]}
        probabilities = predictions.clip(0, 1)
        if task.kind == "binary":
            return {columns[0]: probabilities[:, 1]}  # classes are sorted, so this is the label 1
        by_name = {f"{task.target}_{label}": probabilities[:, code] for code, label in enumerate(classes)}
        if set(by_name) != set(columns):
            raise ValueError(f"{task.name} asks for {columns}, but its training rows give {list(by_name)}.")
        return {name: by_name[name] for name in columns}


def folding_of(protocol: Protocol) -> tuple[int, int, int]:
    return protocol.folds, protocol.repeats, protocol.split_seed
