"""The same units of work on a Dask cluster."""

import threading
import uuid
from collections.abc import Callable, MutableSet
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import distributed
import joblib

from lib.ensemble.bagging import library_versions
from lib.ensemble.families import FAMILIES
from lib.ensemble.problem import Problem
from lib.ensemble.workers import MOST_THREADS, Workers
from lib.store import code_version, digest

CONNECT_SECONDS = 5
CODE_ON_WORKERS = (Path(__file__).parent, Path(__file__).parents[1] / "proposers" / "hebo.py")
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
                "Start one, or leave SCHEDULER empty to use this machine."
            ) from None
        except ValueError as error:
            raise ValueError(f"{address!r} is no address such as tcp://127.0.0.1:8786: {error}") from None
        # An adaptive cluster starts workers only for waiting jobs, so jobs are sent even if there is none.
        if not (threads := sum(self.client.nthreads().values())):
            print(f"The cluster at {address} has no worker yet. Jobs will wait for one.", flush=True)
        super().__init__(max(threads, 1))
        self._stopping: _Stop = _Stop()
        self._run = uuid.uuid4().hex
        self._published: set[str] = set()
        self._publishing = threading.Lock()

    def share(self, problem: Problem) -> Any:
        """Leave the table with the scheduler, where it outlives any worker and waits for new ones."""
        name = f"metablend-{self._run}-{problem.fingerprint}"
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
        return MOST_THREADS  # the cluster may grow

    def _parallel(self) -> joblib.Parallel:
        backend = _Backend(self.client, self._stopping)
        return joblib.Parallel(-1, backend, "generator_unordered", batch_size=1, pre_dispatch="all")


class _Stop(threading.Event):
    """Setting it withdraws every job. Or else an error would wait for the whole queue, or for a worker."""

    def __init__(self) -> None:
        super().__init__()
        self.jobs: MutableSet[distributed.Future] = set()

    def set(self) -> None:
        super().set()
        for job in list(self.jobs):
            job.release()


class _Backend(joblib.ParallelBackendBase):
    """joblib's own Dask back end waits for ever on a job that Dask gives up, and cancels none."""

    supports_retrieve_callback = True

    def __init__(self, client: distributed.Client, stop: _Stop) -> None:
        super().__init__(nesting_level=0)
        self.client, self.stop = client, stop
        self.unfinished: set[distributed.Future] = set()

    def effective_n_jobs(self, n_jobs: int) -> int:
        return 2  # told 1, joblib would run the jobs in the caller

    def submit(self, func: Callable[[], Any], callback: Any = None) -> distributed.Future:
        if self.client.status != "running":
            raise _scheduler_lost()
        future = self.client.submit(_run_checked, func, _software(), pure=False)
        self.unfinished.add(future)
        self.stop.jobs.add(future)
        future.add_done_callback(self.stop.jobs.discard)
        future.add_done_callback(callback)
        if self.stop.is_set():
            raise CancelledError
        return future

    def retrieve_result_callback(self, future: distributed.Future) -> Any:
        self.unfinished.discard(future)
        try:
            return future.result()
        except distributed.KilledWorker as error:
            raise RuntimeError(
                f"One job lost {error.allowed_failures + 1} workers in a row, the last at "
                f"{error.last_worker.address}. They may be short of memory or wall time. {RESUME}"
            ) from None
        except (CancelledError, OSError):
            if future.status == "error" or self.stop.is_set():  # the job's own error, or our doing
                raise
            raise _scheduler_lost() from None

    def abort_everything(self, ensure_ready: bool = True) -> None:
        for future in self.unfinished.copy():
            future.release()  # Dask drops a job that nobody waits for


def _scheduler_lost() -> ConnectionError:
    return ConnectionError(f"The connection to the Dask scheduler was lost. {RESUME}")


def _software() -> str:
    """Its parts are read once in a process, so a worker that outlives an edit goes on naming the old code."""
    return digest(code_version(*CODE_ON_WORKERS), [library_versions(family) for family in FAMILIES])


def _run_checked(job: Callable[[], Any], software: str) -> Any:
    """A result is stored under the caller's versions, so no others may compute it."""
    if software != _software():
        raise RuntimeError(
            f"The worker at {distributed.get_worker().address} runs other code or library versions than "
            "this process. Restart the workers from the same checkout and environment."
        )
    return job()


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
