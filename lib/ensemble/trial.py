"""A configuration trained on a problem's folds, or the reason why it was not."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from lib.ensemble.fold_model import FoldModel
from lib.ensemble.problem import Problem
from lib.ensemble.space import Config
from lib.store import Entry


@dataclass(frozen=True, eq=False)
class Trial:
    config: Config
    cost: float  # the estimate for one fit, in seconds
    # Or "refused" as too costly, "sat out" (no such loss), "failed", "dropped" from a race, "out of time".
    status: str = "trained"
    reason: str = ""
    loss: float = np.nan  # of the out-of-fold predictions
    rows: np.ndarray = field(default_factory=lambda: np.empty(0, int))  # that its folds were validated on
    out_of_fold: np.ndarray = field(default_factory=lambda: np.empty(0))  # for those rows
    queries: np.ndarray = field(default_factory=lambda: np.empty(0))  # averaged over the fits
    models: list[FoldModel] = field(default_factory=list)  # one for each fit, if they were kept
    seconds: float = 0.0  # CPU time when it was trained, whether now or earlier
    learner_seconds: float = 0.0

    @property
    def trained(self) -> bool:
        return self.status == "trained"


def bagged(problem: Problem, fits: Sequence[Entry]) -> Entry:
    """The fields of a trial, from the results of its first fits."""
    times = {name: sum(result[name] for result in fits) for name in ("seconds", "learner_seconds")}
    if failures := [result["failure"] for result in fits if "failure" in result]:
        return times | {"status": "failed", "reason": failures[0]}
    first = fits[0]["left_out"]
    total, counts = np.zeros((len(problem.target), *first.shape[1:])), np.zeros(len(problem.target))
    for fit, result in enumerate(fits):
        total[left_out := problem.predicted_rows(fit)] += result["left_out"]
        counts += left_out
    rows = np.flatnonzero(counts)
    out_of_fold = (total[rows].T / counts[rows]).T.astype(first.dtype, order="C")
    return times | {
        "rows": rows,
        "out_of_fold": out_of_fold,
        "loss": problem.scorer(rows).loss(problem.target[rows], out_of_fold),
        "queries": np.mean([result["queries"] for result in fits], axis=0),
        "models": [result["model"] for result in fits if "model" in result],
    }
