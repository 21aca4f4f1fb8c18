"""Pinned outputs. If one changes on purpose, raise the module's VERSION, and pin the new value under it."""

import numpy as np
import pytest

from lib.ensemble.trial import Trial
from lib.store import Store, digest
from lib.studies.benchmark import baselines, context, prompting, protocol, scoring, shuffles
from lib.studies.benchmark.protocol import Benchmark, Protocol
from lib.studies.parameters import read_parameters
from lib.studies.record import PUBLISHED
from lib.studies.ridge import asking, learners, prompts, tasks, trials
from lib.studies.run import ROOT, Run
from tests.pins import assert_pinned
from tests.problems import config

TASKS = ["Computers", "SaratogaHouses"]
RIDGE = trials.draw_trials(2, 2, [0, 5], tasks.PAPER_GRID, seed=0)


@pytest.fixture(scope="module")
def benchmark(tmp_path_factory):
    """Two open tables, with the published support examples."""
    folder = tmp_path_factory.mktemp("pins")
    run = Run("pins", "full", folder, folder, Store(), base=PUBLISHED)
    return Benchmark(run, Protocol(**read_parameters(ROOT / "params/quick/03_kaggle_metadata.yaml")), TASKS)


def cells(benchmark, mode="Meta-Informed"):
    return prompting.cells_of(benchmark, None, [mode], 2, 3)


def shown(cells):
    return [[each.name for each in cell.question.supports] + [cell.question.name] for cell in cells]


def made_up_trials(split):
    """Six models whose predictions are the target with noise, and a constant for the held-out rows."""
    target, rng = split.problem.target, np.random.default_rng(0)
    return [
        Trial(
            config("lgbm", max_depth=depth),
            1,
            loss=depth,
            rows=np.arange(len(target)),
            out_of_fold=target + rng.normal(0, 100 * depth, len(target)),
            queries=np.full(len(split.problem.queries), 2000.0 + 50 * depth),
        )
        for depth in range(1, 7)
    ]


def blended(benchmark):
    part = scoring.measure(split := benchmark.split(TASKS[0]), made_up_trials(split), [0], [6], 25)
    return [round(part["scores"][0]["loss"], 3), [member["weight"] for member in part["members"]]]


def field(benchmark):
    return np.round(
        context.field_of_losses(split := benchmark.split(TASKS[0]), made_up_trials(split), 5, 5), 3
    )


def controls(benchmark):
    entrants = [scoring.Entrant(task, "Zero-Shot", configs=[task]) for task in TASKS]
    drawn = baselines.context_draws(cells(benchmark)) + baselines.swapped(benchmark, entrants)
    return [[each.task, each.configs] for each in drawn], shown(
        baselines.with_wrong_metadata(benchmark, cells(benchmark), 2)
    )


PINS = [
    (protocol, lambda benchmark: protocol.split_rows(2000, benchmark.protocol), {1: 1.75754}),
    (
        prompting,
        lambda benchmark: [shown(cells(benchmark, mode)) for mode in prompting.MODES],
        {1: 1.04980},
    ),
    (
        shuffles,
        lambda benchmark: [c.question.space.grids for c in shuffles.shuffled(cells(benchmark), TASKS, 1)],
        {1: -0.68998},
    ),
    (baselines, controls, {1: -0.94728}),
    (scoring, blended, {1: 3.60251}),
    (context, field, {1: -1.81944}),
    (tasks, lambda _: tasks.draw_tasks(5, 0), {1: -0.01683}),
    (trials, lambda _: [[each.best, each.regrets.round(6) + 0] for each in RIDGE.sets], {1: 2.91842}),
    (prompts, lambda _: [asking.example_prompts(RIDGE, chat) for chat in (True, False)], {1: -1.43055}),
    (
        asking,
        lambda _: [
            r.seed
            for r in asking.first_requests(RIDGE.sets[1], RIDGE, asking.Decoding([0, 1], 8, 1, True)).values()
        ],
        {1: -0.74878},
    ),
    (
        learners,
        lambda _: learners.baselines(RIDGE).query("method != 'Logistic regression'")["penalty"].tolist(),
        {1: 4.28592},
    ),
]


@pytest.mark.parametrize(("module", "output", "pinned"), PINS, ids=[pin[0].__name__ for pin in PINS])
def test_a_step_changes_only_with_its_version(module, output, pinned, benchmark):
    assert_pinned(pinned, [module.__name__], list(digest(output(benchmark))))
