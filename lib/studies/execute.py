"""Run a notebook through papermill: `python -m lib.studies.execute NOTEBOOK PARAMETERS.yaml`."""

import argparse
import logging
import os
import signal
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import nbformat
import papermill
import yaml
from filelock import FileLock, Timeout

from lib.studies.parameters import ParameterError, check, declared_types
from lib.studies.run import ROOT, open_run

NOTEBOOKS = ROOT / "notebooks"


def parameters_cell(notebook: str) -> str:
    cells = nbformat.read(NOTEBOOKS / f"{notebook}.ipynb", as_version=4).cells
    return next(cell.source for cell in cells if "parameters" in cell.metadata.get("tags", ()))


def read_parameters(path: Path) -> dict[str, Any]:
    values = yaml.safe_load(path.read_text("utf-8-sig"))
    if not isinstance(values, dict) or "profile" not in values:
        raise ParameterError("The file must hold `name: value` lines, `profile` among them.")
    return values


def execute(notebook: str, parameters: Mapping[str, Any]) -> None:
    """Leave the executed notebook in the run's folder. What its cells print is shown as it comes."""
    check(parameters, declared_types(parameters_cell(notebook)))
    outputs = open_run(notebook, parameters["profile"]).outputs
    (outputs / "notebooks").mkdir(parents=True, exist_ok=True)
    executed = os.path.relpath(outputs / "notebooks" / f"{notebook}.ipynb")
    with _lock(outputs / ".make" / f"{notebook}.lock"):
        # papermill records both paths in the notebook, so they are relative, and reads braces as fields.
        papermill.execute_notebook(
            os.path.relpath(NOTEBOOKS / f"{notebook}.ipynb"),
            executed.replace("{", "{{").replace("}", "}}"),
            dict(parameters),
            progress_bar=False,
            stdout_file=sys.stdout,
            stderr_file=sys.stderr,
            # The kernel logs its own orderly shutdown as an error.
            extra_arguments=["--IPKernelApp.log_level=CRITICAL"],
        )


def _lock(path: Path) -> Any:
    lock = FileLock(path)
    try:
        return lock.acquire(blocking=False)
    except Timeout:
        print(f"Waiting for another run of {path.stem} to finish.", flush=True)
        return lock.acquire()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebook", help="its name, such as 03_kaggle_metadata")
    parser.add_argument("parameters", type=Path, help="a YAML file")
    arguments = parser.parse_args()
    logging.getLogger("papermill").setLevel(logging.ERROR)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # shut the kernel down, as on Ctrl-C
    print(f"== {arguments.notebook}", flush=True)
    try:
        execute(arguments.notebook, read_parameters(arguments.parameters))
    except (ParameterError, yaml.YAMLError, FileNotFoundError) as error:
        sys.exit(f"{arguments.parameters}: {error}")
    except papermill.PapermillExecutionError as error:
        sys.exit(
            f"{arguments.notebook} stopped. {error.ename}: {error.evalue}\n"
            "The traceback is in its executed copy, under notebooks/ in the output folder."
        )


if __name__ == "__main__":
    main()
