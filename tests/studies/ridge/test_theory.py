import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from lib.studies.ridge import score_moments, simulation, theory
from lib.studies.ridge.tasks import PAPER_GRID, as_grid, draw_tasks, oracle_errors, regrets_of, snap
from lib.studies.ridge.theory import balanced_error, best_threshold, printed_threshold

GRID = np.array(PAPER_GRID)
UNEVEN = simulation.example_task(100, (260, 40))


def moments_of(task, penalty, **options):
    return np.array(score_moments(task.counts, task.means, task.covariances, penalty, **options))


@pytest.mark.parametrize("counts", [(150, 150), (260, 40), (40, 260)])
def test_moments_are_within_3_percent_of_simulation_unless_k_is_as_printed(counts):
    table = simulation.compare_moments(simulation.example_task(100, counts), GRID, repeats=600, seed=0)
    gaps = simulation.worst_gaps(table)
    assert gaps["theory"].max() < 3
    assert (gaps.loc["variance", "as_printed"] > 3) == (counts[0] != counts[1])


def test_variances_equal_those_of_an_independent_derivation():
    assert moments_of(UNEVEN, 0.01)[1] == pytest.approx([0.277, 1.340], abs=1e-3)
    assert moments_of(UNEVEN, 0.01, as_printed=True)[1] == pytest.approx([0.401, 1.877], abs=1e-3)


def test_the_simulated_classifier_is_scikit_learns():
    points = simulation.draw_points(UNEVEN, (30, 20), np.random.default_rng(0))
    labels = np.repeat([1, -1], (30, 20))
    for penalty, weights in zip(GRID, simulation.fit_ridge(points, GRID), strict=True):
        model = Ridge(50 * penalty, fit_intercept=False).fit(np.concatenate(points), labels)
        assert weights == pytest.approx(model.coef_, abs=1e-8)


def test_errors_match_simulation_also_with_more_dimensions_than_rows():
    table = simulation.compare_errors([1, 2, 120], [(60, 40)], GRID, repeats=200, seed=0)
    assert table["theory"].to_numpy() == pytest.approx(table["simulated"].to_numpy(), abs=0.01)


def test_scores_are_gaussian_and_the_printed_threshold_errs_more():
    scores = simulation.draw_scores(UNEVEN, 1.0, repeats=150, seed=0)
    shapes = simulation.compare_shapes(UNEVEN, 1.0, scores)
    assert (shapes["simulated"] - shapes["theory"]).abs().max() < 0.08
    thresholds = simulation.compare_thresholds(UNEVEN, 1.0, scores)
    named = thresholds.set_index("rule")["simulated"]
    assert named["Densities cross"] < min(thresholds["simulated"].min() + 0.002, named["As printed"] - 0.03)


def test_the_formula_gains_accuracy_with_class_size_in_two_dimensions():
    small, large = simulation.compare_small_classes([10, 200], GRID, 8, repeats=100, seed=0)["mean_gap"]
    assert large < 0.001 < small < 0.02


@given(st.floats(-3, 3), st.floats(-3, 3), st.floats(0.01, 4), st.floats(0.01, 4))
def test_no_threshold_beats_the_best(mean1, mean2, variance1, variance2):
    moments = np.array([mean1, mean2]), np.array([variance1, variance2])
    assert balanced_error(*moments) <= balanced_error(*moments, np.linspace(-9, 9, 2001)).min() + 1e-12


def test_both_thresholds_are_the_midpoint_for_equal_variances():
    moments = np.array([1.0, -0.4]), np.array([0.3, 0.3])
    assert [best_threshold(*moments), printed_threshold(*moments)] == pytest.approx([0.3, 0.3])


@given(st.integers(0, 10**6), st.sampled_from([1, 2, 3, 20]))
def test_a_batch_equals_single_calls_and_swapped_classes_mirror(seed, dimension):
    tasks = draw_tasks(2, seed, dimension, class_sizes=(5, 15))
    task, errors = tasks[1], oracle_errors(tasks, GRID)[1]
    for index in (0, 4):
        means, variances = moments_of(task, GRID[index])
        assert balanced_error(means, variances) == pytest.approx(errors[index], abs=1e-7)
        mirrored = moments_of(task[::-1], GRID[index])[:, ::-1]
        assert mirrored == pytest.approx(np.array([-means, variances]), rel=1e-6)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"penalty": 0}, "above 0"),
        ({"counts": (5, 0)}, "above 0"),
        ({"means": np.ones((2, 3))}, "shapes"),
        ({"means": np.full((2, 2), np.nan)}, "finite"),
        ({"covariances": [[[1, 0.5], [0, 1]]] * 2}, "symmetric"),
        ({"covariances": [[[1, 2], [2, 1]]] * 2}, "negative eigenvalue"),
    ],
)
def test_bad_arguments_are_named(change, message):
    good = {"counts": (5, 5), "means": np.eye(2), "covariances": [np.eye(2)] * 2, "penalty": 1}
    with pytest.raises(ValueError, match=message):
        score_moments(**good | change)


def test_tasks_follow_the_papers_recipe():
    tasks = draw_tasks(5000, 0)
    assert (tasks.counts.min(), tasks.counts.max()) == (10, 500)
    assert (tasks.means[:, 0] == 1).all()
    assert (tasks.means[:, 1].min(), tasks.means[:, 1].max()) == (-2, 0)
    assert (tasks.correlations.min(), tasks.correlations.max()) == (0, 0.9)
    assert (tasks.means.round(2) == tasks.means).all()
    assert (draw_tasks(7, 0).means == tasks.means[:7]).all()
    # An independent computation gave about 30% at the smallest penalty, and 0.0011 for the constant 0.1.
    regrets = regrets_of(oracle_errors(tasks, GRID))
    assert (regrets.argmin(1) == 0).mean() == pytest.approx(0.3, abs=0.03)
    assert (GRID[regrets.mean(0).argmin()], regrets.mean(0).min()) == pytest.approx((0.1, 0.0011), abs=2e-4)


def test_snapping_is_on_the_log_scale():
    assert GRID[snap([0.4, 0.3, 1e-9, 1e9, 10**0.5], GRID)].tolist() == [1, 0.1, 0.0001, 1000, 1]


@pytest.mark.parametrize("grid", [[], [1, 1], [0, 1], [1, np.inf]])
def test_a_bad_grid_is_refused(grid):
    with pytest.raises(ValueError, match="two different penalties"):
        as_grid(grid)


def test_the_theorem_as_notebook_01_typesets_it():
    task, penalty = simulation.example_task(3, (60, 20)), 0.1
    n, y, mu, Sigma = task.counts.sum(), theory.LABELS, task.means, task.covariances
    c, C = task.counts / n, Sigma + [np.outer(mean, mean) for mean in mu]
    delta, Q = theory.fixed_point(task.counts, C, np.array(penalty))
    b, a = (y * c / (1 + delta)) @ mu, c / (1 + delta) ** 2
    V, T = (np.einsum("kab,jba->kj", C @ Q, other @ Q) / n for other in (C, Sigma))
    D = np.linalg.solve(np.eye(2) - V @ np.diag(a), T)
    K = Q @ Sigma @ Q + np.einsum("k,kj,kab->jab", a, D, Q @ C @ Q)
    m = mu @ Q @ b
    v = b @ K @ b + np.einsum("k,kab,jba->j", a * (1 - 2 * y * m), Sigma, K) / n
    assert np.allclose((m, v), score_moments(task.counts, mu, Sigma, penalty), rtol=1e-10)
