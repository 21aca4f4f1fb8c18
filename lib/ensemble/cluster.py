"""The same units of work on a Dask cluster."""

import sys
import threading
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Any

import distributed

from lib.ensemble import fitting
from lib.ensemble.families import FAMILIES
from lib.ensemble.problem import Problem
from lib.ensemble.recipes import RECIPES
from lib.ensemble.trainer import library_versions
from lib.ensemble.workers import Jobs, R, Workers
from lib.store import digest
from lib.tables.errors import InputError

CONNECT_SECONDS = 5
MOST_CALLERS = 256  # threads that wait for jobs: the cluster may grow
RESUME = "Finished fits are stored, and the same command resumes."

_fetched: dict[str, Problem] = {}  # on a worker: the tables of the runs that it serves
_fetching = threading.Lock()


class Cluster(Workers):
    def __init__(self, address: str) -> None:
        try:
            self.client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except OSError:
            raise ConnectionError(
                f"No Dask scheduler answered at {address} within {CONNECT_SECONDS} s. "
                "Start one, or give no scheduler, to use this machine."
            ) from None
        except ValueError as error:
            raise InputError(f"{address!r} is no address such as tcp://127.0.0.1:8786: {error}") from None
        # An adaptive cluster starts workers only for waiting jobs, so jobs are sent even if there is none.
        if not (threads := sum(self.client.nthreads().values())):
            print(f"The cluster at {address} has no worker yet. Jobs will wait for one.", file=sys.stderr)
        super().__init__(max(threads, 1))
        self._run = uuid.uuid4().hex
        self._published: set[str] = set()
        self._publishing = threading.Lock()

    def map(self, function: Callable[..., R], jobs: Jobs, *_: Any) -> Iterator[tuple[int, R]]:
        if self.client.status != "running":
            raise _scheduler_lost()
        software, finished = _software(function), SimpleQueue[distributed.Future]()
        waiting = {
            self.client.submit(_run_checked, software, function, *job, pure=False, priority=-index): index
            for index, job in enumerate(jobs)
        }
        try:
            for future in list(waiting):
                future.add_done_callback(finished.put)
            while waiting:
                self._check()  # or another job's error would wait for the whole queue, or for a worker
                with suppress(Empty):
                    future = finished.get(timeout=0.2)
                    yield waiting.pop(future), _result(future)
                    future.release()
        finally:
            for future in waiting:
                future.release()  # Dask drops a job that nobody waits for

    def share(self, problem: Problem) -> Any:
        """Leave the table with the scheduler, where it outlives any worker and waits for new ones."""
        name = f"metablend-{self._run}-{problem.key}"
        with self._publishing:
            if name not in self._published:
                self.client.publish_dataset(problem, name=name)
                self._published.add(name)
        return Published(name)

    def close(self) -> None:
        with self.client, suppress(OSError):  # a lost scheduler has been reported by the job that met it
            if self.client.status == "running":
                for name in self._published:
                    self.client.unpublish_dataset(name)
                self.client.run(_forget, self._published, on_error="ignore")

    def _threads(self) -> int:
        return MOST_CALLERS


def _result(future: distributed.Future) -> Any:
    try:
        return future.result()
    except distributed.KilledWorker as error:
        raise ConnectionError(
            f"One job lost {error.allowed_failures + 1} workers in a row, the last at "
            f"{error.last_worker.address}. They may be short of memory or wall time. {RESUME}"
        ) from None
    except (CancelledError, OSError):
        if future.status == "error":  # the job's own
            raise
        raise _scheduler_lost() from None


def _scheduler_lost() -> ConnectionError:
    return ConnectionError(f"The connection to the Dask scheduler was lost. {RESUME}")


def _software(function: Callable[..., Any]) -> str:
    """The declared versions of all that may decide a job's result."""
    steps = [sys.modules.get(function.__module__), fitting, *FAMILIES.values(), *RECIPES.values()]
    return digest(
        [getattr(step, "VERSION", 1) for step in steps], [library_versions(family) for family in FAMILIES]
    )


def _run_checked(software: str, function: Callable[..., Any], *arguments: Any) -> Any:
    """A result is stored under the caller's versions, so no others may compute it."""
    if software != _software(function):
        raise InputError(
            f"The worker at {distributed.get_worker().address} runs other code or library versions than "
            "this process. Restart the workers from the same checkout and environment."
        )
    return function(*arguments)


@dataclass(frozen=True)
class Published:
    name: str

    def fetch(self) -> Problem:
        with _fetching:
            if self.name not in _fetched:
                _fetched[self.name] = distributed.get_client().get_dataset(self.name)
                distributed.get_worker().log_event("metablend-tables", self.name)
            return _fetched[self.name]


def _forget(names: set[str]) -> None:
    for name in names:
        _fetched.pop(name, None)
