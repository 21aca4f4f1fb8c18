"""Run notebooks once for each combination of values: `python -m lib.studies.sweep SWEEP.yaml`."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import yaml

from lib.store import atomic
from lib.studies import make
from lib.studies.command import plain_exits
from lib.studies.parameters import ParameterError
from lib.studies.run import Run, open_run
from lib.studies.sweep_plan import Plan, Point, SweepError, read_plan
from lib.studies.sweep_tables import gather, pair


class PointFailed(RuntimeError):
    """A notebook stopped, or left no table to collect."""


def sweep(plan: Plan, name: str, profile: str) -> pd.DataFrame:
    """Run what is not done yet, write the sweep's tables, and return the one that lists its points."""
    points, base = plan.points(profile), open_run(plan.notebooks[-1], profile)
    make.update(base.folders, make.with_needs(plan.needs))
    home = base.outputs / "sweeps" / name
    tables, outcomes = [], []
    for number, point in enumerate(points, 1):
        print(f"=== point {number} of {len(points)}: {point.crossed}", flush=True)
        run = replace(base, outputs=home / "points" / point.name, base=base.outputs)
        try:
            tables.append((point, _run_point(point, run, plan.collect)))
            outcomes.append((point, pd.DataFrame([{"status": "done", "error": None}])))
        except PointFailed as failure:
            print(f"This point failed: {failure}", flush=True)
            outcomes.append((point, pd.DataFrame([{"status": "failed", "error": str(failure)}])))
    report = _save(gather(outcomes), home / "points.csv")
    if tables:  # where every point failed, as for want of data, the earlier results stay
        (home / "paired.csv").unlink(missing_ok=True)
        results = _save(gather(tables), home / "results.csv")
        if plan.paired:
            print(_save(pair(results, plan, plan.paired), home / "paired.csv").to_string(index=False))
    return report


def _run_point(point: Point, run: Run, table: str) -> pd.DataFrame:
    for notebook, parameters in point.parameters.items():
        with atomic(run.folders.parameters_file(notebook)) as file:
            file.write_text(yaml.safe_dump(parameters, sort_keys=False), "utf-8")
    log = run.outputs / "errors.log"
    try:
        with log.open("w") as errors:
            make.update(run.folders, point.parameters, errors)
    except make.Stopped as stop:
        lines = log.read_text("utf-8", "replace").splitlines()
        raise PointFailed(next((line for line in lines if " stopped. " in line), str(stop))) from None
    if not run.has_table(table):
        raise PointFailed(f"`collect` names {table}, and no such table was written.")
    return run.table(table)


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
    arguments = parser.parse_args()
    faults = SweepError, ParameterError, make.Stopped, yaml.YAMLError, UnicodeError, OSError
    with plain_exits(*faults, prefix=f"{arguments.file}: "):
        report = sweep(read_plan(arguments.file), arguments.file.stem, arguments.profile)
    if len(failed := report[report["status"] == "failed"]):
        lines = [f"  points/{row['point']}: {row['error']}" for _, row in failed.iterrows()]
        sys.exit("\n".join([f"{len(failed)} of {len(report)} points failed, and have no rows:", *lines]))


if __name__ == "__main__":
    main()
