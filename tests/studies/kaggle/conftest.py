import io
import os
import socket
import sys
import threading

import numpy as np
import pytest
from kagglesdk import kaggle_env

from lib.studies.benchmark.protocol import Benchmark, Protocol
from lib.studies.kaggle import commands, leaderboard, sending
from tests.studies.kaggle import made_up
from tests.studies.kaggle.stand_in import TOKEN, StandIn
from tests.studies.kaggle.tiny_benchmark import TASKS, run_benchmark


@pytest.fixture(autouse=True)
def kaggle(tmp_path, monkeypatch):
    """Every test here has the stand-in for its only host, an empty home folder and a made-up token."""
    server = StandIn()
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    for environment in kaggle_env.KaggleEnv:
        monkeypatch.setitem(kaggle_env._env_to_endpoint, environment, server.url)
    resolve = socket.getaddrinfo

    def stand_in_only(host, port, *rest, **options):
        assert (host, port) == server.server_address, "a test tried another host than the stand-in"
        return resolve(host, port, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", stand_in_only)
    for name in list(os.environ):
        if name.startswith(("KAGGLE_", "XDG_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    folders = {"HOME": "home", "DATA_DIR": "data", "CACHE_DIR": "cache", "OUTPUT_DIR": "outputs"}
    settings = {"KAGGLE_API_TOKEN": TOKEN, "WORKERS": "1", "SCHEDULER": "", "LEDGER_DIR": "", "BASE_DIR": ""}
    for name, value in (settings | {name: tmp_path / each for name, each in folders.items()}).items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(sending, "POLL_SECONDS", 0)
    monkeypatch.setattr(sending, "POLLS", 2)
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def command(capsys):
    """Run a command, and return what it printed. A failure is a SystemExit with its message."""

    def command(*arguments):
        capsys.readouterr()
        commands.main([*arguments, "--profile=tiny"])
        return capsys.readouterr().out

    return command


@pytest.fixture
def protocol():
    return Protocol(
        suite="kaggle",
        max_rows=90,
        holdout_share=0.2,
        max_holdout_rows=None,
        folds=2,
        repeats=1,
        split_seed=0,
        cost_limit=1,
        deadline=60,
        blend_steps=5,
        describe_with="lib.tables.metadata:describe",
    )


@pytest.fixture
def benchmark(run, protocol):
    for task in TASKS:
        made_up.write(task, run.data)
        leaderboard.save(task, run.data, np.arange(task.teams) / task.teams)
    run_benchmark(run, protocol)
    return Benchmark.open(run)


@pytest.fixture
def submit(command, monkeypatch):
    def submit(*filters, answer="yes\n"):
        monkeypatch.setattr(sys, "stdin", io.StringIO(answer))
        return command("submit", *filters)

    return submit
