"""One notebook's run: what it reads, where it may save, and the record that it leaves."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any

import pandas as pd

from lib.store import Store, atomic, digest, plain, write_json
from lib.studies import notebook as notebooks
from lib.studies.notebook import FIGURES, ROOT
from lib.studies.parameters import models_in, values_in
from lib.studies.published import Refused, check_parameters
from lib.studies.record import Folders, code_hash, contents, file_hash, folder, imported_steps, read_json

LIBRARIES = (
    *("metablend", "numpy", "scikit-learn", "catboost", "lightgbm", "xgboost", "xgboost-cpu"),
    *("HEBO", "torch", "transformers"),
)
HASHES = {"blend": str, "reference": str}  # columns that may happen to look like numbers


class MissingInput(FileNotFoundError):
    """An earlier notebook has not written what this one reads."""


@dataclass
class Log:
    """What a run has read and written so far."""

    code: str | None = None
    inputs: dict[str, str | None] = field(default_factory=dict)
    files: dict[str, dict[str, str]] = field(default_factory=dict)
    covers: list[str] = field(default_factory=list)
    notices: set[str] = field(default_factory=set)
    in_scratch: set[str] = field(default_factory=set)
    has_saved: bool = False


@dataclass(frozen=True)
class Run:
    notebook: str
    profile: str
    outputs: Path
    data: Path
    store: Store = field(default_factory=Store)
    parameters: Mapping[str, Any] = field(default_factory=dict)
    base: Path | None = None  # in a sweep: where to read the tables of the notebooks that it does not run
    is_own: Callable[[str], bool] = lambda notebook: True  # whether the caller is that notebook itself
    log: Log = field(default_factory=Log, repr=False)

    @property
    def folders(self) -> Folders:
        return Folders(self.profile, self.outputs, self.data, self.base)

    def save_table(self, name: str, table: pd.DataFrame) -> pd.DataFrame:
        """Write tables/<notebook>/<name>.csv, and record what it was made from."""
        with self._saving(f"{name}.csv") as file, atomic(file) as partial:
            table.assign(profile=self.profile).to_csv(partial, index=False)
        return table

    def save_json(self, name: str, value: Any) -> None:
        with self._saving(f"{name}.json") as file:
            write_json(file, value)

    def table(self, name: str) -> pd.DataFrame:
        """Read "<notebook>/<name>". Only an empty cell is missing: "None" and "NA" are text."""
        return pd.read_csv(self._input(f"{name}.csv"), keep_default_na=False, na_values=[""], dtype=HASHES)

    def json(self, name: str) -> Any:
        return json.loads(self._input(f"{name}.json").read_text("utf-8"))

    def has_table(self, name: str) -> bool:
        return self._source(f"{name}.csv").exists()

    def find_tables(self, pattern: str) -> list[str]:
        """The names that match, such as "contestants/*/scores"."""
        self._source(f"{pattern}.csv")
        return [name.removesuffix(".csv") for name in self.folders.find(f"{pattern}.csv")]

    def watch(self, path: Path) -> None:
        """Record a file or folder that the tables are made from, before it is read."""
        self.log.files[self.folders.name_of(path)] = contents(path)

    def covers(self, names: Iterable[str]) -> None:
        """Record the data sets that were found. With the same parameters, fewer never replace more."""
        self.log.covers = sorted(names)
        earlier = self.folders.record(self.notebook)
        absent = sorted({*earlier.get("covers", ())} - {*self.log.covers})
        if absent and (self.folders.published or earlier["parameters"] == self.parameters):
            raise MissingInput(
                f"tables/{self.notebook} stays as it is: DATA_DIR lacks {len(absent)} of the data sets "
                f"that it was made from, such as {absent[0]}. Supply them, or name another OUTPUT_DIR."
            )

    def can_reuse_published(self, table: str) -> bool:
        """Whether this notebook's table is in outputs/full, and nothing but its cells has changed since."""
        record = self.folders.record(self.notebook)
        # An earlier table of this run may have renewed the record, which then no longer lists stale ones.
        listed = f"{table}.csv" in record.get("tables", ())
        if not (self.folders.published and notebooks.exists(self.notebook) and listed):
            return False
        cells_changed = record["code"] not in (None, code_hash(self.notebook))
        return len(list(self.folders.changes(self.notebook, self.parameters))) == cells_changed

    def load_part(self, name: str, stamp: Any, section: str = "parts") -> Any:
        """What `save_part` kept with the same stamp, or None. A stamp lists the result's inputs."""
        part = read_json(self.part_file(section, name))
        return part["result"] if part.get("stamp") == digest(stamp) else None

    def save_part(self, name: str, stamp: Any, result: Any, section: str = "parts") -> Any:
        """Checkpoint one result of a long run, and return it as `load_part` would."""
        part = {"stamp": digest(stamp), "parameters": self.parameters, "result": result}
        write_json(self.destination(f"{section}/{self.notebook}/{name}.json"), part)
        return json.loads(json.dumps(result, default=plain))

    def part_file(self, section: str, name: str) -> Path:
        file = f"{section}/{self.notebook}/{name}.json"
        return self.outputs / ("scratch" if file in self.log.in_scratch else "") / file

    def how_to_make(self, name: str) -> str:
        return f"`make {name.split('/')[0]} PROFILE={self.profile}`"

    def destination(self, file: str) -> Path:
        """Where to write a file of the output folder: under scratch/, unless the notebook itself asks."""
        owner = self.notebook
        if file.startswith("figures/") and not notebooks.exists(owner):  # no run has its own figures/
            owner = FIGURES
        if not notebooks.exists(owner) or self.is_own(owner):
            check_parameters(self.folders, owner, self.parameters)
            self.log.in_scratch.discard(file)
            return self.outputs / file
        cause = f"code has run that is not in notebooks/{owner}.ipynb as it is saved"
        if self.folders.published:
            raise Refused(cause)
        self._notice(
            f"Saving under scratch/ in the output folder, since {cause}. To replace its tables, "
            "save the notebook and run it from the top."
        )
        self.log.in_scratch.add(file)
        return self.outputs / "scratch" / file

    def finish(self) -> None:
        """Record that the notebook ran to its end. Tables that it did not replace keep their record."""
        if not self.is_own(self.notebook):
            return
        own = self.outputs / "tables" / self.notebook
        if self.log.has_saved:  # what it read after its last table was only shown
            self._write_record(self.folders.record(self.notebook) | {"finished": True})
        elif self.folders.parameters(self.notebook) and not any(own.glob("*.csv")):
            self._write_record(self._record({}) | {"finished": True})

    @contextmanager
    def _saving(self, name: str) -> Iterator[Path]:
        file = self.destination(relative := f"tables/{self.notebook}/{name}")
        if relative in self.log.in_scratch:
            yield file
            return
        file.parent.mkdir(parents=True, exist_ok=True)
        # The earlier tables stay in the record only while all that they were made from still holds.
        outdated = any(self.folders.changes(self.notebook, self.parameters))
        record = self._record({} if outdated else self.folders.record(self.notebook))
        yield file
        record["tables"][name] = file_hash(file)
        self._write_record(record)
        self.log.has_saved = True

    def _record(self, earlier: Mapping[str, Any]) -> dict[str, Any]:
        def counts(name: str) -> bool:  # a notebook may show later ones' tables, but is not made from them
            source = name.rpartition("/")[0]
            return source != self.notebook and not (notebooks.exists(source) and source > self.notebook)

        inputs = {name: found for name, found in sorted(self.log.inputs.items()) if counts(name)}
        facts = {"steps": imported_steps(), "inputs": inputs, "files": self.log.files, "tables": {}}
        return {
            "parameters": self.parameters,
            "versions": {
                name: each.version for name in LIBRARIES for each in metadata.distributions(name=name)
            },
            "code": self.log.code if notebooks.exists(self.notebook) else None,
            "covers": self.log.covers or earlier.get("covers", []),
            "finished": earlier.get("finished", False),
        } | {kind: earlier.get(kind, {}) | now for kind, now in facts.items()}

    def _write_record(self, record: Mapping[str, Any]) -> None:
        write_json(self.outputs / "tables" / self.notebook / "run.json", record)

    def _source(self, file: str) -> Path:
        if f"tables/{file}" in self.log.in_scratch:
            return self.outputs / "scratch/tables" / file
        self.log.inputs[file] = self.folders.table_hash(file)
        return self.folders.table_file(file)

    def _input(self, file: str) -> Path:
        if not (path := self._source(file)).exists():
            raise MissingInput(f"tables/{file} does not exist yet. Run {self.how_to_make(file)}.")
        source = file.rpartition("/")[0]
        if source != self.notebook and notebooks.exists(source):
            if cause := self.folders.first_change(source):
                self._notice(f"The tables of {source} are stale. {cause}. Run {self.how_to_make(source)}.")
            elif path.name not in (*self.folders.record(source)["tables"], "run.json"):
                self._notice(f"tables/{file} is left over: the last run of {source} did not write it.")
        return path

    def _notice(self, text: str) -> None:
        if text not in self.log.notices:
            self.log.notices.add(text)
            print(text, flush=True)


def start(notebook: str, namespace: Mapping[str, Any]) -> Run:
    """Check a notebook's parameters, and open its folders. `namespace` is its `globals()`."""
    from lib.studies.kernel import kernel_of  # commands need no IPython

    kernel = kernel_of(notebook)
    parameters = kernel.start(namespace)
    run = open_run(notebook, parameters["profile"], parameters, kernel.is_own)
    check_parameters(run.folders, notebook, parameters)
    run.log.code = code_hash(notebook)
    texts = {value for value in values_in(parameters) if isinstance(value, str)}
    # A batch writes its prompts into its folder, so `open_model` watches the replies alone.
    for text in sorted(texts - {str(spec.get("folder")) for spec in models_in(parameters)}):
        # os.path, since it takes any text: a long one, or ~ and no user's name.
        path = ROOT / os.path.expanduser(text)  # noqa: PTH111
        if os.path.exists(path) and not _holds_any(path, ROOT, run.outputs):  # noqa: PTH110
            run.watch(path)
    kernel.on_finish = run.finish
    return run


def _holds_any(path: Path, *folders: Path) -> bool:
    """Whether `path` contains one of the folders, as the empty path does. It is then not an input."""
    return any(each.resolve().is_relative_to(path.resolve()) for each in folders)


def open_run(
    notebook: str,
    profile: str,
    parameters: Mapping[str, Any] | None = None,
    is_own: Callable[[str], bool] = lambda notebook: False,
) -> Run:
    """Open a profile's folders from any code. It can read every table, and replaces no notebook's."""
    at, store = Folders.of(profile), Store(folder("CACHE_DIR", ".cache"))
    return Run(notebook, profile, at.outputs, at.data, store, parameters or {}, at.base, is_own)
