"""The steps of one task as frames, for the notebooks' worked examples. Nothing here decides a result."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from pandas.io.formats.style import Styler

from lib.ensemble.blending import Blend, greedy_weights
from lib.ensemble.cost import estimate_seconds
from lib.ensemble.problem import Problem
from lib.ensemble.space import Config, Space
from lib.ensemble.trial import Trial
from lib.proposers.base import ENSEMBLE_SIZE
from lib.proposers.replies import find_answer, take_rows
from lib.studies.benchmark.methods import META_INFORMED, REFERENCE
from lib.studies.benchmark.protocol import Benchmark
from lib.studies.benchmark.scoring import Entrant, configs_in

if TYPE_CHECKING:  # importing it would tie every notebook's tables to its version
    from lib.studies.portfolio.choice import PastTask


def show(table: pd.DataFrame) -> Styler:
    """A frame with its long texts whole, which pandas would cut short."""
    return table.style.format(precision=4, na_rep="", escape="html")


def read_reply(text: str, space: Space) -> tuple[list[Config], dict[str, int]]:
    """The configurations in one reply, and a count of each repair."""
    configs: list[Config] = []
    if (found := find_answer(text)) is None:
        return configs, {"broken_json": 1}
    return configs, dict(take_rows(found[0]["models"], space, configs, ENSEMBLE_SIZE))


def first_to_blend(benchmark: Benchmark, entrants: Sequence[Entrant]) -> Entrant:
    """The first proposal with a model to train, Meta-Informed if possible. Without one, a Context Blend."""
    for entrant in sorted(entrants, key=lambda each: each.method != META_INFORMED):
        problem = benchmark.split(entrant.task).problem
        if any(estimate_seconds(each, problem) <= benchmark.protocol.cost_limit for each in entrant.configs):
            return entrant
    task, members = entrants[0].task, benchmark.run.table("04_context_blends/members")
    members = members[members["task"].eq(task) & members["weight"].gt(0)]
    return Entrant(task, REFERENCE, configs=configs_in(members))


def config_table(configs: Sequence[Config]) -> pd.DataFrame:
    """A row for each model, numbered from 1."""
    rows = [
        (each.family, ", ".join(f"{name}={value}" for name, value in each.values.items())) for each in configs
    ]
    return pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1, name="model"), ["family", "hyperparameters"])


def trial_table(trials: Sequence[Trial], blended: Blend | None = None) -> pd.DataFrame:
    """Each model's out-of-fold loss, or why it was not trained, and its weight if a blend is given."""
    table = config_table([trial.config for trial in trials])
    table.insert(1, "out-of-fold loss", [trial.loss for trial in trials])
    table.insert(2, "status", [f"{each.status}: {each.reason}".removesuffix(": ") for each in trials])
    if blended:
        table.insert(0, "weight", blended.weights)
    return table


def member_table(trials: Sequence[Trial], blended: Blend) -> pd.DataFrame:
    """The models that have weight in a blend, the heaviest first."""
    table = trial_table(trials, blended).drop(columns="status")
    return table[table["weight"] > 0].sort_values("weight", ascending=False, kind="stable")


def family_weights(members: pd.DataFrame, by: str) -> pd.DataFrame:
    """Each family's share of the weight in a saved `members` table, for each task or method."""
    weights = members.groupby([by, "family"], sort=False)["weight"].sum().unstack(fill_value=0)
    return weights.div(weights.sum(axis=1), axis=0).round(2)


def fold_table(problem: Problem) -> pd.DataFrame:
    """The rows that each of a model's fits learns from, and those that it predicts."""
    rows = [
        (problem.training_rows(fit).sum(), len(validated), ", ".join(map(str, validated[:5])))
        for fit in range(problem.n_fits)
        for validated in [np.flatnonzero(problem.predicted_rows(fit))]
    ]
    columns = ["training rows", "validation rows", "first validation rows"]
    return pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1, name="fit"), columns)


def greedy_steps(problem: Problem, trials: Sequence[Trial], steps: int) -> pd.DataFrame:
    """For each step, the out-of-fold loss that adding each model would give, and the model that is added."""
    trained = {number: trial for number, trial in enumerate(trials, 1) if trial.trained}
    rows = next(iter(trained.values())).rows
    metric, tried = problem.scorer(rows), []

    def noted(target: np.ndarray, average: np.ndarray) -> float:
        tried.append(metric.loss_of_part(target, average))
        return tried[-1]

    # The real selection runs, with a metric that notes each loss, so that this table cannot drift from it.
    predictions = [trial.out_of_fold for trial in trained.values()]
    greedy_weights(predictions, problem.target[rows], replace(metric, loss_of_part=noted), steps)
    table = pd.DataFrame(
        np.reshape(tried, (steps, -1)), pd.RangeIndex(1, steps + 1, name="step"), list(trained)
    )
    chosen = pd.DataFrame({"model added": table.round(12).idxmin(axis=1), "loss": table.min(axis=1)})
    return chosen.join(table.add_prefix("with "))


def portfolio_steps(
    past: Mapping[str, "PastTask"], pool: Sequence[Config], chosen: Sequence[int]
) -> pd.DataFrame:
    """The chosen models in order, with each past task's out-of-fold loss once that model has joined."""
    table = config_table([pool[number] for number in chosen])
    for place, (name, task) in enumerate(past.items(), 1):
        losses = [task.losses_after(tuple(chosen[:count]))[number] for count, number in enumerate(chosen)]
        table.insert(place, f"loss on {name}", losses)
    return table
