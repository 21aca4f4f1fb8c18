"""The command on a user's table: each way in, its time limit, and how it scales.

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

from benchmarks.report import Report
from lib.automl.model_file import load_model

FIT = "fit train.csv --target y --out model.mb --quiet"


ESTIMATOR = """
from lib import MetaBlendRegressor, read_table
rows = read_table("train.csv")
MetaBlendRegressor().fit(rows.drop(columns="y"), rows["y"]).predict(rows)
"""


def metablend(line: str, work: Path) -> tuple[float, float]:
    return python(["-m", "lib.cli", *line.split()], work)


def python(arguments: list[str], work: Path) -> tuple[float, float]:
    """The seconds and the peak gigabytes of a whole process."""
    started = time.perf_counter()
    with (work / "log").open("w") as log:
        process = subprocess.Popen([sys.executable, *arguments], cwd=work, stdout=log, stderr=log)
        _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        sys.exit(f"python {' '.join(arguments)} failed:\n{(work / 'log').read_text()}")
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
    for code in ("import lib", "from lib import MetaBlendRegressor"):
        print(f"  {code}: {np.median([python(['-c', code], work)[0] for _ in range(3)]):.2f} s")


def interfaces(report: Report, work: Path, given: argparse.Namespace) -> None:
    """Each way in, on a usual table and on ten times its rows. These have no targets."""
    for rows in (round(5_000 * given.size), round(50_000 * given.size)):
        (table := made_up(rows)).to_csv(work / "train.csv", index=False)
        table.assign(y=pd.qcut(table["y"], 7, labels=False)).to_csv(work / "classes.csv", index=False)
        for line in (
            FIT,
            "predict model.mb train.csv --out predictions.csv",
            "report model.mb --out report.html",
            "report model.mb --table train.csv --out report.html",
            "recommend train.csv --target y --prompt-only",
            FIT.replace("train.csv", "classes.csv"),
        ):
            print(f"  {rows:7,} rows {metablend(line, work)[0]:6.1f} s  metablend {line}", flush=True)
        print(f"  {rows:7,} rows {python(['-c', ESTIMATOR], work)[0]:6.1f} s  an estimator's fit and predict")


def main() -> None:
    parts = {part.__name__: part for part in (start, interfaces, scale, limit)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=list(parts), default=list(parts))
    parser.add_argument("--size", type=float, default=1, help="a factor on the made-up tables' rows")
    parser.add_argument("--seconds", type=float, default=60, help="the time limit")
    given, report = parser.parse_args(), Report("The command on a user's table")
    for name in given.parts:
        with tempfile.TemporaryDirectory() as work:
            parts[name](report, Path(work), given)
    report.finish()


if __name__ == "__main__":
    main()
