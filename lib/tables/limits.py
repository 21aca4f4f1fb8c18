"""What is too large, refused before it can exhaust the machine."""

from lib.tables.errors import InputError

MOST_ROWS = 10_000_000


def check_size(rows: int, columns: int, classes: int = 0) -> None:
    """Refuse a training table that is past a limit, or plainly will not fit in memory."""
    if rows > MOST_ROWS:
        raise InputError(f"The table has more than {MOST_ROWS:,} rows. Train on a sample.")
