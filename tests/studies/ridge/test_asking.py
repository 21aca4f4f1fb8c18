from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from lib.llm import Reply, open_llm
from lib.llm.checkpoint import Checkpoint
from lib.studies.parameters import read_parameters
from lib.studies.ridge import asking, regrets
from lib.studies.ridge.asking import Decoding, ask_model
from lib.studies.ridge.prompts import format_number, read_penalty, rows_of
from lib.studies.ridge.tasks import PAPER_GRID, snap
from lib.studies.ridge.trials import draw_trials
from lib.studies.run import ROOT
from tests.llm.scripted import Scripted

GRID = np.array(PAPER_GRID)
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TRIALS = draw_trials(2, 3, [0, 2, 20], GRID, seed=0)
DECODING = Decoding([0.0, 0.8], max_tokens=8, max_draws=3, chat=True)


def reply(text, cut_short=False):
    return Reply(text, "", cut_short, 10, 1, 1, 0.0, 0.0)


@pytest.mark.parametrize(
    ("text", "penalty"),
    [
        (" 0.001.", 0.001),
        ("lambda = **0.1**", 0.1),
        ("With n1 small, 10, I think", 10),
        ("1e-4", 1e-4),
        ("1E+2", 100),
        ("$10^{-2}$", 0.01),
        ("10^\u22123", 0.001),
        ("1,000", 1000),
        (".01", 0.01),
        ("0.1\n138,15", 0.1),
        *[
            (text, None)
            for text in ("", "none", "0", "-1", "230,202,-0.3", "1/100", "1 x 10^-3", "1e", "1e999")
        ],
    ],
)
def test_reading_an_answer(text, penalty):
    assert read_penalty(reply(text), GRID) == penalty


@pytest.mark.parametrize(
    ("text", "penalty"),
    [("is 10", None), ("is 0.", None), ("0.000", None), ("0.0001", 0.0001), ("10 as", 10)],
)
def test_a_number_that_may_have_been_cut_is_invalid(text, penalty):
    assert read_penalty(reply(text, cut_short=True), GRID) == penalty


@pytest.mark.slow
@pytest.mark.parametrize("profile", ["quick", "full", "paper"])
def test_every_grid_value_survives_limit_parser_and_snapping(profile):
    parameters = read_parameters(ROOT / "params" / profile / "02_qwen_sweep.yaml")
    tokenizer, grid = Checkpoint(MODEL).tokenizer, np.array(parameters["grid"])

    def after(text, limit):
        tokens = tokenizer.encode(text)
        return read_penalty(reply(tokenizer.decode(tokens[:limit]), len(tokens) >= limit), grid)

    for lead in ("", " "):
        read = [after(lead + format_number(value), parameters["max_tokens"]) for value in grid]
        assert snap(read, grid).tolist() == list(range(len(grid)))
    assert after("0.0001", 5) is None


@pytest.mark.slow
@pytest.mark.parametrize("chat", [True, False])
def test_100_solved_tasks_fit_8192_tokens(chat):
    trials, llm = draw_trials(1, 1, [100], GRID, seed=0), open_llm({"model": MODEL, "context_tokens": 8192})
    assert all(
        map(llm.fits, asking.first_requests(trials.sets[0], trials, replace(DECODING, chat=chat)).values())
    )


@pytest.mark.parametrize("chat", [True, False])
def test_prompts_are_nested_and_end_with_the_unsolved_target(chat):
    zero, two, twenty = asking.example_prompts(TRIALS, chat)
    support = TRIALS.sets[0]
    rows = [
        f"{row},{format_number(GRID[best])}\n"
        for row, best in zip(rows_of(support.solved), support.best, strict=True)
    ]
    assert [sum(row in prompt for row in rows) for prompt in (zero, two, twenty)] == [0, 2, 20]
    assert twenty.startswith(two[: two.index(rows[1])] + rows[1])
    assert all(prompt.count(rows_of(support.targets)[0]) == 1 for prompt in (zero, two, twenty))


def test_a_model_that_knows_each_answer_has_no_regret(run):
    answers = {
        row: format_number(GRID[best])
        for each in TRIALS.sets
        for row, best in zip(rows_of(each.targets), each.regrets.argmin(1), strict=True)
    }
    llm = Scripted(lambda request: next(text for row, text in answers.items() if row in request.prompt))
    table = ask_model(run, llm, TRIALS, DECODING)
    assert len(table) == len({request.seed for request in llm.asked}) == 2 * 3 * 3 * 2
    assert table["regret"].eq(0).all() and table["penalty"].nunique() > 1
    assert set(table["model"]) == {"made/up"}


def test_invalid_answers_are_drawn_again_and_then_scored_as_a_guess(run):
    table = ask_model(run, Scripted(lambda request: "=no idea"), TRIALS, DECODING)
    assert table.groupby("temperature")["draws"].agg(set).tolist() == [{1}, {3}]
    assert table["regret"].mean() == pytest.approx(np.mean([each.regrets for each in TRIALS.sets]))
    assert set(table["reply"]) == {"'=no idea'"} and table["penalty"].isna().all()
    assert regrets.validity(table)[["invalid_share", "unanswered_share"]].eq(1).all(axis=None)


def test_a_second_draw_can_save_a_trial(run):
    llm = Scripted(lambda request: "0.4" if any(each.prompt == request.prompt for each in llm.asked) else "?")
    table = ask_model(run, llm, TRIALS, replace(DECODING, temperatures=[0.5]))
    assert table[["penalty", "draws"]].drop_duplicates().to_numpy().tolist() == [[1, 2]]
    assert set(regrets.validity(table)["invalid_share"]) == {0.5}


def test_a_k_that_does_not_fit_is_reported_and_left_out(run, capsys):
    llm = Scripted(lambda request: "1", context_tokens=1000)
    table = ask_model(run, llm, TRIALS, DECODING)
    assert "k = 20 does not fit" in capsys.readouterr().out
    assert table.groupby("k")["status"].agg(set).tolist() == [{"ok"}, {"ok"}, {"too long"}]
    assert len(llm.asked) == 24 and table.query("k == 20")["regret"].isna().all()
    assert regrets.by_k(table)["k"].tolist() == [0, 2]


def test_a_broken_run_resumes_to_the_same_table(run, tmp_path):
    def say(request):
        return ["0.1", "10", "?"][request.seed % 3]

    def fail_late(request):
        if len(broken.asked) == 30:
            raise KeyboardInterrupt
        return say(request)

    broken, resumed, whole, idle = (
        Scripted(fail_late, run.store),
        Scripted(say, run.store),
        Scripted(say),
        Scripted(say),
    )
    with pytest.raises(KeyboardInterrupt):
        ask_model(run, broken, TRIALS, DECODING)
    expected = ask_model(replace(run, outputs=tmp_path / "whole"), whole, TRIALS, DECODING)
    pd.testing.assert_frame_equal(ask_model(run, resumed, TRIALS, DECODING), expected)
    assert len(resumed.asked) == len(whole.asked) - 30
    pd.testing.assert_frame_equal(ask_model(run, idle, TRIALS, DECODING), expected)
    assert not idle.asked
    ask_model(run, idle, draw_trials(2, 3, [0, 2, 20], GRID, seed=1), DECODING)
    assert idle.asked


@pytest.mark.parametrize(("last", "message"), [({"model": "a"}, "twice"), ({"modle": "b"}, "Bad settings")])
def test_every_model_is_checked_before_the_first_is_asked(run, last, message):
    with pytest.raises(ValueError, match=message):
        asking.ask_models(run, [{"model": "a"}, last], TRIALS, DECODING)
