"""A model as one file of data, which runs no code when it is opened. docs/model-file.md describes it."""

import json
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import IO, Any, Literal

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa

from lib.automl import typical
from lib.automl.intervals import Spread
from lib.automl.model import Confusion, Model, Summary
from lib.automl.threshold import Threshold
from lib.cores import cpu_count
from lib.ensemble.ensemble import Ensemble
from lib.ensemble.fold_model import FoldModel
from lib.store import atomic
from lib.tables.errors import InputError
from lib.tables.features import TYPES
from lib.tables.metrics import Kind
from lib.tables.schema import Schema

FORMAT = "metablend model"
FORMAT_VERSION = 2
HEADER, TYPICAL = "model.json", "typical.zst"
# A real file unpacks to a few times its size. One that goes far beyond is refused before it fills the memory.
UNPACKED_BYTES, UNPACKED_RATIO = 1 << 28, 50


@dataclass(frozen=True)
class _Member:
    weight: float
    folds: list[str]


@dataclass(frozen=True)
class _Header:
    written_by: str
    target: str
    kind: Kind
    classes: list[str | bool | int | float]
    threshold: Threshold
    columns: list[str]
    schema: dict[str, Any]
    members: list[_Member]
    summary: Summary
    floor: float | None = None
    spread: dict[str, Any] | None = None
    typical: str | None = None


def save_model(model: Model, path: str | Path) -> None:
    """An existing file is replaced only once the new one is whole."""
    from importlib.metadata import version  # slow to import, and loading needs none

    if any(folds[0].family == "extra" for _, folds in model.ensemble.members):
        raise InputError(
            "The blend uses one of your extra_models, and a model file holds no pickle. "
            "Keep the estimator with joblib.dump(model, path), and open it with joblib.load."
        )
    members = []
    parts: dict[str, FoldModel | bytes] = {}
    for member, (weight, folds) in enumerate(model.ensemble.members):
        named = {f"members/{member}/{fold}.zst": each for fold, each in enumerate(folds)}
        members.append(_Member(weight, list(named)))
        parts |= named
    sizes = {
        f"spread/{fold}.zst": each for fold, each in enumerate(model.spread.models if model.spread else ())
    }
    parts |= sizes | (
        {} if model.typical is None else {TYPICAL: model.typical.values.astype("<f4").tobytes()}
    )
    header = _Header(
        version("metablend"),
        model.target,
        model.kind,
        model.plain_classes,
        model.threshold,
        model.columns,
        model.schema.to_json(),
        members,
        model.summary,
        model.floor,
        asdict(model.spread) | {"models": list(sizes)} if model.spread else None,
        TYPICAL if TYPICAL in parts else None,
    )
    text = json.dumps({"format": FORMAT, "version": FORMAT_VERSION} | asdict(header))
    with atomic(Path(path)) as scratch, zipfile.ZipFile(scratch, "w") as archive, _pool() as pool:
        archive.writestr(zipfile.ZipInfo(HEADER), text, zipfile.ZIP_DEFLATED, 1)
        for name, packed in zip(parts, pool.map(_pack, parts.values()), strict=True):
            archive.writestr(zipfile.ZipInfo(name), packed)


def load_model(path: str | Path) -> Model:
    if not Path(path).is_file():
        raise InputError(f"There is no model file {path}.")
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                entries = _Entries(archive, UNPACKED_BYTES + UNPACKED_RATIO * Path(path).stat().st_size)
                header = json.loads(entries.read(HEADER))
                if header["format"] != FORMAT:
                    raise ValueError(header["format"])
                if (found := int(header["version"])) <= FORMAT_VERSION:
                    return _checked(_read(entries, msgspec.convert(header, _Header), found))
        except ImportError as error:
            raise InputError(f"{path} needs a library that is not installed: {error}.") from error
        except MemoryError:
            raise
        except Exception as error:  # zip, zlib, JSON and each learner have errors of their own
            raise InputError(
                f"{path} is damaged, or is no metablend model ({type(error).__name__}). "
                "Copy it again, or make it anew with `metablend fit`."
            ) from error
    raise InputError(
        f"{path} has format version {found}, and this metablend reads up to version "
        f"{FORMAT_VERSION}. Upgrade metablend to open it."
    )


class _Entries:
    """Gives each entry of an archive once, and no more than `room` bytes in all."""

    def __init__(self, archive: zipfile.ZipFile, room: int) -> None:
        self.archive, self.room = archive, room
        # Python unpacks the other methods with no bound.
        methods = zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED
        self.unread = {each.filename: each for each in archive.infolist() if each.compress_type in methods}

    def read(self, name: str) -> bytes:
        with self.archive.open(self.unread.pop(name)) as entry:
            return self._all_of(entry)

    def unpacked(self, name: str) -> bytes:
        return self._all_of(pa.input_stream(pa.py_buffer(self.read(name)), compression="zstd"))

    def _all_of(self, stream: IO[bytes]) -> bytes:
        blocks = []
        while block := stream.read(1 << 20):
            blocks.append(block)
            self.room -= len(block)
            if self.room < 0:
                raise OverflowError
        return b"".join(blocks)


def _read(entries: _Entries, header: _Header, format_version: int) -> Model:
    saved = header.schema if format_version > 1 else upgraded_schema(header.schema)
    for column in saved["columns"]:
        msgspec.convert(column, TYPES[column["type"]])
        msgspec.convert(column.get("decimal", "."), Literal[".", ","])
    msgspec.convert([saved[key] for key in ("separator", "decimal", "label_rows")], tuple[str, str, int])
    schema, encoders = Schema.from_json(saved), dict[str, Any]()
    members = [
        (member.weight, [FoldModel.load(entries.unpacked(name), encoders) for name in member.folds])
        for member in header.members
    ]
    spread = rows = None
    if header.spread:
        sizes = list(map(entries.unpacked, header.spread["models"]))
        spread = msgspec.convert(header.spread | {"models": sizes}, Spread)
    if header.typical:
        values = np.frombuffer(entries.unpacked(header.typical), "<f4").reshape(
            typical.ROWS, len(schema.sources)
        )
        rows = typical.from_values(values, schema)
    versions = {"metablend": header.written_by} | header.summary.versions
    summary = replace(header.summary, versions=versions)
    what = header.target, header.kind, header.classes, header.threshold, header.columns
    return Model(*what, schema, Ensemble(members), summary, header.floor, spread, rows, format_version)


def _checked(model: Model) -> Model:
    """Parts that are each well formed may still not belong together."""
    count, summary, spread = len(model.classes), model.summary, model.spread
    blank = pd.DataFrame(np.nan, [0], model.schema.names)
    outputs = model.outputs(blank)
    confusion = summary.curves.get("confusion", Confusion(classes=[], counts=[]))
    sound = [
        outputs.shape == ((1, count) if count else (1,)) and not np.isnan(outputs).any(),
        {"regression": count == 0, "binary": count == 2, "multiclass": count > 2}[model.kind],
        np.isclose(sum(weight for weight, _ in model.ensemble.members), 1),
        model.threshold is None or (count and np.shape(model.threshold) == (() if count == 2 else (count,))),
        summary.positive in (0, 1) and all(0 <= each < count for each in confusion["classes"]),
        len(confusion["counts"]) - len(confusion["classes"]) in (0, 1),
        spread is None or (spread.models and spread.rows > 0 and len(spread.quantiles) > 1),
    ]
    if not all(sound):
        raise ValueError(sound)
    return model


def upgraded_schema(saved: dict[str, Any]) -> dict[str, Any]:
    """Version 1 left a number's usual decimal separator unsaid, and moved every time zone to UTC."""
    unsaid = {"number": {"decimal": saved["decimal"]}, "date": {"zone": 0}}
    return saved | {
        "label_rows": 0,
        "columns": [unsaid.get(each["type"], {}) | each for each in saved["columns"]],
    }


def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(min(cpu_count(), 4))


def _pack(part: FoldModel | bytes) -> bytes:
    """Zstandard is several times faster than a zip's own compression."""
    return pa.compress(part if isinstance(part, bytes) else part.dump(), "zstd", asbytes=True)
