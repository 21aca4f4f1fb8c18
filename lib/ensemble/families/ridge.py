"""What the linear model and the kernel machine share: a penalised linear fit, and their inputs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from lib.ensemble.families.base import Rows, Training, best_checkpoint
from lib.ensemble.families.mlp_inputs import Inputs
from lib.ensemble.families.skmlp import ACTIVATIONS

MOST_PENALTIES, PENALTY_STEP, STEPS_A_PENALTY = 16, 3, 12


@dataclass(frozen=True)
class Ridge:
    slopes: np.ndarray
    intercepts: np.ndarray
    link: str

    def __call__(self, features: np.ndarray) -> np.ndarray:
        predictions = ACTIVATIONS[self.link]((features @ self.slopes + self.intercepts).astype(float))
        return predictions[:, 0] if predictions.shape[1] == 1 else predictions


def as_columns(target: np.ndarray, n_classes: int) -> np.ndarray:
    return (target[:, None] == range(n_classes) if n_classes > 2 else target[:, None]).astype(np.float32)


def intercepts(means: np.ndarray, link: str) -> np.ndarray:
    """The scores that predict these means."""
    return means if link == "identity" else np.log((means + 1e-6) / (1 - means * (link == "logistic") + 1e-6))


def narrowed(training: Training, most: int) -> np.ndarray:
    """The positions of the columns that go most with the target, since these fits grow with their square."""
    features, targets = training.rows.features, as_columns(training.rows.target, training.n_classes)
    if features.shape[1] <= most:
        return np.arange(features.shape[1])
    features = training.rows.features[rows := sampled(training, 5000)]
    values, targets = Inputs.of(training.rows.features, "standard", None)(features), targets[rows]
    values = values[:, : features.shape[1]]
    strength = ((values.T @ (targets - targets.mean(0))) ** 2).sum(axis=1) / (values.var(axis=0) + 1e-6)
    return np.sort(np.argsort(-strength, kind="stable")[:most])


def sampled(training: Training, most: int) -> np.ndarray:
    """The positions of training rows, in random order."""
    return np.random.default_rng(training.seed).permutation(len(training.rows.target))[:most]


def fit_ridge(rows: Rows, left_out: np.ndarray, training: Training, patience: int) -> Ridge:
    """Lower the penalty step by step, until the validation loss has stalled. The features get centred."""
    from scipy.optimize import minimize

    assert training.validation
    targets, link = as_columns(rows.target, training.n_classes), training.link
    weights = np.ones((len(targets), 1), np.float32) if rows.weights is None else rows.weights[:, None]
    weights, features = weights.astype(np.float32), rows.features
    features -= (centre := (weights.T @ features)[0] / weights.sum())
    rooted = features if rows.weights is None else features * np.sqrt(weights)
    spectrum, axes = np.linalg.eigh(rooted.T @ rooted)
    spectrum, mean = (
        np.append(spectrum.clip(0), weights.sum())[:, None],
        np.average(targets, 0, weights[:, 0]),
    )
    # Along those axes, with the intercepts in a last row.
    point = np.zeros((len(spectrum), targets.shape[1]))
    point[-1] = intercepts(mean, link)
    curvature = 1.0 if link == "identity" else max(float((mean * (1 - mean)).mean()), 1e-4)
    penalty = np.append(np.full(len(axes), curvature * spectrum[-2, 0] + 1e-3), 0)[:, None]

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        scores = features @ (axes @ point[:-1].astype(np.float32)) + point[-1]
        if link == "softmax":
            top = scores.max(axis=1, keepdims=True)
            normaliser = top + np.log(np.exp(scores - top).sum(axis=1, keepdims=True))
        else:
            normaliser = np.logaddexp(0, scores) if link == "logistic" else scores**2 / 2
        errors = (weights * (ACTIVATIONS[link](scores) - targets)).astype(np.float32)
        value = (
            (weights * normaliser).sum() - (weights * scores * targets).sum() + (penalty * point**2).sum() / 2
        )
        return value, np.vstack([axes.T @ (errors.T @ features).T, errors.sum(axis=0)]) + penalty * point

    def scaled_loss(flat: np.ndarray, scale: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = loss(flat.reshape(point.shape) / scale)
        return value, (gradient / scale).ravel()

    def path() -> Iterator[Ridge]:
        nonlocal point, penalty
        for _ in range(MOST_PENALTIES):
            # In these units the loss is nearly round, and for squared error exactly so.
            scale = np.sqrt(curvature * spectrum + penalty)
            if link == "identity":
                point = point - loss(point)[1] / scale**2
            else:
                limits: Any = {"maxiter": STEPS_A_PENALTY, "ftol": 1e-5}
                start = (point * scale).ravel()
                found = minimize(scaled_loss, start, (scale,), "L-BFGS-B", True, options=limits)
                point = found.x.reshape(point.shape) / scale
            slopes = axes @ point[:-1].astype(np.float32)
            yield Ridge(slopes, point[-1] - centre @ slopes, link)
            penalty = penalty / PENALTY_STEP

    checkpoints = ((ridge, ridge(left_out)) for ridge in path())
    return best_checkpoint(checkpoints, training.validation, patience, training)
