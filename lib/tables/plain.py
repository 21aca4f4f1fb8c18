"""The quick way for text that is nothing but plain numbers. `numbers` reads all that this declines."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lib.tables.cells import MARKERS, matches

PROBE = 100  # a cast that fails is slow, so a long column is tried on its first cells


def plain_numbers(cells: pa.ChunkedArray, mark: str) -> np.ndarray | None:
    """The column as float64, unless that could lose anything."""
    if len(cells) > 50 * PROBE and _cast(cells[:PROBE], mark) is None:
        return None
    numbers = _cast(cells, mark)
    if numbers is None or any(map(_has_code, cells.chunks)):
        return None
    only_markers = cells.null_count < len(cells) and np.isnan(numbers[0]) and np.isnan(numbers).all()
    return None if only_markers else numbers  # NA alone may be a word


def _cast(cells: pa.ChunkedArray, mark: str) -> np.ndarray | None:
    if mark == ",":
        if matches(cells, r"\.\d").any():
            return None
        cells = pc.replace_substring(cells, ",", ".")
    try:
        return cells.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        cells = pc.utf8_trim_whitespace(cells)
        blank = pc.is_in(pc.utf8_lower(cells), pa.array([*MARKERS, ""]))
    try:
        return pc.if_else(blank, None, cells).cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None


def _has_code(cells: pa.Array) -> bool:
    """Whether a cell is like 007, or has more digits than float64 holds.

    This looks at the first two bytes and the length, since a regular expression on every cell would take
    longer than the parsing of the file.
    """
    _, offsets, data = cells.buffers()
    if data is None or not data.size:
        return False
    offset_type: type[np.integer] = np.int64 if pa.types.is_large_string(cells.type) else np.int32
    starts = np.frombuffer(offsets, offset_type)[cells.offset : cells.offset + len(cells) + 1]
    if starts[-1] - starts[0] == len(cells) - cells.null_count:
        return False  # a digit each
    text, firsts = np.frombuffer(data, np.uint8), starts[:-1].astype(np.intp)
    lengths = starts[1:] - starts[:-1]
    first, second = text.take(firsts, mode="clip"), text.take(firsts + 1, mode="clip")
    if ((first == ord("0")) & (second >= ord("0")) & (lengths > 1)).any():
        return bool(matches(cells, r"^0\d+$").any())
    return bool(lengths.max() > 15 and pc.all(pc.ascii_is_decimal(cells)).as_py())
