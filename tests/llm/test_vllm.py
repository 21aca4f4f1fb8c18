"""The launcher, on a program that plays vLLM."""

import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from jupyter_client.manager import start_new_kernel

from lib.llm import PromptTooLong, Request, ServerError, checkpoint, open_llm
from lib.llm.launcher import VllmServer, count_gpus
from lib.llm.spec import read_spec
from lib.store import Store

SPEC = {"backend": "vllm", "model": "HuggingFaceTB/SmolLM2-135M-Instruct", "retries": 0}
ROOT = Path(__file__).parents[2]
OWNER = f"""
import time
from lib.llm.launcher import VllmServer
from lib.llm.spec import read_spec
with VllmServer(read_spec({SPEC}), "model"):
    print("serving", flush=True)
    time.sleep(300)
"""


def program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


@pytest.fixture(autouse=True)
def starts(tmp_path, monkeypatch):
    """A machine with two GPUs and a vLLM. Returns a reader of the servers started so far."""
    stand_in = shlex.join([sys.executable, "-P", str(Path(__file__).with_name("stand_in.py"))])
    program(tmp_path / "my env/bin/vllm", f'exec {stand_in} "$@"')
    program(tmp_path / "bin/nvidia-smi", "echo 'GPU 0: A (UUID: GPU-a)'; echo 'GPU 1: A (UUID: GPU-b)'")
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    monkeypatch.setenv("VLLM", str(tmp_path / "my env"))
    monkeypatch.setenv("STARTS", str(tmp_path / "starts"))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (tmp_path / "starts").touch()
    return lambda: [json.loads(line) for line in (tmp_path / "starts").read_text().splitlines()]


def alive(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def all_end(start):
    deadline = time.monotonic() + 30
    while any(map(alive, start["pids"])) and time.monotonic() < deadline:
        time.sleep(0.05)
    return not any(map(alive, start["pids"]))


def launch(**changes):
    return VllmServer(read_spec(SPEC | changes), "model")


def test_the_server_gets_its_flags_and_stops_after_an_error(starts):
    with pytest.raises(ZeroDivisionError), launch(tensor_parallel=2, context_tokens=512) as server:
        (start,) = starts()
        assert all(map(alive, start["pids"]))
        raise ZeroDivisionError
    flags = {"--enable-prefix-caching", "--generation-config=vllm", "--host=127.0.0.1"}
    assert flags | {"--tensor-parallel-size=2", "--max-model-len=512"} <= set(start["arguments"])
    assert server.key not in str(start) and not server.log.exists() and all_end(start)


def test_a_server_that_dies_at_the_start_shows_the_cause_and_the_end_of_its_log(starts):
    with pytest.raises(ServerError, match=r"(?s)the cause\n\.\.\.\n.*line 99\n.*status 3") as caught:
        launch(serve_args=["--crash"]).__enter__()
    assert "line 50" not in str(caught.value) and all_end(starts()[0])


def test_a_server_that_never_gets_healthy_is_stopped(starts):
    with pytest.raises(ServerError, match=r"(?s)start_timeout.*loading weights"):
        launch(serve_args=["--stall"], start_timeout=3).__enter__()
    assert all_end(starts()[0])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_server_outlives_a_signalled_owner(starts, number):
    # A test run in the background inherits a SIGINT that is ignored.
    code = f"from signal import *; signal(SIGINT, default_int_handler)\n{OWNER}"
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, cwd=ROOT) as owner:
        assert b"serving\n" in owner.stdout
        owner.send_signal(number)
    assert all_end(starts()[0])


@pytest.mark.slow
@pytest.mark.parametrize("killed", [False, True])
def test_no_server_outlives_a_kernel(starts, killed):
    kernel, client = start_new_kernel(cwd=str(ROOT))
    try:
        cell = OWNER.split("with ")[0] + f"server = VllmServer(read_spec({SPEC}), 'model').__enter__()"
        assert client.execute_interactive(cell, timeout=60)["content"]["status"] == "ok"
        assert all(map(alive, starts()[0]["pids"]))
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=killed)
    assert all_end(starts()[0])


@pytest.mark.parametrize(("visible", "count"), [("", 0), ("-1", 0), ("1", 1), ("GPU-a,GPU-b", 2)])
def test_only_visible_gpus_count(monkeypatch, visible, count):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert count_gpus() == count


def test_too_few_gpus_and_a_missing_vllm_are_named(monkeypatch, tmp_path):
    with pytest.raises(ServerError, match=r"needs 4 NVIDIA .* 2 GPU"):
        launch(tensor_parallel=4)
    monkeypatch.setenv("VLLM", str(tmp_path / "absent"))
    with pytest.raises(ServerError, match="make vllm"):
        launch()


def test_no_gpu_is_said_before_any_download(monkeypatch, tmp_path):
    program(tmp_path / "bin/nvidia-smi", "exit 9")
    monkeypatch.setattr(checkpoint, "hf_hub_download", lambda *_, **__: pytest.fail("a download began"))
    with pytest.raises(ServerError, match="no GPU"), open_llm(SPEC | {"model": "absent/model"}) as llm:
        llm.ask([Request("hi")])


def test_make_installs_nothing_without_a_gpu(tmp_path):
    program(tmp_path / "bin/nvidia-smi", "exit 9")
    command = ["make", "-f", str(ROOT / "make/llm.mk"), "vllm", "VLLM=", "ANY_MACHINE=", "PYTHON=false"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode and "needs an NVIDIA GPU" in done.stderr and "venv" not in done.stdout


@pytest.mark.slow
def test_a_server_is_started_only_for_missing_replies(starts, tmp_path, monkeypatch):
    store, requests = Store(tmp_path / "cache"), [Request("b"), Request("a", chat=False)]
    with open_llm(SPEC, store) as llm:
        with pytest.raises(PromptTooLong, match="8,192"):
            llm.ask([Request("7" * 9000)])
        assert not starts()
        first = llm.ask(requests[:1]) + llm.ask(requests[1:])
    assert [reply.text for reply in first] == ["B", "A"] and all_end(starts()[0])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with open_llm(SPEC | {"tensor_parallel": 2}, store) as llm:
        assert llm.ask(requests) == first
    assert len(starts()) == 1


@pytest.mark.slow
def test_a_server_that_dies_midway_shows_its_log(starts):
    with open_llm(SPEC) as llm:
        with pytest.raises(ServerError, match="the engine is dead"):
            llm.ask([Request("die")])
        assert all_end(starts()[0])
        assert llm.ask([Request("again")])[0].text == "AGAIN"
