"""The zero-shot and the meta-informed prompt, and the reading of an answer."""

import math
import re

import numpy as np

from lib.llm import Reply
from lib.studies.ridge.tasks import Tasks

VERSION = 1
# The text that all targets share comes first, so that the prefix cache covers it.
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
# A plain-text prompt ends just before the number, and the model continues it.
NEXT_ROW = "{target},"
NEXT_WORD = "{target}\nThe best choice for this task is lambda ="

NUMBER = re.compile(
    r"(?<![\w.])(?:10\s*(?:\^|\*\*)\s*[{(]?(?P<power>[-+]?\d{1,2})"
    r"|(?P<plain>[-+]?(?:1(?:,000)+|\d*\.?\d+(?:e[-+]?\d+)?)))",
    re.IGNORECASE,
)
# What must not follow the number: the rest of a copied row, a product, a fraction or a truncated exponent.
NOT_AN_ANSWER = re.compile(r",[-\d]| *[/*x\u00d7] *\d|[eE][-+]?$|\^")


def format_number(number: float) -> str:
    return np.format_float_positional(number, trim="-")


def rows_of(tasks: Tasks) -> list[str]:
    return [",".join(map(format_number, row)) for row in tasks.to_frame().to_numpy(float)]


def write_prompts(
    support: Tasks, best: np.ndarray, targets: Tasks, grid: np.ndarray, chat: bool
) -> list[str]:
    """One prompt for each target. `best` indexes the grid. No support gives the zero-shot prompt."""
    opening = OPENING.format(dimension=targets.dimension, grid=", ".join(map(format_number, grid)))
    columns = ",".join(targets.to_frame())
    rows = "".join(
        f"{row},{format_number(grid[index])}\n" for row, index in zip(rows_of(support), best, strict=True)
    )
    context = SOLVED.format(columns=columns, rows=rows) if rows else f"{columns}\n"
    ending = QUESTION if chat else NEXT_ROW if rows else NEXT_WORD
    return [opening + context + ending.format(target=row) for row in rows_of(targets)]


def read_penalty(reply: Reply, grid: np.ndarray) -> float | None:
    """The reply's first number, or None if that is absent, not above 0, or perhaps unfinished."""
    text = reply.text.replace("\u2212", "-")
    if not (found := NUMBER.search(text)) or NOT_AN_ANSWER.match(rest := text[found.end() :]):
        return None
    digits = (found["plain"] or f"1e{found['power']}").replace(",", "")
    if reply.cut_short and not rest and any(format_number(value)[:-1].startswith(digits) for value in grid):
        return None  # "10" may be "1000" truncated
    return value if 0 < (value := float(digits)) < math.inf else None
