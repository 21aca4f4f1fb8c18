"""The unit of parallel work: one configuration on one fold."""

import math
import time
from collections.abc import Callable
from functools import cache, partial

import numpy as np
from threadpoolctl import ThreadpoolController

from lib.ensemble.encoding import OneHot
from lib.ensemble.families import FAMILIES
from lib.ensemble.families.base import Deadline, DeadlinePassed, Rows, Training
from lib.ensemble.fold_model import FoldModel, Output
from lib.ensemble.problem import Problem
from lib.ensemble.space import Config
from lib.store import Entry

# The learners' ways to reject a model. Anything else is the machine's fault or ours, and stops the run.
MODEL_ERRORS = {"CatBoostError", "LightGBMError", "XGBoostError", "ValueError"}
MACHINE_FAULTS = ("bad_alloc", "bad alloc", "allocate", "out of memory", "no space left")


def fit_fold(problem: Problem, config: Config, fit: int, seed: int, deadline: float) -> Entry:
    """Predictions for the fold's left-out rows and for the queries, or the reason for a failure."""
    with one_blas_thread():
        return train_fold(problem, config, fit, seed, deadline)[0]


def train_fold(
    problem: Problem,
    config: Config,
    fit: int,
    seed: int,
    deadline: float = math.inf,
    hurry: Callable[[], bool] = bool,
) -> tuple[Entry, FoldModel | None]:
    """What `fit_fold` gives, and the model behind it."""
    started = time.thread_time()
    train = _prepare(problem, config, fit, seed + fit, Deadline(deadline, hurry))
    left_out = problem.features[problem.predicted_rows(fit)]
    prepared = time.thread_time()
    result: Entry
    try:
        model = train()
        predictions = model.predict(np.vstack([left_out, problem.queries]))
        if not (
            np.abs(predictions, dtype=float) < 1e150
        ).all():  # beyond that, a squared error is infinite too
            raise ValueError("its predictions are not finite")
        result = {"left_out": predictions[: len(left_out)], "queries": predictions[len(left_out) :]}
    except DeadlinePassed:
        model, result = None, {"failure": f"passed the deadline of {deadline:g} CPU seconds"}
    except Exception as error:
        text = str(error).strip()
        if type(error).__name__ not in MODEL_ERRORS or any(fault in text.lower() for fault in MACHINE_FAULTS):
            raise
        model, result = None, {"failure": f"{type(error).__name__}: {next(iter(text.splitlines()), '')}"}
    ended = time.thread_time()
    return result | {"seconds": ended - started, "learner_seconds": ended - prepared}, model


def _prepare(
    problem: Problem, config: Config, fit: int, seed: int, deadline: Deadline
) -> Callable[[], FoldModel]:
    """Encode the fold, knowing only its training rows. Returns the function that trains on it."""
    parameters, kept = config.effective, problem.training_rows(fit)
    native = parameters.pop("categoricals", "one_hot") == "native"
    encode = OneHot.of(problem.features[kept], problem.categorical & (not native))
    stops_early = "patience" in parameters
    target, output = _learned_target(problem, kept, standardise=stops_early)

    def rows(mask: np.ndarray) -> Rows:
        weights = None if problem.weights is None else problem.weights[mask] / problem.weights[mask].mean()
        return Rows(encode(problem.features[mask]), target[mask], weights)

    training = rows(kept)
    n_classes = len(output.present)
    if n_classes:
        constant = np.bincount(training.target, training.weights) / len(training.target)
    else:
        constant = np.average(training.target, weights=training.weights)
    model = partial(FoldModel, config.family, encode, output=output, constant=constant)
    watched = problem.predicted_rows(fit) & (target >= 0 if n_classes else True)
    if np.ptp(training.target) == 0 or not training.features.shape[1] or (stops_early and not watched.any()):
        return lambda: model(None)
    categorical = np.flatnonzero(problem.categorical[encode.numeric])
    validation = rows(watched) if stops_early else None
    task = Training(
        training, validation, categorical, n_classes, problem.metric.absolute_error, seed, deadline
    )
    return lambda: model(FAMILIES[config.family].fit(parameters, task))


def _learned_target(problem: Problem, kept: np.ndarray, standardise: bool) -> tuple[np.ndarray, Output]:
    """Every row's target as the learner sees it. A class that the kept rows lack is -1."""
    if problem.classes:
        present = np.unique(problem.target[kept])
        numbers = np.full(len(problem.classes), -1)
        numbers[present] = range(len(present))
        return numbers[problem.target], Output(len(problem.classes), tuple(present.tolist()))
    log = problem.metric.log_target
    target = np.log1p(problem.target) if log else problem.target
    centre, spread = (target[kept].mean(), target[kept].std() or 1.0) if standardise else (0.0, 1.0)
    return (target - centre) / spread, Output(centre=centre, spread=spread, log=log)


def one_blas_thread() -> ThreadpoolController:
    """A context in which NumPy's matrix products, like the boosters, keep to the calling thread."""
    return _threadpools().limit(limits=1, user_api="blas")


@cache
def _threadpools() -> ThreadpoolController:
    return ThreadpoolController()
