"""Run the notebooks that are stale, after those that they read: `python -m lib.studies.make NOTEBOOK...`."""

import argparse
import os
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import IO

from lib.studies import notebook as notebooks
from lib.studies.command import plain_exits
from lib.studies.notebook import FIGURES, ROOT
from lib.studies.parameters import ParameterError, models_in
from lib.studies.record import Folders

# What must have run before a notebook's first run, by number. The figures come after everything.
AFTER = {"04": "03", "05": "04", "06": "05", "07": "06", "08": "06", "09": "06"}


class Stopped(RuntimeError):
    """A notebook did not reach its end, and has said why."""


def needs(notebook: str) -> list[str]:
    if notebook == FIGURES:
        return [name for name in notebooks.names() if name < FIGURES]
    before = [name for name in notebooks.names() if name[:2] == AFTER.get(notebook[:2])]
    return [each for name in before for each in (*needs(name), name)]


def with_needs(targets: Iterable[str]) -> list[str]:
    return sorted({name for target in targets for name in (*needs(target), target)})


def plan(folders: Folders, targets: Iterable[str]) -> dict[str, list[str]]:
    """The notebooks that make may run, and why."""
    stale: dict[str, list[str]] = {}
    for name in with_needs(targets):
        waits = [
            f"it reads {each}, and runs if those tables change"
            for each in folders.sources(name)
            if each in stale
        ]
        if reasons := folders.why_stale(name) or waits[-1:]:
            stale[name] = reasons
    return stale


def missing_keys(folders: Folders, names: Iterable[str]) -> Iterator[tuple[str, str]]:
    for name in names:
        for spec in models_in(folders.parameters(name)):
            from lib.llm import key_problem  # only when there is something to run

            with suppress(ValueError):  # the notebook names a faulty entry itself
                if problem := key_problem({key: value for key, value in spec.items() if key != "chat"}):
                    yield name, problem


def update(folders: Folders, names: Iterable[str], errors: IO[str] | None = None) -> None:
    """Each is judged at its turn, so a rerun that gives the same tables reruns nothing after it."""
    for name in names:
        if reasons := folders.why_stale(name):
            print(f"{name} is to be run: {reasons[0]}.", flush=True)
            run_notebook(folders, name, errors)


def run_notebook(folders: Folders, notebook: str, errors: IO[str] | None) -> None:
    """In a process of its own: papermill takes over Ctrl-C, which would then end one notebook and not all."""
    commands = [
        [sys.executable, "-m", "lib.studies.execute", notebook, str(folders.parameters_file(notebook))]
    ]
    if any(spec.get("backend") == "vllm" for spec in models_in(folders.parameters(notebook))):
        commands.insert(0, ["make", "--no-print-directory", "vllm"])
    settings = {"OUTPUT_DIR": folders.outputs, "DATA_DIR": folders.data, "BASE_DIR": folders.base or ""}
    environment = os.environ | {variable: str(path) for variable, path in settings.items()}
    for command in commands:
        child = subprocess.Popen(command, cwd=ROOT, env=environment, stderr=errors)
        try:
            child.wait()
        finally:
            child.terminate()  # not kill, as subprocess.run would: it may have a server to stop
            child.wait()
        if child.returncode:
            raise Stopped(f"{notebook} ended with status {child.returncode}.")


def make(folders: Folders, targets: Iterable[str], dry_run: bool = False) -> None:
    names = with_needs(targets)
    stale = plan(folders, names)
    if not stale:
        print("Everything is up to date.")
    for name in stale if dry_run else ():
        print(f"{name}: {'; '.join(stale[name])}.")
    for name, problem in missing_keys(folders, stale):  # now, and not after hours of earlier notebooks
        if not dry_run and not folders.record(name):  # one that has run may have all its replies stored
            raise ParameterError(f"{name} cannot run. {problem}")
        print(f"{name}: {problem}")
    if stale and not dry_run:
        update(folders, names)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="notebook", help="all of them by default")
    parser.add_argument("--profile", default="quick")
    parser.add_argument("--dry-run", action="store_true", help="only say what is stale, and why")
    arguments = parser.parse_args()
    if unknown := {*arguments.targets} - {*notebooks.names()}:
        parser.error(f"There is no notebook {min(unknown)}. There are: {', '.join(notebooks.names())}.")
    try:
        with plain_exits(ParameterError):
            make(Folders.of(arguments.profile), arguments.targets or notebooks.names(), arguments.dry_run)
    except Stopped:
        sys.exit(1)


if __name__ == "__main__":
    main()
