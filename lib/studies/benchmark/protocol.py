"""What every method shares: the tasks, their splits, and the limits of training."""

import os
import pkgutil
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt

from lib.cores import allowed_cores
from lib.ensemble.problem import Problem
from lib.ensemble.space import Space
from lib.ensemble.trainer import Trainer, library_versions
from lib.ensemble.workers import Workers, open_workers
from lib.store import digest
from lib.studies import record, suites
from lib.studies.run import Run
from lib.studies.suites import Task, TaskChoice
from lib.tables.metadata import Metadata
from lib.tables.target import positions_of, quantities

VERSION = 1
SPACE = Space.named("paper")


def blending_version() -> int:
    """The declared version of all that turns configurations into a blend's score."""
    return record.version("lib.ensemble", "lib.tables.metrics")


class Protocol(BaseModel):
    """Notebook 03's parameters, which the later notebooks read from what it saved."""

    model_config = ConfigDict(frozen=True)

    suite: str
    max_rows: PositiveInt | None
    holdout_share: float = Field(gt=0, lt=1)
    max_holdout_rows: PositiveInt | None
    folds: int = Field(ge=2)
    repeats: PositiveInt
    split_seed: int = Field(ge=0)
    cost_limit: PositiveFloat
    deadline: PositiveFloat
    blend_steps: PositiveInt
    describe_with: str


@dataclass(frozen=True, eq=False)
class Split:
    """A task's training rows, and the held-out labels that only `holdout_loss` may see."""

    task: Task
    problem: Problem
    metadata: Metadata  # of the training rows alone
    _labels: np.ndarray

    @classmethod
    def of(cls, task: Task, frame: pd.DataFrame, protocol: Protocol) -> Self:
        training, holdout = (frame.iloc[rows] for rows in split_rows(len(frame), protocol))
        features, target = features_of(task, training), training[task.target]
        folding = protocol.folds, protocol.repeats, protocol.split_seed
        try:
            problem = Problem.of(features, target, holdout, task.kind, task.metric, *folding)
        except ValueError as error:
            raise ValueError(f"{task.name}: {error}") from None
        metadata = pkgutil.resolve_name(protocol.describe_with)(features, target, task.kind, task.metric)
        labels = (
            positions_of(holdout[task.target], problem.classes)
            if problem.classes
            else quantities(holdout[task.target])
        )
        return cls(task, problem, metadata, labels)

    def holdout_loss(self, predictions: np.ndarray) -> float:
        return self.problem.metric.loss(self._labels, predictions)

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.problem.fingerprint, self._labels)


def split_rows(count: int, protocol: Protocol) -> tuple[np.ndarray, np.ndarray]:
    """Positions of the training and the held-out rows. Labels are not used, so there are no strata."""
    order = np.random.default_rng(protocol.split_seed).permutation(count)
    held_out = min(max(2, round(count * protocol.holdout_share)), protocol.max_holdout_rows or count)
    return np.sort(order[held_out:][: protocol.max_rows]), np.sort(order[:held_out])


def features_of(task: Task, frame: pd.DataFrame) -> pd.DataFrame:
    return frame.drop(columns=[task.target, task.id_column], errors="ignore")


class Benchmark:
    def __init__(self, run: Run, protocol: Protocol, tasks: Sequence[TaskChoice]) -> None:
        self.run, self.protocol = run, protocol
        self.tasks = {task.name: task for task in suites.select(protocol.suite, tasks)}
        self._splits: dict[str, Split] = {}
        self._recorded: dict[str, str] = {}

    @classmethod
    def open(cls, run: Run) -> Self:
        """The benchmark as notebook 03 defined it."""
        saved = run.json("03_kaggle_metadata/protocol")
        own = {name: Task(**fields) for name, fields in saved.get("own_tasks", {}).items()}
        benchmark = cls(run, Protocol(**saved["protocol"]), [own.get(name, name) for name in saved["splits"]])
        benchmark._recorded = saved["splits"]
        return benchmark

    def save(self) -> None:
        splits = {name: self.split(name).fingerprint for name in self.tasks}
        saved = {"protocol": self.protocol.model_dump(), "splits": splits}
        if own := {name: task.model_dump() for name, task in self.tasks.items() if task.suite == suites.OWN}:
            saved["own_tasks"] = own
        self.run.save_json("protocol", saved)

    def chosen(self, names: list[str] | None) -> list[str]:
        """The named tasks that are present, or all of them. Absent ones are listed."""
        if names is None:
            return list(self.tasks)
        wanted = list(dict.fromkeys(names))
        if absent := [name for name in wanted if name not in self.tasks]:
            suites.select(self.protocol.suite, absent)  # refuses a name that is only misspelt
            print(f"Left out, since 03_kaggle_metadata does not have them: {', '.join(absent)}.")
        return [name for name in wanted if name in self.tasks]

    def split(self, name: str) -> Split:
        if name not in self._splits:
            task = self.tasks[name]
            split = Split.of(task, suites.read_training_file(task, self.run.data), self.protocol)
            if self._recorded.get(name, split.fingerprint) != split.fingerprint:
                raise ValueError(
                    f"{name}'s rows have changed. Run {self.run.how_to_make('03_kaggle_metadata')}."
                )
            self._splits[name] = split
        return self._splits[name]

    def rows(self, name: str) -> pd.DataFrame:
        """A task's training rows as its file has them."""
        frame = suites.read_training_file(self.tasks[name], self.run.data)
        return frame.iloc[split_rows(len(frame), self.protocol)[0]]

    def stamp(self, name: str) -> list[Any]:
        """All that decides a score on a task, apart from the configurations."""
        limits = self.protocol.model_dump(include={"cost_limit", "deadline", "blend_steps"})
        libraries = [library_versions(family) for family in SPACE.grids]
        return [self.split(name).fingerprint, limits, blending_version(), SPACE.grids, libraries]

    @contextmanager
    def trainer(self) -> Iterator[Trainer]:
        with closing(study_workers()) as workers:
            yield Trainer(workers, self.run.store, self.protocol.cost_limit, self.protocol.deadline)


def study_workers() -> Workers:
    """The cluster at SCHEDULER, or else WORKERS processes on this machine."""
    return open_workers(os.environ.get("SCHEDULER"), Workers(allowed_cores()))
