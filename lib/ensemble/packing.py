"""Dataclasses of JSON values and arrays as bytes: a line of JSON, and then the arrays' raw numbers."""

import json
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

ARRAY = "array of"


def dump(value: Any) -> bytes:
    raw = bytearray()

    def form(part: Any) -> Any:
        if is_dataclass(part):
            return {field.name: getattr(part, field.name) for field in fields(part)}
        if not isinstance(part, np.ndarray):
            return part.item()
        start = len(raw)
        raw.extend(part.tobytes())
        return {ARRAY: part.dtype.str, "shape": part.shape, "start": start}

    return json.dumps(value, default=form).encode() + b"\n" + raw


def load(saved: bytes) -> Any:
    """Dataclasses come back as dictionaries. NumPy makes no array of objects from a buffer."""
    line, _, raw = saved.partition(b"\n")

    def restored(part: dict[str, Any]) -> Any:
        if ARRAY not in part:
            return part
        size = int(np.prod(part["shape"]))
        return np.frombuffer(raw, part[ARRAY], size, part["start"]).reshape(part["shape"]).copy()

    return json.loads(line, object_hook=restored)
