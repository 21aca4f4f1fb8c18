"""Run notebooks once for each combination of values: `python -m lib.studies.sweep SWEEP.yaml`."""

import argparse
import json
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from lib.store import atomic, digest
from lib.studies.execute import NOTEBOOKS
from lib.studies.parameters import ParameterError
from lib.studies.run import ROOT, Run, open_run
from lib.studies.sweep_plan import Plan, Point, SweepError, read_plan
from lib.studies.sweep_tables import gather, pair


class PointFailed(RuntimeError):
    """A notebook stopped, or left no table to collect."""


def sweep(plan: Plan, name: str, profile: str) -> pd.DataFrame:
    """Run what is not done yet, write the sweep's tables, and return the one that lists its points."""
    points, base = plan.points(profile), open_run(plan.notebooks[-1], profile)
    home = base.outputs / "sweeps" / name
    tables, outcomes = [], []
    for number, point in enumerate(points, 1):
        print(f"=== point {number} of {len(points)}: {point.crossed}", flush=True)
        run = replace(base, outputs=home / "points" / point.name, base=None)
        try:
            tables.append((point, _run_point(point, run, base.outputs, plan.collect)))
            outcomes.append((point, pd.DataFrame([{"status": "done", "error": None}])))
        except PointFailed as failure:
            print(f"This point failed: {failure}", flush=True)
            outcomes.append((point, pd.DataFrame([{"status": "failed", "error": str(failure)}])))
    for earlier in ("results.csv", "paired.csv"):
        (home / earlier).unlink(missing_ok=True)
    report = _save(gather(outcomes), home / "points.csv")
    if tables:
        results = _save(gather(tables), home / "results.csv")
        if plan.paired:
            print(_save(pair(results, plan, plan.paired), home / "paired.csv").to_string(index=False))
    return report


def make_targets(plan: Plan, points: Sequence[Point]) -> list[str]:
    """What make must have done before the first point."""
    on_vllm = '"backend": "vllm"' in json.dumps([point.parameters for point in points])
    return ["vllm"] * on_vllm + plan.needs


def _run_point(point: Point, run: Run, base: Path, table: str) -> pd.DataFrame:
    files, stamps = run.outputs / "params", run.outputs / ".make"
    files.mkdir(parents=True, exist_ok=True)
    for notebook, parameters in point.parameters.items():
        with atomic(files / f"{notebook}.yaml") as scratch:
            scratch.write_text(yaml.safe_dump(parameters, sort_keys=False), "utf-8")
    folders = {"OUTPUT_DIR": run.outputs, "BASE_DIR": base, "DATA_DIR": run.data}
    environment = os.environ | {variable: str(path) for variable, path in folders.items()}
    # The lists that make goes by: the code, templates and data that each notebook can see.
    subprocess.run(
        [sys.executable, "scripts/sources.py", files, stamps], cwd=ROOT, env=environment, check=True
    )

    stamp = _inherited(base, list(point.parameters))
    for notebook in point.parameters:
        sources = (NOTEBOOKS / f"{notebook}.ipynb", stamps / f"{notebook}.sources")
        stamp = digest(stamp, [source.read_text("utf-8") for source in sources])
        done = stamps / f"{notebook}.done"
        if done.exists() and done.read_text() == stamp and (run.outputs / "tables" / notebook).exists():
            print(f"{notebook} is up to date.", flush=True)
            continue
        done.unlink(missing_ok=True)
        run_notebook(notebook, files / f"{notebook}.yaml", environment)
        done.write_text(stamp)
    if not run.has_table(table):
        raise PointFailed(f"`collect` names {table}, and no such table was written.")
    return run.table(table)


def _inherited(base: Path, notebooks: Sequence[str]) -> str:
    """A hash of the profile's tables that the point may read: those of lower numbers that it does not run."""
    files = [
        file
        for file in sorted((base / "tables").glob("*/[!.]*.*"))
        if file.parent.name < notebooks[-1] and file.parent.name not in notebooks
    ]
    return digest([file.read_text("utf-8") for file in files])


def run_notebook(notebook: str, parameters: Path, environment: Mapping[str, str]) -> None:
    """In a process of its own: papermill takes over Ctrl-C, which would then end one point and not all."""
    log = Path(environment["OUTPUT_DIR"], f"{notebook}.log")
    command: list[Any] = [sys.executable, "-m", "lib.studies.execute", notebook, parameters]
    with log.open("w") as errors:
        child = subprocess.Popen(command, cwd=ROOT, env=environment, stderr=errors)
        try:
            child.wait()
        finally:
            child.terminate()  # not kill, as subprocess.run would: it may have a server to stop
            child.wait()
    if child.returncode:
        lines = log.read_text("utf-8", "replace").splitlines() or [f"exit status {child.returncode}"]
        raise PointFailed(next((line for line in lines if line.startswith(f"{notebook} stopped")), lines[-1]))


def _save(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    with atomic(path) as scratch:
        table.to_csv(scratch, index=False)
    print(f"Wrote {path}", flush=True)
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="the sweep, as YAML")
    parser.add_argument(
        "--profile", default="quick", help="whose parameters and tables the points start from"
    )
    parser.add_argument(
        "--needs", action="store_true", help="only print the make targets that must come first"
    )
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        plan = read_plan(arguments.file)
        if arguments.needs:
            print(*make_targets(plan, plan.points(arguments.profile)))
            return
        report = sweep(plan, arguments.file.stem, arguments.profile)
    except (SweepError, ParameterError, yaml.YAMLError, UnicodeError, OSError) as error:
        sys.exit(f"{arguments.file}: {error}")
    except KeyboardInterrupt:
        sys.exit("Interrupted. The same command goes on from here.")
    if len(failed := report[report["status"] == "failed"]):
        lines = [f"  points/{row['point']}: {row['error']}" for _, row in failed.iterrows()]
        sys.exit("\n".join([f"{len(failed)} of {len(report)} points failed, and have no rows:", *lines]))


if __name__ == "__main__":
    main()
