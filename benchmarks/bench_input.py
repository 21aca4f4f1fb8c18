"""The time from a file to a matrix, and to the refusal of a table that is too large."""

import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.report import Report
from lib.tables.limits import MOST_CLASSES, MOST_COLUMNS, MOST_ROWS
from lib.tables.reading import read_file
from lib.tables.schema import Schema
from lib.tables.target import Target

CAP_KILOBYTES = 2_000_000


def usual(rows: int) -> pd.DataFrame:
    """14 columns of numbers, 5 of categories, a date and the target."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, 14)).round(5)).add_prefix("x")
    for power in range(5):
        frame[f"c{power}"] = rng.choice([f"v{level}" for level in range(5 * 4**power)], rows)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 1500, rows), "D")
    return frame.assign(day=days, y=rng.normal(size=rows).round(4))


def messy(rows: int) -> pd.DataFrame:
    """Six of those numbers become money, percentages, strays, day-first times, free text and ids."""
    frame, rng = usual(rows), np.random.default_rng(1)
    words = np.array([f"word{number}" for number in range(3000)], object)
    moments = frame["day"] + pd.to_timedelta(rng.integers(0, 86_400, rows), "s")
    return frame.assign(
        x0=[f"${amount:,.2f}" for amount in rng.random(rows) * 1e5],
        x1=[f"{share:.1%}" for share in rng.random(rows)],
        x2=frame["x2"].astype(str).where(rng.random(rows) > 0.01, "unknown"),
        x3=moments.dt.strftime("%d/%m/%Y %H:%M:%S"),
        x4=[" ".join(text) for text in words[rng.zipf(1.3, (rows, 20)) % len(words)]],
        x5=[f"u{number:x}" for number in rng.integers(0, 2**60, rows)],
    )


def wide() -> pd.DataFrame:
    """Like Kaggle's Bioresponse table: 942 sparse fractions and 834 flags."""
    rng = np.random.default_rng(0)
    fractions = (rng.random((3751, 942)) * (rng.random((3751, 942)) < 0.25)).round(9)
    frame = pd.DataFrame(np.hstack([fractions, rng.integers(0, 2, (3751, 835))]))
    return frame.set_axis([*(f"D{number}" for number in range(1776)), "y"], axis=1)


def through_the_gate(path: Path) -> np.ndarray:
    file = read_file(path, ["y"])
    Target.of(file.frame.pop("y"), None, file.dialect)
    return Schema.of(file.frame, file.dialect).encode(file.frame, None, file.dialect)


def seconds_to_refuse(path: Path, cause: str) -> float:
    fit = [sys.executable, "-m", "lib.cli", "fit", str(path), "--target", "y", "--out", f"{path}.mb"]
    started = time.perf_counter()
    done = subprocess.run(
        ["sh", "-c", f'ulimit -v {CAP_KILOBYTES}; exec "$@"', "sh", *fit], capture_output=True, text=True
    )
    return time.perf_counter() - started if done.returncode and cause in done.stderr else np.inf


def measure_reading(report: Report, path: Path) -> None:
    for name, frame, target in (
        ("10,000 x 20", usual(10_000), 0.1),
        ("3,751 x 1,776", wide(), 0.5),
        ("300,000 x 20", usual(300_000), 3),
        ("300,000 x 20, messy", messy(300_000), 6),
    ):
        frame.to_csv(path, index=False, float_format="%.9g")
        seconds = min(timeit.repeat(lambda: through_the_gate(path), number=1, repeat=3))
        report.at_most(f"file to matrix, {name}", seconds, target, " s")
    frame = usual(10_000).drop(columns="y")
    schema, row = Schema.of(frame), frame[:1]
    seconds = min(timeit.repeat(lambda: schema.encode(row), number=1, repeat=50))
    report.at_most("one row of 20 columns", 1000 * seconds, 2, " ms")


def measure_refusals(report: Report, path: Path) -> None:
    names = ",".join(f"x{number}" for number in range(MOST_COLUMNS))
    labels = "".join(f"{number},k{number}\n" for number in range(MOST_CLASSES + 1))
    for cause, header, rows, repeats in (
        (f"{MOST_ROWS:,} rows", "x,y", "1,0\n2,1\n", MOST_ROWS // 2 + 1),
        ("columns, and the limit", f"{names},y", "1," * MOST_COLUMNS + "1\n", 100),
        ("classes, and the limit", "x,y", labels, 100),
        ("GB of memory", ",".join(names.split(",")[:99]) + ",y", "1," * 99 + "1\n", 2_000_000),
    ):
        path.write_text(f"{header}\n{rows * repeats}")
        report.at_most(f"refusal under 2 GB that names '{cause}'", seconds_to_refuse(path, cause), 10, " s")


def main() -> None:
    report = Report("Reading a user's table")
    with tempfile.TemporaryDirectory() as folder:
        measure_reading(report, Path(folder) / "table.csv")
        if sys.platform == "linux":
            measure_refusals(report, Path(folder) / "table.csv")
    report.finish()


if __name__ == "__main__":
    main()
