"""Where units of work run: on this machine's processes or threads, or on a cluster."""

import importlib
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from importlib.util import find_spec
from itertools import chain
from typing import Any, TypeVar

import joblib
from threadpoolctl import threadpool_limits

from lib.cores import one_blas_thread
from lib.ensemble.fitting import forget_folds
from lib.ensemble.problem import Problem
from lib.process import learners_are_lean
from lib.tables.errors import InputError

T = TypeVar("T")
R = TypeVar("R")
Jobs = Sequence[tuple[Any, ...]]


class Workers:
    """Single-threaded processes, by default as many as the CPU quota allows."""

    def __init__(self, count: int | None = None) -> None:
        self.count = count or joblib.cpu_count()
        self._stopping = threading.Event()

    def map(self, function: Callable[..., R], jobs: Jobs, *_: Any) -> Iterator[tuple[int, R]]:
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
        return 1 if self.count == 1 else 2 * self.count  # one job runs in its caller

    def _parallel(self) -> joblib.Parallel:
        # joblib replaces a worker that has grown by 300 MB, which importing torch does. No job is lost.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs", UserWarning)
        backend = joblib.parallel.LokyBackend(inner_max_num_threads=1)
        return joblib.Parallel(self.count, backend, "generator_unordered", batch_size=1, max_nbytes=None)

    def _check(self) -> None:
        if self._stopping.is_set():
            raise CancelledError


class Threads(Workers):
    """For one table: the learners release the interpreter's lock, and a new process's imports
    outlast most fits.
    """

    def map(
        self,
        function: Callable[..., R],
        jobs: Jobs,
        imports: Sequence[Sequence[str]] = (),
        hurry: Callable[[], Any] = bool,
    ) -> Iterator[tuple[int, R]]:
        """Threads also need the modules that each job `imports`, and a way to `hurry` after an error."""
        with one_blas_thread(), ExitStack() as limits, ThreadPoolExecutor(self.count) as pool:
            try:
                futures, imported = [], set[str]()

                def load(modules: Iterable[str]) -> None:
                    for module in (each for each in modules if each not in imported):
                        imported.add(importlib.import_module(module).__name__)
                        if module == "scipy.optimize":  # it brings a BLAS of its own
                            limits.enter_context(threadpool_limits(1, "blas"))

                # A running learner looks in sys.modules for the likes of Polars, which may be half loaded.
                load(() if learners_are_lean() else chain.from_iterable(imports))
                for index, job in enumerate(jobs):
                    # On one thread, where they cannot deadlock, while the first fits run.
                    load(imports[index] if imports else ())
                    futures.append(pool.submit(_numbered, index, function, *job))
                yield from (future.result() for future in as_completed(futures))
            except BaseException:
                hurry()
                pool.shutdown(cancel_futures=True)
                raise

    def close(self) -> None:
        forget_folds()


def open_workers(scheduler: str | None, local: Workers) -> Workers:
    """The Dask cluster at that address, or else the `local` workers."""
    if not scheduler:
        return local
    if not find_spec("distributed"):
        raise InputError("A cluster needs Dask. In the clone, run: pip install '.[cluster]'")
    from lib.ensemble.cluster import Cluster

    return Cluster(scheduler)


def _numbered(index: int, function: Callable[..., R], *arguments: Any) -> tuple[int, R]:
    return index, function(*arguments)
