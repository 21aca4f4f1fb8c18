"""Where units of work run: on this machine's cores, through joblib."""

import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from typing import Any, TypeVar

import joblib

from lib.ensemble.problem import Problem

T = TypeVar("T")
R = TypeVar("R")
MOST_THREADS = 256


class Workers:
    """Single-threaded processes, by default as many as the CPU quota allows."""

    def __init__(self, count: int | None = None) -> None:
        self.count = count or joblib.cpu_count()
        self._stopping = threading.Event()

    def map(self, function: Callable[..., R], jobs: Sequence[tuple[Any, ...]]) -> Iterator[tuple[int, R]]:
        """Yield each job's position and result as it finishes."""
        if not jobs:
            return
        self._check()
        calls = [joblib.delayed(_numbered)(index, function, *job) for index, job in enumerate(jobs)]
        for result in self._parallel()(calls):
            yield result
            self._check()

    def call(self, function: Callable[..., R], *arguments: Any) -> R:
        [(_, result)] = self.map(function, [arguments])
        return result

    def share(self, problem: Problem) -> Any:
        """What a job carries in place of its table."""
        return problem

    def side_by_side(self, function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
        """Run functions that mostly wait on `map`, enough at once to keep every worker busy."""
        self._stopping.clear()
        with ThreadPoolExecutor(self._threads()) as threads:
            futures = [threads.submit(function, item) for item in items]
            try:
                for future in as_completed(futures):
                    yield future.result()
            except BaseException:
                self._stopping.set()
                threads.shutdown(cancel_futures=True)
                self._stopping.clear()
                raise

    def close(self) -> None:
        """joblib keeps local processes warm, and ends them with the program."""

    def _threads(self) -> int:
        return 1 if self.count == 1 else min(2 * self.count, MOST_THREADS)  # one job runs in its caller

    def _parallel(self) -> joblib.Parallel:
        # joblib replaces a worker that has grown by 300 MB, which importing torch does. No job is lost.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs", UserWarning)
        backend = joblib.parallel.LokyBackend(inner_max_num_threads=1)
        return joblib.Parallel(self.count, backend, "generator_unordered", batch_size=1, max_nbytes=None)

    def _check(self) -> None:
        if self._stopping.is_set():
            raise CancelledError


def _numbered(index: int, function: Callable[..., R], *arguments: Any) -> tuple[int, R]:
    return index, function(*arguments)
