"""The one trainer. It sends each configuration on each fold to the workers, and stores what comes back."""

import math
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import metadata
from itertools import count
from typing import Any

import numpy as np

from lib.ensemble import fitting
from lib.ensemble.blending import blend
from lib.ensemble.cost import estimate_seconds
from lib.ensemble.families import FAMILIES
from lib.ensemble.fitting import Clock, fit_fold
from lib.ensemble.fold_model import FoldModel
from lib.ensemble.folds import enough_rows
from lib.ensemble.problem import Problem
from lib.ensemble.recipes import RECIPES
from lib.ensemble.space import Config
from lib.ensemble.trial import Trial, bagged
from lib.ensemble.workers import Workers
from lib.store import Entry, Store, digest

ROWS_TO_JUDGE = 3_000  # a cut on fewer validation rows drops good models, and saves little time


@dataclass(frozen=True)
class Trainer:
    workers: Workers = field(default_factory=Workers)
    store: Store = field(default_factory=Store)
    cost_limit: float = math.inf  # estimated seconds of one fit
    deadline: float = math.inf  # CPU seconds of one fit
    seed: int = 0
    keep_models: bool = False
    # Racing: all run the first folds, and only those with weight in a blend of so many steps run the rest.
    race_steps: int = 0
    ends: float = math.inf  # the `time.time()` at which a time limit stops training
    on_fit: Callable[[int, int], None] = lambda done, expected: None
    _in_training: dict[str, threading.Lock] = field(default_factory=lambda: defaultdict(threading.Lock))
    _held: dict[str, dict[int, Entry]] = field(
        default_factory=dict
    )  # kept models, which a later call may reuse

    def train(self, problem: Problem, configs: Sequence[Config], n_fits: int | None = None) -> list[Trial]:
        """A trial for each configuration. Those that are `trained` were all validated on the same rows."""
        keys = [self._key(problem, config) for config in configs]
        costs = {key: estimate_seconds(config, problem) for key, config in zip(keys, configs, strict=True)}
        suited = {
            key: config
            for key, config in zip(keys, configs, strict=True)
            if problem.objective.suits(FAMILIES[config.family])
        }
        allowed = {key: config for key, config in suited.items() if costs[key] <= self.cost_limit}
        with ExitStack() as held:  # another thread that wants the same model waits, then finds it stored
            for key in sorted(allowed):
                held.enter_context(self._in_training[key])
            run = _Run(self, problem, allowed, costs)
            trials = run.race() if self.race_steps else run.trials(allowed, n_fits or problem.n_fits)
        too_costly = "a fit is estimated at {:.3g} s, past the limit of {:g} s"
        return [
            replace(trials[key], config=config)
            if key in trials
            else Trial(config, costs[key], "refused", too_costly.format(costs[key], self.cost_limit))
            if key in suited
            else Trial(config, costs[key], "sat out", f"it has no {problem.objective.loss} loss")
            for key, config in zip(keys, configs, strict=True)
        ]

    def _key(self, problem: Problem, config: Config) -> str:
        """A hash of all that decides a configuration's fits."""
        versions = fitting.VERSION, RECIPES[config.recipe].VERSION, FAMILIES[config.family].VERSION
        settings = self.seed, float(self.deadline)
        return digest(problem.key, config.identity, settings, versions, library_versions(config.family))


class _Run:
    """The fits of one call of `train`, each of which is run or fetched once."""

    def __init__(
        self, trainer: Trainer, problem: Problem, configs: dict[str, Config], costs: dict[str, float]
    ) -> None:
        self.trainer, self.problem, self.configs, self.costs = trainer, problem, configs, costs
        self.section = "models" if trainer.keep_models else "fits"
        self.fits: dict[str, dict[int, Entry]] = {
            key: trainer._held.setdefault(key, {}) if trainer.keep_models else {} for key in configs
        }
        self.done = 0

    def race(self) -> dict[str, Trial]:
        problem = self.problem
        folds = problem.folds_needed(enough_rows(len(problem.classes)))
        first = min(folds, problem.folds_needed(ROWS_TO_JUDGE))
        trials = self.trials(self.configs, first, later=(folds - first) * math.ceil(len(self.configs) / 2))
        steps = self.trainer.race_steps
        if first == folds or not (blended := blend(problem, list(trials.values()), steps, smooth=True)):
            return trials
        weights = dict(zip(trials, blended.weights, strict=True))
        finals = self.trials([key for key in trials if weights[key] or len(self.fits[key]) >= folds], folds)
        if not any(trial.trained for trial in finals.values()):
            return trials
        return {
            key: replace(each, status="dropped") if each.trained else each for key, each in trials.items()
        } | finals

    def trials(self, keys: Iterable[str], n_fits: int, later: int = 0) -> dict[str, Trial]:
        """On the first `n_fits`, or on as many of them as all finished before the time ran out."""
        keys, store = list(keys), self.trainer.store
        # Where only predictions are kept, the average of a model's fits takes their place in the store.
        compact = not self.trainer.keep_models and n_fits == self.problem.n_fits
        bags = {key: bag for key in keys if compact and (bag := store.get("fits", key))}
        for key in self._fit([key for key in keys if key not in bags], n_fits, later):
            if compact and not any(result.get("hurried") for result in self.fits[key].values()):
                bags[key] = bagged(self.problem, [self.fits[key].pop(fit) for fit in range(n_fits)])
                store.put("fits", key, bags[key])
                for fit in range(n_fits):
                    store.discard("fits", f"{key}-{fit}")
        begun = {key: fits for key in keys if 0 in (fits := self.fits[key])}
        failed = {key for key, fits in begun.items() if any("failure" in each for each in fits.values())}
        whole = [fits for key, fits in begun.items() if key not in failed]
        shared = next(fit for fit in count() if fit == n_fits or any(fit not in fits for fits in whole))
        for key, fits in begun.items():
            bags[key] = bagged(
                self.problem, [fits[fit] for fit in (sorted(fits) if key in failed else range(shared))]
            )
        return {
            key: Trial(self.configs[key], self.costs[key], **bags.get(key, {"status": "out of time"}))
            for key in keys
        }

    def _fit(self, keys: list[str], n_fits: int, later: int) -> Iterable[str]:
        """Yield each key once it has all its fits. Each fit is stored as it ends."""
        trainer, units = self.trainer, []
        if trainer.ends == math.inf and not trainer.keep_models:
            keys = sorted(
                keys, key=lambda key: -self.costs[key]
            )  # so that no core ends alone with a long fit
        for key, fit in [(key, fit) for fit in range(n_fits) for key in keys if fit not in self.fits[key]]:
            if result := self._stored(key, fit):
                self.fits[key][fit] = result
            else:
                units.append((key, fit))
        yield from [key for key in keys if len(self.fits[key]) == n_fits]
        clock, expected = Clock(trainer.deadline, trainer.ends), self.done + len(units) + later
        table = trainer.workers.share(self.problem) if units else None
        # However short the time limit, there is one model.
        needed = None if any(self.fits.values()) else 0
        jobs = [
            (table, self.configs[key], fit, trainer.seed, clock, trainer.keep_models, position == needed)
            for position, (key, fit) in enumerate(units)
        ]
        modules = [self.configs[key].modules for key, _ in units]
        for position, result in trainer.workers.map(_fit_shared, jobs, modules, clock.stop):
            key, fit = units[position]
            if result and not (
                result.get("hurried") and fit
            ):  # a later fold that was cut short would spoil its bag
                self._keep(key, fit, result)
                yield from [key] * (len(self.fits[key]) == n_fits)
            self.done += 1
            trainer.on_fit(self.done, expected)

    def _stored(self, key: str, fit: int) -> Entry | None:
        result = self.trainer.store.get(self.section, f"{key}-{fit}")
        return (
            result | {"model": FoldModel.load(result["model"].tobytes())}
            if result and "model" in result
            else result
        )

    def _keep(self, key: str, fit: int, result: Entry) -> None:
        self.fits[key][fit] = result
        if self.trainer.store.folder and not result.get("hurried") and self.configs[key].family != "extra":
            saved = {"model": np.frombuffer(result["model"].dump(), np.uint8)} if "model" in result else {}
            self.trainer.store.put(self.section, f"{key}-{fit}", result | saved)


def _fit_shared(
    table: Any, config: Config, fit: int, seed: int, clock: Clock, keep: bool, needed: bool
) -> Entry | None:
    if clock.is_up() and not needed:
        return None
    result = fit_fold(table if isinstance(table, Problem) else table.fetch(), config, fit, seed, clock)
    if not keep:
        result.pop("model", None)
    return result


@cache
def library_versions(family: str) -> list[str]:
    """Read from the packages' records: importing LightGBM beside torch can crash on macOS."""
    names = (*FAMILIES[family].DISTRIBUTIONS, "numpy")
    return [found.version for name in names for found in metadata.distributions(name=name)]
