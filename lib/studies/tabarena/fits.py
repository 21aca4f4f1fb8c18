"""Run the command on each table's training rows, and score its models on the test rows."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pandas as pd

from lib.automl import proposals
from lib.automl.model import Model
from lib.automl.model_file import load_model
from lib.automl.options import Options
from lib.automl.preparation import prepare
from lib.automl.scoring import evaluation
from lib.automl.table import Table
from lib.llm import RepliesAwaited
from lib.proposers import efforts
from lib.studies import models, record
from lib.studies.progress import progress
from lib.studies.run import Run
from lib.tables.errors import InputError
from lib.tables.metrics import METRICS
from lib.tables.reading import read_file

VERSION = 2
Task = Mapping[Any, Any]  # a row of tasks.tsv
ALONE, ADDED = "LLM alone", "fast + LLM"
REPLY_TOKENS = 4000
WHERE = (
    "DATA_DIR/tabarena has no tables. They come from OpenML's suite 457, and the published errors from "
    "github.com/autogluon/tabarena. docs/speed.md gives the files' layout."
)


def tasks(run: Run, most_rows: int | None = None) -> pd.DataFrame:
    """Those whose files are here, the smallest first."""
    run.watch(folder := run.data / "tabarena")
    found = pd.DataFrame(columns=["task", "rows"])
    if (folder / "tasks.tsv").exists():
        found = pd.read_csv(folder / "tasks.tsv", sep="\t")
        found = found[[(folder / name / "train.csv.gz").exists() for name in found["task"]]]
    if found.empty:
        print(WHERE)
    found = found[found["rows"] <= most_rows] if most_rows else found
    run.covers(found["task"])
    return found.sort_values("rows", ignore_index=True)


def advice(run: Run, found: pd.DataFrame, llm: Mapping[str, Any] | None) -> dict[str, str]:
    """Each table's Zero-Shot configurations, as `metablend recommend` saves them."""
    replies, awaited = {}, None
    for task in found.to_dict("records") if llm else ():
        options, table = (
            Options(task["kind"], task["metric"], cache=run.store.folder),
            _rows(run, task, "train"),
        )
        spec = models.located(run, llm or {})
        try:
            replies[task["task"]] = proposals.from_llm(
                prepare(table, options), spec, True, REPLY_TOKENS, options
            ).as_reply()
        except InputError as error:
            if not isinstance(error.__cause__, RepliesAwaited):
                raise
            awaited = error.__cause__  # the other tables' prompts are written too
    if awaited:
        raise awaited
    return replies


def errors(
    run: Run, found: pd.DataFrame, chosen: Sequence[str], replies: Mapping[str, str], workers: int = 1
) -> pd.DataFrame:
    """A row for each table and effort. So many tables are fitted at once, each on one thread."""
    if found.empty:
        return pd.DataFrame()
    run.watch(efforts.FILE)
    largest_first = found.to_dict("records")[::-1]  # so that no core ends alone with a long fit
    with ThreadPoolExecutor(workers) as pool:
        done = pool.map(lambda task: _errors_of(run, task, chosen, replies.get(task["task"])), largest_first)
        rows = [row for own in progress(done, "tables", len(found)) for row in own]
    return pd.DataFrame(rows)


def _errors_of(run: Run, task: Task, chosen: Sequence[str], reply: str | None) -> list[dict[str, Any]]:
    """Each effort goes on from the stored fits of the one before, so its time includes that one's."""
    files = [record.contents(each) for each in (run.data / "tabarena" / task["task"], efforts.FILE)]
    stamp = [files, record.version("lib.ensemble", "lib.automl", "lib.tables", __name__), task, chosen, reply]
    if rows := run.load_part(task["task"], stamp):
        return list(rows)
    rows, total = [], 0.0
    with tempfile.TemporaryDirectory() as name:
        scratch, runs = Path(name), {effort: [f"--effort={effort}"] for effort in chosen}
        if reply:
            (scratch / "reply.json").write_text(reply, "utf-8")
            runs |= {ALONE: ["--configs=reply.json", "--no-portfolio"], ADDED: ["--configs=reply.json"]}
        for effort, options in runs.items():
            total += _fit(run, task, options, scratch)
            model = load_model(file := scratch / "model.mb")
            # The language model's fits are not timed: the efforts have stored some of them.
            costs = {
                "cpu_seconds": total if effort in chosen else None,
                "megabytes": file.stat().st_size / 1e6,
            }
            rows.append({"task": task["task"], "effort": effort} | _scored(run, task, model) | costs)
    return list(run.save_part(task["task"], stamp, rows))


def _fit(run: Run, task: Task, options: list[str], scratch: Path) -> float:
    """As a user runs it, in a process of its own. Returns its CPU seconds."""
    settings = {"target": task["target"], "task": task["kind"], "metric": task["metric"]}
    settings |= {"threads": 1, "cache": "cache", "out": "model.mb"}
    table = run.data.resolve() / "tabarena" / task["task"] / "train.csv.gz"
    command = [sys.executable, "-c", "from lib.cli import main; main()", "fit", str(table), "--quiet"]
    command += [*options, *(f"--{name}={value}" for name, value in settings.items())]
    with (scratch / "log").open("w+") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, cwd=scratch)
        _, process.returncode, usage = os.wait4(process.pid, 0)  # this child's time alone
    if process.returncode:
        raise RuntimeError(f"{task['task']}: {(scratch / 'log').read_text()}")
    return usage.ru_utime + usage.ru_stime


def _scored(run: Run, task: Task, model: Model) -> dict[str, Any]:
    # A metric's `score` is its own inverse, so it also turns a score back into an error.
    as_error, leaders = METRICS[task["metric"]].score, model.summary.leaderboard
    weights = pd.DataFrame(leaders).groupby("family")["weight"].sum().sort_values(ascending=False)
    return {
        "error": as_error(evaluation(model, _rows(run, task, "test"))["score"]),
        "reported_error": as_error(model.summary.score),
        "models": len(leaders),
        "blend": ", ".join(f"{family} {weight:.0%}" for family, weight in weights.items() if weight),
    }


def _rows(run: Run, task: Task, part: str) -> Table:
    file = read_file(run.data / "tabarena" / task["task"] / f"{part}.csv.gz")
    return Table(file.frame.drop(columns=task["target"]), file.frame[task["target"]], dialect=file.dialect)
