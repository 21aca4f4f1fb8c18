"""Learn the lists that `fit` goes down: `python -m lib.studies.portfolio.efforts PARAMETERS`."""

import sys
import tomllib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from lib.automl.metric_choice import smooth_metric
from lib.ensemble.problem import Problem
from lib.ensemble.space import Space
from lib.ensemble.trial import Trial
from lib.proposers import efforts
from lib.proposers.portfolio import size_of
from lib.proposers.replies import take_rows
from lib.studies.benchmark.protocol import Benchmark, Protocol
from lib.studies.portfolio import build, candidates
from lib.studies.portfolio.choice import PastTask, choose
from lib.studies.run import Run, open_run
from lib.studies.suites import Task

HARDER = Path(__file__).with_name("harder.toml")
USUAL_SPREAD = 0.03  # of the log loss, from a table's best candidate to its median one


def harder_tasks() -> list[Task]:
    described = tomllib.loads(HARDER.read_text("utf-8"))
    return [Task(suite="open", name=name, **fields) for name, fields in described.items()]


def as_past(problem: Problem, trials: list[Trial]) -> PastTask:
    """On the scored rows, by a smooth loss. A table whose models differ widely has no more say for that."""
    rows = next(trial.rows for trial in trials if trial.trained)
    metric, target = smooth_metric(problem.metric.name, bool(problem.classes)), problem.target[rows]
    trials = [
        replace(each, loss=metric.loss(target, each.out_of_fold), rows=np.arange(len(rows)))
        if each.trained
        else each
        for each in trials
    ]
    losses = np.log([trial.loss for trial in trials if trial.trained])
    say = USUAL_SPREAD / max(np.median(losses) - losses.min(), USUAL_SPREAD / 2)
    return PastTask(replace(problem, target=target, metric=metric), trials, say)


def learn(run: Run, parameters: Mapping[str, Any], file: Path, more: list[Task]) -> pd.DataFrame:
    """Write the file. Returns how `fast` does on tables that were left out of its learning."""
    benchmark, space = (
        Benchmark(run, Protocol(**parameters), [*more, *parameters["tasks"]]),
        Space.named("full"),
    )
    configs, names = candidates.draw(space, parameters["candidates"]), list(benchmark.tasks)
    if faults := take_rows(parameters["written"], space, configs, sys.maxsize):
        raise ValueError(f"Each `written` row must be a new point of the space: {dict(faults)}.")
    trials = candidates.train(benchmark, names, configs, parameters["scored_rows"])
    past = {name: as_past(benchmark.split(name).problem, trials[name]) for name in names}
    sizes = {name: size_of(benchmark.split(name).problem) for name in names}

    def list_for(size: str, length: int, without: str = "") -> list[int]:
        tasks = [past[name] for name in names if sizes[name] == size and name != without]
        return choose(tasks, range(len(configs)), parameters["price"], length, efforts.FAST)

    lists = {size: list_for(size, parameters["length"]) for size in ("small", "large")}
    build.write(
        file, {"lists": lists, "candidates": configs, "supports": build.supports(benchmark, configs, trials)}
    )
    rng = np.random.default_rng(0)
    choices = {
        "as many at random": {name: rng.permutation(len(configs))[: efforts.FAST].tolist() for name in names},
        "fast": {name: list_for(sizes[name], efforts.FAST, name) for name in names},
        "every candidate": {name: list(range(len(configs))) for name in names},
    }
    steps = parameters["blend_steps"]
    rows = [{"choice": choice, **build.measure(past, each, steps)} for choice, each in choices.items()]
    return run.save_table("choices", pd.DataFrame(rows))


if __name__ == "__main__":
    settings = yaml.safe_load(Path(sys.argv[1]).read_text("utf-8-sig"))
    table = learn(open_run("efforts", "efforts", settings), settings, efforts.FILE, harder_tasks())
    print(table.round(4).to_string(index=False))
