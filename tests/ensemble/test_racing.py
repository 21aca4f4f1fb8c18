import math
import threading
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import log_loss, root_mean_squared_error
from threadpoolctl import threadpool_info, threadpool_limits

from lib.cores import one_blas_thread
from lib.ensemble import fitting, folds
from lib.ensemble import trainer as training
from lib.ensemble.blending import blend
from lib.ensemble.ensemble import Ensemble
from lib.ensemble.fold_model import FoldModel
from lib.ensemble.folds import deal, enough_rows
from lib.ensemble.recipes import one_hot
from lib.ensemble.space import Config
from lib.ensemble.trainer import Trainer
from lib.ensemble.workers import Threads
from lib.store import Store
from lib.tables.typed import TypedTable
from tests import problems
from tests.automl.fixtures import CHEAP

GOOD = CHEAP["lgbm"]
USELESS = Config("lgbm", GOOD.values | dict(learning_rate=1e-4, n_estimators=1))
BROKEN = Config("lgbm", GOOD.values | dict(num_leaves=1))


def problem(kind="regression"):
    return replace(problems.problem(kind), folds=deal(np.zeros(240), 4, 1, 0))


def race(task, configs, threads=1, **options):
    """The trials, their blend and its ensemble."""
    trials = Trainer(Threads(threads), keep_models=True, race_steps=20, **options).train(task, configs)
    blended = blend(task, trials, 20)
    return trials, blended, Ensemble.of(trials, blended.weights)


@pytest.fixture
def fits(monkeypatch):
    """The folds trained so far."""
    seen = []

    def watched(problem, config, fold, *arguments):
        seen.append(fold)
        return fitting.fit_fold(problem, config, fold, *arguments)

    monkeypatch.setattr(training, "fit_fold", watched)
    return seen


def test_the_loss_is_that_of_each_folds_models_on_the_rows_that_they_left_out():
    task, expected = problem("multiclass"), np.zeros((240, 3))
    _, blended, ensemble = race(task, list(CHEAP.values()), 2)
    for weight, models in ensemble.members:
        for fold, model in enumerate(models):
            expected[task.folds[0] == fold] += weight * model.predict(task.table.take(task.folds[0] == fold))
    assert sum(weight for weight, _ in ensemble.members) == pytest.approx(1)
    np.testing.assert_allclose(blended.out_of_fold, expected, atol=1e-6)
    expected /= expected.sum(axis=1, keepdims=True)
    assert blended.loss == pytest.approx(log_loss(task.target, expected), abs=1e-5)


def test_many_classes_need_fewer_folds(monkeypatch):
    monkeypatch.setattr(folds, "ENOUGH_ROWS", 180)
    assert [problem().folds_needed(enough_rows(classes)) for classes in (0, 2, 3)] == [3, 3, 2]


def test_catboost_learns_many_levels_of_rows_that_are_sorted_by_class(capfd):
    target = np.repeat([0, 1, 2], 400)
    levels = (3 * np.random.default_rng(0).integers(10, size=1200) + target).astype(np.float32)[:, None]
    task = replace(problem("multiclass"), table=TypedTable(levels, np.array([True]), ["x"]), target=target)
    _, blended, _ = race(replace(task, folds=deal(target, 2, 1, 0), queries=None), [CHEAP["catboost"]])
    assert (blended.out_of_fold.argmax(axis=1) == target).all() and blended.loss < 0.2
    assert capfd.readouterr() == ("", "")


def test_a_small_table_has_no_cut():
    trials, blended, _ = race(problem(), [USELESS, GOOD])
    assert [(each.status, len(each.models)) for each in trials] == [("trained", 4)] * 2
    assert blended.weights.tolist() == [0, 1]


def test_only_what_has_weight_at_the_cut_goes_on(monkeypatch):
    monkeypatch.setattr(training, "ROWS_TO_JUDGE", 50)
    progress = []
    trials, _, _ = race(problem(), [USELESS, BROKEN, GOOD], on_fit=lambda *counts: progress.append(counts))
    assert [(each.status, len(each.models)) for each in trials] == [
        ("dropped", 1),
        ("failed", 0),
        ("trained", 4),
    ]
    assert "num_leaves" in trials[1].reason
    assert [done for done, _ in progress] == [1, 2, 3, 4, 5, 6] and progress[-1] == (6, 6)


@pytest.mark.parametrize("racing", [0, 20])
def test_the_loss_is_weighted_and_leaves_out_rows_that_no_fold_predicts(racing):
    task = replace(problem(), weights=np.random.default_rng(0).uniform(0.1, 5, 240))
    task = replace(task, folds=task.folds - 1, in_time_order=True)
    [trial], rows = Trainer(Threads(1), race_steps=racing).train(task, [GOOD]), task.folds[0] >= 0
    expected = root_mean_squared_error(task.target[rows], trial.out_of_fold, sample_weight=task.weights[rows])
    assert trial.loss == pytest.approx(expected)


def test_configurations_that_share_a_recipe_share_its_work(monkeypatch):
    seeds, fit = [], one_hot.fit
    monkeypatch.setattr(one_hot, "fit", lambda rows: seeds.append(rows.seed) or fit(rows))
    fitting.forget_folds()
    race(problem(), [problems.config(family) for family in ("lgbm", "xgboost", "catboost")], 2)
    assert sorted(seeds) == [0, 1, 2, 3]


def test_threads_change_nothing():
    task = problem()
    many = task.table.take(np.arange(720) % 240)
    one, three = (race(task, list(CHEAP.values()), threads)[2] for threads in (1, 3))
    np.testing.assert_allclose(one.predict(many, 1), three.predict(many, 3), rtol=1e-6)
    np.testing.assert_allclose(one.predict(many, 3)[:240], one.predict(task.table), rtol=1e-6)


def test_overlapping_users_of_one_blas_thread_leave_the_callers_setting():
    entered, left = threading.Event(), threading.Event()

    def outlast():
        with one_blas_thread():
            entered.set()
            left.wait()

    with threadpool_limits(2, "blas"):
        with one_blas_thread():
            (other := threading.Thread(target=outlast)).start()
            entered.wait()
        left.set()
        other.join()
        assert {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"} == {2}


def test_a_large_table_runs_fewer_folds(monkeypatch):
    monkeypatch.setattr(folds, "ENOUGH_ROWS", 100)
    monkeypatch.setattr(training, "ROWS_TO_JUDGE", 50)
    assert len(race(problem(), [GOOD])[1].rows) == 120


def test_with_no_time_at_all_there_is_still_one_model(fits):
    trials, blended, ensemble = race(problem(), [GOOD, CHEAP["xgboost"]], ends=0)
    assert [trial.status for trial in trials] == ["trained", "out of time"]
    assert fits == [0] and len(blended.rows) == 60
    assert np.isfinite(ensemble.predict(problem().table)).all()


def test_when_time_runs_out_the_finished_folds_are_blended(monkeypatch, fits):
    monkeypatch.setattr(fitting.Clock, "is_up", lambda self: len(fits) >= 3)
    _, blended, ensemble = race(problem(), [GOOD], ends=math.pi)
    assert fits == [0, 1, 2]  # the third was cut short
    assert len(ensemble.members[0][1]) == 2 and len(blended.rows) == 120


def test_an_interrupted_race_goes_on_to_the_same_model(tmp_path, fits):
    def interrupt(done, expected):
        if done == 2:
            raise KeyboardInterrupt

    task, configs, store = problem(), [GOOD, CHEAP["skmlp"]], Store(tmp_path)
    unbroken = race(task, configs)[2]
    needed = len(fits)
    with pytest.raises(KeyboardInterrupt):
        race(task, configs, store=store, on_fit=interrupt)
    fits.clear()
    resumed = race(task, configs, store=store)[2]
    assert len(fits) <= needed - 2
    assert (resumed.predict(task.table) == unbroken.predict(task.table)).all()


def test_a_fit_that_was_cut_short_is_not_served_later(tmp_path):
    race(problem(), [GOOD], ends=0, store=Store(tmp_path))
    assert race(problem(), [GOOD], store=Store(tmp_path))[1].loss == race(problem(), [GOOD])[1].loss


@pytest.mark.parametrize("kind", ["regression", "binary", "multiclass"])
@pytest.mark.parametrize("family", CHEAP)
def test_a_model_predicts_the_same_after_dump_and_load(family, kind):
    model, table = fitting.fit_fold(problem(kind), CHEAP[family], 0)["model"], problem(kind).table
    assert (FoldModel.load(model.dump()).predict(table) == model.predict(table)).all()
