"""The unit of parallel work: one configuration on one fold."""

import time
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from lib.ensemble.encoding import OneHot
from lib.ensemble.families import FAMILIES
from lib.ensemble.families.base import Deadline, DeadlinePassed, Training
from lib.ensemble.problem import Problem
from lib.ensemble.space import Config
from lib.store import Entry

# The learners' ways to reject a model. Anything else is the machine's fault or ours, and stops the run.
MODEL_ERRORS = {"CatBoostError", "LightGBMError", "XGBoostError", "ValueError"}
MACHINE_FAULTS = ("bad_alloc", "bad alloc", "allocate", "out of memory", "no space left")


def fit_fold(problem: Problem, config: Config, fit: int, seed: int, deadline: float) -> Entry:
    """Predictions for the fold's left-out rows and for the queries, or the reason for a failure."""
    started = time.thread_time()
    left_out = problem.predicted_rows(fit)
    encode = OneHot.of(problem.features[~left_out], problem.categorical)
    features = encode(problem.features[~left_out])
    rows = encode(np.vstack([problem.features[left_out], problem.queries]))
    prepared = time.thread_time()
    result: dict[str, Any]
    try:
        with _threadpools().limit(limits=1, user_api="blas"):
            predictions = _predict(
                problem, config, features, problem.target[~left_out], rows, seed + fit, deadline
            )
        if not np.isfinite(predictions).all():
            raise ValueError("its predictions are not finite")
        result = {"left_out": predictions[: left_out.sum()], "queries": predictions[left_out.sum() :]}
    except DeadlinePassed:
        result = {"failure": f"passed the deadline of {deadline:g} CPU seconds"}
    except Exception as error:
        if type(error).__name__ not in MODEL_ERRORS or any(
            fault in str(error).lower() for fault in MACHINE_FAULTS
        ):
            raise
        result = {"failure": f"{type(error).__name__}: {str(error).strip().splitlines()[0]}"}
    ended = time.thread_time()
    return result | {"seconds": ended - started, "learner_seconds": ended - prepared}


def _predict(
    problem: Problem,
    config: Config,
    features: np.ndarray,
    target: np.ndarray,
    rows: np.ndarray,
    seed: int,
    deadline: float,
) -> np.ndarray:
    metric = problem.metric
    if problem.classes:  # a rare class may be absent from this fold
        present, target = np.unique(target, return_inverse=True)
    elif metric.log_target:
        target = np.log1p(target)
    n_classes = len(present) if problem.classes else 0
    if np.ptp(target) == 0 or not features.shape[1]:  # nothing to learn, which the libraries refuse
        predictions = np.array(
            [np.bincount(target) / len(target) if n_classes else target.mean()] * len(rows)
        )
    else:
        training = Training(features, target, n_classes, metric.absolute_error, seed, Deadline(deadline))
        predictions = FAMILIES[config.family].fit(config.effective, training)(rows)
    if problem.classes:
        spread = np.zeros((len(rows), len(problem.classes)), np.float32)
        spread[:, present] = predictions
        return spread
    with np.errstate(over="ignore"):
        return (np.expm1(np.maximum(predictions, 0)) if metric.log_target else predictions).astype(np.float32)


@cache
def _threadpools() -> ThreadpoolController:
    return ThreadpoolController()
