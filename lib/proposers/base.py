"""The one path that every method takes: propose, train, and perhaps propose again."""

from collections.abc import Callable, Sequence
from typing import Protocol

from lib.ensemble.problem import Problem
from lib.ensemble.space import Config
from lib.ensemble.trainer import Trainer
from lib.ensemble.trial import Trial

ENSEMBLE_SIZE = 10

# Given the trials so far, a proposer names the next configurations, or none when it has finished.
Proposer = Callable[[Sequence[Trial]], Sequence[Config]]


class TimedProposer(Protocol):
    @property
    def seconds(self) -> Sequence[float]:
        """The CPU time that went into each configuration."""

    def __call__(self, trials: Sequence[Trial]) -> Sequence[Config]: ...


def run_proposer(proposer: Proposer, problem: Problem, trainer: Trainer) -> list[Trial]:
    trials: list[Trial] = []
    while configs := proposer(trials):
        trials += trainer.train(problem, configs)
    return trials


def fixed(configs: Sequence[Config]) -> Proposer:
    """A proposer that looks at no score."""
    return lambda trials: configs[len(trials) :]
