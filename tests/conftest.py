import copy
import os
import shutil
import subprocess
import sys

import matplotlib
import pytest
import yaml
from hypothesis import settings

from lib.store import Store
from lib.studies.run import ROOT, Run
from tests.toy_project import Project

matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    """Files that the project cannot ship: Kaggle's, MMLU and the authors' metadata."""
    folder = ROOT / (os.environ.get("REFERENCE_DIR") or "../shared/data")
    if not folder.is_dir():
        pytest.skip("needs the reference data; name its folder in REFERENCE_DIR")
    return folder.resolve()


@pytest.fixture
def run(tmp_path):
    return Run("99_test", "tiny", tmp_path / "outputs", tmp_path / "data", Store(tmp_path / "cache"))


@pytest.fixture(scope="session")
def notebook_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("notebooks")


@pytest.fixture(scope="session")
def run_notebook(notebook_folder):
    """Run a notebook as make does, with `quick`'s parameters changed as given. Returns its Run."""
    outputs, data, cache = (notebook_folder / name for name in ("outputs", "data", "cache"))

    def run_notebook(notebook, **changes):
        quick = yaml.safe_load((ROOT / "params/quick" / f"{notebook}.yaml").read_text())
        file = notebook_folder / f"{notebook}.yaml"
        file.write_text(yaml.safe_dump(quick | {"profile": "tiny"} | changes))
        folders = {"OUTPUT_DIR": str(outputs), "DATA_DIR": str(data), "CACHE_DIR": str(cache)}
        command = [sys.executable, "-m", "lib.studies.execute", notebook, str(file)]
        done = subprocess.run(command, env=os.environ | folders, capture_output=True, text=True, cwd=ROOT)
        assert done.returncode == 0, done.stdout + done.stderr
        return Run(notebook, "tiny", outputs, data, Store(cache))

    return run_notebook


@pytest.fixture(scope="session")
def made_toy_project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("toy"))
    assert project.ran("all") == ["01", "05", "06", "14"]
    return project


@pytest.fixture
def toy_project(made_toy_project, tmp_path):
    """A copy, after `make all`."""
    project = copy.copy(made_toy_project)
    project.root = shutil.copytree(made_toy_project.root, tmp_path / "project")
    return project
