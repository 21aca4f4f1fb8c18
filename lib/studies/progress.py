"""Progress as plain lines, which read the same in a terminal, a log and a saved notebook."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")
SECONDS_BETWEEN_LINES = 10


def progress(items: Iterable[T], label: str, total: int) -> Iterator[T]:
    """Yield `items`, and now and then say how many have arrived: less often as a run grows long."""
    started = shown = time.monotonic()
    print(f"{label}: 0/{total}", flush=True)
    for done, item in enumerate(items, 1):
        now = time.monotonic()
        if done == total or now - shown >= max(SECONDS_BETWEEN_LINES, (now - started) / 10):
            print(f"{label}: {done}/{total} in {now - started:.0f} s", flush=True)
            shown = now
        yield item
