"""The losses for counts, amounts and quantiles."""

import numpy as np
import pandas as pd
import pytest

from lib.ensemble.fitting import fit_fold
from lib.ensemble.fold_model import FoldModel
from lib.ensemble.problem import Problem
from lib.ensemble.space import Config
from lib.ensemble.trainer import Trainer
from lib.ensemble.workers import Threads

TREES = {"n_estimators": 300, "patience": 10, "learning_rate": 0.1, "max_depth": 3}
NETWORK = {"patience": 5, "max_iter": 60, "batches": 20, "layers": "16", "learning_rate_init": 0.01}
CONFIGS = {name: Config(name, TREES) for name in ("lgbm", "xgboost", "catboost")}
CONFIGS["skmlp"] = Config("skmlp", NETWORK)
QUERIES = pd.DataFrame({"x": np.linspace(-0.9, 0.9, 50)})


def counts(metric, base):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 3000)
    target = pd.Series(rng.poisson(base + 5 * np.exp(x)))
    return Problem.of(pd.DataFrame({"x": x}), target, QUERIES, "regression", metric, 3)


@pytest.mark.parametrize("base", [0, 100])  # at 100, the deviance is a small part of the likelihood
@pytest.mark.parametrize(
    ("family", "metric"),
    [(family, metric) for family in CONFIGS for metric in ("poisson", "tweedie:1.3")][:-1],
)
def test_a_log_link_finds_the_true_mean_and_keeps_it_when_saved(family, metric, base):
    problem = counts(metric, base)
    result = fit_fold(problem, CONFIGS[family], 0)
    assert np.abs(result["queries"] - base - 5 * np.exp(QUERIES.x)).mean() < (1 if base else 0.3)
    assert FoldModel.load(result["model"].dump()).predict(problem.queries) == pytest.approx(result["queries"])


@pytest.mark.parametrize("family", ["lgbm", "xgboost", "catboost"])
def test_a_quantile_has_its_share_of_rows_below_it(family):
    problem = counts("quantile:0.8", 100)
    below = problem.target[problem.predicted_rows(0)] < fit_fold(problem, CONFIGS[family], 0)["left_out"]
    assert below.mean() == pytest.approx(0.8, abs=0.04)


def test_a_family_without_the_loss_sits_out():
    trials = Trainer(Threads(1)).train(counts("quantile:0.8", 0), [CONFIGS["skmlp"], CONFIGS["lgbm"]], 1)
    assert [(each.status, each.reason) for each in trials] == [
        ("sat out", "it has no quantile loss"),
        ("trained", ""),
    ]
