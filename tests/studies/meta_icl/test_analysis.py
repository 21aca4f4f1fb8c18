import numpy as np
import pandas as pd
import pytest
from scipy import stats

from lib.studies.meta_icl import analysis
from lib.studies.meta_icl.conclusions import conclude
from lib.studies.meta_icl.design import similarity_to_earlier


def test_each_error_bears_its_right_name():
    errors = {"absolute_error": [1, 7, np.nan], "episode": [0, 1, 1]}
    trials = pd.DataFrame(errors).assign(agent="a", model="m", trial=1)
    row = analysis.error_summary(trials, ["trial"]).iloc[0]
    assert (row.mean_absolute_error, row.mean_squared_error, row.root_mean_squared_error) == (4, 25, 5)
    assert (row.answers, row.unparsed, row.episodes) == (3, 1, 2)


def test_repeating_an_episodes_rows_narrows_no_interval():
    rng = np.random.default_rng(0)
    once = pd.DataFrame({"episode": range(40), "x": rng.normal(size=40), "loss": rng.normal(size=40)})
    once = once.assign(agent="a")
    often = pd.concat([once] * 25, ignore_index=True)
    interval = stats.ttest_1samp(once["loss"], 0).confidence_interval(0.95)
    assert analysis.means(often, "loss", []).loc[0, ["low", "high"]].tolist() == pytest.approx(interval)
    few, many = (analysis.effects(rows, "loss", ["x"], standardise=True)[0] for rows in (once, often))
    assert few["estimate"] == pytest.approx(stats.pearsonr(once["x"], once["loss"]).statistic)
    assert many["high"] - many["low"] == pytest.approx(few["high"] - few["low"], rel=0.02)


def test_gains_compare_only_trials_that_every_context_answered():
    losses = {"none": [9, 100, 7, 7], "unrelated": [6, np.nan, 5, 5], "related": [5, 0, 2, 2]}
    wide = pd.DataFrame(losses).assign(episode=[0, 0, 1, 1], trial=[1, 2, 1, 2])
    gains = analysis.gains(wide.melt(["episode", "trial"], var_name="context", value_name="loss"), "loss")
    assert {row["gain"]: row["estimate"] for row in gains} == {"total": 4.5, "format": 2.5, "learning": 2}


def test_a_regression_with_nothing_to_explain_says_so():
    rows = pd.DataFrame({"episode": range(5), "x": range(5), "loss": 1.0})
    (row,) = analysis.effects(rows, "loss", ["x"], standardise=True)
    assert np.isnan(row["estimate"]) and row["note"] == analysis.TOO_FEW


def test_similarity_is_minus_the_mean_distance():
    assert similarity_to_earlier(np.array([[3, 4], [0, 1], [0, 0]])) == -3
    assert np.isnan(similarity_to_earlier(np.array([[3, 4]])))


@pytest.mark.parametrize(
    ("low", "high", "verdict"),
    [
        (1, 3, "they help"),
        (-3, -1, "they hurt"),
        (-1, 1, "no effect"),
        (np.nan, np.nan, "too few"),
    ],
)
def test_the_conclusion_follows_the_interval(low, high, verdict):
    gains = pd.DataFrame({"gain": list(analysis.GAINS)}).assign(
        agent="a", model="m", estimate=0.0, low=low, high=high, episodes=50
    )
    assert verdict in conclude(gains, "error") and "rehearsal" not in conclude(gains, "error")
    assert "rehearsal" in conclude(gains.assign(episodes=4), "error")
    assert "95%" not in conclude(gains.assign(episodes=2), "error")
