"""The fast path for columns of plain numbers. `numbers.py` parses whatever this declines."""

import re
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lib.tables.bulk import Votes, is_few
from lib.tables.cells import MARKERS, Cells, matches
from lib.tables.numbers import Numbers

PROBE = 100  # a cast that fails is slow, so a long column is tried on its first cells
MONTH_AND_YEAR = r"^\s*(0?[1-9]|1[0-2])\.(19|20)\d\d\s*$"


def plain_numbers(cells: pa.ChunkedArray, decimal: str, are_known: bool = False) -> np.ndarray | None:
    """The column as float64, unless that could lose anything. With no `decimal`, only whole numbers are.

    Cells that `are_known` to be numbers are no codes or words, however they look.
    """
    if len(cells) > 50 * PROBE and _cast(cells[:PROBE], decimal) is None:
        return None
    if cells.num_chunks > 1 and len(cells) < 200 * PROBE:  # each chunk has a fixed cost
        cells = pa.chunked_array([cells.combine_chunks()])
    numbers = _cast(cells, decimal)
    if are_known:
        return numbers
    if numbers is None or not len(numbers) or _may_be_codes(cells, numbers):
        return None
    only_markers = cells.null_count < len(cells) and np.isnan(numbers[0]) and np.isnan(numbers).all()
    return None if only_markers else numbers  # NA alone may be a word


def decimal_votes(columns: list[pa.ChunkedArray]) -> Votes:
    """The evidence on the decimal separator, from those of these columns that hold plain numbers."""
    texts = pa.chunked_array([chunk for column in columns for chunk in column.chunks], pa.string())
    numbers = Numbers(cells := Cells.of(texts.to_pandas()))
    owners = np.repeat(np.arange(len(columns)), [len(column) for column in columns])
    are_numbers = (numbers.fits["."] | numbers.fits[","]) & ~matches(cells.array, MONTH_AND_YEAR)
    counts = (
        np.bincount(owners, cells.by_row(mask, False), len(columns)).astype(int).tolist()
        for mask in (~cells.markers, are_numbers, numbers.only_with("."), numbers.only_with(","))
    )
    votes = Votes()
    for filled, read, points, commas in zip(*counts, strict=True):
        own = Votes(Counter({".": points, ",": commas}), read - points - commas)
        if own.leaning and is_few(filled - read, filled):
            votes += own
    return votes


def _cast(cells: pa.ChunkedArray, decimal: str) -> np.ndarray | None:
    if decimal != "." and matches(cells, r"\.\d" if decimal else "[.,]").any():
        return None
    if decimal == ",":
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


def _may_be_codes(cells: pa.ChunkedArray, numbers: np.ndarray) -> bool:
    """Whether the texts may say more than their values, as 007, 250.10, 12.2022 and very long digits do."""
    if np.fmax.reduce(numbers) > 2**53 and matches(cells, r"^\s*\d{16,}\s*$").any():
        return True
    if re.match(MONTH_AND_YEAR, cells[0].as_py() or "") and matches(cells, MONTH_AND_YEAR).mean() > 0.5:
        return True
    start = 0
    for chunk in cells.chunks:
        leading, trailing = _outer_zeros(chunk)
        if leading.any() and matches(chunk, r"^0\d+$").any():
            return True
        values, start = numbers[start : start + len(chunk)], start + len(chunk)
        if trailing.any() and start == len(chunk):  # the first rows are enough to show two spellings
            head, padded = values[:2000], trailing[:2000]
            padded_fractions = head[padded & np.isfinite(head) & (head != np.floor(head))]
            if len(padded_fractions) and np.isin(padded_fractions, head[~padded]).any():
                return True
    return False


def _outer_zeros(cells: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the cells that start as 007 does, and of the long ones that end in 0.

    This looks at three bytes of each, since a regular expression would take longer than parsing the file.
    """
    _, offsets, data = cells.buffers()
    offset_type: type[np.integer] = np.int64 if pa.types.is_large_string(cells.type) else np.int32
    starts = np.frombuffer(offsets, offset_type)[cells.offset : cells.offset + len(cells) + 1]
    if data is None or not data.size or starts[-1] - starts[0] == len(cells) - cells.null_count:
        return np.zeros(1, bool), np.zeros(1, bool)  # a digit each
    text, starts, zero = np.frombuffer(data, np.uint8), starts.astype(np.intp), ord("0")
    first, second, last = (
        text.take(at, mode="clip") for at in (starts[:-1], starts[:-1] + 1, starts[1:] - 1)
    )
    lengths = np.diff(starts)
    return (first == zero) & (second >= zero) & (lengths > 1), (last == zero) & (lengths > 3)
