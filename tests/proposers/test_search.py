from types import SimpleNamespace

import numpy as np
import pytest

from lib.ensemble.space import Config, Space
from lib.ensemble.trainer import Trainer
from lib.ensemble.trial import Trial
from lib.ensemble.workers import Workers
from lib.proposers import hebo
from lib.proposers.base import run_proposer
from lib.proposers.search import Search, any_family, by_contribution, max_ucb, only
from lib.store import Store
from lib.tables.metrics import METRICS
from tests.problems import SPACE, problem

FAMILIES = list(SPACE.grids)


def trial(family, loss, cost=1.0, **fields):
    return Trial(Config(family, {}), cost, loss=loss, **fields)


def test_max_ucb_follows_a_sequence_worked_out_beforehand():
    # The scaled rewards are 0.99, 0.794, 0.5 and 0.01, and the bonus is (0.5 ln t / n) ** 2.
    #  t   catboost  lgbm   xgboost  skmlp
    #  5   1.638     1.442  1.148    0.658
    #  6   1.191     1.597  1.303    0.813
    #  7   1.227     1.031  1.447    0.957
    #  8   1.260     1.064  0.770    1.091
    #  9   1.124     1.096  0.802    1.217
    # 10   1.137     1.125  0.831    0.341
    # 11   1.080     1.153  0.859    0.369
    losses, trials = dict(zip(FAMILIES, [10, 12, 15, 20], strict=True)), []
    for _ in range(11):
        family = max_ucb(0.5)(FAMILIES, trials, None)
        trials.append(trial(family, losses[family]))
    expected = [*FAMILIES, "catboost", "lgbm", "xgboost", "catboost", "skmlp", "catboost", "lgbm"]
    assert [each.config.family for each in trials] == expected


def test_the_long_search_turns_to_the_family_whose_weight_came_cheapest():
    task = problem("regression")
    noise = np.random.default_rng(0).normal(size=len(task.target))

    def next_family(costs):
        errors = {"lgbm": 0.1 * noise}
        made = [
            trial(
                f,
                1,
                costs.get(f, 1),
                out_of_fold=task.target + errors.get(f, noise),
                queries=noise,
                rows=np.arange(240),
            )
            for f in FAMILIES * 2
        ]
        return by_contribution(task, batch=1, steps=5)(FAMILIES, made, None)

    assert next_family({}) == "lgbm"
    assert next_family({"lgbm": 50, "skmlp": 0.5}) == "skmlp"


def test_suggestions_are_seeded_by_step_and_stored(tmp_path, monkeypatch):
    def first_steps(name, budget, store):
        search, trials = Search(SPACE, any_family, budget, name, Trainer(Workers(1), store)), []
        while configs := search(trials):
            trials += [Trial(each, 1, loss=len(trials)) for each in configs]
        return [each.config for each in trials]

    short = first_steps("a", 3, Store(tmp_path))
    assert first_steps("a", 5, Store())[:3] == short != first_steps("b", 3, Store())
    monkeypatch.setattr(hebo, "suggest", None)
    assert first_steps("a", 3, Store(tmp_path)) == short


@pytest.mark.slow
def test_a_model_based_suggestion_repeats_itself():
    points = [{"a": a, "b": 7 * a % 30} for a in range(0, 30, 6)]
    first, second = (hebo.suggest({"a": 30, "b": 30}, points, [5, 3, 1, 2, 4], 2, 1) for _ in range(2))
    assert first["points"] == second["points"]


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["rmse", "r2"])
def test_every_search_improves_a_loss_and_a_higher_is_better_metric(metric, tmp_path):
    """Each rule gets a random start on a hill, and its first model-based step must climb."""
    space, target = Space({"lgbm": {"n_estimators": list(range(100))}}), np.arange(10.0)

    def train(_, configs):
        errors = [1 + abs(each.values["n_estimators"] - 62) / 20 for each in configs]
        return [
            Trial(c, 1, loss=METRICS[metric].loss(target, target + e))
            for c, e in zip(configs, errors, strict=True)
        ]

    start = train(None, [Config("lgbm", {"n_estimators": n}) for n in (0, 15, 30, 45, 80, 99)])
    for rule in (any_family, only("lgbm"), max_ucb(0.5)):
        search = Search(space, rule, 9, "hill", Trainer(Workers(1), Store(tmp_path)), batch=3)
        found = run_proposer(
            lambda made, search=search: search(start + made), None, SimpleNamespace(train=train)
        )
        before, after = ([METRICS[metric].score(each.loss) for each in trials] for trials in (start, found))
        assert max(after) > max(before) if metric == "r2" else min(after) < min(before)
