"""The research tutorial and the README's make commands, on tiny tables and toy notebooks."""

import json
import os
import re
import shlex
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

from lib.studies import run as runs
from lib.studies.contestants import commands
from lib.studies.notebook import ROOT
from tests.pages import examples

MAKE = ["make", f"ENV={sys.prefix}", f"--old-file={sys.prefix}/.metablend-ready"]


@pytest.fixture
def make(base, toy_project, tmp_path, monkeypatch):
    """Carry out a make command, with the tiny benchmark in the place of `quick`'s."""
    real = runs.open_run

    def open_run(notebook, profile):
        return replace(base, notebook=notebook) if profile == "quick" else real(notebook, profile)

    for module in (runs, commands):
        monkeypatch.setattr(module, "open_run", open_run)
    monkeypatch.setattr(commands.make, "update", lambda *_: None)  # `base` has its baselines
    monkeypatch.setattr(commands, "redraw", lambda run: None)  # tests/test_notebooks.py draws them
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.delenv("OUTPUT_DIR", raising=False)
    monkeypatch.chdir(tmp_path)

    def make(line):
        program, *words = line.split()
        recipe = toy_project.make("--dry-run", *words)
        assert program == "make" and "***" not in recipe, recipe
        if words[0] == "plan":  # of the real `quick`, before anything has run
            words = [word.replace("=", f"={tmp_path}/") for word in (*words, "OUTPUT_DIR=empty")]
            assert b"04_context_blends is stale" in subprocess.check_output([*MAKE, *words], cwd=ROOT)
        elif commands.__name__ in recipe:
            given = dict(word.split("=") for word in words[1:])["CONTESTANT"]
            commands.main(shlex.split(recipe.partition(commands.__name__)[2].replace("$CONTESTANT", given)))
        elif words not in (["test"], ["lab"]):  # `make test` is this very run, and `lab` has its own test
            toy_project.ran(*words)

    return make


def test_the_tutorial_and_the_readme_work_as_written(make, base, capsys):
    names = {}
    for language, code in examples("docs/tutorial-research.md"):
        if language == "yaml":
            Path("mine.yaml").write_text(code)
        else:
            exec(code, names) if language == "python" else make(code)
    assert names["gap"]["pairs"] == len(names["by_task"]) and len(names["regrets"])
    assert len(names["mine"]) == 3 and names["mine"]["relative_loss"].notna().all()
    assert "relative loss" in capsys.readouterr().out and not base.find_tables("contestants/*/scores")

    for _, code in examples("README.md"):
        if code.startswith("make "):
            make(code)
    assert base.find_tables("contestants/*/scores") == ["contestants/two-boosters/scores"]


@pytest.mark.slow
def test_make_lab_serves_the_notebooks_and_the_pages_that_they_link_to(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = dict(ip="127.0.0.1", port=port, port_retries=0, allow_root=True, open_browser=False)
    config = {"ServerApp": settings, "LabApp": {"open_browser": False}}
    (tmp_path / "jupyter_server_config.json").write_text(json.dumps(config))
    variables = {"JUPYTER_CONFIG_DIR": tmp_path, "JUPYTER_RUNTIME_DIR": tmp_path, "JUPYTER_TOKEN": "test"}
    lab = subprocess.Popen([*MAKE, "lab"], cwd=ROOT, env=os.environ | variables, start_new_session=True)

    def served(path):
        while lab.poll() is None:
            with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
                url = f"http://127.0.0.1:{port}/api/contents/{path}?token=test&content=0"
                return json.load(build_opener(ProxyHandler({})).open(url))["path"]
            time.sleep(0.1)
        pytest.fail("JupyterLab has stopped")

    try:
        texts = "".join(file.read_text("utf-8") for file in ROOT.glob("notebooks/*.ipynb"))
        for path in {"notebooks", *re.findall(r"\]\(\.\./([^)#]+)", texts)}:
            assert served(path) == path
    finally:
        with suppress(ProcessLookupError):
            os.killpg(lab.pid, signal.SIGTERM)
        lab.wait()
