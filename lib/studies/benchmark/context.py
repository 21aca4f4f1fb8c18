"""Notebook 04: a long search on each task gives its support example, and the reference for its scores."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from lib.ensemble.blending import Blend, blend
from lib.ensemble.trainer import Trainer
from lib.ensemble.trial import Trial
from lib.proposers import search
from lib.proposers.base import ENSEMBLE_SIZE, run_proposer
from lib.proposers.supports import Member, Support, read_authors_folder
from lib.store import digest, generator
from lib.studies.benchmark import published_fits, scoring
from lib.studies.benchmark.methods import REFERENCE
from lib.studies.benchmark.protocol import SPACE, Benchmark, Split
from lib.studies.progress import progress
from lib.studies.run import ROOT, Run
from lib.tables.metrics import percent_beaten

VERSION = 1


def search_all(
    benchmark: Benchmark,
    trials: int,
    batch: int,
    field_size: int,
    authors_folder: str | None,
    earlier: Sequence[Support] = (),
) -> pd.DataFrame:
    """Search every task, and save the reference losses and support examples. Returns the blends' scores.

    The `earlier` examples of other tasks join the new ones.
    """
    if min(trials, batch, field_size) < 1:
        raise ValueError("trials, batch and field_size must each be at least 1.")
    run = benchmark.run
    if run.can_reuse_published("scores"):
        return published_fits.keep(run, "yardsticks", "supports")
    published = read_authors_folder(ROOT / authors_folder, SPACE) if authors_folder else None
    with benchmark.trainer() as trainer:

        def one(name: str) -> tuple[str, Any]:
            stamp = [benchmark.stamp(name), VERSION, scoring.VERSION, search.version()]
            stamp += [trials, batch, field_size]
            part = run.load_part(name, stamp) or run.save_part(
                name, stamp, _search(benchmark, name, trainer, trials, batch, field_size)
            )
            return name, part

        names = list(benchmark.tasks)
        finished = dict(progress(trainer.workers.side_by_side(one, names), "searches", len(names)))
    parts = {name: finished[name] for name in names}
    yardsticks = {
        name: {
            "loss": part["scores"][0]["loss"],
            "field": part["field"],
            "split": benchmark.split(name).fingerprint,
        }
        for name, part in parts.items()
    }
    run.save_json(
        "yardsticks", {name: each | {"reference": digest(each)[:12]} for name, each in yardsticks.items()}
    )
    found = [_support(benchmark.split(name), parts[name]) for name in names]
    labels = {task.label for task in benchmark.tasks.values()}
    run.save_json("supports", published or [*found, *(each for each in earlier if each.name not in labels)])
    cells = [(scoring.Entrant(name, REFERENCE), part) for name, part in parts.items()]
    return scoring.save_scores(benchmark, cells)


def supports(run: Run) -> list[Support]:
    return [Support.from_json(value) for value in run.json("04_context_blends/supports")]


def long_search(benchmark: Benchmark, name: str, trainer: Trainer, budget: int, batch: int) -> search.Search:
    if min(budget, batch) < 1:
        raise ValueError("trials and batch must each be at least 1.")
    rule = search.by_contribution(benchmark.split(name).problem, batch, benchmark.protocol.blend_steps)
    return search.Search(SPACE, rule, budget, f"{REFERENCE} {name}", trainer, batch)


def _search(
    benchmark: Benchmark, name: str, trainer: Trainer, budget: int, batch: int, field_size: int
) -> dict[str, Any]:
    split, steps = benchmark.split(name), benchmark.protocol.blend_steps
    proposer = long_search(benchmark, name, trainer, budget, batch)
    trials = run_proposer(proposer, split.problem, trainer)
    if (blended := blend(split.problem, trials, steps)) is None:
        raise ValueError(f"No model of {name}'s search was trained. The first: {trials[0].reason}.")
    return scoring.measure(split, trials, proposer.seconds, [budget], steps) | {
        "best": [asdict(member) for member in best_members(split, trials, blended)],
        "field": field_of_losses(split, trials, field_size, steps),
    }


def best_members(split: Split, trials: Sequence[Trial], blended: Blend) -> list[Member]:
    """The ten or fewer with the most weight, with their out-of-fold score and rank among the trials."""
    losses = np.array([trial.loss for trial in trials if trial.trained])
    weighted = [(weight, trial) for weight, trial in zip(blended.weights, trials, strict=True) if weight]
    weighted.sort(key=lambda pair: (-pair[0], pair[1].loss))
    return [
        Member(trial.config, split.problem.metric.score(trial.loss), percent_beaten(trial.loss, losses))
        for _, trial in weighted[:ENSEMBLE_SIZE]
    ]


def field_of_losses(split: Split, trials: Sequence[Trial], size: int, steps: int) -> list[float]:
    """Held-out losses of blends of random trials: ten each, or half of them after a short search."""
    trained = [trial for trial in trials if trial.trained]
    rng, count = generator("field", split.task.name), min(ENSEMBLE_SIZE, (len(trained) + 1) // 2)
    subsets = ([trained[i] for i in rng.choice(len(trained), count, replace=False)] for _ in range(size))
    blends = filter(None, (blend(split.problem, subset, steps) for subset in subsets))
    return sorted(split.holdout_loss(each.queries) for each in blends)


def _support(split: Split, part: dict[str, Any]) -> dict[str, Any]:
    return {
        "name": split.task.label,
        "regression": split.task.regression,
        "metadata": split.metadata,
        "members": part["best"],
    }
