"""A real scheduler and real worker processes, all on 127.0.0.1."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing, contextmanager

import numpy as np
import pandas as pd
import pytest

from lib.ensemble import trainer as training
from lib.ensemble.problem import Problem
from lib.ensemble.space import Config, Space
from lib.ensemble.trainer import Trainer
from lib.ensemble.workers import Workers
from lib.estimators import MetaBlendClassifier, load
from lib.proposers import search
from lib.proposers.base import run_proposer
from lib.store import Store
from lib.studies.benchmark.protocol import study_workers
from lib.studies.run import ROOT
from tests.automl.fixtures import CHEAP
from tests.problems import table

pytestmark = pytest.mark.slow

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
SETTINGS = {"OMP_NUM_THREADS": "1", "DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "1"}
CONFIGS = [Config("lgbm", {"n_estimators": 20}), Config("xgboost", {"n_estimators": 20})]


def until(condition):
    for _ in range(3000):
        if value := condition():
            return value
        time.sleep(0.05)
    raise TimeoutError


class Processes:
    def __init__(self, folder):
        self.folder, self.started = folder, []
        file = folder / "scheduler.json"
        self.scheduler = self.start("dask_scheduler", "--port", "0", "--scheduler-file", file)
        until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def start(self, module, *arguments):
        command = [sys.executable, "-m", f"distributed.cli.{module}", *map(str, arguments), *LOOPBACK]
        environment = os.environ | SETTINGS | {"DASK_TEMPORARY_DIRECTORY": str(self.folder)}
        self.started.append(subprocess.Popen(command, env=environment, cwd=ROOT))
        return self.started[-1]

    def add_worker(self):
        return self.start("dask_worker", self.address, "--nthreads", "1", "--no-nanny")

    def fill(self, cluster, workers=2):
        alive = [process for process in self.started[1:] if process.poll() is None]
        for _ in range(workers - len(alive)):
            self.add_worker()
        until(lambda: len(cluster.client.nthreads()) == workers)


@contextmanager
def running(folder):
    processes = Processes(folder)
    try:
        yield processes
    finally:
        for process in processes.started:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def processes(tmp_path_factory):
    with running(tmp_path_factory.mktemp("dask")) as processes:
        yield processes


@pytest.fixture
def cluster(processes, monkeypatch):
    monkeypatch.setenv("SCHEDULER", processes.address)
    with closing(study_workers()) as cluster:
        processes.fill(cluster)
        yield cluster


@pytest.fixture(scope="module")
def problem():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=150), "colour": rng.choice(list("rgb"), 150)})
    target = frame["x"] + frame["colour"].eq("r") + rng.normal(size=150) > 0.5
    return Problem.of(frame[:120], target[:120], frame[120:], "binary", "nll", folds=4)


def assert_same(trials, expected):
    assert [trial.status for trial in trials] == ["trained"] * len(expected)
    for trial, local in zip(trials, expected, strict=True):
        assert trial.config == local.config
        np.testing.assert_array_equal(trial.out_of_fold, local.out_of_fold)
        np.testing.assert_array_equal(trial.queries, local.queries)


def killing(processes, folder, times):
    """A fit that takes its worker with it the first `times` that a second fold is tried."""
    fit_shared, ours = training._fit_shared, [process.pid for process in processes.started[1:]]

    def fit_or_die(table, config, fit, *rest):
        if config.family == "lgbm" and fit == 1 and len(list(folder.glob("killed-*"))) < times:
            assert os.getpid() in ours
            (folder / f"killed-{os.getpid()}").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return fit_shared(table, config, fit, *rest)

    return fit_or_die


def test_results_equal_the_local_ones_and_a_worker_fetches_a_table_once(cluster, problem):
    configs = [*CONFIGS, Config("catboost", {"n_estimators": 20}), Config("skmlp", {"layers": "8"})]
    trials = [trial for half in (configs[:2], configs[2:]) for trial in Trainer(cluster).train(problem, half)]
    assert_same(trials, Trainer(Workers(1)).train(problem, configs))
    fetches = Counter(name for _, name in cluster.client.get_events("metablend-tables"))
    assert 1 <= fetches[cluster.share(problem).name] <= 2  # for 16 fits


def test_searches_side_by_side_equal_the_local_ones(cluster, problem):
    # With two hyperparameters, HEBO's fourth suggestion comes from its model.
    space = Space({"lgbm": {"n_estimators": [5, 10, 15, 20, 30], "max_depth": [1, 2, 3, 4]}})

    def searches(workers):
        trainer = Trainer(workers)

        def one(budget):
            proposer = search.Search(space, search.only("lgbm"), budget, f"search {budget}", trainer)
            return run_proposer(proposer, problem, trainer)

        shorter, longer = sorted(workers.side_by_side(one, [4, 2]), key=len)
        return shorter + longer

    assert_same(searches(cluster), searches(Workers(1)))


def test_a_job_runs_on_a_worker_and_its_error_arrives(cluster, processes, tmp_path):
    assert cluster.call(os.getpid) in [process.pid for process in processes.started]
    with pytest.raises(FileNotFoundError, match="absent"):
        cluster.call(os.stat, tmp_path / "absent")


def test_closing_frees_the_tables(cluster, problem):
    with closing(study_workers()) as other:
        Trainer(other).train(problem, CONFIGS[:1])
        assert len(cluster.client.list_datasets()) == 1
    assert not cluster.client.list_datasets()
    held = cluster.client.run(lambda: len(sys.modules["lib.ensemble.cluster"]._fetched))
    assert set(held.values()) == {0}


def test_a_worker_with_other_software_is_refused(cluster, problem, monkeypatch, tmp_path):
    monkeypatch.setattr("lib.ensemble.cluster.library_versions", lambda family: ["0.1"])
    with pytest.raises(ValueError, match="other code or library versions"):
        Trainer(cluster, Store(tmp_path)).train(problem, CONFIGS)
    assert not list(tmp_path.iterdir())


def test_results_are_the_same_when_a_worker_is_killed(cluster, processes, problem, monkeypatch, tmp_path):
    expected = Trainer(Workers(1)).train(problem, CONFIGS)
    monkeypatch.setattr(training, "_fit_shared", killing(processes, tmp_path, times=1))
    assert_same(Trainer(cluster).train(problem, CONFIGS), expected)
    assert len(list(tmp_path.glob("killed-*"))) == len(cluster.client.nthreads()) == 1


def test_a_users_fit_survives_a_killed_worker_and_is_the_local_model(
    cluster, processes, monkeypatch, tmp_path
):
    rows = table("binary")
    X, y, model = (
        rows.drop(columns="y"),
        rows["y"],
        MetaBlendClassifier(configs=list(CHEAP.values()), use_portfolio=False),
    )
    expected = model.fit(X, y).predict_proba(X)
    monkeypatch.setattr(training, "_fit_shared", killing(processes, tmp_path, times=1))
    model.set_params(scheduler=processes.address).fit(X, y).save(tmp_path / "model.mb")
    np.testing.assert_array_equal(load(tmp_path / "model.mb").predict_proba(X), expected)
    assert len(list(tmp_path.glob("killed-*"))) == 1


def test_lost_workers_are_no_failure_of_the_model(cluster, processes, problem, monkeypatch, tmp_path):
    expected, trainer = Trainer(Workers(1)).train(problem, CONFIGS[:1]), Trainer(cluster, Store(tmp_path))
    processes.fill(cluster, 3)  # one must survive: a result that died with its worker is waited for
    monkeypatch.setattr(training, "_fit_shared", killing(processes, tmp_path, times=2))
    with pytest.raises(ConnectionError, match="lost 2 workers"):
        trainer.train(problem, CONFIGS[:1])
    assert len(cluster.client.nthreads()) == 1
    assert_same(trainer.train(problem, CONFIGS[:1]), expected)


def test_with_no_worker_an_error_is_not_held_up_and_a_dead_scheduler_is_one(tmp_path, monkeypatch, capsys):
    with running(tmp_path) as processes:
        monkeypatch.setenv("SCHEDULER", processes.address)
        with closing(study_workers()) as cluster:
            assert "no worker yet" in capsys.readouterr().err

            def work(role):
                if role == "wait":
                    return cluster.call(os.getpid)
                until(lambda: cluster.client.futures)
                return processes.scheduler.kill() if role == "kill" else 1 / 0

            with pytest.raises(ZeroDivisionError):
                list(cluster.side_by_side(work, ["wait", "fail"]))
            until(lambda: not cluster.client.futures)  # Dask releases a job in its own thread
            with pytest.raises(ConnectionError, match="scheduler was lost"):
                list(cluster.side_by_side(work, ["wait", "kill"]))


def test_an_unreachable_scheduler_is_a_clear_error(monkeypatch):
    monkeypatch.setattr("lib.ensemble.cluster.CONNECT_SECONDS", 1)
    with socket.socket() as closed:  # bound, so that nothing else can listen there
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        monkeypatch.setenv("SCHEDULER", address)
        with pytest.raises(ConnectionError, match=f"No Dask scheduler answered at {address} within 1 s"):
            study_workers()


def test_an_address_without_a_port_is_a_clear_error(monkeypatch):
    monkeypatch.setenv("SCHEDULER", "127.0.0.1")
    with pytest.raises(ValueError, match="is no address such as"):
        study_workers()


def test_without_an_address_dask_is_not_imported():
    script = """if True:
        import sys
        from lib.studies.benchmark.protocol import study_workers
        assert study_workers().call(abs, -1) == 1
        print([name for name in ("dask", "distributed") if name in sys.modules])
    """
    environment = os.environ | {"SCHEDULER": "", "WORKERS": "1"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, cwd=ROOT, text=True)
    assert printed.strip() == "[]"
