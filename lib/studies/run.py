"""One notebook's run: where it reads and writes, and the stamp on what it leaves."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import pandas as pd

from lib.store import Store, atomic, digest, plain, write_json
from lib.studies.parameters import from_kernel

ROOT = Path(__file__).parents[2]
LIBRARIES = (
    "metablend",
    "numpy",
    "scikit-learn",
    "catboost",
    "lightgbm",
    "xgboost",
    "xgboost-cpu",
    "HEBO",
    "torch",
    "transformers",
)
HASHES = {"blend": str, "reference": str}  # columns that may happen to look like numbers


class MissingInput(FileNotFoundError):
    """An earlier notebook has not written what this one reads."""


def folder(variable: str, default: str) -> Path:
    """A folder named in the environment. Relative ones start at the repository, whatever the kernel's."""
    return ROOT / Path(os.environ.get(variable) or default).expanduser()


def versions() -> dict[str, str]:
    found = {}
    for library in LIBRARIES:
        try:
            found[library] = version(library)
        except PackageNotFoundError:
            continue
    return found


@dataclass(frozen=True)
class Run:
    notebook: str
    profile: str
    outputs: Path
    data: Path
    store: Store = field(default_factory=Store)
    parameters: Mapping[str, Any] = field(default_factory=dict)
    base: Path | None = None  # a sweep's point reads here what its own notebooks do not write

    def save_table(self, name: str, table: pd.DataFrame) -> pd.DataFrame:
        """Write tables/<notebook>/<name>.csv, with this run's parameters and versions beside it."""
        with atomic(self.outputs / "tables" / self.notebook / f"{name}.csv") as scratch:
            table.assign(profile=self.profile).to_csv(scratch, index=False)
        self.save_json("run", {"parameters": self.parameters, "versions": versions()})
        return table

    def table(self, name: str) -> pd.DataFrame:
        """Read "<notebook>/<name>". Only an empty cell is missing: "None" and "NA" are text."""
        path = self._input(f"{name}.csv")
        return pd.read_csv(path, keep_default_na=False, na_values=[""], dtype=HASHES)

    def has_table(self, name: str) -> bool:
        return self._source(f"{name}.csv").exists()

    def save_json(self, name: str, value: Any) -> None:
        write_json(self.outputs / "tables" / self.notebook / f"{name}.json", value)

    def json(self, name: str) -> Any:
        return json.loads(self._input(f"{name}.json").read_text("utf-8"))

    def load_part(self, name: str, stamp: Any, section: str = "parts") -> Any:
        """What `save_part` left under an equal stamp, or None. The stamp holds all that decides it."""
        try:
            part = json.loads(self.part_file(section, name).read_text("utf-8"))
        except (FileNotFoundError, ValueError):
            return None
        return part["result"] if part["stamp"] == digest(stamp) else None

    def save_part(self, name: str, stamp: Any, result: Any, section: str = "parts") -> Any:
        """Keep a small piece of a long run, and return it as `load_part` would."""
        part = {"stamp": digest(stamp), "parameters": self.parameters, "result": result}
        write_json(self.part_file(section, name), part)
        return json.loads(json.dumps(result, default=plain))

    def how_to_make(self, name: str) -> str:
        return f"`make {name.split('/')[0]} PROFILE={self.profile}`"

    def part_file(self, section: str, name: str) -> Path:
        return self.outputs / section / self.notebook / f"{name}.json"

    def _source(self, file: str) -> Path:
        own = self.outputs / "tables" / file
        return own if self.base is None or own.parent.exists() else self.base / "tables" / file

    def _input(self, file: str) -> Path:
        if not (path := self._source(file)).exists():
            raise MissingInput(f"tables/{file} does not exist yet. Run {self.how_to_make(file)}.")
        return path


def start(notebook: str, namespace: Mapping[str, Any]) -> Run:
    """Check a notebook's parameters, and open its folders. `namespace` is its `globals()`."""
    parameters = from_kernel(namespace)
    return open_run(notebook, parameters["profile"], parameters)


def open_run(notebook: str, profile: str, parameters: Mapping[str, Any] | None = None) -> Run:
    return Run(
        notebook,
        profile,
        outputs=folder("OUTPUT_DIR", f"outputs/{profile}"),
        data=folder("DATA_DIR", "data"),
        store=Store(folder("CACHE_DIR", ".cache")),
        parameters=parameters or {},
        base=folder("BASE_DIR", "") if os.environ.get("BASE_DIR") else None,
    )
