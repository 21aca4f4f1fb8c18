"""The path that every method takes: train what it proposes, blend, and score on the held-out rows."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lib.ensemble.blending import blend
from lib.ensemble.space import Config
from lib.ensemble.trainer import Trainer
from lib.ensemble.trial import Trial
from lib.proposers.base import TimedProposer, fixed, run_proposer
from lib.store import digest
from lib.studies.benchmark import published_fits
from lib.studies.benchmark.protocol import Benchmark, Split
from lib.studies.progress import progress
from lib.studies.run import MissingInput, Run
from lib.tables.metrics import percent_beaten

VERSION = 1
Part = dict[str, Any]
NO_PROPOSAL: Part = {"scores": [{"status": "no proposal"}], "members": []}
CELL = ["task", "method", "seed", "model"]
SCORE_COLUMNS = [
    *(*CELL, "suite", "kind", "metric", "rounds", "status"),
    *("score", "loss", "relative_loss", "holdout_rank", "out_of_fold_loss"),
    *("members", "refused", "failed", "fit_seconds", "proposer_seconds", "blend", "reference"),
]
MEMBER_COLUMNS = [*CELL, "round", "family", "values", "status", "reason", "weight", "out_of_fold_loss"]


@dataclass(frozen=True)
class Entrant:
    """One method on one task and seed: either its configurations, or a search for them."""

    task: str
    method: str
    seed: int = 0
    model: str | None = None  # the contestant; a shared baseline has none
    configs: Sequence[Config] = ()
    seconds: float = 0.0  # spent on choosing them
    search: Callable[[Trainer], TimedProposer] | None = None
    search_settings: Any = None  # all that decides the search
    rounds: Sequence[int] = ()  # a search is scored after each of these


def score_all(benchmark: Benchmark, entrants: Sequence[Entrant]) -> pd.DataFrame:
    """Save the tables `scores` and `members`, and return the first."""
    _check_yardsticks(benchmark, [entrant.task for entrant in entrants])
    if benchmark.run.can_reuse_published("scores") and _have_scores(benchmark.run, entrants):
        return published_fits.keep(benchmark.run)
    with benchmark.trainer() as trainer:

        def one(position: int) -> tuple[int, Part]:
            return position, _score(benchmark, entrants[position], trainer)

        # The longest searches start first, so that no core ends up alone with one.
        order = sorted(range(len(entrants)), key=lambda position: -max(entrants[position].rounds, default=0))
        parts = dict(progress(trainer.workers.side_by_side(one, order), "blends", len(entrants)))
    return save_scores(benchmark, [(entrant, parts[position]) for position, entrant in enumerate(entrants)])


def published_entrants(run: Run, method: str) -> list[Entrant]:
    """What a method without seeds proposed in the published run. Empty unless those scores are current."""
    if not run.can_reuse_published("scores"):
        return []
    members = run.table(f"{run.notebook}/members")
    return [
        Entrant(str(task), method, configs=configs_in(own))
        for task, own in members[members["method"] == method].groupby("task", sort=False)
    ]


def configs_in(members: pd.DataFrame) -> list[Config]:
    return list(map(Config, members["family"], map(json.loads, members["values"])))


def _have_scores(run: Run, entrants: Sequence[Entrant]) -> bool:
    """Whether the saved scores are of just these entrants, since an edited cell may enter others."""
    saved = run.table(f"{run.notebook}/scores").set_index(["task", "method", "seed"])["blend"].to_dict()
    given = {(each.task, each.method, each.seed): each.configs for each in entrants}
    return saved.keys() == given.keys() and all(
        saved[key] == _name(configs) for key, configs in given.items() if configs
    )


def _name(configs: Sequence[Config]) -> str:
    return digest([config.identity for config in configs])[:12]


def _score(benchmark: Benchmark, entrant: Entrant, trainer: Trainer) -> Part:
    if not entrant.configs and not entrant.search:
        return NO_PROPOSAL
    run, split = benchmark.run, benchmark.split(entrant.task)
    name = f"{entrant.task}/{entrant.method}-{entrant.seed}"
    choice = entrant.configs, entrant.seconds, entrant.search_settings, entrant.rounds
    stamp = [benchmark.stamp(entrant.task), VERSION, choice]
    if part := run.load_part(name, stamp):
        return part
    search = entrant.search(trainer) if entrant.search else None
    trials = run_proposer(search or fixed(entrant.configs), split.problem, trainer)
    seconds = search.seconds if search else [entrant.seconds]
    measured = measure(
        split, trials, seconds, entrant.rounds or [len(trials)], benchmark.protocol.blend_steps
    )
    return run.save_part(name, stamp, measured)


def measure(
    split: Split, trials: Sequence[Trial], seconds: Sequence[float], rounds: Sequence[int], steps: int
) -> Part:
    """Score the blend of the first trials, for each number of `rounds`. `seconds` went into proposing."""
    scores, weights = [], np.zeros(len(trials))
    for count in sorted(rounds):
        first = trials[:count]
        row: dict[str, Any] = {
            "rounds": count,
            "status": "nothing trained",
            "refused": sum(trial.status == "refused" for trial in first),
            "failed": sum(trial.status == "failed" for trial in first),
            "fit_seconds": sum(trial.seconds for trial in first),
            "proposer_seconds": sum(seconds[:count]),
            "blend": _name([trial.config for trial in first]),
        }
        if blended := blend(split.problem, first, steps):
            weights[:count], loss = blended.weights, split.holdout_loss(blended.queries)
            row |= {"status": "scored", "score": split.problem.metric.score(loss), "loss": loss}
            row |= {"out_of_fold_loss": blended.loss, "members": int(np.count_nonzero(blended.weights))}
        scores.append(row)
    members = [
        {"round": number, "family": trial.config.family, "values": json.dumps(trial.config.values)}
        | {"status": trial.status, "reason": trial.reason, "weight": weight}
        | {"out_of_fold_loss": trial.loss if trial.trained else None}
        for number, (trial, weight) in enumerate(zip(trials, weights, strict=True), 1)
    ]
    return {"scores": scores, "members": members}


def _check_yardsticks(benchmark: Benchmark, names: Iterable[str]) -> None:
    run = benchmark.run
    yardsticks = run.json("04_context_blends/yardsticks")
    for name in names:
        if yardsticks.get(name, {}).get("split") != benchmark.split(name).fingerprint:
            remedy = run.how_to_make("04_context_blends")
            raise MissingInput(f"{name} has no Context Blend on these rows. Run {remedy}.")


def save_scores(benchmark: Benchmark, cells: Iterable[tuple[Entrant, Part]]) -> pd.DataFrame:
    scores, members = [], []
    yardsticks = benchmark.run.json("04_context_blends/yardsticks")
    for entrant, part in cells:
        task, against = benchmark.tasks[entrant.task], yardsticks[entrant.task]
        cell = {"task": task.name, "method": entrant.method, "seed": entrant.seed, "model": entrant.model}
        about = {
            "suite": task.suite,
            "kind": task.kind,
            "metric": task.metric,
            "reference": against["reference"],
        }
        scores += [cell | about | row | _compared(row.get("loss"), against) for row in part["scores"]]
        members += [cell | row for row in part["members"]]
    benchmark.run.save_table("members", pd.DataFrame(members, columns=MEMBER_COLUMNS))
    return benchmark.run.save_table("scores", pd.DataFrame(scores, columns=SCORE_COLUMNS))


def _compared(loss: float | None, against: dict[str, Any]) -> dict[str, float]:
    if loss is None:
        return {}
    # The ratio is undefined if the Context Blend has no loss.
    ratio = loss / against["loss"] if against["loss"] else np.nan
    return {"relative_loss": ratio, "holdout_rank": percent_beaten(loss, against["field"])}
