"""The one record of what is stale: tables/<notebook>/run.json says what the tables beside it were made from.

make asks it on every call, so this module imports nothing heavy.
"""

import hashlib
import json
import os
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from lib.store import digest, write_json
from lib.studies import notebook as notebooks
from lib.studies.notebook import ROOT, Notebook
from lib.studies.parameters import read_parameters

Record = dict[str, Any]
PUBLISHED = ROOT / "outputs/full"
LARGE_FILE_BYTES = 2**20


def folder(variable: str, default: str) -> Path:
    """A folder named in the environment. Relative ones start at the repository, whatever the kernel's."""
    return ROOT / Path(os.environ.get(variable) or default).expanduser()


def version(*names: str) -> int:
    """The declared version of modules or packages: 1, plus every raise of a `VERSION = N` line in them."""
    total = 1
    for name in names:
        path = ROOT.joinpath(*name.split("."))
        for file in filter(Path.exists, [path.with_suffix(".py"), *path.rglob("*.py")]):
            if line := re.search(r"(?m)^VERSION\b[^=\n]*= *(\d+)", file.read_text("utf-8")):
                # A kernel goes on running the code that it imported, whatever the file now says.
                loaded = sys.modules.get(".".join(file.relative_to(ROOT).with_suffix("").parts))
                total += getattr(loaded, "VERSION", int(line[1])) - 1
    return total


def imported_steps() -> dict[str, int]:
    """The versions that the imported modules of `lib` declare."""
    modules = {name: vars(module) for name, module in list(sys.modules.items()) if name.startswith("lib.")}
    return {name: version(name) for name in sorted(modules) if "VERSION" in modules[name]}


def read_json(file: Path) -> Record:
    """Empty if the file is absent or damaged, so that what it held is made again."""
    try:
        return json.loads(file.read_text("utf-8"))
    except (FileNotFoundError, ValueError):
        return {}


def file_hash(file: Path) -> str:
    """A large file is read again only once its size or its time has changed."""
    stat = file.stat()
    memo = folder("CACHE_DIR", ".cache") / "hashes" / digest(str(file), stat.st_size, stat.st_mtime_ns)
    if memo.exists():
        return json.loads(memo.read_text())
    with file.open("rb") as stream:
        found = hashlib.file_digest(stream, "sha256").hexdigest()[:16]
    if stat.st_size > LARGE_FILE_BYTES:
        write_json(memo, found)
    return found


def contents(path: Path) -> dict[str, str]:
    """A hash of a file, or of each entry of a folder. What is absent has none."""

    def hashed(entry: Path) -> str:
        return digest(contents(entry))[:16] if entry.is_dir() else file_hash(entry)

    entries = sorted(path.glob("[!.]*")) if path.is_dir() else [path]
    return {entry.name: hashed(entry) for entry in entries if entry.exists()}


def differences(given: Mapping[str, Any], wanted: Mapping[str, Any]) -> list[tuple[str, Any, Any]]:
    return [(name, given.get(name), value) for name, value in wanted.items() if given.get(name) != value]


@dataclass(frozen=True)
class Folders:
    profile: str
    outputs: Path
    data: Path
    base: Path | None = None  # a sweep's point reads here what its own notebooks do not write

    @classmethod
    def of(cls, profile: str) -> Self:
        base = folder("BASE_DIR", "") if os.environ.get("BASE_DIR") else None
        return cls(profile, folder("OUTPUT_DIR", f"outputs/{profile}"), folder("DATA_DIR", "data"), base)

    @property
    def published(self) -> bool:
        return self.outputs.resolve() == PUBLISHED.resolve()

    def parameters_file(self, notebook: str) -> Path:
        return (self.outputs / "params" if self.base else ROOT / "params" / self.profile) / f"{notebook}.yaml"

    def parameters(self, notebook: str) -> dict[str, Any]:
        """Those that make would run a notebook with. Empty if the profile has no file for it."""
        if not (notebooks.exists(notebook) and (file := self.parameters_file(notebook)).exists()):
            return {}
        return Notebook.read(notebook).defaults | read_parameters(file)

    def home(self, notebook: str) -> Self:
        """The folders that have a notebook's tables."""
        own = (self.outputs / "tables" / notebook).exists() or self.parameters_file(notebook).exists()
        return self if own or self.base is None else replace(self, outputs=self.base, base=None)

    def table_file(self, name: str) -> Path:
        return self.home(name.rpartition("/")[0]).outputs / "tables" / name

    def find(self, pattern: str) -> list[str]:
        roots = [outputs / "tables" for outputs in (self.outputs, self.base) if outputs]
        return sorted({file.relative_to(root).as_posix() for root in roots for file in root.glob(pattern)})

    def table_hash(self, name: str) -> str | None:
        """Of a file under tables/, of the names that match a pattern, or of a record's parameters."""
        if "*" in name:
            return digest(self.find(name))[:16]
        if not (file := self.table_file(name)).exists():
            return None
        if file.name == "run.json":
            return digest(sorted(self.record(name.rpartition("/")[0]).get("parameters", {}).items()))[:16]
        return file_hash(file)

    def name_of(self, path: Path) -> str:
        """A name for a watched path that holds on other machines."""
        for prefix, root in (("DATA_DIR", self.data), ("", ROOT)):
            if path.is_relative_to(root):
                return Path(prefix, path.relative_to(root)).as_posix()
        return str(path)

    def record(self, notebook: str) -> Record:
        return read_json(self.table_file(f"{notebook}/run.json"))

    def changes(self, notebook: str, parameters: Mapping[str, Any]) -> Iterator[str]:
        """How `parameters`, and all else that a notebook's tables were made from, differ from its record."""
        if "tables" not in (record := self.record(notebook)):
            yield "no run is on record"
            return
        for name, made_with, wanted in differences(record["parameters"], parameters):
            yield f"`{name}` was {made_with!r}, and the parameter file says {wanted!r}"
        if record.get("code") not in (None, code_hash(notebook)):
            yield "the cells have changed"
        for step, made_by in record["steps"].items():
            if (now := version(step)) != made_by:
                yield f"{step} is at version {now}, not {made_by}"
        own = {f"{notebook}/{file}": made for file, made in record["tables"].items()}
        for name, made_from in (record["inputs"] | own).items():
            if self.table_hash(name) != made_from:
                yield f"tables/{name} has changed"
        for name, made_from in record["files"].items():
            path = self.data / name[9:] if Path(name).parts[0] == "DATA_DIR" else ROOT / name
            if contents(path).items() - made_from.items():  # so data that is merely absent changes nothing
                yield f"{name} has changed"

    def why_stale(self, notebook: str) -> list[str]:
        """Why make would run a notebook, taking its input tables as they are. Empty if it would not."""
        home = self.home(notebook)
        reasons = list(home.changes(notebook, home.parameters(notebook)))
        finished = home.record(notebook).get("finished") or not notebooks.exists(notebook)
        return reasons or ([] if finished else ["the last run did not reach the end"])

    def sources(self, notebook: str) -> list[str]:
        """The earlier notebooks that a notebook's tables were made from, directly or not, in order."""
        read = {
            name.partition("/")[0] for name, found in self.record(notebook).get("inputs", {}).items() if found
        }
        direct = [name for name in read if name < notebook and notebooks.exists(name)]
        return sorted({*direct, *(source for name in direct for source in self.sources(name))})

    def first_change(self, notebook: str) -> str | None:
        """The earliest cause, if a notebook's tables or any that they were made from are stale."""
        for source in [*self.sources(notebook), notebook]:
            home = self.home(source)
            if reason := next(home.changes(source, home.parameters(source)), None):
                return f"For {source}, {reason}"
        return None


def code_hash(notebook: str) -> str | None:
    return digest(Notebook.read(notebook).cells)[:16] if notebooks.exists(notebook) else None
