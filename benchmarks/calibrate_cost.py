"""Fit each family's SECONDS_PER_OPERATION to timed fits: `python -m benchmarks.calibrate_cost`."""

from pathlib import Path

import numpy as np
from scipy.optimize import least_squares

from lib.ensemble.cost import shape_of
from lib.ensemble.families import FAMILIES
from lib.ensemble.fitting import Clock, fit_fold
from lib.ensemble.problem import Problem
from lib.ensemble.space import Space
from lib.studies.suites import read_training_file, suite

TABLES = {"Computers": 600, "ames": 1500, "diamonds": 9000, "cells": 900, "Caravan": 4000, "hpc_data": 2500}
FITS_PER_TABLE = 15
DEADLINE = 2.0


def problem_of(name: str, rows: int) -> Problem:
    task = suite("open")[name]
    frame = read_training_file(task, Path()).sample(rows, random_state=0)
    features = frame.drop(columns=task.target)
    return Problem.of(features, frame[task.target], features[:100], task.kind, task.metric, folds=3)


def calibrate(family: str, problems: list[Problem]) -> None:
    space, rng = Space.named("paper"), np.random.default_rng(0)
    fit_fold(problems[0], space.sample(family, rng), 0, 0, Clock(DEADLINE))  # pays for the imports
    operations, seconds, stopped = [], [], []
    for problem in problems * FITS_PER_TABLE:
        config = space.sample(family, rng)
        result = fit_fold(problem, config, 0, 0, Clock(DEADLINE))
        if "failure" not in result or result["seconds"] > DEADLINE:
            operations.append([1, *FAMILIES[family].operations(config.effective, shape_of(problem))])
            seconds.append(result["learner_seconds"])
            stopped.append("failure" in result)
    counts = np.array(operations, float)

    def errors(log_rates: np.ndarray) -> np.ndarray:
        """Log ratios. A fit that was stopped shows only that it costs at least so much."""
        ratios = np.log(counts @ np.exp(log_rates) / seconds)
        return np.where(stopped, np.minimum(ratios, 0), ratios)

    best = least_squares(errors, np.log(np.median(seconds) / counts.mean(axis=0) / counts.shape[1])).x
    median, high = np.exp(np.quantile(np.abs(errors(best)), [0.5, 0.9]))
    print(f"{family}: ({', '.join(f'{rate:.2g}' for rate in np.exp(best[1:]))})")
    print(f"  {len(seconds)} fits: half within {median:.1f} times, 90% within {high:.1f} times", flush=True)


if __name__ == "__main__":
    tables = [problem_of(name, rows) for name, rows in TABLES.items()]
    for name in sorted(FAMILIES.keys() - {"extra"}):
        calibrate(name, tables)
