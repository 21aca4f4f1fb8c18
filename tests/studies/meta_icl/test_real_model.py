import shutil

import pytest

from lib.studies.meta_icl.bandit import game as bandit
from lib.studies.meta_icl.episodes import side_by_side
from lib.studies.meta_icl.functions import game as functions
from lib.studies.meta_icl.player import open_player

pytestmark = pytest.mark.slow
MODEL = {"model": "HuggingFaceTB/SmolLM2-135M-Instruct"}
SIZES = {"episodes": 2, "tasks": 2, "trials": 2}


def answered(run, table):
    return run.table(f"{run.notebook}/{table}").query("model == @MODEL['model']")


def test_each_token_of_a_history_is_processed_once(run):
    def counted(episode):
        """The tokens that were processed, and those of the last prompt, which holds the whole history."""
        reply, processed = None, 0
        try:
            while True:
                reply = yield episode.send(reply)
                processed += reply.processed_tokens
        except StopIteration:
            return processed, reply.prompt_tokens

    with open_player(run, MODEL) as player:
        # Plan 3 is the related history of the second episode, which has no probe.
        episodes = [
            functions.script(player, functions.draw_plans(["linear"], 2, 2, 2, 1, 2, seed=0)[3]),
            bandit.script(player, bandit.draw_plans(2, 2, 3, 1, 1, seed=0)[3]),
        ]
        processed, histories = zip(*side_by_side(player.llm, map(counted, episodes)), strict=True)
    assert processed == histories


def test_function_learning(run_notebook):
    run = run_notebook("10_function_learning", **SIZES, families=["linear"], probe_episodes=1, probe_points=2)
    trials = answered(run, "trials")
    assert len(trials) == 16 and trials["prediction"].count() >= 12
    assert len(answered(run, "priors")) == 4


def test_two_armed_bandit(run_notebook):
    run = run_notebook("11_two_armed_bandit", **SIZES, probe_episodes=1, probe_samples=1)
    assert answered(run, "trials")["regret"].count() == 2 * (2 + 2 + 1) * 2
    assert len(answered(run, "strategies")) == 6


def test_real_world_regression(run_notebook):
    run = run_notebook(
        "12_real_world_regression", **SIZES, models=[MODEL | {"chat": True}], tables=["gpa2", "RainIbk"]
    )
    trials = answered(run, "trials")
    assert trials["prediction"].count() == 12
    assert set(trials["table"]) == {"gpa2", "RainIbk"}


def test_mmlu_with_questions_and_then_without(
    run_notebook, notebook_folder, write_quizzes, monkeypatch, tmp_path
):
    folder = write_quizzes(notebook_folder / "data/mmlu")
    run = run_notebook("13_mmlu", questions=2, shots=[0], earlier_subjects=1, examples=1)
    answers = answered(run, "answers")
    assert answers["likeliest"].isin(list("ABCD")).sum() == 8
    assert answers["similarity"].between(-2, -0.5).sum() == 4

    shutil.rmtree(folder)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    run_notebook("13_mmlu")
    assert answered(run, "answers").equals(answers)
    assert "MMLU was left out, and" in (run.outputs / "notebooks/13_mmlu.ipynb").read_text("utf-8")
