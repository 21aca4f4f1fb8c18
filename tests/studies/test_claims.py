import numpy as np
import pandas as pd
import pytest
from scipy import stats

from lib.studies.claims import meta_in_context, model_selection, page
from lib.studies.claims.verdicts import FAILS, HOLDS, NEGATIVE, NOT_RUN, UNDECIDED, judge, verdict

CLAIMS = {claim.name: claim for claim in (*model_selection.CLAIMS, *meta_in_context.CLAIMS)}
RNG = np.random.default_rng(0)


def estimates(name, table):
    return CLAIMS[name].estimate(table).set_index("case" if name != "regression_extremes" else "model")


@pytest.mark.parametrize(
    ("low", "high", "true_between", "expected"),
    [
        (-2, -1, NEGATIVE, HOLDS),
        (-2, 1, NEGATIVE, UNDECIDED),
        (0, 1, NEGATIVE, FAILS),
        (np.nan, np.nan, NEGATIVE, UNDECIDED),
        (-0.5, 0.5, (-1, 1), HOLDS),
        (-2, 2, (-1, 1), UNDECIDED),
        (-3, -2, (-1, 1), FAILS),
    ],
)
def test_a_verdict_needs_the_whole_interval(low, high, true_between, expected):
    assert verdict(low, high, true_between) == expected


def test_with_no_table_every_claim_is_listed_as_not_run(run):
    found = page.all_verdicts(run)
    assert found["claim"].tolist() == list(CLAIMS) and set(found["verdict"]) == {NOT_RUN}
    assert page.in_words(found).count("Not run yet") == len(CLAIMS) and "No model" in page.tally(found)


def test_every_claim_is_worded():
    assert list(page.WORDING) == list(CLAIMS)


def scores(losses):
    """`losses` maps a method and its rounds to an array of tasks by seeds."""
    return pd.DataFrame(
        dict(method=method, rounds=rounds, task=f"t{task}", seed=seed, relative_loss=loss, model="llm")
        for (method, rounds), table in losses.items()
        for (task, seed), loss in np.ndenumerate(table)
    )


def test_a_loss_ratio_is_scipys_paired_interval_of_the_logs():
    ours, ten, twenty = np.exp(RNG.normal([[[0]], [[0.1]], [[0.05]]], 0.02, (3, 8, 3)))
    search = "Random-Hyperopt"
    table = scores({("Meta-Informed", 10): ours, (search, 10): ten, (search, 20): twenty})
    for name, case, theirs in (
        ("meta_informed_beats_search", search, ten),
        ("efficiency", f"{search}, 20 trials", twenty),
    ):
        found = estimates(name, table)
        expected = stats.ttest_rel(np.log(ours).mean(1), np.log(theirs).mean(1)).confidence_interval(0.9)
        assert found.index.tolist() == [case] and found.loc[case, "count"] == 8
        np.testing.assert_allclose(found.loc[case, ["low", "high"]].tolist(), np.exp(expected))


def test_stability_compares_spreads_over_seeds():
    steady, shaky = np.exp(RNG.normal(0, [[[0.01]], [[0.04]]], (2, 30, 50)))
    table = scores({("Meta-Informed", 10): steady} | {(name, 10): shaky for name in model_selection.SEARCHES})
    assert estimates("stability", table)["estimate"].tolist() == pytest.approx([-3] * 3, abs=0.2)


def test_a_model_that_learns_from_examples_but_not_from_its_temperature(run):
    cells = pd.MultiIndex.from_product(
        [range(10), [0, 1, 100], [0.0, 0.8]], names=["support_set", "k", "temperature"]
    ).to_frame(index=False)
    regret = cells["k"].map({0: 0.5, 1: 0.003, 100: 0.001}) + RNG.normal(0, 1e-5, len(cells))
    tables = [cells.assign(method="LLM", model="org/llm", regret=regret)] + [
        cells.assign(method=method, temperature=np.nan, regret=level)
        for method, level in (("Geometric mean", 0.002), ("Logistic regression", 0.0005))
    ]
    (run.outputs / "tables/02_qwen_sweep").mkdir(parents=True)
    pd.concat(tables).assign(status="ok").to_csv(run.outputs / "tables/02_qwen_sweep/trials.csv")
    found = judge([CLAIMS[name] for name in ("ridge_learning", "ridge_baselines", "temperature")], run)
    assert found["estimate"].tolist() == pytest.approx([-0.002, -0.499, -0.001, 0.0005, 0], abs=2e-5)
    assert found["verdict"].tolist() == [HOLDS, HOLDS, HOLDS, FAILS, HOLDS]


def test_extreme_first_answers_are_paired_by_episode():
    answers = {"none": [1.0, -3.0, 0.2, 1.5], "related": [0.1, 0.3, 0.0, -1.0], "unrelated": [9] * 4}
    trials = pd.DataFrame(
        dict(agent="llm", model="org/llm", episode=episode, trial=1, context=context, prediction=value)
        for context, values in answers.items()
        for episode, value in enumerate(values)
    )
    assert estimates("regression_extremes", trials).loc["llm", "estimate"] == -50


def test_a_page_gets_each_claims_table_in_place_of_the_old_one():
    verdicts = pd.DataFrame(
        [
            dict(claim="a", model="org/llm", estimate=-0.01234, low=-0.0251, high=0.00041, count=5)
            | dict(case=None, unit="tasks", verdict=UNDECIDED),
            dict(claim="b", verdict=NOT_RUN),
        ]
    )
    text = "A.\n\n<!-- claim a -->\n| old |\n\nB.\n\n<!-- claim b -->\n"
    assert page.filled(text, verdicts) == (
        "A.\n\n<!-- claim a -->\n| estimate | llm, 5 tasks |\n| --- | --- |\n"
        "|  | -0.012 (-0.025 to 0.000): cannot be judged |\n\nB.\n\n<!-- claim b -->\n*Not run yet.*\n"
    )
    with pytest.raises(ValueError, match="claim b"):
        page.filled(text.replace("claim b", "note"), verdicts)
