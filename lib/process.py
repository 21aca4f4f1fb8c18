"""Process-wide changes, which the command may make because the process is its own."""

import gc
import os
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import LazyLoader
from typing import Any

LEARNERS = ("lightgbm", "xgboost", "catboost")
# The learners import these, where installed, for wrappers, plots and clusters that the command never uses.
THEIR_EXTRAS = {"sklearn", "dask", "polars", "matplotlib", "graphviz", "plotly"}
THEIR_EXTRAS |= {"IPython", "ipywidgets", "traitlets", "xgboost.sklearn", "lightgbm.sklearn"}
# SciPy, which every booster imports, runs `from numpy import *` and so loads these without using them.
RARELY_USED = ("numpy.f2py", "numpy.testing", "numpy.polynomial", "numpy.fft")
LESS_MEMORY = "Use fewer rows, columns or --threads, or allow more memory."


class LeanLearners:
    """An import hook that tells the learners, and nobody else, that their optional extras are absent.

    Those take longer to import than a small table takes to predict.
    """

    def find_spec(self, name: str, *_: Any) -> None:
        if name in THEIR_EXTRAS:
            callers = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(None))
            if any(caller.partition(".")[0] in LEARNERS for caller in callers):
                raise ModuleNotFoundError(
                    f"The metablend command does not load {name} for a learner.", name=name
                )


class DeferredModules:
    """An import hook that puts off running the `RARELY_USED` modules until something in them is used."""

    def find_spec(self, name: str, path: Any = None, *_: Any) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in RARELY_USED else None
        if spec and spec.loader:
            spec.loader = LazyLoader(spec.loader)
        return spec


def tune_for_prediction() -> None:
    """Shorten the start of a command that trains nothing. It must come before NumPy is imported."""
    sys.meta_path.insert(0, DeferredModules())
    # The libraries' idle threads sleep at once, instead of spinning while they wait for work.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


@contextmanager
def collector_paused() -> Iterator[None]:
    """For imports, which make many objects and little garbage."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        # Together these move all objects to the oldest generation, so the next collection skips them.
        gc.freeze()
        gc.unfreeze()
        if enabled:
            gc.enable()


def learners_are_lean() -> bool:
    return any(isinstance(finder, LeanLearners) for finder in sys.meta_path)


def leave_a_watcher() -> None:
    """Fork, and do the work in the child while the parent waits.

    A learner that runs out of memory ends it at once, and the parent says why.
    """
    parent_lives, lifeline = os.pipe()
    if not (child := os.fork()):
        os.close(lifeline)
        # Ctrl-C reaches both processes, so the child heeds only the copy that the parent passes on.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGUSR1, signal.default_int_handler)
        threading.Thread(target=_end_with_the_parent, args=[parent_lives], daemon=True).start()
        return
    signal.signal(signal.SIGINT, lambda *_: os.kill(child, signal.SIGUSR1))
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    # 127 is the C library's way to fail when it cannot give a thread its memory.
    if -status in (signal.SIGABRT, signal.SIGKILL, signal.SIGSEGV, signal.SIGBUS) or status == 127:
        print(
            f"metablend: The work was ended, most likely for lack of memory. {LESS_MEMORY}", file=sys.stderr
        )
        status = 1
    os._exit(status if status >= 0 else 128 - status)


def _end_with_the_parent(pipe: int) -> None:
    os.read(pipe, 1)  # returns once the parent's end is closed
    os._exit(1)
