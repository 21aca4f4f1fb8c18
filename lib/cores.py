"""How many cores a study or a local language model may use, and how to keep a library to one."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

_limiting = threading.Lock()


def cpu_count() -> int:
    """This machine's CPU quota."""
    import joblib  # slow to import, and predicting a few rows needs no threads

    return joblib.cpu_count()


def allowed_cores() -> int:
    """WORKERS, or else this machine's CPU quota."""
    count = os.environ.get("WORKERS") or "0"
    if not count.isdecimal():
        raise ValueError(f"WORKERS must be a whole number, not {count!r}.")
    return int(count) or cpu_count()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """NumPy's matrix products keep to the calling thread, as the boosters do.

    The limit is the whole process's, so only the first thread to ask sets it, and that one lifts it.
    """
    with ExitStack() as stack:
        if _limiting.acquire(blocking=False):
            stack.callback(_limiting.release)
            stack.enter_context(_threadpools().limit(limits=1, user_api="blas"))
        yield


@cache
def _threadpools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
