"""How many cores a study or a local language model may use."""

import os

import joblib


def allowed_cores() -> int:
    """WORKERS, or else this machine's CPU quota."""
    count = os.environ.get("WORKERS") or "0"
    if not count.isdecimal():
        raise ValueError(f"WORKERS must be a whole number, not {count!r}.")
    return int(count) or joblib.cpu_count()
