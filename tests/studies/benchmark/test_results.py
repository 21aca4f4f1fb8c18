import re

import numpy as np
import pandas as pd
import pytest

from lib.studies import standings
from lib.studies.benchmark import figures, results, sentences, tables
from lib.studies.run import ROOT
from lib.studies.stats import mean_interval

# The paper's Table 5.
SHUFFLE_1 = "89.64 59.34 60.45 89.33 70.79 70.62 84.58 37.65 70.26 95.67 48.99 96.83 56.17 72.23 84.85 79.83"
SHUFFLE_1 += " 76.33 59.56 96.50 20.35 99.71 72.05"
SHUFFLE_2 = "88.30 70.34 65.41 88.43 72.08 69.30 95.82 45.21 70.26 96.86 39.19 96.39 57.04 85.85 85.61 69.85"
SHUFFLE_2 += " 74.78 67.12 98.44 23.10 98.28 74.88"


def scores_of(column, **by_method):
    """From each method's values, with a row for each task and a column for each seed."""
    return pd.DataFrame(
        {"task": f"t{task}", "method": method, "seed": seed, "rounds": 10, column: value}
        for method, values in by_method.items()
        for (task, seed), value in np.ndenumerate(np.array(values, float))
    )


def test_the_papers_table_5_gives_its_statistics():
    columns = {"Shuffle 1": SHUFFLE_1, "Shuffle 2": SHUFFLE_2}
    scores = scores_of("p_rank", **{name: np.array(text.split())[:, None] for name, text in columns.items()})
    [found] = results.paired_shuffles(scores).itertuples()
    assert [round(value, 2) for value in (found.t, found.cohens_d)] == [-1.48, -0.32]
    assert [round(value, 3) for value in (found.p, found.wilcoxon_p)] == [0.153, 0.149]
    mean = tables.shuffle_table(scores).iloc[-1]
    assert [round(mean[name], 2) for name in columns] == [72.35, 74.21]  # its own last row is off by 1.08


def test_the_interval_over_seeds_is_the_papers():
    scores = scores_of("holdout_rank", a=np.random.default_rng(0).random((5, 4)))
    columns = ["mean", "low", "high"]
    expected = mean_interval(scores, "holdout_rank", ["method"], "seed")[columns]
    np.testing.assert_allclose(results.over_tasks(scores, results.HOLDOUT_RANK)[columns], expected)


def test_missing_cells_favour_no_method():
    scores = scores_of("holdout_rank", a=[[90, 90], [10, 10], [0, 0]], b=[[90, 90], [10, None], [None, None]])
    summary = results.over_tasks(scores, results.HOLDOUT_RANK)
    assert summary[["mean", "low", "high", "tasks"]].to_numpy().tolist() == [[50, 50, 50, 2]] * 2


def test_a_control_that_lacks_a_task_does_not_shrink_the_comparison():
    scores = scores_of("holdout_rank", **{"Zero-Shot": [[90], [10]], "Defaults": [[90], [None]]})
    np.testing.assert_equal(results.over_tasks(scores, results.HOLDOUT_RANK)["mean"].tolist(), [50, np.nan])


def test_relative_losses_are_averaged_and_compared_as_ratios():
    scores = scores_of("relative_loss", a=[[0.5], [2]], b=[[1], [4]])
    assert results.over_tasks(scores, results.RELATIVE_LOSS)["mean"].tolist() == pytest.approx([1, 2])
    assert results.paired_methods(scores)["ratio"][0] == pytest.approx(0.5)


def test_coverage_counts_each_cell_once():
    rows = [(0, 5, "scored", 1, 0), (0, 10, "scored", 2, 1), (1, None, "no proposal", None, None)]
    scores = pd.DataFrame(rows, columns=["seed", "rounds", "status", "refused", "failed"]).assign(
        task="t", method="a"
    )
    assert results.coverage(scores).iloc[0].tolist() == ["a", 2, 1, 10, 0.2, 0.1]


@pytest.mark.parametrize(
    ("theirs", "expected"),
    [
        (
            [1.24, 1.25, 1.26],
            r"20.0% less .*less to .*less\), and wins on 3 of 3 tasks. So Zero-Shot is better",
        ),
        (
            [0.79, 0.8, 0.81],
            r"25.0% more .*more to .*more\), and wins on 0 of 3 tasks. So Defaults is better",
        ),
        ([0.9, 1.2, 1.1], r"less to .*more\), and wins on 2 of 3 tasks. Neither"),
        ([2.0], r"50.0% less .*no interval.*Neither"),
    ],
)
def test_a_sentence_names_a_winner_only_if_the_interval_does(theirs, expected):
    losses = {"Zero-Shot": np.ones((len(theirs), 1)), "Defaults": np.array(theirs)[:, None]}
    assert re.search(
        expected, results.in_words(scores_of("relative_loss", **losses).assign(model="m"), ["Defaults"])
    )


def test_figure_3_is_sorted_and_a_contestant_on_fewer_tasks_gets_its_own_panel():
    def rows(model, method, losses):
        return scores_of("relative_loss", **{method: np.array(losses)[:, None]}).assign(model=model)

    scores = pd.concat(
        [
            rows(None, "Random-Hyperopt", [1.1, 1.1, 1.1]),
            rows("org/a", "Zero-Shot", [1.2, 1.2, 1.2]),
            rows("a", "Zero-Shot", [0.99, 0.99, 0.99]),
            rows("few", "Zero-Shot", [1.0, 1.0]),
        ]
    )
    every, few = figures.comparison(scores).axes
    assert [text.get_text()[:5] for text in every.get_yticklabels()] == ["a, wi", "Searc", "org/a"]
    assert [text.get_text() for text in every.texts] == ["\N{MINUS SIGN}1.0%", "+10.0%", "+20.0%"]
    assert "a picks have 10.0% less" in every.get_title("right") and "2 tasks" in few.get_xlabel()
    ranked = figures.comparison(scores.assign(p_rank=100 / scores["relative_loss"] - 20))
    assert [text.get_text() for text in ranked.axes[1].texts] == ["81.0", "70.9", "63.3"]


def test_a_shares_interval_stays_within_what_a_share_can_be():
    tokens = pd.DataFrame({"task": ["a", "b"], "saved_on_json": [0.1, 0.9], "saved_on_compact_json": 0.05})
    assert re.search(r"50% \(90% interval: 0% to 100%\).* 5% \(no interval\)", sentences.tokens_saved(tokens))


def test_the_manuals_example_loads_the_published_scores_and_a_plain_mean_is_fair(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DATA_DIR", str(tmp_path))
    monkeypatch.delenv("OUTPUT_DIR", raising=False)
    [code] = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/benchmark.md").read_text("utf-8"))
    exec(code, found := {})
    assert not found["scores"].duplicated(["label", "task", "seed"]).any()
    longer = standings.published(longer_searches=True).groupby("label")["relative_loss"].mean()
    assert len(longer) > len(found["means"])
    assert longer[found["means"].index].tolist() == pytest.approx(found["means"].tolist())
