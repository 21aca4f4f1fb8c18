"""The methods that are not language models. A learner sees what a prompt holds, and never the formula."""

import warnings
from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from lib.studies.ridge.tasks import Tasks, draw_tasks, oracle_errors, snap
from lib.studies.ridge.trials import POPULATION, Trials

VERSION = 1
# (solved tasks, their best penalties, targets, grid) -> the targets' penalties, as indices into the grid
Learner = Callable[[Tasks, np.ndarray, Tasks, np.ndarray], np.ndarray]

POPULATION_SIZE = 10_000
# The Gaussian process's settings were chosen on tasks of seed 9001, on which nothing is reported.
LENGTH_SCALE, NOISE, HALFWAY_PENALTY = 4.0, 0.05, 0.3


def geometric_mean(solved: Tasks, best: np.ndarray, targets: Tasks, grid: np.ndarray) -> np.ndarray:
    return np.full(len(targets), snap(np.exp(np.log(grid[best]).mean()), grid))


def logistic_regression(solved: Tasks, best: np.ndarray, targets: Tasks, grid: np.ndarray) -> np.ndarray:
    """As its authors fit it: unscaled metadata, and 1,000 iterations whether or not they converge."""
    if len(set(best)) == 1:
        return np.full(len(targets), best[0])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        return LogisticRegression(max_iter=1000).fit(_metadata(solved), best).predict(_metadata(targets))


def gaussian_process(solved: Tasks, best: np.ndarray, targets: Tasks, grid: np.ndarray) -> np.ndarray:
    """Regress the shrinkage, which saturates at both ends of the grid as the penalty's effect does."""
    shrinkage = grid / (grid + HALFWAY_PENALTY)
    process = GaussianProcessRegressor(
        Matern(LENGTH_SCALE, nu=2.5), alpha=NOISE, optimizer=None, normalize_y=True
    )
    model = make_pipeline(StandardScaler(), process).fit(_summaries(solved), shrinkage[best])
    return np.abs(model.predict(_summaries(targets))[:, None] - shrinkage).argmin(1)


LEARNERS: Mapping[str, Learner] = {
    "Geometric mean": geometric_mean,
    "Logistic regression": logistic_regression,
    "Gaussian process": gaussian_process,
}


def best_constant(trials: Trials) -> int:
    """The penalty of least mean error over many other tasks. Unlike a learner, this uses the formula."""
    population = draw_tasks(POPULATION_SIZE, (trials.seed, 0, POPULATION), trials.dimension)
    return int(oracle_errors(population, trials.grid).mean(0).argmin())


def baselines(trials: Trials) -> pd.DataFrame:
    """The scored trials of the best constant and, wherever k is at least 1, of each learner."""
    constant, parts = best_constant(trials), []
    with threadpool_limits(1):  # the fits are tiny, and an unconverged one depends on the order of its sums
        for support in trials.sets:
            rows = {"support_set": support.number, "target": np.arange(len(support.targets)), "status": "ok"}
            for k in trials.ks:
                parts.append(rows | {"method": "Best constant", "k": k, "choice": constant})
                for name, learner in LEARNERS.items() if k else ():
                    choices = learner(support.solved[:k], support.best[:k], support.targets, trials.grid)
                    parts.append(rows | {"method": name, "k": k, "choice": choices})
    return trials.score(pd.concat(map(pd.DataFrame, parts), ignore_index=True))


def _metadata(tasks: Tasks) -> np.ndarray:
    return np.column_stack([tasks.counts, tasks.means.reshape(len(tasks), -1), tasks.correlations])


def _summaries(tasks: Tasks) -> np.ndarray:
    """Class balance, size, the mean and the SD of class 2's mean vector, and both correlations."""
    total, mean = tasks.counts.sum(1), tasks.means[:, 1]
    return np.column_stack(
        [tasks.counts[:, 0] / total, np.log(total), mean.mean(1), mean.std(1), tasks.correlations]
    )
