"""Each game's prompts, answers and summaries, with a scripted model."""

import zlib

import pytest

from lib.studies.meta_icl import episodes
from lib.studies.meta_icl.bandit import game as bandit_game
from lib.studies.meta_icl.bandit import study as bandit
from lib.studies.meta_icl.functions import game as functions_game
from lib.studies.meta_icl.functions import study as functions
from lib.studies.meta_icl.mmlu import game as mmlu_game
from lib.studies.meta_icl.mmlu import study as mmlu
from lib.studies.meta_icl.mmlu.questions import read_bank
from lib.studies.meta_icl.regression import game as regression_game
from lib.studies.meta_icl.regression import study as regression
from lib.studies.meta_icl.regression.tables import read_tables
from tests.pins import assert_pinned

MODELS = [{"model": "lab/scripted"}]


def steps(game):
    return [f"lib.studies.meta_icl.{name}" for name in (game, "episodes", "analysis")]


@pytest.fixture(autouse=True)
def model(scripted):
    """Its answer hangs on every character of the request, so a changed prompt changes the tables."""

    def answer(request):
        facts = request.system, request.prompt, request.max_tokens, request.temperature, request.seed
        code = zlib.crc32(repr(facts).encode())
        if not request.options:
            return f" {code % 300 / 100 - 1.5:.2f}"
        scores = [-(code >> 4 * place & 15) - place / 10 for place in range(len(request.options))]
        return request.options[code % len(request.options)], scores

    scripted(answer)


def test_function_learning(run):
    plans = functions_game.draw_plans(["linear", "quadratic"], 4, 3, 3, 1, 2, seed=0)
    trials, priors = functions.run_episodes(run, MODELS, plans, sample_baselines=False)
    summaries = functions.errors(trials, "task"), functions.effects(trials), functions.gains(trials)
    assert_pinned(
        {1: -28.80377}, steps("functions"), trials, priors, *summaries, functions.prior_distances(priors)
    )


def test_bandit(run):
    trials, priors = bandit.run_episodes(run, MODELS, bandit_game.draw_plans(4, 3, 6, 2, 2, seed=0))
    summaries = bandit.regrets(trials, "task"), bandit.effects(trials), bandit.gains(trials)
    assert_pinned({1: 32.09068}, steps("bandit"), trials, priors, *summaries, bandit.expectations(priors))


def test_regression(run):
    tables = read_tables("open", ["Computers", "SaratogaHouses"], run.data)
    trials = regression.run_episodes(run, MODELS, regression_game.draw_plans(tables, 3, 2, 3, seed=0), "open")
    summaries = regression.errors(trials), regression.extremes(trials), regression.gains(trials)
    assert_pinned({1: 64.44214}, steps("regression"), trials, *summaries)


def test_mmlu(run, write_quizzes):
    plans = mmlu_game.draw_plans(read_bank(write_quizzes(run.data)), "all", 8, [0, 1], 1, 1, seed=0)
    answers = episodes.play(run, MODELS, mmlu_game.script, plans)["answers"]
    assert_pinned({1: 35.76893}, steps("mmlu"), answers, mmlu.accuracies(answers), mmlu.gains(answers))
