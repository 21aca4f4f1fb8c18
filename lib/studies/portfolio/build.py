"""Rebuild the benchmark's tuned portfolio: `python -m lib.studies.portfolio.build PARAMETERS`."""

import json
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from lib.ensemble.blending import blend
from lib.ensemble.space import Config, Space
from lib.ensemble.trial import Trial
from lib.proposers import portfolio
from lib.store import atomic, plain
from lib.studies import suites
from lib.studies.benchmark.context import best_members
from lib.studies.benchmark.protocol import Benchmark, Protocol
from lib.studies.portfolio import candidates
from lib.studies.portfolio.choice import PastTask, choose
from lib.studies.run import Run, open_run

# Ways to decide which past tasks a table's portfolio is learned from.
GROUPINGS: dict[str, Callable[[PastTask], Any]] = {
    "one list": lambda task: None,
    "by type": lambda task: bool(task.problem.classes),
    "by size": lambda task: portfolio.size_of(task.problem),
}


def leaving_one_out(past: Mapping[str, PastTask], grouping: str, price: float) -> dict[str, list[int]]:
    """For each task, the portfolio that the other tasks of its group give."""
    group = GROUPINGS[grouping]
    return {
        name: choose(
            [t for t in past.values() if t is not task and group(t) == group(task)],
            range(len(task.trials)),
            price,
        )
        for name, task in past.items()
    }


def measure(past: Mapping[str, PastTask], lists: Mapping[str, list[int]], steps: int) -> dict[str, float]:
    """Geometric means over tasks: out-of-fold loss over the best single model's, and CPU time."""
    losses, seconds = [], []
    for name, task in past.items():
        trials = [task.trials[number] for number in lists[name]]
        if blended := blend(task.problem, trials, steps):
            losses.append(blended.loss / np.nanmin([trial.loss for trial in task.trials]))
            seconds.append(sum(trial.seconds for trial in trials))
    return {"relative_loss": np.exp(np.log(losses).mean()), "seconds": np.exp(np.log(seconds).mean())}


def compare_choices(past: Mapping[str, PastTask], count: int, price: float, steps: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    drawn = {name: rng.permutation(count)[:10].tolist() for name in past}
    choices = [(grouping, price) for grouping in GROUPINGS] + [("by size", 0.0), ("by size", 2 * price)]
    rows: list[dict[str, Any]] = [{"choice": "ten at random"} | measure(past, drawn, steps)]
    for grouping, each in choices:
        rows.append(
            {"choice": grouping, "price": each} | measure(past, leaving_one_out(past, grouping, each), steps)
        )
    return pd.DataFrame(rows)


def shipped(
    benchmark: Benchmark, configs: list[Config], past: Mapping[str, PastTask], price: float
) -> dict[str, Any]:
    """The contents of portfolio.json."""
    sizes = {name: portfolio.size_of(task.problem) for name, task in past.items()}
    lists = {
        size: choose([past[name] for name in past if sizes[name] == size], range(len(configs)), price)
        for size in ("small", "large")
    }
    left_out = {
        benchmark.tasks[name].label: {sizes[name]: numbers}
        for name, numbers in leaving_one_out(past, "by size", price).items()
    }
    examples = supports(benchmark, configs, {name: task.trials for name, task in past.items()})
    return {"lists": lists, "leaving_out": left_out, "candidates": configs, "supports": examples}


def supports(benchmark: Benchmark, configs: list[Config], trials: Mapping[str, Sequence[Trial]]) -> list[Any]:
    """Each task's blend of every candidate, as an example for a language model."""
    found = []
    for name, own in trials.items():
        split = benchmark.split(name)
        if blended := blend(split.problem, own, benchmark.protocol.blend_steps):
            best = best_members(split, own, blended)
            members = [
                [configs.index(each.config), float(f"{each.score:.4g}"), round(each.rank)] for each in best
            ]
            about = {
                "name": split.task.label,
                "regression": split.task.regression,
                "metadata": split.metadata,
            }
            found.append(about | {"members": members})
    return found


def write(file: Path, contents: dict[str, Any]) -> None:
    """With a line for each candidate and support, so that a diff can be read."""
    text = json.dumps(contents, default=plain, separators=(",", ":"))
    with atomic(file) as scratch:
        scratch.write_text(
            text.replace('{"family"', '\n{"family"').replace('{"name"', '\n{"name"') + "\n", "utf-8"
        )


def build(run: Run, parameters: Mapping[str, Any], file: Path) -> pd.DataFrame:
    protocol, price = Protocol(**parameters), parameters["price"]
    names = [name for name in suites.suite(protocol.suite) if name not in parameters["left_out"]]
    benchmark = Benchmark(run, protocol, names)
    configs = candidates.draw(Space.named("tuned"), parameters["candidates"])
    trials = candidates.train(benchmark, names, configs)
    past = {name: PastTask(benchmark.split(name).problem, trials[name]) for name in names}
    write(file, shipped(benchmark, configs, past, price))
    return run.save_table("choices", compare_choices(past, len(configs), price, protocol.blend_steps))


if __name__ == "__main__":
    settings = yaml.safe_load(Path(sys.argv[1]).read_text("utf-8-sig"))
    print(
        build(open_run("portfolio", "portfolio", settings), settings, portfolio.FILE)
        .round(4)
        .to_string(index=False)
    )
