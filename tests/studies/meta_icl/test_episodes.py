import math
from dataclasses import replace

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lib.llm import Request
from lib.store import Store
from lib.studies.meta_icl import episodes
from lib.studies.meta_icl.functions import game
from lib.studies.meta_icl.player import Choice, open_player, parse_number
from lib.studies.parameters import ParameterError

MODELS = [{"model": "lab/scripted"}]
PLANS = game.draw_plans(["linear"], episodes=3, tasks=2, trials=2, probe_episodes=1, probe_points=2, seed=0)


def by_length(request):
    return f" {len(request.prompt) + request.seed % 7}"


@pytest.mark.parametrize(
    ("text", "number"),
    [
        (" -103.5", -103.5),
        (" \N{MINUS SIGN}7;", -7),
        ("y = 1,250.5", 1250.5),
        ("**.25**", 0.25),
        (" $12 a round", 12),
        (" 1e3", 1000),
        ('{"y":-0.27}', -0.27),
        ('```json\n{\n  "y": 4\n}\n```', 4),
    ],
)
def test_numbers_are_read(text, number):
    assert parse_number(text) == number


@pytest.mark.parametrize(
    "text", ["", " ?", "x = 3, y = 4", " 2x + 1", " 1/3", " 1,5", " 1.2.3", "nan", " 1e999"]
)
def test_what_is_not_one_number_is_not_guessed_at(text):
    assert math.isnan(parse_number(text))


def test_a_number_that_was_cut_short_counts_only_if_its_size_is_known():
    assert math.isnan(parse_number(" 1000000", cut_short=True))
    assert parse_number(" 3.14159", cut_short=True) == 3.14159


@given(st.floats(-1e6, 1e6))
def test_what_a_history_writes_is_read_back(y):
    assert parse_number(game.line(1, y).removeprefix(game.question(1))) == round(y, 1)


@pytest.mark.parametrize(
    ("reply", "choice"),
    [
        ((" B.", (-1, -2)), Choice(1, 0)),
        (("Both", (-math.inf, -3)), Choice(None, 1)),
        (("", (-math.inf, -math.inf)), Choice(None, None)),
        (" C", Choice(None, None)),
    ],
)
def test_a_choice_keeps_the_letter_and_the_probabilities_apart(run, scripted, reply, choice):
    scripted(lambda request: reply)
    with open_player(run, MODELS[0]) as player:
        assert list(episodes.side_by_side(player.llm, [player.choose("Pick:", ("A", "B"))])) == [choice]


def test_episodes_of_any_length_come_back_in_order(run, scripted):
    def count(name, steps):
        replies = []
        for step in range(steps):
            replies.append((yield Request(f"{name}{step}")).text)
        return replies

    asked = scripted(lambda request: request.prompt.upper())
    with open_player(run, {"model": "m", "batch_size": 2}) as player:
        results = list(episodes.side_by_side(player.llm, map(count, "abcd", (3, 0, 1, 2))))
    assert results == [["A0", "A1", "A2"], [], ["C0"], ["D0", "D1"]]
    assert [request.prompt for request in asked] == ["a0", "c0", "a1", "d0", "a2", "d1"]


def test_an_interrupted_run_resumes_to_the_same_tables(scripted, run, tmp_path, monkeypatch):
    monkeypatch.setattr(episodes, "PLANS_IN_A_PART", 2)
    whole = scripted(by_length)
    unbroken = episodes.play(
        replace(run, outputs=tmp_path / "a", store=Store(tmp_path / "b")), MODELS, game.script, PLANS
    )

    def failing(request):
        if len(first) == 20:
            raise KeyboardInterrupt
        return by_length(request)

    first = scripted(failing)
    with pytest.raises(KeyboardInterrupt):
        episodes.play(run, MODELS, game.script, PLANS)
    second = scripted(by_length)
    resumed = episodes.play(run, MODELS, game.script, PLANS)
    assert len(first) + len(second) == len(whole)
    for name in ("trials", "priors"):
        pd.testing.assert_frame_equal(resumed[name], unbroken[name])


def test_parts_need_no_store_and_do_not_outlive_their_model_or_plans(scripted, run):
    run, asked = replace(run, store=Store()), scripted(by_length)

    def requests(models, plans):
        asked.clear()
        episodes.play(run, models, game.script, plans)
        return len(asked)

    assert requests(MODELS, PLANS) > 0
    assert requests(MODELS, PLANS) == 0
    assert requests(MODELS, PLANS[1:]) > 0
    assert requests([MODELS[0] | {"revision": "2"}], PLANS[1:]) > 0


@pytest.mark.parametrize("models", [[], MODELS * 2, [*MODELS, {"model": "other", "chat": "yes"}]])
def test_a_faulty_list_of_models_stops_before_any_request(scripted, run, models):
    asked = scripted(by_length)
    with pytest.raises(ParameterError):
        episodes.play(run, models, game.script, PLANS)
    assert not asked
