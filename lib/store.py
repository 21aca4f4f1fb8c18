"""A cache of costly results, each filed under a hash of all that decides it."""

import gc
import hashlib
import json
import os
import threading
import uuid
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, is_dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

Entry = dict[str, Any]
_parser = threading.Lock()


def digest(*parts: Any) -> str:
    """Hash JSON values, dataclasses and numeric arrays. The order of a dict's keys counts."""
    return hashlib.sha256(json.dumps(parts, default=_hashable).encode()).hexdigest()[:32]


def generator(*names: Any) -> np.random.Generator:
    """Random numbers that depend on `names` alone, and not on what else is being run."""
    return np.random.default_rng(int(digest(*names), 16))


def _hashable(value: Any) -> Any:
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return [value.dtype.str, value.shape, hashlib.sha256(np.ascontiguousarray(value).data).hexdigest()]
    return plain(value)


def plain(value: Any) -> Any:
    """The `default` of `json.dumps` for dataclasses and NumPy values."""
    if is_dataclass(value) and not isinstance(value, type):
        return asdict(value)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"A {type(value).__name__} has no JSON form.")


@contextmanager
def _parsing() -> Iterator[None]:
    """Python 3.11 raises SystemError if two threads' parses overlap, which a garbage collection allows."""
    with _parser:
        collecting = gc.isenabled()
        gc.disable()
        try:
            yield
        finally:
            if collecting:
                gc.enable()


def read_arrays(file: IO[bytes]) -> dict[str, np.ndarray]:
    """The arrays of an `np.savez` archive, from any thread. NumPy parses their headers as Python."""
    with _parsing(), np.load(file) as archive:
        return dict(archive)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` once the block has finished.

    A link stays a link, and a file that is replaced keeps its permissions, and its owner where that
    is allowed.
    """
    name, path = path.name, path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.{name[-100:]}")
    try:
        if old := path.stat() if path.exists() else None:
            scratch.touch(0o600)
        yield scratch
        if old:
            with suppress(PermissionError, AttributeError):  # Windows has no chown
                os.chown(scratch, old.st_uid, old.st_gid)
            scratch.chmod(old.st_mode)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_json(path: Path, value: Any) -> None:
    with atomic(path) as scratch:
        scratch.write_text(json.dumps(value, default=plain, indent=1) + "\n", "utf-8")


@dataclass(frozen=True)
class Store:
    """Entries are dicts of JSON values and arrays, grouped in sections. `Store()` keeps nothing."""

    folder: Path | None = None

    def get(self, section: str, key: str) -> Entry | None:
        """The entry, or None if it is absent or fails the archive's checksums."""
        if self.folder is None:
            return None
        try:
            with _path(self.folder, section, key).open("rb") as file:
                archive = read_arrays(file)
            values, arrays = json.loads(archive["_json"].tobytes())
            return values | {name: archive[name] for name in arrays}
        except (OSError, zipfile.BadZipFile, ValueError, EOFError, KeyError, RuntimeError):
            return None

    def put(self, section: str, key: str, entry: Mapping[str, Any]) -> None:
        if self.folder is None:
            return
        arrays: Entry = {name: value for name, value in entry.items() if isinstance(value, np.ndarray)}
        values = {name: entry[name] for name in entry if name not in arrays}
        rest = json.dumps([values, list(arrays)], default=plain)  # no checksum covers a zip's own listing
        with atomic(_path(self.folder, section, key)) as scratch:
            np.savez(scratch, _json=np.frombuffer(rest.encode(), np.uint8), **arrays)

    def discard(self, section: str, key: str) -> None:
        if self.folder is not None:
            _path(self.folder, section, key).unlink(missing_ok=True)


def _path(folder: Path, section: str, key: str) -> Path:
    return folder / section / key[:2] / f"{key}.npz"
