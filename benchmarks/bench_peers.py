"""`metablend fit` beside AutoGluon and FLAML: whole processes on the same files, with nothing cached.

With `--results`, each row is saved as it is measured, and a later run goes on from there.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks.report import Report
from lib.automl.model_file import load_model
from lib.studies import suites
from lib.studies.benchmark.protocol import features_of
from lib.studies.run import ROOT, folder
from lib.studies.suites import Task
from lib.tables.metrics import METRICS

PEERS = Path(__file__).with_name("peers")
OURS = "metablend"
EFFORTS = {OURS: "fast", "metablend-good": "good", "metablend-best": "best"}
RIVALS = {
    "autogluon": ("autogluon", "default", "0"),
    "autogluon-best": ("autogluon", "best_quality_v150", "120"),
    "autogluon-600": ("autogluon", "best_quality_v150", "600"),
    "flaml": ("flaml", "60"),
}
USUAL = [OURS, "autogluon", "autogluon-best", "flaml"]
MOST_ROWS, LEAST_HELD_OUT_SHARE = 10_000, 0.25


def environment(name: str) -> Path:
    """A peer's own Python, installed on first use."""
    home, requirements = ROOT / f".venv-{name}", PEERS / f"{name}.txt"
    if not (ready := home / "ready").exists() or ready.read_text() != requirements.read_text():
        subprocess.run([sys.executable, "-m", "venv", "--clear", home], check=True)
        subprocess.run([home / "bin/python", "-m", "pip", "install", "-q", "-r", requirements], check=True)
        shutil.copy(requirements, ready)
    return home / "bin/python"


class Split(NamedTuple):
    features: pd.DataFrame
    target: np.ndarray
    training_rows: int  # the first so many
    kind: str
    metric: str  # the loss that every tool is given


def suite_split(task: Task, data: Path) -> Split:
    frame = suites.read_training_file(task, data).sample(frac=1, random_state=0)
    metric = {"binary": "auc", "multiclass": "nll"}.get(task.kind, "mae" if task.metric == "mae" else "rmse")
    metric = "nll" if task.metric == "nll" else metric
    target = frame[task.target].to_numpy()
    # Not every tool has rmsle, so all are given the logarithm and rmse, which is the same thing.
    target = np.log1p(target) if task.metric == "rmsle" else target
    rows = min(MOST_ROWS, round(len(frame) * (1 - LEAST_HELD_OUT_SHARE)))
    return Split(features_of(task, frame), target, rows, task.kind, metric)


def tabarena_split(task: Any, data: Path) -> Split:
    parts = [pd.read_csv(data / "tabarena" / task.task / f"{part}.csv.gz") for part in ("train", "test")]
    target = (frame := pd.concat(parts)).pop(task.target).to_numpy()
    return Split(frame, target, len(parts[0]), task.kind, task.metric)


def splits(suite: str, names: list[str] | None, data: Path) -> Iterator[tuple[str, Split]]:
    if suite == "tabarena":
        listed = pd.read_csv(data / "tabarena/tasks.tsv", sep="\t").set_index("task", drop=False)
        for task in listed.loc[names or listed.index].itertuples():
            yield task.task, tabarena_split(task, data)
        return
    tasks = suites.select(suite, names)
    if absent := [task.name for task in tasks if not suites.is_present(task, data)]:
        print(f"\nNot in DATA_DIR, and left out: {', '.join(absent)}. `--suite open` needs no files.")
    yield from ((task.name, suite_split(task, data)) for task in tasks if task.name not in absent)


def write_split(split: Split, into: Path) -> np.ndarray:
    """Write train.csv and test.csv, and return the held-out targets."""
    features, target, rows, kind, _ = split
    target = target if kind == "regression" else np.unique(target, return_inverse=True)[1]
    features = features.set_axis([f"x{number}" for number in range(features.shape[1])], axis=1)
    features[:rows].assign(y=target[:rows]).to_csv(into / "train.csv", index=False)
    features[rows:].to_csv(into / "test.csv", index=False)
    return target[rows:]


def commands(tool: str, kind: str, metric: str) -> tuple[list[str | Path], list[str | Path]]:
    if tool in EFFORTS:
        command = Path(sys.executable).with_name("metablend")
        proba = [] if kind == "regression" else ["--proba"]
        fit = ["fit", "train.csv", "--target", "y", "--task", kind, "--metric", metric, "--out", "model"]
        fit += ["--effort", EFFORTS[tool]]
        return [command, *fit], [command, "predict", "model", "test.csv", *proba, "--out", "predictions.csv"]
    peer, *settings = RIVALS[tool]
    script = [environment(peer), PEERS / f"{peer}_run.py"]
    fit = ["fit", "train.csv", "model", kind, metric, *settings]
    return [*script, *fit], [*script, "predict", "test.csv", "model", "predictions.csv"]


def measure(tool: str, task: str, split: Split) -> dict[str, str | float]:
    with tempfile.TemporaryDirectory() as name:
        metric, held_out, seconds = split.metric, write_split(split, work := Path(name)), []
        for command in commands(tool, split.kind, metric):
            started = time.perf_counter()
            if (done := subprocess.run(command, cwd=work, capture_output=True, text=True)).returncode:
                sys.exit(f"{tool} failed on {task}:\n{done.stderr[-3000:]}")
            seconds.append(time.perf_counter() - started)
        table = pd.read_csv(work / "predictions.csv")
        # Turning a loss into a score is its own inverse.
        reported = METRICS[metric].score(load_model(work / "model").summary.score) if tool == OURS else np.nan
    predictions = table["y"] if split.kind == "regression" else table[sorted(table, key=int)]
    loss = METRICS[metric].loss(held_out, predictions.to_numpy())
    about = {"task": task, "tool": tool, "metric": metric}
    return about | {"seconds": round(seconds[0], 2), "loss": loss, "reported_loss": reported}


def judge(results: pd.DataFrame) -> None:
    report = Report("Ours over theirs, as geometric means")
    seconds, losses = (results.pivot_table(name, "task", "tool") for name in ("seconds", "loss"))
    for tool, most_time, least_wins in (
        ("autogluon", 1 / 4, 2 / 3),
        ("autogluon-best", 1 / 10, 0),
        ("flaml", 0, 0.8),
    ):
        if tool not in losses:
            continue
        time_ratios, loss_ratios = ((table[OURS] / table[tool]).dropna() for table in (seconds, losses))
        against = f"{tool} on {len(loss_ratios)} tables"
        if most_time:
            report.at_most(f"{against}, fit time", np.exp(np.log(time_ratios).mean()), most_time)
            report.at_most(f"{against}, loss", np.exp(np.log(loss_ratios).mean()), 1)
        if least_wins:
            report.at_least(f"{against}, share with a lower loss", (loss_ratios < 1).mean(), least_wins)
    if "autogluon-600" in losses:
        time_ratios, loss_ratios = (
            np.exp(np.log(table.filter(EFFORTS).div(table["autogluon-600"], axis=0)).mean())
            for table in (seconds, losses)
        )
        print(pd.DataFrame({"fit time": time_ratios, "loss": loss_ratios}).round(3).to_string())
        best = loss_ratios[time_ratios <= 1 / 10].min()
        report.at_most("autogluon-600, loss of our best effort within a tenth of its time", best, 1)
    gaps = (results["reported_loss"] / results["loss"]).dropna()
    bias = 100 * np.expm1(np.log(gaps).mean())
    report.at_most(f"the loss that fit reports, against the held-out one ({bias:+.2f}%)", abs(bias), 2, "%")
    print(f"  One table's gap averages {(gaps - 1).abs().mean():.1%}, in either direction.")
    report.finish()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", default="kaggle", help="kaggle, open or tabarena")
    parser.add_argument("--tasks", nargs="+")
    parser.add_argument("--tools", nargs="+", choices=[*EFFORTS, *RIVALS], default=USUAL)
    parser.add_argument("--results", type=Path, help="keep the rows here, and skip those that it has")
    arguments, data = parser.parse_args(), folder("DATA_DIR", "data")
    file = arguments.results
    rows = pd.read_csv(file).to_dict("records") if file and file.exists() else []
    for task, split in splits(arguments.suite, arguments.tasks, data):
        for tool in arguments.tools:
            if not any((row["task"], row["tool"]) == (task, tool) for row in rows):
                rows.append(measure(tool, task, split))
                print(
                    "  {task:20} {tool:15} {seconds:7.1f} s  {metric} loss {loss:.5g}".format(**rows[-1]),
                    flush=True,
                )
                if file:
                    pd.DataFrame(rows).to_csv(file, index=False)
    if any(row["tool"] == OURS for row in rows):
        judge(pd.DataFrame(rows))


if __name__ == "__main__":
    main()
