"""Fit an ensemble to keep. All configurations run the first folds, and only those that earn weight go on.

Fits run on threads: the learners release the interpreter's lock, and a new process would spend longer on
its imports than most tables take to fit.
"""

import importlib
import itertools
import math
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field, replace

import joblib
import numpy as np

from lib.ensemble.bagging import model_key
from lib.ensemble.blending import greedy_weights, weighted_average
from lib.ensemble.families import FAMILIES
from lib.ensemble.fitting import one_blas_thread, train_fold
from lib.ensemble.fold_model import FoldModel
from lib.ensemble.problem import Problem, assign_folds
from lib.ensemble.space import Config
from lib.store import Entry, Store

BLEND_STEPS = 20
ROWS_TO_JUDGE = 3_000  # a cut on fewer left-out rows drops good models, and saves little time
ENOUGH_ROWS = 30_000  # once this many rows have been left out, further folds add time and little else
RANDOM_FOLDS = 5  # on which a blend that was chosen in time order is trained anew
ROWS_AT_ONCE = 20_000  # of a prediction, which bounds its memory


@dataclass(frozen=True)
class Ensemble:
    members: list[tuple[float, list[FoldModel]]]  # a weight, and a model for each fold

    def predict(self, features: np.ndarray, threads: int | None = None) -> np.ndarray:
        def predict(rows: np.ndarray) -> np.ndarray:
            bags = [
                np.mean([model.predict(rows) for model in models], 0, float) for _, models in self.members
            ]
            return weighted_average(bags, np.array([weight for weight, _ in self.members]))

        if len(features) < 500:
            return predict(features)
        threads = threads or joblib.cpu_count()
        pieces = np.array_split(features, threads * math.ceil(len(features) / ROWS_AT_ONCE / threads))
        with one_blas_thread(), ThreadPoolExecutor(threads) as pool:
            return np.concatenate(list(pool.map(predict, pieces)))


@dataclass
class Runner:
    """One configuration's record."""

    config: Config
    status: str = "out of time"  # or "blended", "no weight", "dropped" at the cut, or "failed"
    reason: str = ""  # of a failure
    weight: float = 0.0
    loss: float = math.nan  # on the rows that its folds left out, which are fewer if it was dropped
    seconds: float = 0.0
    fits: dict[int, tuple[np.ndarray, FoldModel]] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class Outcome:
    ensemble: Ensemble
    runners: list[Runner]
    rows: np.ndarray  # the positions of the rows that were left out
    out_of_fold: np.ndarray  # the blend's predictions for them
    loss: float


def _ensemble_of(runners: list[Runner], folds: range) -> Ensemble:
    return Ensemble(
        [(each.weight, [each.fits[fold][1] for fold in folds]) for each in runners if each.weight]
    )


class NothingFitted(RuntimeError):
    """Every configuration failed."""


def enough_rows(classes: int) -> float:
    """A fold costs more with each class, and each of its rows tells more, so fewer are left out."""
    return ENOUGH_ROWS / min(max(classes / 2, 1), 10)


def folds_needed(problem: Problem, rows: float | None = None) -> int:
    rows = rows or enough_rows(len(problem.classes))
    return min(problem.n_folds, math.ceil(rows / problem.predicted_rows(0).sum()))


class Race:
    """`on_fit(done, expected)` reports progress. `seconds` is a limit on the wall time of `run`."""

    def __init__(
        self,
        problem: Problem,
        threads: int | None = None,
        seconds: float = math.inf,
        store: Store | None = None,
        seed: int = 0,
        on_fit: Callable[[int, int], None] = lambda done, expected: None,
    ) -> None:
        self.problem, self.store, self.seed, self.on_fit = problem, store or Store(), seed, on_fit
        self.threads, self.seconds = threads or joblib.cpu_count(), seconds
        self._ends, self._done, self._abandoned = math.inf, 0, threading.Event()

    def run(self, configs: Sequence[Config]) -> Outcome:
        self._ends = time.monotonic() + self.seconds
        runners, folds = [Runner(config) for config in configs], folds_needed(self.problem)
        heats = folds_needed(self.problem, ROWS_TO_JUDGE)
        later = (folds - heats) * math.ceil(len(runners) / 2)
        self._fit(self.problem, runners, range(heats), later)
        if (first := self._blend(runners, runners, "dropped" if heats < folds else "no weight")) is None:
            raise NothingFitted(f"No model could be fitted. The first said: {runners[0].reason}")
        survivors = [runner for runner in runners if runner.weight]
        self._fit(self.problem, survivors, range(heats, folds))
        return (heats < folds and self._blend(survivors, runners, "no weight")) or first

    def on_random_folds(self, outcome: Outcome) -> Ensemble | None:
        """The blend's members trained anew, since folds in time order never learn from the latest rows.

        None if time runs out, or a member fails.
        """
        target = self.problem.target
        strata = target if self.problem.classes else np.zeros(len(target))
        assignment = assign_folds(strata, min(RANDOM_FOLDS, len(target)), 1, self.seed)
        problem = replace(self.problem, folds=assignment, in_time_order=False)
        runners = [Runner(each.config, weight=each.weight) for each in outcome.runners if each.weight]
        folds = range(folds_needed(problem))
        if not self._hurry():
            self._fit(problem, runners, folds)
        if self._hurry() or any(each.status == "failed" for each in runners):
            return None
        return _ensemble_of(runners, folds)

    def _blend(self, candidates: list[Runner], runners: list[Runner], otherwise: str) -> Outcome | None:
        """On the folds that all have finished, which a time limit may have made few."""
        if not (entrants := [each for each in candidates if 0 in each.fits and each.status != "failed"]):
            return None
        folds = next(fold for fold in itertools.count() if any(fold not in each.fits for each in entrants))
        for runner in candidates:
            runner.weight = 0.0
        problem = self.problem
        rows = np.concatenate([np.flatnonzero(problem.predicted_rows(fold)) for fold in range(folds)])
        target, metric = problem.target[rows], problem.metric
        if problem.weights is not None:
            metric = metric.weighted(problem.weights[rows])
        predictions = [np.concatenate([runner.fits[fold][0] for fold in range(folds)]) for runner in entrants]
        weights = greedy_weights(predictions, target, metric, BLEND_STEPS)
        for runner, weight, own in zip(entrants, weights, predictions, strict=True):
            runner.weight, runner.loss = float(weight), metric.loss(target, own)
            runner.status = "blended" if weight else otherwise
        blended = weighted_average(predictions, weights)
        return Outcome(
            _ensemble_of(entrants, range(folds)), runners, rows, blended, metric.loss(target, blended)
        )

    def _fit(self, problem: Problem, runners: list[Runner], folds: range, later: int = 0) -> None:
        units = [(runner, fold) for fold in folds for runner in runners]
        expected = self._done + len(units) + later
        with one_blas_thread(), ThreadPoolExecutor(self.threads) as pool:
            try:
                futures = []
                for position, (runner, fold) in enumerate(units):
                    # Imports stay on one thread, where they cannot deadlock, and overlap the first fits.
                    importlib.import_module(FAMILIES[runner.config.family].MODULE)
                    futures.append(
                        pool.submit(self._one, problem, runner, fold, is_first=position == fold == 0)
                    )
                for future in as_completed(futures):
                    future.result()
                    self._done += 1
                    self.on_fit(self._done, expected)
            except BaseException:
                self._abandoned.set()
                raise

    def _hurry(self) -> bool:
        return self._abandoned.is_set() or time.monotonic() > self._ends

    def _one(self, problem: Problem, runner: Runner, fold: int, is_first: bool) -> None:
        key = f"{model_key(problem, runner.config, self.seed)}-{fold}" if self.store.folder else ""
        result: Entry | None = self.store.get("models", key)
        if result:
            model = FoldModel.load(result["model"].tobytes()) if "model" in result else None
        elif self._hurry() and not is_first:  # however short the limit, there is one model
            return
        else:
            result, model = train_fold(problem, runner.config, fold, self.seed, hurry=self._hurry)
            if self._hurry() and fold:  # it was cut short, and would spoil its bag
                return
            if self.store.folder and not self._hurry():
                self.store.put(
                    "models",
                    key,
                    result | ({"model": np.frombuffer(model.dump(), np.uint8)} if model else {}),
                )
        runner.seconds += result["seconds"]
        if model:
            runner.fits[fold] = result["left_out"], model
        else:
            runner.status, runner.reason = "failed", result["failure"]
