"""The zero-shot and the meta-informed prompt, and the reading of an answer."""

import math
import re

import numpy as np

from lib.llm import Reply
from lib.studies.ridge.tasks import Tasks

VERSION = 1
# Whatever is the same for every target comes first, so that a model reads it once.
OPENING = """\
Choose the penalty lambda of a ridge classifier so that its test error is least.
A task has two Gaussian classes in {dimension} dimensions, and is written as one row of:
- n1, n2: the number of training points in each class
- mu2_i: coordinate i of the mean of class 2 (the mean of class 1 is 1 in every coordinate)
- alpha1, alpha2: each class has the covariance Sigma_ij = alpha^|i-j|
lambda must be one of: {grid}.

"""
SOLVED = "Each of these solved tasks ends with its best lambda.\n{columns},lambda\n{rows}"
QUESTION = "\nNew task: {target}\nReply with its best lambda only, as a bare number."
# Plain text has no reply, so it stops where the number belongs.
NEXT_ROW = "{target},"
NEXT_WORD = "{target}\nThe best choice for this task is lambda ="

NUMBER = re.compile(
    r"(?<![\w.])(?:10\s*(?:\^|\*\*)\s*[{(]?(?P<power>[-+]?\d{1,2})"
    r"|(?P<plain>[-+]?(?:1(?:,000)+|\d*\.?\d+(?:e[-+]?\d+)?)))",
    re.IGNORECASE,
)
# After a number: the rest of a copied row, a product or a fraction, or an exponent that was cut off.
GOES_ON = re.compile(r",[-\d]| *[/*x\u00d7] *\d|[eE][-+]?$|\^")


def spell(number: float) -> str:
    return np.format_float_positional(number, trim="-")


def rows_of(tasks: Tasks) -> list[str]:
    values = np.column_stack([tasks.counts, tasks.means[:, 1], tasks.correlations])
    return [",".join(map(spell, row)) for row in values]


def write_prompts(
    support: Tasks, best: np.ndarray, targets: Tasks, grid: np.ndarray, chat: bool
) -> list[str]:
    """One prompt for each target. `best` indexes the grid. No support gives the zero-shot prompt."""
    opening = OPENING.format(dimension=targets.dimension, grid=", ".join(map(spell, grid)))
    columns = ",".join(["n1", "n2", *(f"mu2_{i + 1}" for i in range(targets.dimension)), "alpha1", "alpha2"])
    rows = "".join(f"{row},{spell(grid[index])}\n" for row, index in zip(rows_of(support), best, strict=True))
    context = SOLVED.format(columns=columns, rows=rows) if rows else f"{columns}\n"
    ending = QUESTION if chat else NEXT_ROW if rows else NEXT_WORD
    return [opening + context + ending.format(target=row) for row in rows_of(targets)]


def read_penalty(reply: Reply, grid: np.ndarray) -> float | None:
    """The reply's first number, or None if that is absent, not above 0, or perhaps unfinished."""
    text = reply.text.replace("\u2212", "-")
    if not (found := NUMBER.search(text)) or GOES_ON.match(rest := text[found.end() :]):
        return None
    digits = (found["plain"] or f"1e{found['power']}").replace(",", "")
    if reply.cut_short and not rest and any(spell(value)[:-1].startswith(digits) for value in grid):
        return None  # "10" may have been on its way to "1000"
    return value if 0 < (value := float(digits)) < math.inf else None
