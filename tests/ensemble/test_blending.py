import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import log_loss

from lib.ensemble.blending import greedy_weights, weighted_average
from lib.tables.metrics import METRICS


def test_the_weights_undo_known_errors():
    target = np.arange(5.0)
    weights = greedy_weights([target + 1, target - 3, target + 50], target, METRICS["rmse"], steps=20)
    assert weights.tolist() == [0.75, 0.25, 0]


@pytest.mark.parametrize("seed", range(3))
def test_it_equals_the_textbook_loop_on_scikit_learns_loss(seed):
    rng = np.random.default_rng(seed)
    target, models = np.arange(30) % 3, list(rng.dirichlet([1, 1, 1], (4, 30)))

    def loss(chosen):
        return log_loss(target, np.mean([models[i] for i in chosen], axis=0))

    path = [[]]
    for _ in range(6):
        path.append(min(([*path[-1], i] for i in range(4)), key=loss))
    best = min(path[1:], key=loss)
    expected = np.bincount(best, minlength=4) / len(best)
    np.testing.assert_allclose(greedy_weights(models, target, METRICS["nll"], 6), expected)


@given(st.sampled_from(list(METRICS.values())), st.integers(0, 999))
def test_a_blend_is_never_worse_than_its_best_model(metric, seed):
    rng = np.random.default_rng(seed)
    if metric.kinds == ("regression",):
        target, *models = rng.random((6, 30))
    else:
        target, models = np.arange(30) % 2, list(rng.dirichlet([1, 1], (5, 30)))
    weights = greedy_weights(models, target, metric, 8)
    assert weights.sum() == pytest.approx(1)
    best = min(metric.loss(target, model) for model in models)
    assert metric.loss(target, weighted_average(models, weights)) <= best + 1e-12
