from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import log_loss, root_mean_squared_error

from lib.ensemble import racing
from lib.ensemble.fold_model import FoldModel
from lib.ensemble.problem import assign_folds
from lib.ensemble.racing import NothingFitted, Race, folds_needed
from lib.ensemble.space import Config
from lib.store import Store
from tests import problems
from tests.automl.fixtures import CHEAP

GOOD = CHEAP["lgbm"]
USELESS = Config("lgbm", GOOD.values | dict(learning_rate=1e-4, n_estimators=1))
BROKEN = Config("lgbm", GOOD.values | dict(num_leaves=1))


def problem(kind="regression"):
    return replace(problems.problem(kind), folds=assign_folds(np.zeros(240), 4, 1, 0))


@pytest.fixture
def fits(monkeypatch):
    """The folds trained so far."""
    seen, train_fold = [], racing.train_fold

    def watched(problem, config, fold, *arguments, **options):
        seen.append(fold)
        return train_fold(problem, config, fold, *arguments, **options)

    monkeypatch.setattr(racing, "train_fold", watched)
    return seen


def test_the_loss_is_that_of_each_folds_models_on_the_rows_that_they_left_out():
    task = problem("multiclass")
    outcome = Race(task, threads=2).run(list(CHEAP.values()))
    members, expected = outcome.ensemble.members, np.zeros((240, 3))
    for weight, models in members:
        for fold, model in enumerate(models):
            expected[task.folds[0] == fold] += weight * model.predict(task.features[task.folds[0] == fold])
    assert sorted(outcome.rows) == list(range(240))
    assert sum(weight for weight, _ in members) == pytest.approx(1)
    np.testing.assert_allclose(outcome.out_of_fold, expected[outcome.rows], atol=1e-6)
    expected /= expected.sum(axis=1, keepdims=True)
    assert outcome.loss == pytest.approx(log_loss(task.target, expected), abs=1e-5)


def test_many_classes_need_fewer_folds(monkeypatch):
    monkeypatch.setattr(racing, "ENOUGH_ROWS", 180)
    assert [folds_needed(problem(kind)) for kind in ("regression", "binary", "multiclass")] == [3, 3, 2]


def test_catboost_learns_many_levels_of_rows_that_are_sorted_by_class(capfd):
    target = np.repeat([0, 1, 2], 400)
    levels = (3 * np.random.default_rng(0).integers(10, size=1200) + target).astype(np.float32)[:, None]
    task = replace(problem("multiclass"), features=levels, categorical=np.array([True]), target=target)
    task = replace(task, folds=assign_folds(target, 2, 1, 0), queries=levels[:0])
    outcome = Race(task, 1).run([CHEAP["catboost"]])
    assert (outcome.out_of_fold.argmax(axis=1) == target[outcome.rows]).all() and outcome.loss < 0.2
    assert capfd.readouterr() == ("", "")


def test_a_small_table_has_no_cut():
    outcome = Race(problem(), 1).run([USELESS, GOOD])
    assert [(each.status, len(each.fits)) for each in outcome.runners] == [("no weight", 4), ("blended", 4)]


def test_only_what_has_weight_at_the_cut_goes_on(monkeypatch):
    monkeypatch.setattr(racing, "ROWS_TO_JUDGE", 50)
    progress = []
    outcome = Race(problem(), 1, on_fit=lambda *counts: progress.append(counts)).run([USELESS, BROKEN, GOOD])
    found = [(runner.status, len(runner.fits), runner.weight) for runner in outcome.runners]
    assert found == [("dropped", 1, 0), ("failed", 0, 0), ("blended", 4, 1)]
    assert "num_leaves" in outcome.runners[1].reason
    assert [done for done, _ in progress] == [1, 2, 3, 4, 5, 6] and progress[-1] == (6, 6)


def test_it_fails_only_if_every_model_does():
    with pytest.raises(NothingFitted, match="num_leaves"):
        Race(problem(), 1).run([BROKEN])


def test_the_loss_is_weighted():
    task = replace(problem(), weights=np.random.default_rng(0).uniform(0.1, 5, 240))
    outcome = Race(task, 1).run([GOOD])
    target, weights = task.target[outcome.rows], task.weights[outcome.rows]
    expected = root_mean_squared_error(target, outcome.out_of_fold, sample_weight=weights)
    assert outcome.loss == pytest.approx(expected)


def test_threads_change_nothing():
    task, many = problem(), np.tile(problem().features, (3, 1))
    one, three = (Race(task, threads).run(list(CHEAP.values())).ensemble for threads in (1, 3))
    np.testing.assert_allclose(one.predict(many, 1), three.predict(many, 3), rtol=1e-6)
    np.testing.assert_allclose(one.predict(many, 3)[:240], one.predict(task.features), rtol=1e-6)


def test_a_large_table_runs_fewer_folds(monkeypatch):
    monkeypatch.setattr(racing, "ENOUGH_ROWS", 100)
    monkeypatch.setattr(racing, "ROWS_TO_JUDGE", 50)
    outcome = Race(problem(), 1).run([GOOD])
    assert folds_needed(problem()) == 2 and len(outcome.rows) == 120


def test_with_no_time_at_all_there_is_still_one_model(fits):
    outcome = Race(problem(), 1, seconds=-1).run([GOOD, CHEAP["xgboost"]])
    assert [runner.status for runner in outcome.runners] == ["blended", "out of time"]
    assert fits == [0] and len(outcome.rows) == 60
    assert np.isfinite(outcome.ensemble.predict(problem().features)).all()


def test_when_time_runs_out_the_finished_folds_are_blended(monkeypatch, fits):
    monkeypatch.setattr(racing.time, "monotonic", lambda: 100.0 * (len(fits) >= 3))
    outcome = Race(problem(), 1, seconds=10).run([GOOD])
    assert fits == [0, 1, 2]  # the third was cut short
    assert len(outcome.ensemble.members[0][1]) == 2 and len(outcome.rows) == 120


def test_an_interrupted_race_goes_on_to_the_same_model(tmp_path, fits):
    def interrupt(done, expected):
        if done == 2:
            raise KeyboardInterrupt

    task, configs, store = problem(), [GOOD, CHEAP["skmlp"]], Store(tmp_path)
    unbroken = Race(task, 1).run(configs)
    needed = len(fits)
    with pytest.raises(KeyboardInterrupt):
        Race(task, 1, store=store, on_fit=interrupt).run(configs)
    fits.clear()
    resumed = Race(task, 1, store=store).run(configs)
    assert len(fits) <= needed - 2 and resumed.loss == unbroken.loss
    assert (resumed.ensemble.predict(task.features) == unbroken.ensemble.predict(task.features)).all()


def test_a_fit_that_was_cut_short_is_not_served_later(tmp_path):
    Race(problem(), 1, seconds=-1, store=Store(tmp_path)).run([GOOD])
    assert Race(problem(), 1, store=Store(tmp_path)).run([GOOD]).loss == Race(problem(), 1).run([GOOD]).loss


@pytest.mark.parametrize("kind", ["regression", "binary", "multiclass"])
@pytest.mark.parametrize("family", CHEAP)
def test_a_model_predicts_the_same_after_dump_and_load(family, kind):
    task = problem(kind)
    _, model = racing.train_fold(task, CHEAP[family], 0, 0)
    assert (FoldModel.load(model.dump()).predict(task.features) == model.predict(task.features)).all()
