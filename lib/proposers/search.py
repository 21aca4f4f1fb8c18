"""Searches: a rule picks the family of each round, and HEBO picks its hyperparameters."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata

import numpy as np

from lib.ensemble.blending import blend
from lib.ensemble.problem import Problem
from lib.ensemble.space import Config, Space
from lib.ensemble.trainer import Trainer
from lib.ensemble.trial import Trial
from lib.proposers import hebo
from lib.store import digest, generator

VERSION = 1
FamilyRule = Callable[[Sequence[str], Sequence[Trial], np.random.Generator], str]


@dataclass(frozen=True)
class Search:
    """A proposer. Each step has its own seed, so a longer search begins as a shorter one does."""

    space: Space
    rule: FamilyRule
    budget: int
    name: str  # seeds it: searches of other tasks, methods and seeds draw other points
    trainer: Trainer
    batch: int = 1
    seconds: list[float] = field(default_factory=list)  # what each suggestion cost

    def __call__(self, trials: Sequence[Trial]) -> list[Config]:
        if (count := min(self.batch, self.budget - len(trials))) <= 0:
            return []
        rng = generator(self.name, len(trials))
        family = self.rule(list(self.space.grids), trials, rng)
        own = [position for position, trial in enumerate(trials) if trial.config.family == family]
        question = (
            {name: len(values) for name, values in self.space.grid(family).items()},
            [self.space.indices(trials[position].config) for position in own],
            penalised_losses(trials)[own].tolist(),
            count,
            int(rng.integers(2**31)),
        )
        key = digest(question, version())
        if (answer := self.trainer.store.get("suggestions", key)) is None:
            # On macOS torch can crash beside LightGBM, so there it stays out of the workers.
            on_mac = sys.platform == "darwin"
            answer = hebo.suggest(*question) if on_mac else self.trainer.workers.call(hebo.suggest, *question)
            self.trainer.store.put("suggestions", key, answer)
        self.seconds.extend([answer["seconds"] / count] * count)
        return [self.space.at(family, point) for point in answer["points"]]


@cache
def version() -> str:
    """Names the code that decides what a search suggests."""
    libraries = [metadata.version(name) for name in ("HEBO", "pymoo", "gpytorch", "torch")]
    return digest(libraries, VERSION, hebo.VERSION)


def penalised_losses(trials: Sequence[Trial]) -> np.ndarray:
    """A model that was refused or failed counts as the worst one seen, so that searches steer away."""
    worst = max((trial.loss for trial in trials if trial.trained), default=1.0)
    return np.array([trial.loss if trial.trained else worst for trial in trials])


def any_family(families: Sequence[str], trials: Sequence[Trial], rng: np.random.Generator) -> str:
    return families[int(rng.integers(len(families)))]


def only(family: str) -> FamilyRule:
    return lambda families, trials, rng: family


def max_ucb(alpha: float) -> FamilyRule:
    """Balef et al. 2025: each family once, then the best scaled reward plus a shrinking bonus."""

    def rule(families: Sequence[str], trials: Sequence[Trial], rng: np.random.Generator) -> str:
        if len(trials) < len(families):
            return families[len(trials)]
        rewards = -penalised_losses(trials)
        scaled = 0.01 + 0.98 * (rewards - rewards.min()) / (np.ptp(rewards) or 1)
        pulls = [scaled[[trial.config.family == family for trial in trials]] for family in families]
        bounds = [own.max() + (alpha * np.log(len(trials) + 1) / len(own)) ** 2 for own in pulls]
        return families[bounds.index(max(bounds))]

    return rule


def by_contribution(problem: Problem, batch: int, steps: int) -> FamilyRule:
    """The long search's rule: two rounds each, then the family whose weight in the blend came cheapest.

    The authors divide by the time spent. We divide by its estimate, which no clock can change.
    """

    def rule(families: Sequence[str], trials: Sequence[Trial], rng: np.random.Generator) -> str:
        rounds = len(trials) // batch
        if rounds < 2 * len(families) or (blended := blend(problem, trials, steps)) is None:
            return families[rounds % len(families)]
        # A refused model takes no time but does take a turn, so it is charged the average.
        average = np.mean([trial.cost for trial in trials if trial.trained])
        costs = np.array([trial.cost if trial.trained else average for trial in trials])
        members = [[trial.config.family == family for trial in trials] for family in families]
        returns = [(blended.weights[own].sum() + 0.1) / costs[own].sum() for own in members]
        return families[returns.index(max(returns))]

    return rule
