"""The benchmark's blends, each with the models that its submission trains."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from lib.ensemble.space import Config
from lib.ensemble.trainer import library_versions
from lib.store import digest
from lib.studies.benchmark.context import REFERENCE
from lib.studies.benchmark.protocol import Benchmark, blending_version
from lib.studies.kaggle.submission import folding_of
from lib.studies.record import version

# Saved p_ranks name version 1 of the training code by this hash, and list the learners in this order.
VERSION_NAMES = {(1, 1): "fd10a5f482398a46fe347fbdc05d442a"}
FAMILIES = ("catboost", "lgbm", "xgboost", "skmlp")


@dataclass(frozen=True)
class CompetitionEntry:
    task: str
    blend: str
    configs: tuple[Config, ...]
    untrained: int  # members that the benchmark refused or saw fail: they are no part of the blend
    recipe: str  # a hash of all that decides its file, apart from the rows


def entries_of(benchmark: Benchmark, notebooks: Iterable[str]) -> list[CompetitionEntry]:
    """One for each blend that the notebooks scored, however many methods and seeds arrived at it."""
    run, protocol = benchmark.run, benchmark.protocol
    steps = blending_version(), version("lib.tables.schema", folding_of.__module__)
    software = [VERSION_NAMES.get(steps, steps), [library_versions(family) for family in FAMILIES]]
    entries: dict[tuple[str, str], CompetitionEntry] = {}
    for notebook in filter(lambda name: run.has_table(f"{name}/scores"), notebooks):
        scores = run.table(f"{notebook}/scores")
        members = run.table(f"{notebook}/members").groupby(["task", "method", "seed"])
        scored = scores[scores["status"].eq("scored") & scores["task"].isin(benchmark.tasks)]
        for row in scored.to_dict("records"):
            task = benchmark.tasks[row["task"]]
            own = members.get_group((task.name, row["method"], row["seed"]))
            configs, untrained = _models(own[own["round"] <= row["rounds"]], row["method"])
            form = task.kind, task.metric, task.submission
            identities = [config.identity for config in configs]
            recipe = digest(task.name, form, identities, folding_of(protocol), protocol.blend_steps, software)
            entry = CompetitionEntry(task.name, row["blend"], configs, untrained, recipe)
            entries.setdefault((entry.task, entry.blend), entry)
    return list(entries.values())


def _models(members: pd.DataFrame, method: str) -> tuple[tuple[Config, ...], int]:
    if method == REFERENCE:  # it has hundreds
        members = members[members["weight"] > 0]
    trained = members[members["status"] == "trained"]
    configs = tuple(map(Config, trained["family"], map(json.loads, trained["values"])))
    return configs, len(members) - len(trained)
