"""How busy the cores are while ten configurations train, from cold workers and with an empty store."""

import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks.report import Report
from lib.ensemble.cost import estimate_seconds
from lib.ensemble.problem import Problem
from lib.ensemble.trainer import Trainer
from lib.ensemble.workers import Workers
from lib.store import Store
from lib.studies import suites
from lib.studies.benchmark.protocol import SPACE, features_of
from lib.studies.run import folder

CORES, FOLDS, COST_LIMIT = 2, 10, 10.0


def cpu_seconds() -> float:
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def main() -> None:
    data, task = folder("DATA_DIR", "data"), suites.suite("kaggle")["abalone"]
    if not suites.is_present(task, data):
        print("\nKaggle's abalone is not in DATA_DIR, so an open table takes its place.")
        task = suites.suite("open")["diamonds"]
    frame = suites.read_training_file(task, data)
    features = features_of(task, frame)
    problem = Problem.of(features, frame[task.target], features[:10_000], task.kind, task.metric, FOLDS)
    rng = np.random.default_rng(0)
    drawn = (SPACE.sample(family, rng) for family in list(SPACE.grids) * 10)
    configs = [config for config in drawn if estimate_seconds(config, problem) <= COST_LIMIT][:10]

    report = Report(f"Ten random configurations on {task.label}: {len(frame):,} rows, {FOLDS} folds")
    with tempfile.TemporaryDirectory() as cache:
        started, cpu_before = time.perf_counter(), cpu_seconds()
        trials = Trainer(Workers(CORES), Store(Path(cache))).train(problem, configs)
        wall, cpu = time.perf_counter() - started, cpu_seconds() - cpu_before
    report.at_least(f"{CORES} cores busy over {wall:.0f} s", 100 * cpu / wall / CORES, 90, "%")
    learners = sum(trial.learner_seconds for trial in trials)
    report.at_least("of that, inside the learners", 100 * learners / cpu, 90, "%")
    report.finish()


if __name__ == "__main__":
    main()
