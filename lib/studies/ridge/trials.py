"""The trials that every method sees: sets of solved tasks, each with its own targets."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lib.studies.ridge.tasks import Tasks, as_grid, draw_tasks, oracle_errors, regrets_of

VERSION = 1
SUPPORT, TARGETS, POPULATION = range(3)  # separate streams of one seed


@dataclass(frozen=True)
class SupportSet:
    """At each k a method is shown the first k solved tasks, and asked about every target."""

    number: int
    solved: Tasks
    best: np.ndarray  # each solved task's best penalty, as an index into the grid
    targets: Tasks
    regrets: np.ndarray  # (targets, penalties)


@dataclass(frozen=True)
class Trials:
    sets: list[SupportSet]
    ks: list[int]
    grid: np.ndarray
    seed: int
    dimension: int

    def score(self, choices: pd.DataFrame) -> pd.DataFrame:
        """Turn `choice`, an index into the grid, into `penalty` and `regret`.

        An "invalid" row gets the expected regret of a uniform guess, and a "too long" row gets none.
        """
        regrets = np.stack([each.regrets for each in self.sets])[choices["support_set"], choices["target"]]
        chosen = choices["choice"].astype(float).fillna(0).to_numpy(int)
        valid, invalid = choices["status"] == "ok", choices["status"] == "invalid"
        regret = np.select(
            [valid, invalid], [regrets[np.arange(len(chosen)), chosen], regrets.mean(1)], np.nan
        )
        return choices.drop(columns="choice").assign(
            penalty=np.where(valid, self.grid[chosen], np.nan), regret=regret
        )


def draw_trials(
    support_sets: int,
    targets_per_set: int,
    ks: Sequence[int],
    grid: Sequence[float],
    seed: int,
    dimension: int = 2,
) -> Trials:
    """More sets, more targets or a larger k extend these trials, so stored replies stay of use."""
    if support_sets < 1 or targets_per_set < 1:
        raise ValueError("support_sets and targets_per_set must be at least 1.")
    if not ks or min(ks) < 0:
        raise ValueError(f"ks must list numbers of solved tasks, from 0 up, not {ks}.")
    penalties, sets = as_grid(grid), []
    for number in range(support_sets):
        solved = draw_tasks(max(ks), (seed, number, SUPPORT), dimension)
        targets = draw_tasks(targets_per_set, (seed, number, TARGETS), dimension)
        best = oracle_errors(solved, penalties).argmin(1)
        sets.append(SupportSet(number, solved, best, targets, regrets_of(oracle_errors(targets, penalties))))
    return Trials(sets, sorted(set(ks)), penalties, seed, dimension)
