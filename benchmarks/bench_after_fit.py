"""What follows a fit: counts, intervals, explanations, and the memory of `predict`."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from sklearn.metrics import mean_poisson_deviance

from benchmarks.bench_product import metablend, python
from benchmarks.report import Report
from lib.estimators import MetaBlendRegressor, load
from lib.studies import suites

COUNTS = [
    ("AER", "DoctorVisits", "visits"),
    ("AER", "RecreationDemand", "trips"),
    ("Ecdat", "DoctorContacts", "mdu"),
]
ROWS_WRITTEN = 100_000
# A child's peak starts at its parent's, so a small process must stand between this one and the command.
PEAK = """
import resource, subprocess, sys
subprocess.run([sys.executable, "-m", "lib.cli", *sys.argv[1:]], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6))
"""


def real_tables() -> dict[str, suites.Task]:
    return {name: task for name, task in suites.suite("open").items() if task.kind == "regression"}


def split(task: suites.Task) -> tuple[pd.DataFrame, pd.Series, pd.DataFrame, pd.Series]:
    """Up to 8,000 rows, of which a quarter is held out."""
    rows = suites.read_training_file(task, Path()).sample(frac=1, random_state=0)[:8000]
    target, cut = rows.pop(task.target), len(rows) * 3 // 4
    return rows[:cut], target[:cut], rows[cut:], target[cut:]


def counts(report: Report, work: Path) -> None:
    """A prediction below 0.01 counts as that, or one zero under rmse would make its deviance infinite."""
    visits = real_tables()["NMES1988"]
    others = [
        visits.model_copy(update={"source": package, "name": name, "target": target, "drop": ()})
        for package, name, target in COUNTS
    ]
    for task in (visits, *others):
        X, y, new, truth = split(task)
        models = (MetaBlendRegressor(metric=metric).fit(X, y) for metric in ("poisson", "rmse"))
        poisson, rmse = (mean_poisson_deviance(truth, np.maximum(each.predict(new), 0.01)) for each in models)
        report.at_most(f"{task.name}: held-out deviance under poisson, and under rmse", poisson, rmse)


def covered(model: MetaBlendRegressor, rows: pd.DataFrame, truth: pd.Series) -> pd.Series:
    return truth.between(*model.predict_interval(rows, 0.9).T) * 100.0


def intervals(report: Report, work: Path) -> None:
    shares = {}
    for name, task in list(real_tables().items())[:10]:
        X, y, new, truth = split(task)
        shares[name] = covered(MetaBlendRegressor().fit(X, y), new, truth).mean()
        print(f"  {name}: {shares[name]:.1f}% of {len(new):,} rows", flush=True)
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((25_000, 5))).add_prefix("x")
    y = 10 * X["x1"] + np.sin(6 * X["x2"]) + rng.normal(0, 0.2 + 3.8 * X["x0"])
    fifths = (
        covered(MetaBlendRegressor().fit(X[:5000], y[:5000]), X[5000:], y[5000:])
        .groupby(X["x0"] // 0.2)
        .mean()
    )
    for what, share, low, high in [
        (f"{len(shares)} real tables", np.mean(list(shares.values())), 88, 93),
        ("the quiet fifth", fifths.iloc[0], 85, 95),
        ("the busy fifth", fifths.iloc[-1], 85, 95),
    ]:
        report.at_least(f"90% intervals cover, of {what}", share, low, "%")
        report.at_most(f"90% intervals cover, of {what}", share, high, "%")


def explain(report: Report, work: Path) -> None:
    rng = np.random.default_rng(0)
    X = (
        pd.DataFrame(rng.uniform(-1, 1, (6000, 9)))
        .add_prefix("x")
        .assign(shop=rng.choice(list("abcd"), 6000))
    )
    terms = pd.DataFrame(0.0, X.index, X.columns)
    terms = terms.assign(
        x0=3 * X["x0"], x1=4 * X["x1"] ** 2, x2=np.sin(4 * X["x2"]), shop=2.0 * (X["shop"] == "b")
    )
    X.assign(y=terms.sum(axis=1) + rng.normal(0, 0.2, 6000))[:5000].to_csv(work / "train.csv", index=False)
    X[5000:].to_csv(work / "test.csv", index=False)
    metablend("fit train.csv --target y --out m.mb --quiet", work)
    seconds, _ = metablend("predict m.mb test.csv --explain 3 --out p.csv", work)
    model, started, truth = load(work / "m.mb"), time.process_time(), (terms - terms.mean())[5000:]
    found = model.explain(X[5000:])
    report.at_most("1,000 rows of 10 columns, the whole command", seconds, 10, " s")
    report.at_most("of which explaining", time.process_time() - started, 10, " CPU s")
    errors = found[list(X)] - truth
    report.at_least(
        "the true terms' variance that is recovered",
        100 - 100 * (errors**2).sum().sum() / (truth**2).sum().sum(),
        99,
        "%",
    )
    report.at_most(
        "the largest gap between a row's sum and its prediction",
        (found.sum(axis=1) - model.predict(X[5000:])).abs().max(),
        1e-9,
    )


def orders(rows: int, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 4))).add_prefix("x").round(4)
    return table.assign(
        id=np.arange(rows) + seed * rows,
        shop=rng.choice(["north", "south", "east"], rows),
        price=pd.Series(rng.integers(10**5, size=rows) / 100).astype("str").radd("$"),
        time=pd.to_datetime(rng.integers(1.6e9, 1.7e9, rows), unit="s"),
        y=table["x0"] + rng.normal(size=rows),
    )


def memory(report: Report, work: Path) -> None:
    """With a small model, which hides the least of what the file adds."""
    orders(300, 0).to_csv(work / "train.csv", index=False)
    metablend("fit train.csv --target y --drop id --folds 2 --out m.mb --quiet", work)
    peaks: dict[str, list[float]] = {"csv": [], "parquet": []}
    for rows in (500_000, 5_000_000):
        schema = pa.Schema.from_pandas(orders(1, 0))
        with (
            pyarrow.parquet.ParquetWriter(work / "t.parquet", schema) as writer,
            pyarrow.csv.CSVWriter(work / "t.csv", schema) as text,
        ):
            for seed in range(rows // ROWS_WRITTEN):
                for each in (writer, text):
                    each.write_table(pa.Table.from_pandas(orders(ROWS_WRITTEN, seed), schema))
        for form, found in peaks.items():
            seconds, _ = python(["-c", PEAK, *f"predict m.mb t.{form} --id id --out p.{form}".split()], work)
            gigabytes = float((work / "log").read_text())
            print(f"  {rows:,} rows of {form}: {gigabytes:.3f} GB, {seconds:.0f} s", flush=True)
            found.append(gigabytes)
    for form, (small, large) in peaks.items():
        report.at_most(f"growth of the memory, for {form}", large / small, 1.5, " times")


def main() -> None:
    parts = {part.__name__: part for part in (memory, counts, intervals, explain)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=list(parts), default=list(parts))
    given, report = parser.parse_args(), Report("After the fit")
    for name in given.parts:
        with tempfile.TemporaryDirectory() as work:
            parts[name](report, Path(work))
    report.finish()


if __name__ == "__main__":
    main()
