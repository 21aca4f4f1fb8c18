"""The network's own arithmetic. tests/ensemble/test_other_families.py fits and saves it."""

import numpy as np
import pytest

from lib.ensemble.families.muon import orthogonalised
from lib.ensemble.families.periodic_network import PeriodicNetwork


@pytest.mark.parametrize("embedded", [[], [0, 2]])
@pytest.mark.parametrize("dropout", [None, lambda sums: np.indices(sums.shape).sum(axis=0) % 2 * 2.0])
def test_the_gradients_are_those_of_finite_differences(embedded, dropout):
    rng = np.random.default_rng(0)
    drawn = PeriodicNetwork.drawn(np.array(embedded, int), [3, 5, 4, 2], 0.3, rng)
    network = PeriodicNetwork(drawn.embedded, [rng.normal(0, 0.5, each.shape) for each in drawn.weights])
    values, errors = rng.normal(size=(7, 3)), rng.normal(size=(7, 2))
    scores, backward = network.forward(values, dropout)
    for weights, gradient in zip(network.weights, backward(errors), strict=True):
        weights += (step := rng.normal(0, 1e-7, weights.shape))
        change = ((network.forward(values, dropout)[0] - scores) * errors).sum()
        weights -= step
        assert change == pytest.approx((gradient * step).sum(), rel=1e-3, abs=1e-14)


@pytest.mark.parametrize("shape", [(20, 60), (60, 20)])
def test_an_orthogonalised_matrix_keeps_its_singular_vectors_and_evens_their_values(shape):
    matrix = np.random.default_rng(0).normal(size=shape)
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    inner = left.T @ orthogonalised(matrix) @ right.T
    np.testing.assert_allclose(inner, np.diag(np.diag(inner)), atol=1e-9)
    np.testing.assert_allclose(np.diag(inner), 1, atol=0.4)
