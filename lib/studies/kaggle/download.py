"""`make kaggle-data`: each competition's files and private leaderboard."""

import gzip
import shutil
import tomllib
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from lib.studies import suites
from lib.studies.kaggle import leaderboard
from lib.studies.kaggle.client import Kaggle, KaggleError, RulesNotAccepted
from lib.studies.suites import Task

ROWS: dict[str, list[int]] = tomllib.loads(Path(__file__).with_name("rows.toml").read_text("utf-8"))


def download_all(kaggle: Kaggle, tasks: Sequence[Task], data: Path) -> None:
    """Fetch what is absent. One task's trouble stops no other, so a single run lists every link to visit."""
    troubles = []
    for task in tasks:
        try:
            print(_download(kaggle, task, data), flush=True)
        except (RulesNotAccepted, ValueError) as error:
            troubles.append(str(error))
    if troubles:
        raise KaggleError("\n".join([f"{len(troubles)} of {len(tasks)} tasks are incomplete.", *troubles]))


def _download(kaggle: Kaggle, task: Task, data: Path) -> str:
    remedy = f"Remove them from {suites.folder_of(task, data)}, and run this again."
    if not _has_checked_files(task, data, remedy):
        _fetch_archive(kaggle, task, data)
    if not leaderboard.path_of(task, data).exists():
        leaderboard.save(task, data, kaggle.leaderboard(task))
    teams = len(leaderboard.read(task, data))
    training, test = ROWS[task.name]
    note = "" if teams == task.teams else f" (the paper counts {task.teams})"
    return f"{task.name}: {training} training rows, {test} test rows, {teams} teams{note}"


def _fetch_archive(kaggle: Kaggle, task: Task, data: Path) -> None:
    """An archive waits in a folder of its own until it has been checked, so no notebook reads half of one."""
    waiting = data / ".downloads"
    with FileLock(waiting / f"{task.name}.lock"):
        archive = kaggle.download(task, suites.folder_of(task, waiting))
        try:
            if not _has_checked_files(task, waiting, "The download was dropped. Run this again."):
                raise ValueError(f"{task.name}: Kaggle's archive lacks {' or '.join(task.files)}.")
            suites.folder_of(task, data).mkdir(parents=True, exist_ok=True)
            archive.replace(suites.folder_of(task, data) / archive.name)
        finally:
            shutil.rmtree(archive.parent)


def _has_checked_files(task: Task, data: Path, remedy: str) -> bool:
    """False if one of the two is absent. Files with the wrong rows are an error."""
    try:
        if not suites.is_present(task, data) or (test := suites.read_test_file(task, data)) is None:
            return False
        rows = [len(suites.read_training_file(task, data)), len(test)]
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, ValueError) as error:
        raise ValueError(f"{task.name}: its files cannot be read ({error}). {remedy}") from None
    if rows != (expected := ROWS[task.name]):
        raise ValueError(
            f"{task.name}: its files have {rows[0]} training and {rows[1]} test rows, "
            f"and the paper counts {expected[0]} and {expected[1]}. {remedy}"
        )
    return True
