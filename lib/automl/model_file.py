"""A model as one file of data, which runs no code when it is opened. docs/model-file.md describes it."""

import json
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib
import pyarrow as pa

from lib.automl.model import Model, Summary
from lib.ensemble.ensemble import Ensemble
from lib.ensemble.fold_model import FoldModel
from lib.store import atomic
from lib.tables.errors import InputError
from lib.tables.schema import Schema

FORMAT = "metablend model"
FORMAT_VERSION = 2
HEADER = "model.json"


def save_model(model: Model, path: str | Path) -> None:
    """An existing file is replaced only once the new one is whole."""
    members = []
    parts: dict[str, FoldModel] = {}
    for member, (weight, folds) in enumerate(model.ensemble.members):
        named = {f"members/{member}/{fold}.zst": each for fold, each in enumerate(folds)}
        members.append({"weight": weight, "folds": list(named)})
        parts |= named
    header = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "written_by": version("metablend"),
        "target": model.target,
        "kind": model.kind,
        "classes": [label if isinstance(label, str | int | float) else str(label) for label in model.classes],
        "threshold": model.threshold,
        "columns": model.columns,
        "schema": model.schema.to_json(),
        "members": members,
        "summary": asdict(model.summary),
    }
    with atomic(Path(path)) as scratch, zipfile.ZipFile(scratch, "w") as archive, _pool() as pool:
        archive.writestr(zipfile.ZipInfo(HEADER), json.dumps(header), zipfile.ZIP_DEFLATED, 1)
        for name, packed in zip(parts, pool.map(_pack, parts.values()), strict=True):
            archive.writestr(zipfile.ZipInfo(name), packed)


def load_model(path: str | Path) -> Model:
    if not Path(path).is_file():
        raise InputError(f"There is no model file {path}.")
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                return _read(archive, path)
        except (InputError, ImportError, MemoryError):
            raise
        except Exception as error:  # zip, zlib, JSON and each learner have errors of their own
            raise InputError(
                f"{path} is damaged, or is no metablend model ({type(error).__name__}). "
                "Copy it again, or make it anew with `metablend fit`."
            ) from error


def _read(archive: zipfile.ZipFile, path: str | Path) -> Model:
    header: dict[str, Any] = json.loads(archive.read(HEADER))
    if header["format"] != FORMAT:
        raise ValueError(header["format"])
    if header["version"] > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {header['version']:d}, and this metablend reads up to version "
            f"{FORMAT_VERSION}. Upgrade metablend to open it."
        )
    encoders: dict[str, Any] = {}
    members = [
        (member["weight"], [_unpack(archive.read(name), encoders) for name in member["folds"]])
        for member in header["members"]
    ]
    return Model(
        **{name: header[name] for name in ("target", "kind", "classes", "threshold", "columns")},
        schema=Schema.from_json(
            header["schema"] if header["version"] > 1 else upgraded_schema(header["schema"])
        ),
        ensemble=Ensemble(members),
        summary=Summary(**header["summary"]),
    )


def upgraded_schema(saved: dict[str, Any]) -> dict[str, Any]:
    """Version 1 left a number's usual decimal separator unsaid, and moved every time zone to UTC."""
    unsaid = {"number": {"decimal": saved["decimal"]}, "date": {"zone": 0}}
    return saved | {
        "label_rows": 0,
        "columns": [unsaid.get(each["type"], {}) | each for each in saved["columns"]],
    }


def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(min(joblib.cpu_count(), 4))


def _pack(model: FoldModel) -> bytes:
    """Zstandard is several times faster than a zip's own compression."""
    return pa.compress(model.dump(), "zstd", asbytes=True)


def _unpack(packed: bytes, encoders: dict[str, Any]) -> FoldModel:
    return FoldModel.load(pa.input_stream(pa.py_buffer(packed), compression="zstd").read(), encoders)
