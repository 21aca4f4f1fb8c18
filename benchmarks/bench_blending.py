"""Greedy selection: 25 steps over 100 models and 100,000 rows."""

import time

import numpy as np
from scipy.special import softmax

from benchmarks.report import Report
from lib.ensemble.blending import greedy_weights
from lib.tables.metrics import METRICS

ROWS, MODELS, STEPS = 100_000, 100, 25


def seconds(metric: str, classes: int) -> float:
    rng = np.random.default_rng(0)
    target = rng.integers(classes, size=ROWS) if classes else rng.normal(size=ROWS)
    truth = np.eye(classes)[target] if classes else target
    shared = truth + rng.normal(size=truth.shape)
    noisy = (shared + rng.normal(0, 0.5, truth.shape) for _ in range(MODELS))
    predictions = [(softmax(each, axis=1) if classes else each).astype(np.float32) for each in noisy]
    started = time.perf_counter()
    greedy_weights(predictions, target, METRICS[metric], STEPS)
    return time.perf_counter() - started


if __name__ == "__main__":
    report = Report(__doc__)
    report.at_most("rmse", seconds("rmse", 0), 1, " s")
    report.at_most("nll, 5 classes", seconds("nll", 5), 2, " s")
    report.at_most("auc", seconds("auc", 2), 10, " s")
    report.finish()
