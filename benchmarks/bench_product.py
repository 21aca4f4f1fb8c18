"""The command on a user's table: the honesty of its score, its time limit, and how it scales.

Name parts to run only those. bench_input times the refusal of tables that are too large.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.bench_peers import write_split
from benchmarks.report import Report
from lib.automl.model_file import load_model
from lib.studies import suites
from lib.studies.run import folder
from lib.tables.metrics import METRICS
from lib.tables.reading import read_table

FIT = "fit train.csv --target y --out model.mb --quiet"


def metablend(line: str, work: Path) -> tuple[float, float]:
    """The seconds and the peak gigabytes of a whole process."""
    started = time.perf_counter()
    with (work / "log").open("w") as log:
        command = [sys.executable, "-m", "lib.cli", *line.split()]
        process = subprocess.Popen(command, cwd=work, stdout=log, stderr=log)
        _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        sys.exit(f"metablend {line} failed:\n{(work / 'log').read_text()}")
    return time.perf_counter() - started, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


def made_up(rows: int, seed: int = 0) -> pd.DataFrame:
    """16 columns of numbers and 4 of categories, and a noisy target with interactions."""
    rng = np.random.default_rng(seed)
    numbers = rng.normal(size=(rows, 16))
    codes = rng.integers([3, 10, 50, 300], size=(rows, 4))
    signal = (
        np.sin(2 * numbers[:, :6]).sum(axis=1) + numbers[:, 6] * numbers[:, 7] + np.cos(codes).sum(axis=1)
    )
    levels = pd.DataFrame(codes).add_prefix("c").astype(str).radd("v")
    table = pd.DataFrame(numbers).add_prefix("x").join(levels)
    return table.assign(y=signal + rng.normal(size=rows)).round(4)


def score(report: Report, work: Path, given: argparse.Namespace) -> None:
    """On the splits of bench_peers."""
    data, tasks, ratios = folder("DATA_DIR", "data"), suites.select(given.suite, given.tasks), []
    if absent := [task.name for task in tasks if not suites.is_present(task, data)]:
        print(f"  Not in DATA_DIR, and left out: {', '.join(absent)}. `--suite open` needs no files.")
    for task in (task for task in tasks if task.name not in absent):
        name, held_out = write_split(task, data, work)
        metablend(f"{FIT} --task {task.kind} --metric {name}", work)
        model, metric = load_model(work / "model.mb"), METRICS[name]
        outputs = model.outputs(read_table(work / "test.csv", schema=model.schema))
        if model.classes:  # a rare class may be among the held-out rows alone
            held_out = pd.Index(map(int, model.classes)).get_indexer(held_out) % (len(model.classes) + 1)
        # Turning a loss into a score is its own inverse.
        reported, actual = metric.score(model.summary.score), metric.loss(held_out, outputs)
        ratios.append(reported / actual)
        print(f"  {task.name:20} {name:5} loss: reported {reported:.5g}, held out {actual:.5g}", flush=True)
    if ratios:
        bias = 100 * np.expm1(np.log(ratios).mean())
        print(f"  One table's gap averages {np.abs(np.subtract(ratios, 1)).mean():.1%}, in either direction.")
        what = f"reported loss against held-out, geometric mean of {len(ratios)} tables ({bias:+.2f}%)"
        report.at_most(what, abs(bias), 2, "%")


def limit(report: Report, work: Path, given: argparse.Namespace) -> None:
    """Ten classes, so that the fit would outlast the limit."""
    table = made_up(round(200_000 * given.size))
    table.assign(y=pd.qcut(table["y"], 10, labels=False)).to_csv(work / "train.csv", index=False)
    seconds, _ = metablend(f"{FIT} --time-limit {given.seconds}", work)
    reached = any("time limit" in note for note in load_model(work / "model.mb").summary.notes)
    what = f"a limit of {given.seconds:g} s on {len(table):,} rows, {'' if reached else 'not '}reached"
    report.at_most(what, seconds, 1.1 * given.seconds, " s")


def scale(report: Report, work: Path, given: argparse.Namespace) -> None:
    small, large, new = (round(rows * given.size) for rows in (30_000, 300_000, 100_000))
    made_up(new, seed=1).to_csv(work / "test.csv", index=False)
    times = []
    for rows in (small, large):
        made_up(rows).to_csv(work / "train.csv", index=False)
        seconds, gigabytes = metablend(FIT, work)
        times.append(seconds)
        print(f"  {rows:,} rows of 20 columns: {seconds:.1f} s, {gigabytes:.2f} GB", flush=True)
        seconds, _ = metablend("predict model.mb test.csv --out predictions.csv", work)
        report.at_most(f"predict {new:,} rows with that model", seconds, 10, " s")
        model, row = load_model(work / "model.mb"), made_up(1)
        calls = timeit.repeat("model.predict(row)", number=1, repeat=21, globals={"model": model, "row": row})
        report.at_most("one row through it, median", 1000 * float(np.median(calls)), 50, " ms")
    report.at_most("growth of the fit's time", times[1] / times[0], 12, " times")
    report.at_most("the larger fit's memory", gigabytes, 4, " GB")


def start(report: Report, work: Path, given: argparse.Namespace) -> None:
    seconds = np.median([metablend("--help", work)[0] for _ in range(5)])
    report.at_most("metablend --help, median", float(seconds), 0.3, " s")


def main() -> None:
    parts = {part.__name__: part for part in (start, scale, limit, score)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=list(parts), default=list(parts))
    parser.add_argument("--size", type=float, default=1, help="a factor on the made-up tables' rows")
    parser.add_argument("--seconds", type=float, default=60, help="the time limit")
    parser.add_argument("--suite", default="kaggle")
    parser.add_argument("--tasks", nargs="+")
    given, report = parser.parse_args(), Report("The command on a user's table")
    for name in given.parts:
        with tempfile.TemporaryDirectory() as work:
            parts[name](report, Path(work), given)
    report.finish()


if __name__ == "__main__":
    main()
