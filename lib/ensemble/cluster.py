"""The same units of work on a Dask cluster."""

import threading
import uuid
from dataclasses import dataclass
from typing import Any

import distributed
import joblib
from joblib._dask import DaskDistributedBackend

from lib.ensemble.problem import Problem
from lib.ensemble.workers import MOST_THREADS, Workers

CONNECT_SECONDS = 5
FIRST_WORKER_SECONDS = 3600  # a batch queue may take long to start one

_fetched: dict[str, Problem] = {}  # on a worker: the tables of the run that it serves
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
        if not self.client.nthreads():
            print("Waiting for the cluster's first worker.", flush=True)
            self.client.wait_for_workers(1, timeout=FIRST_WORKER_SECONDS)
        super().__init__(sum(self.client.nthreads().values()))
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
        for name in self._published:
            self.client.unpublish_dataset(name)
        self.client.run(_forget, self._published, on_error="ignore")
        self.client.close()

    def _threads(self) -> int:
        return MOST_THREADS  # the cluster may grow

    def _parallel(self) -> joblib.Parallel:
        backend = DaskDistributedBackend(client=self.client, wait_for_workers_timeout=FIRST_WORKER_SECONDS)
        return _OnCluster(-1, backend, "generator_unordered", batch_size=1, pre_dispatch="all")


class _OnCluster(joblib.Parallel):
    """joblib runs jobs in the caller when it counts one worker; here they always go to the cluster."""

    def _initialize_backend(self) -> int:
        return max(2, super()._initialize_backend())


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
