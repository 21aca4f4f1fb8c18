import json
from itertools import product

import numpy as np
import pytest
import yaml

from lib.automl.options import Options
from lib.automl.preparation import prepare
from lib.automl.table import Table
from lib.ensemble.space import Config, Space, distinct
from lib.ensemble.trial import Trial
from lib.proposers import portfolio
from lib.studies import suites
from lib.studies.benchmark.protocol import Benchmark, Protocol, split_rows
from lib.studies.parameters import read_parameters
from lib.studies.portfolio import build, entrants
from lib.studies.portfolio.choice import PastTask, choose
from lib.studies.run import ROOT
from tests.problems import problem

TASK = problem("regression")
PROBLEMS = {kind: problem(kind) for kind in ("binary", "multiclass")}
A, B = np.random.default_rng(0).normal(size=(2, len(TASK.target)))


def past(errors, seconds=None):
    """A task whose candidates have these errors. None is a refused one."""
    return PastTask(
        TASK,
        [
            Trial(Config("lgbm", {}), 1, "refused")
            if error is None
            else Trial(
                Config("lgbm", {}),
                1,
                loss=np.sqrt(np.mean(error**2)),
                out_of_fold=TASK.target + error,
                seconds=spent,
            )
            for error, spent in zip(errors, seconds or [1] * len(errors), strict=True)
        ],
    )


def test_the_second_choice_is_the_best_partner_and_not_the_second_best_model():
    assert choose([past([1.01 * A, A, 1.3 * B, None])], range(4))[:2] == [1, 2]


def test_a_price_on_time_prefers_a_cheap_model_that_is_nearly_as_good():
    task = past([A, 1.001 * A], seconds=[50, 1])
    assert [choose([task], range(2), price)[0] for price in (0, 0.05)] == [0, 1]


def test_the_good_ones_among_thirty_candidates_come_first():
    noise = np.random.default_rng(1).normal(size=(30, len(TASK.target)))
    good = range(1, 30, 3)
    errors = [each if number in good else 20 + each for number, each in enumerate(noise)]
    chosen = choose([past(errors)], range(30))
    assert len(set(chosen)) == 10 and set(chosen[:8]) < set(good)  # a ninth adds too little to count


def test_the_benchmark_picks_a_lists_size_as_fit_does(run):
    protocol = Protocol(**read_parameters(ROOT / "params/full/03_kaggle_metadata.yaml") | {"suite": "open"})
    benchmark = Benchmark(run, protocol, ["Computers", "OJ"])  # 3,000 and 856 training rows
    for entrant in entrants.tuned(benchmark):
        task = benchmark.tasks[entrant.task]
        frame = suites.read_training_file(task, run.data)
        frame = frame.iloc[split_rows(len(frame), protocol)[0]]
        fitted = prepare(Table(frame.drop(columns=task.target), frame[task.target]), Options()).problem
        assert entrant.configs == portfolio.portfolio(fitted, task.label)


def test_a_left_out_task_has_no_say_in_its_portfolio():
    tasks = {"one": past([A, 9 * A]), "two": past([1.1 * A, A])}
    assert build.leaving_one_out(tasks, "by type", 0) == {"one": [1, 0], "two": [0, 1]}


def test_the_shipped_lists_are_ten_distinct_points_of_the_tuned_space(monkeypatch):
    tuned, supports = Space.named("tuned"), portfolio.shipped_supports()
    assert len(supports) >= 30 and all(support.name.startswith("open_") for support in supports)
    assert {support.name for support in supports} == json.loads(portfolio.FILE.read_text())[
        "leaving_out"
    ].keys()
    for kind, most, without in product(("binary", "multiclass"), (0, 2000), [None, *supports]):
        monkeypatch.setattr(portfolio, "MOST_SMALL_ROWS", most)
        configs = portfolio.portfolio(PROBLEMS[kind], without and without.name)
        assert len(distinct(configs)) == 10
        assert all(tuned.snap(each.family, each.values) == (each, 0) for each in configs)


def test_a_left_out_task_changes_only_the_list_that_it_helped_to_learn(monkeypatch):
    def lists(without):
        found = []
        for most in (2000, 0):
            monkeypatch.setattr(portfolio, "MOST_SMALL_ROWS", most)
            found.append(portfolio.portfolio(TASK, without))
        return found

    (small, large), (still_small, other_large) = lists(None), lists("open_diamonds")
    assert small == still_small and small != large != other_large


@pytest.mark.slow
def test_a_small_build_writes_a_file_of_the_shipped_form(run, tmp_path, monkeypatch):
    kept = ["OJ", "BEPS", "gpa2", "Computers"]
    monkeypatch.setattr(portfolio, "MOST_SMALL_ROWS", 780)  # which the first two stay under
    parameters = yaml.safe_load((ROOT / "params/portfolio.yaml").read_text())
    parameters |= {"max_rows": 1600, "max_holdout_rows": 10, "candidates": {"lgbm": 12}}
    parameters["left_out"] = [name for name in suites.suite("open") if name not in kept]
    choices = build.build(run, parameters, tmp_path / "portfolio.json")
    built = json.loads((tmp_path / "portfolio.json").read_text())
    assert built.keys() == json.loads(portfolio.FILE.read_text()).keys()
    assert (
        len({*built["lists"]["large"]}) == 10
        and len(built["candidates"]) == 12
        and len(built["supports"]) == 4
    )
    assert (choices["relative_loss"] < 1.02).all()
