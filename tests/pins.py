"""Pinned outputs: a step may change its results only if its declared version changes too."""

import zlib

import numpy as np
import pandas as pd
import pytest

from lib.studies.record import version


def checksum(*outputs):
    """One number that any real change to tables or texts moves, and the last bits of a float do not."""
    total = 0.0
    for output in outputs:
        for _, column in pd.DataFrame(output).items():
            if not pd.api.types.is_numeric_dtype(column):
                column = column.map(lambda cell: zlib.crc32(str(cell).encode()) % 1000 / 100)
            values = np.arcsinh(column.astype(float).fillna(-1).to_numpy())
            total = 0.99 * total + values @ np.cos(np.arange(len(values)))
    return total


def assert_pinned(pins, steps, *outputs):
    """`pins` maps each version of the modules in `steps` to the checksum of what they gave."""
    now, found = version(*steps), checksum(*outputs)
    remedy = "If the results were meant to change, raise VERSION in one of them and add the new pin."
    assert pins.get(now) == pytest.approx(found, abs=1e-4), f"{steps} give {{{now}: {found:.5f}}}. {remedy}"
