"""What the subcommands share: their input file, the check of their output, and their two streams."""

import json
import os
import sys
from argparse import Namespace
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, TextIO

from lib.tables.errors import InputError, printable
from lib.tables.reading import TableFile, read_file
from lib.tables.writing import STANDARD_OUTPUT


def reading_options(given: Namespace) -> dict[str, Any]:
    return {"encoding": given.encoding, "decimal": given.decimal, "sheet": given.sheet}


def read(given: Namespace, as_written: list[str], **more: Any) -> TableFile:
    file = read_file(given.table, as_written, **reading_options(given), **more)
    say_notes(file.notes)
    return file


def check_output(out: Path, *inputs: Path | None) -> None:
    """Before the work, so that none is lost."""
    if out == STANDARD_OUTPUT:
        return
    if out.exists() and not out.is_file():
        raise InputError(f"--out must name a file, and {out} is not one.")
    if out.exists() and any(each and each.exists() and out.samefile(each) for each in inputs):
        raise InputError(f"--out would overwrite {out}, which this command reads. Choose another name.")
    folder = next(parent for parent in Path(os.path.realpath(out)).parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"{out} cannot be written, since {folder} is no folder that you can write to.")


def show(text: str) -> None:
    _print(text, sys.stdout)


def show_json(value: Any) -> None:
    """JSON has no NaN or infinity, so those become null."""
    show(json.dumps(json.loads(json.dumps(value), parse_constant=lambda _: None), indent=1))


def say(text: str) -> None:
    _print(text, sys.stderr)


def say_notes(notes: Iterable[str], label: str = "Note") -> None:
    for note in notes:
        say(f"{label}: {note}")


def _print(text: str, stream: TextIO) -> None:
    with suppress(BrokenPipeError):  # a reader that has gone must not cost the model
        print(printable(text), file=stream, flush=True)
