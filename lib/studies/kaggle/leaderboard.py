"""A competition's private leaderboard, and the paper's p_rank on it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from lib.store import atomic
from lib.studies.suites import Task, folder_of
from lib.tables.metrics import METRICS, percent_beaten

TOLERANCE = 0.01  # of the paper's count of teams: Kaggle removes one now and then


def path_of(task: Task, data: Path) -> Path:
    return folder_of(task, data) / "leaderboard.csv"


def save(task: Task, data: Path, scores: Sequence[float]) -> None:
    _check_size(task, len(scores), f"{task.name}: the leaderboard that Kaggle sent")
    with atomic(path_of(task, data)) as scratch:
        pd.DataFrame({"rank": range(1, len(scores) + 1), "score": scores}).to_csv(scratch, index=False)


def read(task: Task, data: Path) -> np.ndarray:
    path = path_of(task, data)
    remedy = "Remove it, and run `make kaggle-data`."
    try:
        cells = pd.read_csv(path, usecols=["rank", "score"], dtype=str)["score"].dropna()
        scores = np.array([float(cell) for cell in cells])  # as our own score is parsed, so that ties tie
    except ValueError as error:
        raise ValueError(f"{path} must hold numbers under the header rank,score: {error}. {remedy}") from None
    _check_size(task, len(scores), str(path), remedy)
    return scores


def p_rank(task: Task, score: float, field: np.ndarray) -> float:
    """The percentage of the teams that `score` strictly beats."""
    sign = -1 if METRICS[task.metric].higher_is_better else 1
    return percent_beaten(sign * score, sign * field)


def _check_size(task: Task, teams: int, name: str, remedy: str = "It was not saved.") -> None:
    if task.teams and abs(teams - task.teams) > TOLERANCE * task.teams:
        raise ValueError(f"{name} has {teams} teams, and the paper counts {task.teams}. {remedy}")
