"""How the commands behind make's targets end."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def plain_exits(*errors: type[Exception], prefix: str = "") -> Iterator[None]:
    """End with a message and no traceback on `errors`, Ctrl-C and SIGTERM, once the block has cleaned up."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except errors as error:
        sys.exit(f"{prefix}{error}")
    except KeyboardInterrupt:
        sys.exit("Stopped. The same command goes on from here.")
