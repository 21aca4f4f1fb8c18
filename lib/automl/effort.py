"""What is trained for an effort or a time limit: batches of models, each raced against the blend so far."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np

from lib.automl.options import Options
from lib.ensemble.blending import Blend, blend
from lib.ensemble.folds import enough_rows
from lib.ensemble.problem import Problem
from lib.ensemble.space import Config, distinct
from lib.ensemble.trainer import Trainer
from lib.ensemble.trial import Trial
from lib.proposers.efforts import COSTLY, has_many_rows, slower, suited

SLOWER_ROUNDS = {"best": 2, None: 3}  # None is a time limit alone
BATCH, SLOWER_BATCH = 4, 2  # a batch that the time limit cuts short is lost
LEAST_GAIN = 3e-4  # a round that lowers the loss by a smaller share has stalled
LEAST_WEIGHT = 0.08  # of a member that is worth training more slowly


@dataclass
class Progress:
    trainer: Trainer
    problem: Problem
    by_identity: dict[str, Trial] = field(default_factory=dict)
    blend: Blend | None = None
    notes: list[str] = field(default_factory=list)
    last_seconds: float = 0.0
    fits: int = 0

    @property
    def trials(self) -> list[Trial]:
        """In the order of the blend's weights."""
        return list(self.by_identity.values())

    def members(self, least_weight: float = 0.0) -> list[Config]:
        """The heaviest first."""
        weights = self.blend.weights if self.blend else np.empty(0)
        order = np.argsort(-weights, kind="stable")
        return [self.trials[number].config for number in order if weights[number] > least_weight]

    def add(self, configs: Sequence[Config]) -> bool:
        """Race these against those trained so far. False once the time is up."""
        trained = [trial.config for trial in self.trials if trial.trained]
        return self._train([*trained, *configs], None)

    def run_all_folds(self) -> bool:
        """A large table's races stop at enough rows to judge by. More folds still make a better bag."""
        done = self.problem.folds_needed(enough_rows(len(self.problem.classes)))
        return done == self.problem.n_folds or self._train(self.members(), self.problem.n_folds)

    def _train(self, configs: list[Config], folds: int | None) -> bool:
        started, before, shown = time.time(), self.fits, self.trainer.on_fit
        if self.blend and started + self.last_seconds / 2 > self.trainer.ends:
            return False

        def on_fit(done: int, expected: int) -> None:
            self.fits = before + done
            shown(self.fits, before + expected)

        steps = self.trainer.race_steps
        trainer = replace(self.trainer, on_fit=on_fit, race_steps=0 if folds else steps)
        trials = {
            key: replace(trial, status="dropped") if trial.trained else trial
            for key, trial in self.by_identity.items()
        } | {trial.config.identity: trial for trial in trainer.train(self.problem, configs, folds)}
        blended = blend(self.problem, list(trials.values()), steps, smooth=True)
        if not self.blend or (blended and len(blended.rows) >= len(self.blend.rows)):
            self.by_identity, self.blend = trials, blended
        self.last_seconds = time.time() - started
        return time.time() <= self.trainer.ends


def run(
    trainer: Trainer, problem: Problem, first: Sequence[Config], later: Sequence[Config], options: Options
) -> Progress:
    """`first` is trained at every effort. With nothing for `later`, there is nothing to spend more on."""
    progress, effort = Progress(trainer, problem), options.effort or (None if options.time_limit else "fast")
    if not progress.add(first):
        done = max(len(trial.models) for trial in progress.trials if trial.trained) if progress.blend else 0
        wanted = problem.folds_needed(enough_rows(len(problem.classes)))
        progress.notes.append(f"The time limit ended training, with {done} of {wanted} folds done.")
    elif later and effort != "fast":
        if problem.in_time_order:  # the blend's members must then be trained again, on all periods
            progress.trainer = replace(trainer, ends=(time.time() + trainer.ends) / 2)
        ending = _go_on(progress, later, effort)
        if ending == TIME_IS_UP or effort is None:
            progress.notes.append(f"{ending}, after {len(progress.trials)} models.")
    return progress


TIME_IS_UP = "The time limit ended training"


def _go_on(progress: Progress, later: Sequence[Config], effort: str | None) -> str:
    """Go down the list, add the costly models, train the members more slowly, and run every fold.

    Returns what ended it.
    """
    costly, rounds = [], 0
    if effort in SLOWER_ROUNDS:
        costly = suited(COSTLY, progress.problem)
        # On many rows a slower round takes longer than all before it, so only a time limit buys one.
        rounds = 0 if effort and has_many_rows(progress.problem) else SLOWER_ROUNDS[effort]

    def batches(configs: Sequence[Config], size: int) -> Iterator[list[Config]]:
        new = [config for config in distinct(configs) if config.identity not in progress.by_identity]
        return (new[start : start + size] for start in range(0, len(new), size))

    if not all(map(progress.add, chain(batches(later, BATCH), batches(costly, SLOWER_BATCH)))):
        return TIME_IS_UP
    ending = "Training ended before the time limit, since every model had been tried"
    for _ in range(rounds if progress.blend else 0):
        before = progress.blend
        if not all(map(progress.add, batches([*map(slower, progress.members(LEAST_WEIGHT))], SLOWER_BATCH))):
            return TIME_IS_UP
        if before and progress.blend and before.loss - progress.blend.loss <= LEAST_GAIN * abs(before.loss):
            ending = "Training ended before the time limit, since the score had stopped improving"
            break
    return ending if progress.run_all_folds() else TIME_IS_UP
