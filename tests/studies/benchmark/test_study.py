"""The study's functions on made-up challenges, with a scripted language model."""

import json
from contextlib import nullcontext
from dataclasses import replace

import pandas as pd
import pytest

from lib.ensemble import trainer as training
from lib.ensemble.blending import blend
from lib.llm import Reply
from lib.store import Store
from lib.studies import suites
from lib.studies.benchmark import baselines, context, overview, prompting, results, scoring, shuffles, worked
from lib.studies.benchmark.protocol import Benchmark, Protocol, split_rows
from lib.studies.parameters import read_parameters
from lib.studies.run import ROOT, MissingInput, Run
from tests.problems import SPACE, config, table

TASKS = ["abalone", "blueberry", "crab_age"]
PROTOCOL = read_parameters(ROOT / "params/quick/03_kaggle_metadata.yaml")
PROTOCOL |= {"suite": "kaggle", "tasks": TASKS, "folds": 2, "cost_limit": 0.03, "blend_steps": 5}
ASKING = read_parameters(ROOT / "params/quick/05_llm_prompting.yaml")
MODELS = [config("lgbm", n_estimators=trees, max_depth=depth) for trees in (10, 20) for depth in range(1, 6)]


class ScriptedLLM:
    """It names the same ten models for every task but blueberry."""

    name = identity = "scripted"
    uses_schema = True

    def fits(self, request):
        return True

    def stream(self, requests):
        rows = [["lgbm", *(each.values[name] for name in SPACE.grid("lgbm"))] for each in MODELS]
        for position, request in enumerate(requests):
            refuses = "blueberry" in request.prompt.rsplit("# Task", 1)[1]
            yield (
                position,
                Reply("No." if refuses else json.dumps({"models": rows}), "", False, 9, 9, 9, 1.0, 2.0),
            )


def at(run, notebook, parameters=None):
    return Benchmark.open(replace(run, notebook=notebook, parameters=parameters or {}))


def study(folder, held_out_shift=0):
    run = Run(
        "03_kaggle_metadata", "tiny", folder / "outputs", folder / "data", Store(folder / "cache"), PROTOCOL
    )
    for seed, task in enumerate(suites.select("kaggle", TASKS)):
        frame = table("regression", 100, seed)
        frame.loc[split_rows(100, Protocol(**PROTOCOL))[1], "y"] += held_out_shift
        suites.folder_of(task, run.data).mkdir(parents=True)
        frame.rename(columns={"y": task.target}).to_csv(
            suites.folder_of(task, run.data) / "train.csv", index_label="id"
        )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WORKERS", "1")
        patch.setattr(prompting, "open_model", lambda *_: nullcontext(ScriptedLLM()))
        overview.define(run)
        context.search_all(at(run, "04_context_blends"), trials=9, batch=3, field_size=9, authors_folder=None)
        benchmark = at(run, "05_llm_prompting", ASKING)
        cells = prompting.cells_of(benchmark, None, ASKING["modes"], seeds=2, supports=1)
        proposals = prompting.ask(benchmark.run, prompting.PromptSettings(**ASKING), cells)
        scoring.score_all(at(run, "06_blending"), prompting.entrants_of(proposals))
    return run


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    return study(tmp_path_factory.mktemp("study"))


def test_held_out_labels_change_no_prompt_fit_or_weight(done, tmp_path):
    def decisions(run):
        replies = {
            file.relative_to(run.outputs): file.read_text() for file in run.outputs.glob("replies/*/*/*")
        }
        members = [run.table(f"{name}/members").to_csv() for name in ("04_context_blends", "06_blending")]
        keys = [file.stem for file in sorted(run.store.folder.glob("fits/*/*"))]
        fits = {key: run.store.get("fits", key)["queries"].tolist() for key in keys}
        assert len(replies) == 12 and len(fits) > 20
        return replies, members, fits

    changed = study(tmp_path, held_out_shift=5)
    assert decisions(changed) == decisions(done)
    before, after = (run.table("06_blending/scores")["loss"].dropna() for run in (done, changed))
    assert (after > 2 * before).all()


def test_no_task_is_its_own_support_and_seeds_draw_their_own(done):
    cells = prompting.cells_of(at(done, "x"), None, ["Meta-Informed"], seeds=8, supports=1)
    shown = {(cell.task, cell.question.supports[0].name) for cell in cells}
    assert shown == {(task, f"kaggle_{other}") for task in TASKS for other in TASKS if other != task}


def test_scores_are_placed_against_the_context_blend(done):
    yardstick = done.json("04_context_blends/yardsticks")["abalone"]
    row = done.table("06_blending/scores").iloc[0]
    assert row["relative_loss"] == row["loss"] / yardstick["loss"]
    assert row["holdout_rank"] == pytest.approx(
        100 * sum(row["loss"] < loss for loss in yardstick["field"]) / 9
    )
    assert (row["model"], row["proposer_seconds"]) == ("scripted", 2)


def test_a_failed_cell_is_recorded_and_the_study_goes_on(done):
    proposals = done.table("05_llm_prompting/proposals").set_index("task")
    assert (
        proposals.loc["blueberry", ["status", "draws", "broken_json"]].to_numpy().tolist()
        == [["failed", 5, 5]] * 4
    )
    assert results.coverage(done.table("06_blending/scores"))["unscored_blends"].tolist() == [2, 2]


def test_parts_let_a_run_go_on_without_its_cache(done, monkeypatch):
    monkeypatch.setenv("WORKERS", "1")
    monkeypatch.setattr(training, "fit_fold", None)
    before = done.table("06_blending/scores")
    entrants = prompting.entrants_of(done.table("05_llm_prompting/proposals"))
    scoring.score_all(at(replace(done, store=Store()), "06_blending"), entrants)
    pd.testing.assert_frame_equal(done.table("06_blending/scores"), before)


def test_controls_and_shuffles_get_exactly_the_supports_that_the_model_saw(done):
    benchmark = at(done, "07_baselines")
    cells = prompting.meta_informed_cells(benchmark)
    drawn, misled = baselines.context_draws(cells), baselines.with_wrong_metadata(benchmark, cells, 2)
    for cell, entrant, wrong in zip(cells, drawn, misled, strict=True):
        [seen] = cell.question.supports
        said = json.loads((done.outputs / f"replies/05_llm_prompting/{cell.name}.json").read_text())
        assert f"# Task {seen.name}" in said["result"]["prompt"]
        assert entrant.configs and all(each in seen.configs for each in entrant.configs)
        [donor] = {f"kaggle_{task}" for task in TASKS} - {seen.name, cell.question.name}
        assert (wrong.question.name, wrong.question.supports) == (donor, [seen])
        assert wrong.question.metadata == benchmark.split(donor.removeprefix("kaggle_")).metadata
    orders = [json.dumps(cell.question.space.grids) for cell in shuffles.shuffled(cells, TASKS, seeds=2)]
    assert len(set(orders)) == 12


def test_no_holdout_figure_is_called_p_rank(done):
    assert results.measures(results.gather(done)) == [results.HOLDOUT_RANK, results.RELATIVE_LOSS]


def test_scores_on_other_rows_are_refused(done, tmp_path):
    point = replace(done, outputs=tmp_path, base=done.outputs, parameters=PROTOCOL | {"split_seed": 1})
    overview.define(point)
    with pytest.raises(MissingInput, match="make 04_context_blends"):
        scoring.score_all(at(point, "06_blending"), [scoring.Entrant("abalone", "x", configs=MODELS)])


def test_the_worked_example_gives_the_saved_weights_step_by_step(done, monkeypatch):
    monkeypatch.setenv("WORKERS", "1")
    monkeypatch.setattr(training, "fit_fold", None)  # it needs no fit but the full run's
    benchmark = at(done, "06_blending")
    example = worked.first_to_blend(
        benchmark, prompting.entrants_of(done.table("05_llm_prompting/proposals"))
    )
    problem = benchmark.split(example.task).problem
    with benchmark.trainer() as trainer:
        trials = trainer.train(problem, example.configs)
    steps, blended = worked.greedy_steps(problem, trials, 5), blend(problem, trials, 5)
    assert steps.iloc[0, 2:].tolist() == pytest.approx([trial.loss for trial in trials])
    shares = steps.loc[: steps["loss"].round(12).idxmin(), "model added"].value_counts(normalize=True)
    assert shares.to_dict() == worked.member_table(trials, blended)["weight"].to_dict()
    saved = done.table("06_blending/members").query(
        "task == 'abalone' and method == 'Meta-Informed' and seed == 0"
    )
    assert saved["weight"].tolist() == pytest.approx(blended.weights)


def test_without_a_valid_reply_the_worked_example_is_a_context_blend(done):
    assert worked.read_reply("No.", SPACE) == ([], {"broken_json": 1})
    example = worked.first_to_blend(at(done, "06_blending"), [scoring.Entrant("blueberry", "Zero-Shot")])
    members = done.table("04_context_blends/scores").set_index("task")["members"]
    assert (example.method, len(example.configs)) == ("Context Blends", members["blueberry"])
