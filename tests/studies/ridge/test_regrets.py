import numpy as np
import pandas as pd
import pytest
from scipy import stats

from lib.studies.ridge import conclusions, learners, regret_figures, regrets
from lib.studies.ridge.tasks import PAPER_GRID, draw_tasks
from lib.studies.ridge.trials import draw_trials

GRID = np.array(PAPER_GRID)


def made_up(model, by_set, k=1):
    rows = [(number, target, regret) for number, regret in enumerate(by_set) for target in range(50)]
    table = pd.DataFrame(rows, columns=["support_set", "target", "regret"])
    return table.assign(method="LLM", model=model, k=k, temperature=0.0, status="ok", draws=1)


def test_the_geometric_mean_is_snapped_on_the_log_scale():
    best = np.array([3, 4, 4])  # 0.1, 1 and 1 give 0.46, which is nearer to 0.1 on a linear scale
    assert GRID[learners.geometric_mean(draw_tasks(3, 0), best, draw_tasks(2, 1), GRID)].tolist() == [1, 1]


@pytest.mark.parametrize("learner", learners.LEARNERS.values())
@pytest.mark.parametrize("k", [1, 4])
def test_a_learner_shown_one_penalty_repeats_it(learner, k):
    assert learner(draw_tasks(k, 0), np.full(k, 6), draw_tasks(3, 1), GRID).tolist() == [6, 6, 6]


def test_regret_at_k_100_beside_the_papers():
    table = regrets.combine(learners.baselines(draw_trials(12, 200, [0, 100], GRID, seed=1)))
    assert set(table.query("k == 0")["method"]) == {"Best constant"}
    regret = regrets.by_k(table).query("k == 100").set_index("label")["mean"]
    assert regret["Geometric mean"] == pytest.approx(0.00129, abs=3e-4)
    assert regret["Logistic regression"] == pytest.approx(0.00103, abs=3e-4)
    assert regret["Gaussian process"] < 0.0004


def test_larger_trials_extend_smaller_ones_and_no_target_is_a_solved_task():
    small, large = draw_trials(1, 2, [3], GRID, 0).sets[0], draw_trials(2, 9, [50], GRID, 0).sets[0]
    assert (small.best == large.best[:3]).all() and (small.targets.means == large.targets.means[:2]).all()
    assert not {*map(tuple, large.solved.counts)} & {*map(tuple, large.targets.counts)}


def test_intervals_count_support_sets_and_not_targets():
    summary = regrets.by_k(made_up("a", [1.0, 2.0, 6.0])).iloc[0]
    expected = stats.t.interval(0.9, 2, 3.0, stats.sem([1, 2, 6]))
    assert (summary["low"], summary["high"], summary["n"]) == pytest.approx((*expected, 3))


def test_differences_are_paired_by_support_set():
    table = regrets.combine(made_up("a", [1.0, 2.0, 6.0]), made_up("b", [2.0, 4.0, 7.0]))
    (row,) = regrets.against(table, "a").itertuples()
    assert (row.difference, row.p) == pytest.approx((4 / 3, stats.ttest_rel([2, 4, 7], [1, 2, 6]).pvalue))


def test_a_k_that_fits_only_some_sets_is_left_out_whole():
    table = regrets.combine(made_up("a", [1.0, 2.0]), made_up("a", [1.0, 2.0], k=5))
    table.loc[(table["k"] == 5) & (table["support_set"] == 1), ["status", "regret"]] = "too long", np.nan
    assert regrets.by_k(table)["k"].tolist() == [1]


def test_figures_name_each_model_and_draw_its_mean():
    table = regrets.combine(made_up("org/a", [1.0, 3.0]), made_up("org/b", [2.0, 6.0]))
    panels = regret_figures.plot_regret(table).axes
    assert {axes.get_title("left")[0]: axes.lines[0].get_ydata()[0] for axes in panels} == {"a": 2, "b": 4}
    assert [axes.get_title("left") for axes in regret_figures.plot_temperatures(table).axes] == ["a", "b"]


@pytest.mark.parametrize(
    ("by_set", "verdict"),
    [
        ([1.0, 1.1, 0.9], ": better"),
        ([3.0, 3.1, 2.9], ": worse"),
        ([1, 2, 4], "no difference"),
        ([1], "too little"),
    ],
)
def test_the_conclusion_follows_the_interval(by_set, verdict):
    constant = made_up(None, [2.0] * len(by_set)).assign(method="Best constant")
    table = regrets.combine(made_up("a", by_set), constant)
    assert verdict in conclusions.of_sweep(table) and "rehearsal" not in conclusions.of_sweep(table)
    assert "rehearsal" in conclusions.of_sweep(table[table["target"] < 2])


@pytest.mark.slow
def test_the_theory_notebook(run_notebook):
    sizes = {"example_repeats": 5, "repeats": 5, "small_tasks": 2, "population": 200, "dimensions": [2]}
    run = run_notebook("01_ridge_theory", grid=list(PAPER_GRID[:7]), **sizes)
    penalties = run.table("01_ridge_theory/penalties")
    assert (len(penalties), penalties["best_share"].sum()) == pytest.approx((7, 1))


@pytest.mark.slow
def test_the_sweep_notebook_with_a_real_model(run_notebook):
    llm = {"model": "HuggingFaceTB/SmolLM2-135M-Instruct", "context_tokens": 1000}
    sizes = {"ks": [0, 2, 100], "temperatures": [0.0], "support_sets": 2, "targets_per_set": 1}
    table = run_notebook("02_qwen_sweep", llms=[llm], **sizes).table("02_qwen_sweep/trials")
    answers = table[table["model"] == llm["model"]]
    assert (answers["status"].eq("too long") == answers["k"].eq(100)).all()
    assert set(answers.query("status == 'ok'")["penalty"]) <= set(PAPER_GRID) and "ok" in set(
        answers["status"]
    )
    assert table.query("k == 2").groupby("method").size().tolist() == [2] * 5
