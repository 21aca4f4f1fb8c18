"""The benchmark's blends, each with the models that its submission trains."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from lib.ensemble import bagging
from lib.ensemble.families import FAMILIES
from lib.ensemble.space import Config
from lib.store import code_version, digest
from lib.studies.benchmark.context import REFERENCE
from lib.studies.benchmark.protocol import BLENDING_CODE, Benchmark
from lib.studies.kaggle.submission import folding_of
from lib.studies.run import ROOT

CODE = [*BLENDING_CODE, ROOT / "lib/tables/columns.py", ROOT / "lib/studies/kaggle/submission.py"]


@dataclass(frozen=True)
class Entry:
    task: str
    blend: str
    configs: tuple[Config, ...]
    untrained: int  # members that the benchmark refused or saw fail: they are no part of the blend
    recipe: str  # a hash of all that decides its file, apart from the rows


def entries_of(benchmark: Benchmark, notebooks: Iterable[str]) -> list[Entry]:
    """One for each blend that the notebooks scored, however many methods and seeds arrived at it."""
    run, protocol = benchmark.run, benchmark.protocol
    software = [
        code_version(*CODE),
        [bagging.library_versions(family) for family in FAMILIES],
    ]
    entries: dict[tuple[str, str], Entry] = {}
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
            entry = Entry(task.name, row["blend"], configs, untrained, recipe)
            entries.setdefault((entry.task, entry.blend), entry)
    return list(entries.values())


def _models(members: pd.DataFrame, method: str) -> tuple[tuple[Config, ...], int]:
    if method == REFERENCE:  # it has hundreds
        members = members[members["weight"] > 0]
    trained = members[members["status"] == "trained"]
    configs = tuple(map(Config, trained["family"], map(json.loads, trained["values"])))
    return configs, len(members) - len(trained)
