"""Theorem 1: the test error of a ridge classifier on two Gaussian classes, in closed form.

The classifier minimises mean((y - w'x)^2) + penalty |w|^2, with labels +1 and -1 and no intercept.
Every function broadcasts over leading axes, so one call covers many tasks and penalties.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

VERSION = 1
LABELS = np.array([1.0, -1.0])
TOLERANCE = 1e-9
MAX_STEPS = 100


def score_moments(
    counts: ArrayLike,
    means: ArrayLike,
    covariances: ArrayLike,
    penalty: ArrayLike,
    *,
    as_printed: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the variance of the score w'x in each class, both of shape (..., 2).

    The arguments have shapes (..., 2), (..., 2, d), (..., 2, d, d) and (...).
    `as_printed` swaps the class shares in K_j as the paper does, to show what that misprint costs.
    """
    counts, means, covariances, penalty = _checked(counts, means, covariances, penalty)
    total = counts.sum(-1, keepdims=True)
    shares = counts / total
    second_moments = covariances + means[..., :, None] * means[..., None, :]
    delta, resolvent = fixed_point(counts, second_moments, penalty)

    signal = np.einsum("...k,...ki->...i", LABELS * shares / (1 + delta), means)
    weights = np.einsum("...ij,...j->...i", resolvent, signal)  # the expected w
    score_means = np.einsum("...ki,...i->...k", means, weights)
    spread = np.einsum("...ki,...i->...k", np.einsum("...kij,...j->...ki", covariances, weights), weights)

    # Notebook 01 typesets these steps. There `gain` is a, `cross` is T, and `feedback` is D.
    # K_j = Q Sigma_j Q + sum_i mix[i, j] Q C_i Q is only needed inside traces, so it is never formed.
    moments_q = second_moments @ resolvent[..., None, :, :]
    covariances_q = covariances @ resolvent[..., None, :, :]
    gain = shares / (1 + delta) ** 2
    cross = _traces(moments_q, covariances_q, total)
    feedback = _inverse(np.eye(2) - _traces(moments_q, moments_q, total) * gain[..., None, :]) @ cross
    mix = feedback * (shares[..., ::-1] / (1 + delta) ** 2 if as_printed else gain)[..., None]
    noise = _traces(covariances_q, covariances_q, total) + cross.mT @ mix  # [i, j]: tr(Sigma_i K_j) / n
    variances = (
        spread
        + np.einsum("...i,...ij->...j", spread + score_means**2, mix)
        + np.einsum("...i,...ij->...j", gain * (1 - 2 * LABELS * score_means), noise)
    )
    return score_means, variances


def best_threshold(means: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """The threshold of least balanced error: where the upper class's density overtakes the lower's."""
    (low, high), (low_variance, high_variance) = _lower_first(means, means), _lower_first(means, variances)
    gap, log_ratio = high - low, np.log(high_variance / low_variance)
    # This form of the quadratic's root stays exact as the variances become equal.
    root = np.sqrt(high_variance / low_variance * (gap**2 + (high_variance - low_variance) * log_ratio))
    return low + (gap**2 + high_variance * log_ratio) / np.maximum(gap + root, np.finfo(float).tiny)


def printed_threshold(means: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """The paper's equation. It makes the two error rates equal, which is best only for equal variances."""
    deviations = np.sqrt(variances)
    return (means * deviations[..., ::-1]).sum(-1) / deviations.sum(-1)


def balanced_error(
    means: np.ndarray, variances: np.ndarray, threshold: ArrayLike | None = None
) -> np.ndarray:
    """The mean of the two classes' error rates for Gaussian scores, by default at the best threshold."""
    threshold = best_threshold(means, variances) if threshold is None else np.asarray(threshold)
    low, high = _lower_first(means, (means - threshold[..., None]) / np.sqrt(variances))
    return (ndtr(low) + ndtr(-high)) / 2


def fixed_point(
    counts: np.ndarray, second_moments: np.ndarray, penalty: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Solve delta_k = tr(C_k Q) / n for delta and the resolvent Q. C_k is class k's second moment.

    The map is concave, so Newton's method descends to the solution from any upper bound. It takes a few
    steps where plain iteration takes thousands (as many rows as dimensions, and a small penalty).
    """
    dimension = second_moments.shape[-1]
    total = counts.sum(-1, keepdims=True)
    shares = counts / total
    ridge = penalty[..., None, None] * np.eye(dimension)
    delta = np.minimum(
        np.einsum("...ii", second_moments) / (total * penalty[..., None]),
        np.divide(dimension, counts - dimension, out=np.full(counts.shape, np.inf), where=counts > dimension),
    )
    for _ in range(MAX_STEPS):
        resolvent = _inverse(np.einsum("...k,...kij->...ij", shares / (1 + delta), second_moments) + ridge)
        moments_q = second_moments @ resolvent[..., None, :, :]
        excess = delta - np.einsum("...ii", moments_q) / total
        if np.all(np.abs(excess) <= TOLERANCE * (1 + delta)):
            return delta, resolvent
        slope = _traces(moments_q, moments_q, total) * (shares / (1 + delta) ** 2)[..., None, :]
        delta = delta - np.einsum("...ij,...j->...i", _inverse(np.eye(2) - slope), excess)
    raise ArithmeticError("The fixed point did not converge: the covariances are too near singular.")


def _traces(first: np.ndarray, second: np.ndarray, total: np.ndarray) -> np.ndarray:
    """[..., k, l] is tr(first_k second_l) / n."""
    rows, columns = first.reshape(*first.shape[:-2], -1), second.mT.reshape(*second.shape[:-2], -1)
    return rows @ columns.mT / total[..., None]


def _inverse(matrices: np.ndarray) -> np.ndarray:
    if matrices.shape[-1] != 2:
        return np.linalg.inv(matrices)
    # One LAPACK call for each 2 x 2 matrix would take most of the oracle's time.
    a, b, c, d = (matrices[..., row, column] for row in (0, 1) for column in (0, 1))
    determinant = a * d - b * c
    return np.stack([entry / determinant for entry in (d, -b, -c, a)], -1).reshape(matrices.shape)


def _lower_first(means: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`values` of the class with the lower score mean, and of the other."""
    ordered = means[..., 0] <= means[..., 1]
    return np.where(ordered, values[..., 0], values[..., 1]), np.where(
        ordered, values[..., 1], values[..., 0]
    )


def _checked(*arguments: ArrayLike) -> tuple[np.ndarray, ...]:
    counts, means, covariances, penalty = arrays = tuple(np.asarray(value, float) for value in arguments)
    d = means.shape[-1] if means.ndim else 0
    if (counts.shape[-1:], means.shape[-2:], covariances.shape[-3:]) != ((2,), (2, d), (2, d, d)):
        raise ValueError(
            "counts, means and covariances need shapes (..., 2), (..., 2, d) and (..., 2, d, d), "
            f"not {counts.shape}, {means.shape} and {covariances.shape}."
        )
    if not all(np.isfinite(array).all() for array in arrays):
        raise ValueError("counts, means, covariances and penalty must be finite.")
    if (counts <= 0).any() or (penalty <= 0).any():
        raise ValueError("Both class counts and the penalty must be above 0.")
    if not np.allclose(covariances, covariances.mT):
        raise ValueError("Each covariance must be symmetric.")
    spectrum = np.linalg.eigvalsh(covariances)
    if (spectrum[..., 0] < -TOLERANCE * spectrum[..., -1]).any():
        raise ValueError("A covariance has a negative eigenvalue.")
    return arrays
