"""The unit of parallel work: one configuration on one fold."""

import math
import threading
import time
from collections import OrderedDict
from dataclasses import dataclass, replace

import numpy as np

from lib.cores import one_blas_thread
from lib.ensemble.families import FAMILIES
from lib.ensemble.families.base import Deadline, Refused, Rows, Training
from lib.ensemble.fold_model import FoldModel, Output
from lib.ensemble.problem import Problem
from lib.ensemble.recipes import RECIPES
from lib.ensemble.recipes.base import Encoded, Memo, TrainingRows
from lib.ensemble.recipes.terms import terms_of
from lib.ensemble.space import Config
from lib.store import Entry

VERSION = 1
OUT_OF_MEMORY = ("bad_alloc", "bad alloc", "allocate", "out of memory")
FOLDS_KEPT = 4  # encoded folds that a process holds, for the configurations that share them


@dataclass
class Clock:
    """The limits on a fit."""

    deadline: float = math.inf  # in CPU seconds. A fit that passes it has failed
    ends: float = math.inf  # a `time.time()`. A fit that passes it keeps the rounds that it has

    def is_up(self) -> bool:
        return time.time() > self.ends

    def stop(self) -> None:
        self.ends = -math.inf


def fit_fold(problem: Problem, config: Config, fit: int, seed: int = 0, clock: Clock | None = None) -> Entry:
    """The model, and its predictions for the fold's validation rows and for the queries; or why it failed."""
    started, clock = time.thread_time(), clock or Clock()
    family, parameters = FAMILIES[config.family], config.parameters
    with one_blas_thread():
        fold = encoded_fold(problem, config.recipe, fit, seed + fit)
        training, output, constant = _training(problem, fold, "patience" in parameters, seed + fit, clock)
        prepared = time.thread_time()
        result: Entry
        try:
            learner = family.fit(parameters, training) if training else None
            model = FoldModel(config.family, fold.encoded.encoder, learner, output, constant, config.recipe)
            predictions = model.predict_encoded(fold.to_predict)
            if not (
                np.abs(predictions, dtype=float) < 1e150
            ).all():  # beyond that, a squared error is infinite too
                raise Refused("its predictions are not finite")
            left_out = np.count_nonzero(fold.left_out)
            result = {"model": model, "left_out": predictions[:left_out], "queries": predictions[left_out:]}
        except Exception as error:
            result = {"failure": _refusal(error, family.REFUSALS)}
    ended = time.thread_time()
    return result | {
        "seconds": ended - started,
        "learner_seconds": ended - prepared,
        "hurried": clock.is_up(),
    }


def _refusal(error: Exception, refusals: tuple[str, ...]) -> str:
    """A learner's reason for rejecting a model.

    Any other error is the machine's or ours, and stops the run.
    """
    name, text = type(error).__name__, str(error).strip()
    if isinstance(error, Refused):
        return text
    if name in refusals and any(sign in text.lower() for sign in OUT_OF_MEMORY):
        raise MemoryError(text) from error
    if name not in refusals or "no space left" in text.lower():
        raise error
    return f"{name}: {next(iter(text.splitlines()), '')}"


@dataclass(frozen=True)
class EncodedFold:
    kept: np.ndarray  # a mask of the training rows
    left_out: np.ndarray
    target: np.ndarray  # of every row, as learners see it. A class that the training rows lack is -1
    output: Output
    encoded: Encoded
    to_predict: np.ndarray  # the validation rows, and then the queries


_folds: OrderedDict[tuple[str, int, int], Memo] = OrderedDict()
_folds_lock = threading.Lock()


def encoded_fold(problem: Problem, recipe: str, fit: int, seed: int) -> EncodedFold:
    """The recipe fitted on a fold's training rows, once for all the configurations that use it."""
    with _folds_lock:
        memo = _folds.setdefault(key := (problem.key, fit, seed), Memo())
        _folds.move_to_end(key)
        while len(_folds) > FOLDS_KEPT:
            _folds.popitem(last=False)
    return memo.once(recipe, lambda: _encode(problem, recipe, fit, seed, memo))


def forget_folds() -> None:
    with _folds_lock:
        _folds.clear()
    terms_of.cache_clear()


def _encode(problem: Problem, recipe: str, fit: int, seed: int, memo: Memo) -> EncodedFold:
    kept, left_out = problem.training_rows(fit), problem.predicted_rows(fit)
    if problem.classes:
        present, numbers = np.unique(problem.target[kept]), np.full(len(problem.classes), -1)
        numbers[present] = range(len(present))
        target, output = numbers[problem.target], Output(len(problem.classes), tuple(present.tolist()))
    else:
        log = problem.metric.log_target
        target, output = np.log1p(problem.target) if log else problem.target, Output(log=log)
    objective = replace(problem.objective, n_classes=len(output.present))
    rows = TrainingRows(
        problem.table.take(kept), target[kept], _weights(problem, kept), objective, seed, memo
    )
    encoded = RECIPES[recipe].fit(rows)
    tables = [problem.table.take(left_out), *([] if problem.queries is None else [problem.queries])]
    return EncodedFold(kept, left_out, target, output, encoded, np.vstack(list(map(encoded.encoder, tables))))


def _weights(problem: Problem, rows: np.ndarray) -> np.ndarray | None:
    return None if problem.weights is None else problem.weights[rows] / problem.weights[rows].mean()


def _training(
    problem: Problem, fold: EncodedFold, stops_early: bool, seed: int, clock: Clock
) -> tuple[Training | None, Output, np.ndarray]:
    """What a learner gets, or None if there is nothing to learn; its target's scale; and its best
    constant.
    """
    target, output, n_classes = fold.target, fold.output, len(fold.output.present)
    if stops_early and not n_classes:  # the paper's models learn the target as it is
        mean, spread = target[fold.kept].mean(), target[fold.kept].std()
        centre, spread = (0.0, mean) if problem.objective.log_link else (mean, spread)
        output = replace(output, centre=centre, spread=spread or 1.0)
        target = (target - output.centre) / output.spread
    rows = Rows(fold.encoded.matrix, target[fold.kept], _weights(problem, fold.kept))
    if n_classes:
        constant = np.bincount(rows.target, rows.weights) / len(rows.target)
    elif problem.objective.loss == "quantile":
        level = problem.metric.parameter or 0.5
        constant = np.quantile(rows.target, level, weights=rows.weights, method="inverted_cdf")
    else:
        constant = np.average(rows.target, weights=rows.weights)
    watched = fold.left_out & (target >= 0 if n_classes else True)
    if np.ptp(rows.target) == 0 or not rows.features.shape[1] or (stops_early and not watched.any()):
        return None, output, constant
    validation = None
    if stops_early:
        features = fold.to_predict[np.flatnonzero(watched[fold.left_out])]
        validation = Rows(features, target[watched], _weights(problem, watched))
    objective, deadline = (
        replace(problem.objective, n_classes=n_classes),
        Deadline(clock.deadline, clock.is_up),
    )
    return Training(rows, validation, fold.encoded.categorical, objective, seed, deadline), output, constant
