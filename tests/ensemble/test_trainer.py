import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lib.ensemble import trainer as training
from lib.ensemble.blending import blend
from lib.ensemble.fitting import fit_fold
from lib.ensemble.folds import deal
from lib.ensemble.trainer import Trainer
from lib.ensemble.workers import Workers
from lib.store import Store
from tests.problems import SPACE, config, problem

MODELS = [config("lgbm"), config("xgboost")]


@pytest.fixture
def fits(monkeypatch):
    """The (family, fit) of every fit that is really run."""
    done = []

    def counted(task, model, fit, *rest):
        done.append((model.family, fit))
        return fit_fold(task, model, fit, *rest)

    monkeypatch.setattr(training, "fit_fold", counted)
    return done


@given(st.lists(st.integers(0, 3), min_size=5, max_size=60), st.integers(2, 5))
def test_folds_share_each_class_evenly(classes, folds):
    classes = np.array(classes)
    for assignment in deal(classes, folds, repeats=2, seed=0):
        assert all(np.ptp(np.bincount(assignment[classes == each], minlength=folds)) <= 1 for each in classes)


def test_a_bag_averages_its_folds_and_repeats():
    task = problem("regression", repeats=2)
    [trial] = Trainer(Workers(1)).train(task, MODELS[:1])
    results = [fit_fold(task, MODELS[0], fit) for fit in range(4)]
    first_row = [results[fit]["left_out"][0] for fit in range(4) if task.predicted_rows(fit)[0]]
    assert len(first_row) == 2 and trial.out_of_fold[0] == pytest.approx(np.mean(first_row))
    np.testing.assert_allclose(
        trial.queries, np.mean([each["queries"] for each in results], axis=0), rtol=1e-6
    )


def test_nothing_is_fitted_twice_even_after_a_crash(tmp_path, fits, monkeypatch):
    task, trainer, counted = problem("binary"), Trainer(Workers(1), Store(tmp_path)), training.fit_fold

    def crash_at_the_fourth(*arguments):
        if len(fits) == 3:
            raise OSError(28, "No space left on device")
        return counted(*arguments)

    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(training, "fit_fold", crash_at_the_fourth)
        trainer.train(task, MODELS)
    resumed = trainer.train(task, MODELS + MODELS)
    assert sorted(fits) == [("lgbm", 0), ("lgbm", 1), ("xgboost", 0), ("xgboost", 1)]
    assert [trial.loss for trial in resumed] == [
        trial.loss for trial in Trainer(Workers(1)).train(task, MODELS)
    ] * 2


def test_other_rows_or_another_seed_are_not_served_from_the_store(tmp_path, fits):
    for rows, seed in [(100, 0), (101, 0), (100, 1), (100, 0)]:
        Trainer(Workers(1), Store(tmp_path), seed=seed).train(problem("binary", rows=rows), MODELS[:1])
    assert len(fits) == 6


def test_refused_and_failed_models_are_recorded_and_the_rest_are_blended():
    task = problem("regression")
    models = [
        config("catboost", max_depth=16, n_estimators=1000),
        config("xgboost", subsample=7),
        config("lgbm"),
    ]
    trials = Trainer(Workers(1), cost_limit=5).train(task, models)
    assert [trial.status for trial in trials] == ["refused", "failed", "trained"]
    assert "limit of 5 s" in trials[0].reason and "subsample" in trials[1].reason
    assert blend(task, trials, 5).weights.tolist() == [0, 0, 1]
    assert blend(task, trials[:2], 5) is None


@pytest.mark.slow
def test_two_processes_give_what_one_does():
    task, models = problem("multiclass"), [config(family) for family in SPACE.grids]
    one, two = (Trainer(Workers(count)).train(task, models) for count in (1, 2))
    np.testing.assert_equal([trial.queries for trial in one], [trial.queries for trial in two])
