"""Notebook 15: `metablend fit` on TabArena's published split, rated among the published methods."""

import resource
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lib.automl.model_file import load_model
from lib.automl.scoring import evaluation
from lib.automl.table import Table
from lib.proposers import efforts
from lib.studies import plots, record
from lib.studies.run import MissingInput, Run
from lib.tables.metrics import METRICS
from lib.tables.reading import read_file

VERSION = 1
ANCHOR, RIVAL = "RF (default)", "AutoGluon 1.4 (best, 4h)"  # the first is rated 1,000
LABELLED = (ANCHOR, RIVAL, "CAT (default)", "REALMLP_GPU (tuned + ensemble)")
WHERE = (
    "DATA_DIR/tabarena has no tables. They come from OpenML's suite 457, and the published errors from "
    "github.com/autogluon/tabarena. docs/speed.md gives the files' layout."
)


def tasks(run: Run) -> pd.DataFrame:
    """Those whose files are here, the smallest first."""
    run.watch(folder := run.data / "tabarena")
    found = pd.DataFrame(columns=["task", "rows"])
    if (folder / "tasks.tsv").exists():
        found = pd.read_csv(folder / "tasks.tsv", sep="\t")
        found = found[[(folder / name / "train.csv.gz").exists() for name in found["task"]]]
    run.covers(found["task"])
    if found.empty:
        print(WHERE)
    return found.sort_values("rows", ignore_index=True)


def measure(run: Run, found: pd.DataFrame, most_rows: Mapping[str, int | None], threads: int) -> None:
    """Fit each effort on the tables of up to its `most_rows`, and save the errors and the ratings."""
    if found.empty:
        return
    run.watch(efforts.FILE)
    rows = [
        fit_and_score(run, task, effort, threads)
        for effort, most in most_rows.items()
        for task in found[found["rows"] <= (most or np.inf)].to_dict("records")
    ]
    published = pd.read_csv(run.data / "tabarena/published.csv")
    run.save_table("ratings", ratings(run.save_table("errors", pd.DataFrame(rows)), published))


def fit_and_score(run: Run, task: Mapping[Any, Any], effort: str, threads: int) -> dict[str, Any]:
    """As a user runs it, in a process of its own. Only then are the test rows opened."""
    folder, name = run.data / "tabarena" / task["task"], f"{task['task']}-{effort}"
    stamp = [record.contents(folder), record.contents(efforts.FILE), record.version("lib"), task, threads]
    if done := run.load_part(name, stamp):
        return done
    with tempfile.TemporaryDirectory() as scratch:
        settings = {"target": task["target"], "task": task["kind"], "metric": task["metric"]}
        settings |= {"effort": effort, "threads": threads, "out": (file := Path(scratch, "model.mb"))}
        command = [
            sys.executable,
            "-c",
            "from lib.cli import main; main()",
            "fit",
            str(folder / "train.csv.gz"),
        ]
        before = _cpu_of_children()
        options = [f"--{key}={value}" for key, value in settings.items()]
        ended = subprocess.run([*command, *options, "--quiet"], capture_output=True, text=True)
        if ended.returncode:
            raise RuntimeError(f"{name}: {ended.stderr}")
        seconds, model, size = _cpu_of_children() - before, load_model(file), file.stat().st_size
    test, metric = read_file(folder / "test.csv.gz"), METRICS[task["metric"]]
    score = evaluation(model, Table(test.frame, test.frame[model.target], dialect=test.dialect))["score"]
    # A metric's `score` is its own inverse, so it also turns a score back into an error.
    errors = {"error": metric.score(score), "reported_error": metric.score(model.summary.score)}
    costs = {"cpu_seconds": seconds, "megabytes": size / 1e6, "models": len(model.summary.leaderboard)}
    return run.save_part(name, stamp, {"task": task["task"], "effort": effort} | errors | costs)


def _cpu_of_children() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def elo(errors: pd.DataFrame) -> pd.Series:
    """A Bradley-Terry fit to the columns' wins over the rows, with ties as halves."""
    values = errors.to_numpy()
    wins = (np.sign(values[:, None, :] - values[:, :, None]) + 1).sum(axis=0) / 2
    np.fill_diagonal(wins, 0)
    wins, strengths = wins + 1e-6, np.ones(len(wins))  # so that a method with no win has a rating
    for _ in range(1000):
        strengths = wins.sum(axis=1) / ((wins + wins.T) / (strengths[:, None] + strengths)).sum(axis=1)
    points = pd.Series(400 * np.log10(strengths), errors.columns)
    return points - points[ANCHOR] + 1000


def ratings(ours: pd.DataFrame, published: pd.DataFrame) -> pd.DataFrame:
    """Every method, with one effort at a time in the pool, on each set of tables that an effort ran on."""
    errors, times = (
        published.pivot_table(each, "dataset", "method") for each in ("metric_error", "time_train_s")
    )
    pools, runs = [], dict(list(ours.set_index("task").groupby("effort", sort=False)))
    for names, effort in product(dict.fromkeys(tuple(own.index) for own in runs.values()), runs):
        if len(own := runs[effort][runs[effort].index.isin(names)]) < len(names):
            continue
        pool = errors.loc[own.index].dropna(axis=1).assign(**{(name := f"metablend {effort}"): own["error"]})
        table = {
            "elo": elo(pool),
            "median_seconds": times.loc[own.index].assign(**{name: own["cpu_seconds"]}).median(),
            "error_over_autogluon": np.exp(np.log(pool.div(pool[RIVAL], axis=0)).mean()),
            "wins_over_autogluon": pool.lt(pool[RIVAL], axis=0).sum(),
            "reported_over_held_out": {name: np.exp(np.log(own["reported_error"] / own["error"]).mean())},
        }
        pools.append(pd.DataFrame(table, pool.columns).assign(effort=effort, tables=len(own)))
    return pd.concat(pools).rename_axis("method").reset_index()


def headline(run: Run) -> pd.DataFrame | None:
    """Each effort, beside AutoGluon's rating on the same tables."""
    try:
        table = run.table("15_tabarena/ratings")
    except MissingInput:
        return None
    rival = table[table["method"] == RIVAL].set_index(["tables", "effort"])["elo"]
    own = table[table["method"].str.startswith("metablend")].set_index(["tables", "effort"])
    return own.assign(autogluon_elo=rival).drop(columns=["method", "profile"]).round(3)


def elo_against_time(table: pd.DataFrame) -> Figure:
    """A panel for each set of tables, since ratings on different tables do not compare."""
    figure, panels = plots.panels(1, table["tables"].nunique(), (5.4, 4), sharey=True)
    for axes, (count, pool) in zip(panels, table.groupby("tables", sort=False), strict=True):
        pool = pool.drop_duplicates("method").set_index("method")
        ours = pool.index.str.startswith("metablend")
        axes.scatter(*pool.loc[~ours, ["median_seconds", "elo"]].T.to_numpy(), s=12, color="0.6")
        axes.plot(
            *pool.loc[ours, ["median_seconds", "elo"]].T.to_numpy(),
            "o-",
            color=plots.PALETTE[3],
            label="metablend",
        )
        axes.legend(loc="lower right")
        for name, row in pool[ours | pool.index.isin([*LABELLED, pool["elo"].idxmax()])].iterrows():
            place = row["median_seconds"], row["elo"]
            axes.annotate(
                str(name).removeprefix("metablend "),
                place,
                (0, 4),
                textcoords="offset points",
                ha="center",
                fontsize=6,
            )
        axes.set(xscale="log", title=f"{count} tables", ylabel="Elo")
        axes.xaxis.set_major_formatter("{x:,g}")
        axes.set_xlabel("median seconds to train (ours: CPU; others: wall, on their machines)")
    return figure
