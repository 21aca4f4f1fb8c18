"""Cross-validated bagging of configurations, through the store."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from lib.ensemble.blending import greedy_weights, weighted_average
from lib.ensemble.cost import estimate_seconds
from lib.ensemble.families import FAMILIES
from lib.ensemble.fitting import fit_fold
from lib.ensemble.problem import Problem
from lib.ensemble.space import Config
from lib.ensemble.workers import Workers
from lib.store import Entry, Store, code_version, digest

RECIPE = [
    Path(__file__).with_name(name)
    for name in ("families", "encoding.py", "fitting.py", "fold_model.py", "bagging.py")
]


@dataclass(frozen=True, eq=False)
class Trial:
    """A configuration trained on every fold, or the reason why it was not."""

    config: Config
    cost: float  # the estimate for one fit, in seconds
    status: str = "trained"  # or "refused", or "failed"
    reason: str = ""
    loss: float = np.nan  # of the out-of-fold predictions
    out_of_fold: np.ndarray = field(default_factory=lambda: np.empty(0))
    queries: np.ndarray = field(default_factory=lambda: np.empty(0))  # averaged over the fits
    seconds: float = 0.0  # CPU time when it was trained, whether now or earlier
    learner_seconds: float = 0.0

    @property
    def trained(self) -> bool:
        return self.status == "trained"


@dataclass(frozen=True, eq=False)
class Blend:
    weights: np.ndarray  # one for each trial, and 0 for those that were not trained
    loss: float  # out of fold
    queries: np.ndarray


def blend(problem: Problem, trials: Sequence[Trial], steps: int) -> Blend | None:
    """Blend the trials that were trained. None if there is none."""
    if not (trained := [position for position, trial in enumerate(trials) if trial.trained]):
        return None
    out_of_fold = [trial.out_of_fold for trial in trials]
    weights = np.zeros(len(trials))
    weights[trained] = greedy_weights(
        [out_of_fold[i] for i in trained], problem.target, problem.metric, steps
    )
    loss = problem.metric.loss(problem.target, weighted_average(out_of_fold, weights))
    return Blend(weights, loss, weighted_average([trial.queries for trial in trials], weights))


@dataclass(frozen=True)
class Trainer:
    workers: Workers = field(default_factory=Workers)
    store: Store = field(default_factory=Store)
    cost_limit: float = np.inf  # estimated seconds of one fit
    deadline: float = np.inf  # CPU seconds of one fit
    seed: int = 0
    _in_training: dict[str, threading.Lock] = field(default_factory=lambda: defaultdict(threading.Lock))

    def train(self, problem: Problem, configs: Sequence[Config]) -> list[Trial]:
        costs = [estimate_seconds(config, problem) for config in configs]
        keys = [model_key(problem, config, self.seed, float(self.deadline)) for config in configs]
        # The dearest go first, so that no core is left alone with a long fit at the end.
        order = sorted(range(len(configs)), key=lambda position: -costs[position])
        allowed = {keys[i]: configs[i] for i in order if costs[i] <= self.cost_limit}
        with ExitStack() as held:  # another thread that wants the same model waits, then finds it stored
            for key in sorted(allowed):
                held.enter_context(self._in_training[key])
            bags = self._bags(problem, allowed)
        return [
            self._trial(problem, config, cost, bags.get(key))
            for config, cost, key in zip(configs, costs, keys, strict=True)
        ]

    def _bags(self, problem: Problem, configs: dict[str, Config]) -> dict[str, Entry]:
        """Each fit is stored as it ends. Once a model has them all, their average takes their place."""
        bags = {key: bag for key in configs if (bag := self.store.get("fits", key))}
        fits: dict[str, dict[int, Entry]] = {key: {} for key in configs if key not in bags}

        def collect(key: str, fit: int, result: Entry) -> None:
            fits[key][fit] = result
            if len(fits[key]) == problem.n_fits:
                bags[key] = _average(problem, fits.pop(key))
                self.store.put("fits", key, bags[key])
                for each in range(problem.n_fits):
                    self.store.discard("fits", f"{key}-{each}")

        units = []
        for key, fit in [(key, fit) for key in fits for fit in range(problem.n_fits)]:
            if result := self.store.get("fits", f"{key}-{fit}"):
                collect(key, fit, result)
            else:
                units.append((key, fit))
        jobs = [
            (self.workers.share(problem), configs[key], fit, self.seed, self.deadline) for key, fit in units
        ]
        for position, result in self.workers.map(_fit_shared, jobs):
            key, fit = units[position]
            self.store.put("fits", f"{key}-{fit}", result)
            collect(key, fit, result)
        return bags

    def _trial(self, problem: Problem, config: Config, cost: float, bag: Entry | None) -> Trial:
        if bag is None:
            reason = f"a fit is estimated at {cost:.3g} s, past the limit of {self.cost_limit:g} s"
            return Trial(config, cost, "refused", reason)
        if "reason" in bag:
            return Trial(config, cost, "failed", **bag)
        return Trial(config, cost, loss=problem.metric.loss(problem.target, bag["out_of_fold"]), **bag)


def model_key(problem: Problem, config: Config, *settings: Any) -> str:
    """A hash of all that decides a configuration's fits."""
    recipe = code_version(*RECIPE), library_versions(config.family)
    return digest(problem.fingerprint, config.identity, settings, recipe)


def _fit_shared(table: Any, *arguments: Any) -> Entry:
    return fit_fold(table if isinstance(table, Problem) else table.fetch(), *arguments)


def _average(problem: Problem, fits: dict[int, Entry]) -> Entry:
    results = [fits[fit] for fit in range(problem.n_fits)]
    times = {name: sum(result[name] for result in results) for name in ("seconds", "learner_seconds")}
    if failures := [result["failure"] for result in results if "failure" in result]:
        return times | {"reason": failures[0]}
    out_of_fold = np.zeros((len(problem.target), *results[0]["left_out"].shape[1:]))
    for fit, result in enumerate(results):
        out_of_fold[problem.predicted_rows(fit)] += result["left_out"]
    return times | {
        "out_of_fold": (out_of_fold / len(problem.folds)).astype(results[0]["left_out"].dtype),
        "queries": np.mean([result["queries"] for result in results], axis=0),
    }


@cache
def library_versions(family: str) -> list[str]:
    """Read from the packages' records: importing LightGBM beside torch can crash on macOS."""
    names = (*FAMILIES[family].DISTRIBUTIONS, "numpy")
    return [found.version for name in names for found in metadata.distributions(name=name)]
