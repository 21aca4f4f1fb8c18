import time

import numpy as np
import pytest

from lib.automl import effort
from lib.automl.options import Options
from lib.automl.proposals import Proposals
from lib.automl.training import train
from lib.ensemble import folds, trainer
from lib.ensemble.space import Config
from lib.proposers import efforts
from lib.proposers.efforts import slower
from tests.automl.fixtures import CHEAP, prepared_of
from tests.problems import table

FRAME = table("regression")
LATER = [Config("linear", {"n_knots": knots}) for knots in (0, 3, 4, 5, 6)] + [
    Config("kernel", {"centres": 9})
]


def fitted(first=CHEAP["lgbm"], later=LATER, **options):
    options = dict(folds=3, threads=1) | options
    proposals = [Proposals("portfolio", [first], later=later)]
    return train(prepared_of(FRAME, **options), proposals, Options(**options), time.monotonic())


@pytest.fixture(autouse=True)
def one_costly_model(monkeypatch):
    monkeypatch.setattr(effort, "COSTLY", [Config("realmlp", {"steps": 25, "layers": "8"})])


@pytest.fixture
def fits(monkeypatch):
    """Each configuration and fold that is fitted."""
    found, fit_fold = [], trainer.fit_fold

    def noted(problem, config, fit, *rest):
        found.append((config.identity, fit))
        return fit_fold(problem, config, fit, *rest)

    monkeypatch.setattr(trainer, "fit_fold", noted)
    return found


def test_more_effort_goes_further_down_the_list_and_fits_nothing_twice(fits):
    fast, default = fitted(effort="fast").summary, fitted().summary
    assert len(fast.leaderboard) == 1 and fast.score == default.score
    fits.clear()
    good = fitted(effort="good").summary
    assert len(good.leaderboard) == 7 and good.score < 0.8 * fast.score
    assert len(fits) == len(set(fits)) == 21


def test_best_trains_the_blends_members_more_slowly():
    later = [Config("catboost", CHEAP["catboost"].values)]
    rows = fitted(later=later, effort="best").summary.leaderboard
    assert {str(dict(slower(later[0]).values)), str(dict(slower(CHEAP["lgbm"]).values))} & {
        str(r["values"]) for r in rows
    }


def test_best_adds_the_costly_models_and_on_many_rows_no_slower_round(monkeypatch):
    monkeypatch.setattr(efforts, "MANY_ROWS", 10)
    families = [row["family"] for row in fitted(effort="best").summary.leaderboard]
    assert len(families) == 8 and "realmlp" in families


def test_a_limit_beside_an_effort_only_caps_and_alone_is_spent():
    good, capped, alone = fitted(effort="good"), fitted(effort="good", time_limit=99), fitted(time_limit=99)
    np.testing.assert_array_equal(good.predict(FRAME), capped.predict(FRAME))
    assert not capped.summary.notes and len(alone.summary.leaderboard) >= 7
    assert "stopped improving" in alone.summary.notes[-1]


def test_a_batch_that_the_limit_cuts_short_costs_no_fold(monkeypatch, fits):
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + 1000 * (len(fits) > 3 + 4 * 3 + 2))  # in the last batch
    summary = fitted(time_limit=99).summary
    assert (summary.folds, len(summary.leaderboard)) == (3, 5)
    assert summary.notes == [f"{effort.TIME_IS_UP}, after 5 models."]


def test_a_large_table_runs_all_its_folds_only_beyond_fast(monkeypatch):
    monkeypatch.setattr(folds, "ENOUGH_ROWS", 100)
    assert [fitted(effort=each).summary.folds for each in ("fast", "good")] == [2, 3]
