"""Theorem 1 beside real ridge classifiers, trained on fresh draws of a task. Each check gives a table."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd
from scipy import stats

from lib.studies.ridge.tasks import Tasks, as_grid, draw_tasks, oracle_errors, regrets_of
from lib.studies.ridge.theory import LABELS, balanced_error, best_threshold, printed_threshold, score_moments

VERSION = 1
TEST_POINTS = 200  # of each class, for each trained classifier


def example_task(dimension: int, counts: Sequence[int]) -> Tasks:
    """One task whose classes have different covariances, and means at a distance of 3 for any `dimension`."""
    if dimension < 1 or len(counts) != 2 or min(counts) < 1:
        raise ValueError(
            f"A task needs a dimension and two class sizes of at least 1, not {dimension} and {counts}."
        )
    means = np.outer([2.0, -1.0], np.ones(dimension)) / np.sqrt(dimension)
    return Tasks(np.array(counts), means, np.array([0.0, 0.9]))


def draw_points(task: Tasks, counts: Sequence[int], random: np.random.Generator) -> list[np.ndarray]:
    """Each class's points."""
    return [
        mean + random.standard_normal((count, task.dimension)) @ root.T
        for count, mean, root in zip(counts, task.means, task.roots, strict=True)
    ]


def fit_ridge(points: Sequence[np.ndarray], penalties: np.ndarray) -> np.ndarray:
    """The weights for each penalty, from one decomposition."""
    rows, labels = np.concatenate(points), np.repeat(LABELS, [len(each) for each in points])
    spectrum, basis = np.linalg.eigh(rows.T @ rows / len(rows))
    return (labels @ rows @ basis / len(rows)) / (spectrum + penalties[:, None]) @ basis.T


def trained_moments(
    task: Tasks, penalties: np.ndarray, repeats: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The exact score means and variances of `repeats` classifiers: (repeats, penalties, classes)."""
    weights = _train(task, penalties, repeats, random)
    return weights @ task.means.T, np.stack([((weights @ root) ** 2).sum(-1) for root in task.roots], -1)


def compare_one(task: Tasks, penalty: float, repeats: int, seed: int) -> pd.DataFrame:
    """Each quantity of the theorem at one penalty, by the formula and as a mean over trained classifiers."""
    penalties = np.array([penalty])
    means, variances = trained_moments(task, penalties, repeats, np.random.default_rng(seed))
    sources = {
        "formula": score_moments(task.counts, task.means, task.covariances, penalties),
        "trained": (means[:, 0], variances[:, 0]),
    }
    columns = {
        name: np.column_stack([*moments, best_threshold(*moments), balanced_error(*moments)]).mean(0)
        for name, moments in sources.items()
    }
    names = [f"{moment} of class {label}" for moment in ("mean", "variance") for label in (1, 2)]
    return pd.DataFrame(columns, [*names, "best threshold", "test error"])


def compare_moments(task: Tasks, grid: Sequence[float], repeats: int, seed: int) -> pd.DataFrame:
    """Score means and variances: simulated, by the formula, and by the formula with K_j as printed."""
    penalties = as_grid(grid)
    simulated = np.mean(trained_moments(task, penalties, repeats, np.random.default_rng(seed)), axis=1)
    given = task.counts, task.means, task.covariances, penalties
    forms = {
        "simulated": simulated,
        "theory": score_moments(*given),
        "as_printed": score_moments(*given, as_printed=True),
    }
    index = pd.MultiIndex.from_product(
        [["mean", "variance"], penalties, [1, 2]], names=["moment", "penalty", "class"]
    )
    return pd.DataFrame({name: np.ravel(values) for name, values in forms.items()}, index).reset_index()


def worst_gaps(moments: pd.DataFrame) -> pd.DataFrame:
    """Each form's largest relative distance from simulation, in percent."""
    gaps = moments[["theory", "as_printed"]].div(moments["simulated"], axis=0) - 1
    return (100 * gaps.abs()).groupby(moments["moment"]).max().round(1)


def draw_scores(task: Tasks, penalty: float, repeats: int, seed: int) -> np.ndarray:
    """The scores that trained classifiers give to fresh test points: (classes, scores)."""
    random = np.random.default_rng(seed)
    weights = _train(task, np.array([penalty]), repeats, random)[:, 0]
    return np.hstack([np.stack(draw_points(task, [TEST_POINTS] * 2, random)) @ each for each in weights])


def compare_shapes(task: Tasks, penalty: float, scores: np.ndarray) -> pd.DataFrame:
    """Each class's histogram beside the theorem's Gaussian, with the scores' skewness and excess kurtosis."""
    means, variances = score_moments(task.counts, task.means, task.covariances, penalty)
    parts = []
    for index, values in enumerate(scores):
        density, edges = np.histogram(values, bins=40, density=True)
        centres = (edges[1:] + edges[:-1]) / 2
        theory = stats.norm.pdf(centres, means[index], np.sqrt(variances[index]))
        shape = {"skewness": stats.skew(values), "kurtosis": stats.kurtosis(values)}
        parts.append(
            pd.DataFrame(
                {"class": index + 1, "score": centres, "simulated": density, "theory": theory} | shape
            )
        )
    return pd.concat(parts, ignore_index=True)


def compare_thresholds(task: Tasks, penalty: float, scores: np.ndarray) -> pd.DataFrame:
    """The share of test points that each threshold gets wrong. `rule` names the two candidates."""
    moments = score_moments(task.counts, task.means, task.covariances, penalty)
    named = {"Densities cross": best_threshold(*moments), "As printed": printed_threshold(*moments)}
    ends = [*moments[0], *named.values()]
    thresholds = np.r_[list(named.values()), np.linspace(min(ends), max(ends), 25)]
    lower, upper = scores[np.argsort(moments[0])]
    return pd.DataFrame(
        {
            "rule": pd.Series(list(named)),
            "threshold": pd.Series(thresholds),
            "simulated": [((lower > each).mean() + (upper <= each).mean()) / 2 for each in thresholds],
            "theory": balanced_error(*moments, thresholds),
        }
    )


def compare_errors(
    dimensions: Sequence[int],
    balances: Sequence[Sequence[int]],
    grid: Sequence[float],
    repeats: int,
    seed: int,
) -> pd.DataFrame:
    """The formula's test error beside the mean error of trained classifiers, each at its best threshold."""
    penalties, parts = as_grid(grid), []
    for dimension, counts in product(dimensions, balances):
        task, random = example_task(dimension, counts), np.random.default_rng((seed, dimension, *counts))
        errors = balanced_error(*trained_moments(task, penalties, repeats, random))
        setting = {"dimension": dimension, "n1": counts[0], "n2": counts[1], "penalty": penalties}
        found = {"simulated": errors.mean(0), "standard_error": stats.sem(errors)}
        parts.append(pd.DataFrame(setting | found | {"theory": oracle_errors(task[None], penalties)[0]}))
    return pd.concat(parts, ignore_index=True)


def compare_small_classes(
    sizes: Sequence[int], grid: Sequence[float], count: int, repeats: int, seed: int
) -> pd.DataFrame:
    """The formula's accuracy on `count` of the paper's tasks, with both classes of each given size."""
    penalties, rows = as_grid(grid), []
    for size in sizes:
        tasks, random = draw_tasks(count, seed, class_sizes=(size, size)), np.random.default_rng((seed, size))
        theory = oracle_errors(tasks, penalties)
        moments = [trained_moments(tasks[index], penalties, repeats, random) for index in range(count)]
        simulated = np.stack([balanced_error(*each).mean(0) for each in moments])
        rows.append(
            {
                "class_size": size,
                "simulated_error": simulated.mean(),
                "mean_gap": np.abs(theory - simulated).mean(),
                "largest_gap": np.abs(theory - simulated).max(),
                "same_best_share": (theory.argmin(1) == simulated.argmin(1)).mean(),
                "regret_of_formula": regrets_of(simulated)[np.arange(count), theory.argmin(1)].mean(),
            }
        )
    return pd.DataFrame(rows)


def best_penalties(count: int, grid: Sequence[float], seed: int) -> pd.DataFrame:
    """Over generated tasks: how often each penalty is the best, and the regret of always choosing it."""
    penalties = as_grid(grid)
    errors = oracle_errors(draw_tasks(count, seed), penalties)
    shares = np.bincount(errors.argmin(1), minlength=len(penalties)) / count
    return pd.DataFrame({"penalty": penalties, "best_share": shares, "regret": regrets_of(errors).mean(0)})


def _train(task: Tasks, penalties: np.ndarray, repeats: int, random: np.random.Generator) -> np.ndarray:
    if repeats < 2:
        raise ValueError(f"A simulation needs at least 2 repeats, not {repeats}.")
    return np.stack(
        [fit_ridge(draw_points(task, task.counts.tolist(), random), penalties) for _ in range(repeats)]
    )
