"""`make kaggle-files`: train each blend on every row, and write its submission."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from lib.ensemble.blending import blend
from lib.ensemble.cost import estimate_seconds
from lib.ensemble.trainer import Trainer
from lib.store import atomic
from lib.studies.benchmark.protocol import Benchmark
from lib.studies.kaggle.entries import CompetitionEntry
from lib.studies.kaggle.submission import Competition
from lib.studies.progress import progress
from lib.studies.run import MissingInput
from lib.studies.suites import Task


@dataclass(frozen=True)
class File:
    task: Task
    entry: CompetitionEntry
    rows: str  # the competition's fingerprint
    path: Path
    sha256: str
    failures: list[str]  # of models that the benchmark could train, but not on every row


def write_all(benchmark: Benchmark, entries: Sequence[CompetitionEntry]) -> list[File]:
    files: list[File] = []
    with benchmark.trainer() as limited:
        # The limits chose the members, on fewer rows. Applied again, they would thin the blends out.
        trainer = replace(limited, cost_limit=np.inf, deadline=np.inf)
        for name, task in benchmark.tasks.items():
            if not (own := [entry for entry in entries if entry.task == name]):
                continue
            if competition := Competition.read(task, benchmark.run.data, benchmark.protocol):
                files += _write_task(benchmark, competition, trainer, own)
            else:
                print(f"{name} is left out: its test file is not here. Run `make kaggle-data TASKS={name}`.")
    if not files:
        raise MissingInput("No submission file could be written.")
    (_folder(benchmark) / ".gitignore").write_text("*\n")  # they are large, and may lie in committed outputs
    print(f"{len(files)} submission files are in {_folder(benchmark)}.")
    return files


def _write_task(
    benchmark: Benchmark, competition: Competition, trainer: Trainer, entries: Sequence[CompetitionEntry]
) -> list[File]:
    name, problem = competition.task.name, competition.problem
    models = {config.identity: config for entry in entries for config in entry.configs}
    seconds = problem.n_fits * sum(estimate_seconds(config, problem) for config in models.values())
    print(
        f"{name}: {len(models)} models on {len(problem.target)} rows, about {seconds / 60:.0f} CPU minutes "
        "if none is stored."
    )
    if untrained := sum(entry.untrained for entry in entries):
        print(f"{name}: {untrained} members that the benchmark refused or saw fail stay out here too.")
    written = trainer.workers.side_by_side(partial(_write, benchmark, competition, trainer), entries)
    files = {file.entry.blend: file for file in progress(written, name, len(entries)) if file}
    return [files[entry.blend] for entry in entries if entry.blend in files]


def _write(
    benchmark: Benchmark, competition: Competition, trainer: Trainer, entry: CompetitionEntry
) -> File | None:
    run, name = benchmark.run, f"{entry.task}/{entry.blend}"
    path, stamp = _folder(benchmark) / f"{name}.csv", [entry.recipe, competition.fingerprint]
    part: dict[str, Any] | None = run.load_part(name, stamp)
    if not (part and path.exists() and _sha256(path) == part["sha256"]):
        trials = trainer.train(competition.problem, entry.configs)
        failures = [f"{trial.config.family}: {trial.reason}" for trial in trials if not trial.trained]
        if (blended := blend(competition.problem, trials, benchmark.protocol.blend_steps)) is None:
            print(f"{name} has no file: on the whole table all its models failed. The first, {failures[0]}.")
            path.unlink(missing_ok=True)
            return None
        with atomic(path) as scratch:
            scratch.write_bytes(competition.submission(blended.queries))
        part = {"sha256": _sha256(path), "failures": failures}
        run.save_part(name, stamp, part)
    for failure in part["failures"]:
        print(f"{name} lacks a model that failed on the whole table, {failure}.")
    return File(competition.task, entry, competition.fingerprint, path, **part)


def _folder(benchmark: Benchmark) -> Path:
    return benchmark.run.outputs / "submissions"


def _sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
