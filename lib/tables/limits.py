"""What is too large, refused before it can exhaust the machine."""

import math
import os
import sys
from pathlib import Path

from lib.tables.errors import InputError, counted

MOST_ROWS = 20_000_000
MOST_COLUMNS = 100_000
MOST_CLASSES = 1_000
# These are lower bounds, so that only a table that certainly cannot fit is refused.
TRAINING_BYTES_A_CELL = 16  # the matrix, a fold's copy of it and a learner's own
TRAINING_BYTES_A_PREDICTION = 80  # ten models' out-of-fold predictions in float64
CONTAINER_CAPS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


def check_shape(rows: int, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(f"The table has {columns:,} columns, and the limit is {MOST_COLUMNS:,}. Keep fewer.")
    if rows > MOST_ROWS:
        raise InputError(
            f"The table has more than the limit of {MOST_ROWS:,} rows. Use a sample, or split it."
        )


def check_classes(classes: int, name: str = "The target") -> None:
    if classes > MOST_CLASSES:
        raise InputError(
            f"{name} has {classes:,} classes, and the limit is {MOST_CLASSES:,}. "
            "Merge the rare ones, or ask for regression if it is a quantity."
        )


def check_size(rows: int, columns: int, classes: int = 0) -> None:
    """Refuse a training table that is past a limit, or plainly will not fit in memory."""
    check_shape(rows, columns)
    check_classes(classes)
    needed = rows * (columns * TRAINING_BYTES_A_CELL + max(classes, 1) * TRAINING_BYTES_A_PREDICTION)
    job = (
        f"Training on {counted(rows, 'row')} of {counted(columns, 'column')}"
        + f" and {classes:,} classes" * (classes > 2)
    )
    check_memory(needed, free_memory(), job)


def check_memory(needed: float, free: float, job: str) -> None:
    if needed > free:
        raise InputError(
            f"{job} needs more than the {max(free, 0) / 1e9:.1f} GB of memory that is left. "
            "Use fewer rows or columns, or allow more memory."
        )


def free_memory() -> float:
    """Bytes that this process may still take under the machine's size, a container's cap and a ulimit."""
    if sys.platform == "win32":
        return math.inf
    import resource

    page, usage = os.sysconf("SC_PAGE_SIZE"), _text(Path("/proc/self/statm")).split() or ["0"] * 6
    mapped, resident, data = (int(usage[field]) * page for field in (0, 1, 5))
    caps = map(int, filter(str.isdigit, map(_text, CONTAINER_CAPS)))
    room = [cap - resident for cap in (os.sysconf("SC_PHYS_PAGES") * page, *caps)]
    for limit, used in ((resource.RLIMIT_AS, mapped), (resource.RLIMIT_DATA, data)):
        if (cap := resource.getrlimit(limit)[0]) != resource.RLIM_INFINITY:
            room.append(cap - used)
    return min(room)


def _text(file: Path) -> str:
    return file.read_text().strip() if os.access(file, os.R_OK) else ""
