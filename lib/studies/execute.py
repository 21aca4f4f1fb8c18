"""Run a notebook through papermill: `python -m lib.studies.execute NOTEBOOK PARAMETERS.yaml`."""

import argparse
import logging
import os
import signal
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

import papermill
from filelock import FileLock, Timeout
from nbclient.exceptions import DeadKernelError

from lib.studies import notebook as notebooks
from lib.studies.parameters import ParameterError, check, declared_types, read_parameters
from lib.studies.published import SOME_MODELS, Refused, check_parameters
from lib.studies.record import Folders

# Their messages say all that there is to do.
PLAIN_STOPS = ("RepliesAwaited", "BudgetReached", "MissingInput", "ParameterError", "Refused")


def execute(notebook: str, parameters: Mapping[str, Any]) -> None:
    """What its cells print is shown as it comes. Only a finished run replaces the executed notebook."""
    check(parameters, declared_types(notebook))
    folders = Folders.of(parameters["profile"])
    os.environ[SOME_MODELS] = "1"
    check_parameters(folders, notebook, notebooks.Notebook.read(notebook).defaults | dict(parameters))
    running, finished = (folders.outputs / name / f"{notebook}.ipynb" for name in ("scratch", "notebooks"))
    for file in (running, finished):
        file.parent.mkdir(parents=True, exist_ok=True)
    with _lock(running.with_name(f".{notebook}.lock")):
        # papermill records both paths in the notebook, so they are relative, and reads braces as fields.
        papermill.execute_notebook(
            os.path.relpath(notebooks.NOTEBOOKS / f"{notebook}.ipynb"),
            os.path.relpath(running).replace("{", "{{").replace("}", "}}"),
            dict(parameters),
            progress_bar=False,
            stdout_file=sys.stdout,
            stderr_file=sys.stderr,
            # The kernel logs its own orderly shutdown as an error.
            extra_arguments=["--IPKernelApp.log_level=CRITICAL"],
        )
        docs = Path(os.path.relpath(notebooks.ROOT / "docs", finished.parent)).as_posix()
        # The executed copy lies in another folder, from which its links must still reach the manual.
        running.write_text(running.read_text("utf-8").replace("](../docs/", f"]({quote(docs)}/"), "utf-8")
        running.replace(finished)


def _lock(path: Path) -> Any:
    lock = FileLock(path)
    try:
        return lock.acquire(blocking=False)
    except Timeout:
        print("Waiting for another run of this notebook to finish.", flush=True)
        return lock.acquire()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebook", help="its name, such as 03_kaggle_metadata")
    parser.add_argument("parameters", type=Path, help="a YAML file")
    arguments = parser.parse_args()
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # shut the kernel down, as on Ctrl-C
    print(f"== {arguments.notebook}", flush=True)
    try:
        return execute(arguments.notebook, read_parameters(arguments.parameters))
    except (ParameterError, Refused, FileNotFoundError) as error:
        message = str(error)
    except DeadKernelError:
        message = (
            "Its kernel was killed. Unless you stopped it, it probably ran out of memory: lower WORKERS, "
            "or a model's `cache_gb`. What was finished is stored, so the same command goes on from here."
        )
    except papermill.PapermillExecutionError as error:
        message = error.evalue
        if error.ename not in PLAIN_STOPS:
            message = (
                f"{error.ename}: {message}\nThe traceback is in its copy under scratch/ in the output folder."
            )
    sys.exit(f"{arguments.notebook} stopped. {message}")


if __name__ == "__main__":
    main()
