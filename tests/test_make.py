"""Make's rules, on a copy of the project whose `python` only notes which notebook it was asked to run."""

import os
import shutil
import subprocess
import sys

import pytest

from lib.studies.run import ROOT

pytestmark = pytest.mark.slow
EVERY = sorted(file.stem[:2] for file in ROOT.glob("notebooks/[0-9]*.ipynb"))


@pytest.fixture
def project(tmp_path):
    for name in ("lib", "make", "notebooks", "params", "scripts"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / ".venv/bin").mkdir(parents=True)
    (tmp_path / ".venv/bin/python").write_text('#!/bin/sh\necho "ran $3"\n')
    (tmp_path / ".venv/bin/python").chmod(0o755)
    (tmp_path / ".venv/.metablend-ready").touch()
    return tmp_path


def make(project, *arguments):
    command = ["make", f"PYTHON={sys.executable}", *arguments]
    environment = {"PATH": os.environ["PATH"]}
    return subprocess.check_output(command, cwd=project, env=environment, text=True)


def ran(project, *arguments):
    return [line[4:6] for line in make(project, *arguments).splitlines() if line.startswith("ran ")]


def test_a_change_reruns_what_depends_on_it_and_nothing_else(project):
    def after_editing(name):
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        with (project / name).open("a") as file:
            file.write("\n")
        return ran(project, "all")

    assert ran(project, "all") == EVERY
    assert ran(project, "all") == []
    assert after_editing("params/quick/06_blending.yaml") == ["06", "07", "08", "09", "14"]
    assert after_editing("lib/proposers/templates/system.md") == ["00", "05", "06", "07", "08", "09", "14"]
    assert after_editing("lib/studies/ridge/theory.py") == ["01", "02", "14"]
    assert after_editing("data/mmlu/test/anatomy_test.csv") == ["13", "14"]
    assert ran(project, "05_llm_prompting", "PROFILE=full") == ["03", "04", "05"]


def test_clean_cache_removes_fits_and_keeps_replies(project):
    for section in ("fits", "replies"):
        (project / ".cache" / section).mkdir(parents=True)
    make(project, "clean-cache")
    assert [path.name for path in (project / ".cache").iterdir()] == ["replies"]


def test_bare_make_prints_help(project):
    assert "test-fast" in make(project) and ran(project) == []
