"""The linear model, the kernel machine, the forest and RealMLP."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression, Ridge

from lib.ensemble.families import forest, kernel, ridge
from lib.ensemble.families.base import Deadline, Rows, Training
from lib.ensemble.fitting import fit_fold
from lib.ensemble.fold_model import FoldModel
from lib.ensemble.objective import Objective
from lib.ensemble.space import Config
from lib.tables.metrics import METRICS
from tests.automl.fixtures import prepared_of
from tests.problems import problem

FAMILIES = ["linear", "kernel", "forest", "realmlp"]
POINTS = np.random.default_rng(0).normal(size=(600, 6)).astype(np.float32)


def training(target, classes=0, weights=None):
    rows = Rows(POINTS, target, weights)
    objective = Objective(METRICS["nll" if classes else "rmse"], classes)
    return Training(
        rows.take(np.arange(400)),
        rows.take(np.arange(400, 600)),
        np.empty(0, int),
        objective,
        0,
        Deadline(99),
    )


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_the_ridge_at_one_penalty_is_scikit_learns(classes, monkeypatch):
    monkeypatch.setattr(ridge, "MOST_PENALTIES", 1)
    signal, weights = POINTS[:, 0] + POINTS[:, 1] ** 3, np.linspace(0.2, 1.8, 600)
    given = training(np.digitize(signal, [0, 1][: classes - 1]) if classes else signal, classes, weights)
    rows, shares = given.rows, np.average(ridge.as_columns(given.rows.target, classes), 0, weights[:400])
    top = (
        np.linalg.eigvalsh(np.cov(rows.features.T, aweights=rows.weights, bias=True))[-1] * rows.weights.sum()
    )
    theirs = (
        LogisticRegression(C=1 / top / np.mean(shares * (1 - shares)), tol=1e-8) if classes else Ridge(top)
    )
    theirs.fit(rows.features, rows.target, rows.weights)
    expected = (
        theirs.predict_proba(POINTS)[:, 1 if classes == 2 else slice(None)]
        if classes
        else theirs.predict(POINTS)
    )
    np.testing.assert_allclose(ridge.fit_ridge(rows, POINTS[400:], given, 2)(POINTS), expected, atol=2e-3)


def test_the_forests_arrays_predict_as_scikit_learns_tree_does():
    theirs = ExtraTreesRegressor(1, min_samples_leaf=2, random_state=0).fit(POINTS[:400], POINTS[:400, 0])
    arrays = forest._arrays(theirs.estimators_[0].tree_, np.uint8)
    ours = forest.Forest(np.zeros(6, np.float32), np.array([0]), *arrays, 0, 1)
    np.testing.assert_allclose(ours.predict(POINTS), theirs.predict(POINTS), atol=2e-3)


@pytest.mark.parametrize("metric", ["diagonal", "full"])
def test_a_learned_metric_finds_the_columns_that_matter(metric):
    given = training(target := np.sin(2 * POINTS[:, 0] + POINTS[:, 1]))
    machines = [
        kernel.fit(kernel.effective({"passes": passes, "metric": metric}), given) for passes in (0, 3)
    ]
    plain, learned = (np.std(each.predict(POINTS[400:]) - target[400:]) for each in machines)
    assert learned < 0.5 * plain


def test_no_centre_is_a_row_and_no_leaf_holds_one_target():
    centres = kernel._centres(POINTS, 300)
    assert np.linalg.norm(centres[:, None] - POINTS, axis=2).min() > 0.01
    target = np.arange(600) == 7
    trees = forest.fit(forest.effective({"min_samples_leaf": 1}), training(target.astype(int), 2))
    assert trees.values.max() == 0.5


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("kind", "most"), [("regression", 0.8), ("binary", 0.05), ("multiclass", 0.55)])
def test_each_learns_and_is_saved_whole(family, kind, most):
    result = fit_fold(task := problem(kind), Config(family, {}), 0)
    assert task.metric.loss(task.target[task.predicted_rows(0)], result["left_out"]) < most
    np.testing.assert_allclose(
        FoldModel.load(result["model"].dump()).predict(task.queries), result["queries"], atol=1e-4
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_weights_decide_between_two_targets(family):
    frame = pd.DataFrame({"x": POINTS[:, 0], "y": np.arange(600) % 2 * 10.5})
    task = replace(prepared_of(frame, task="regression").problem, weights=1 + 99 * (np.arange(600) % 2))
    assert fit_fold(task, Config(family, {}), 0)["left_out"].mean() > 8
