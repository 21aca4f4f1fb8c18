"""The command as a process of its own, when its surroundings fail."""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from lib.automl.proposals import Proposals
from lib.ensemble.space import Space
from lib.store import generator
from tests.problems import table

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's limits")]
FIT = "fit t.csv --target y --out m.mb --configs c.json --no-portfolio --folds 2"


@pytest.fixture
def command(tmp_path):
    table("regression").to_csv(tmp_path / "t.csv")
    config = Space.named("tuned").sample("catboost", generator(0))
    (tmp_path / "c.json").write_text(Proposals("given", [config]).as_reply())

    def command(line, before="", **streams):
        code = f"import os, resource; from lib import cli\n{before}\ncli.main()"
        streams = streams or {"capture_output": True}
        return subprocess.run([sys.executable, "-c", code, *line.split()], cwd=tmp_path, text=True, **streams)

    return command


def test_a_closed_pipe_costs_no_model(command, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    assert command(FIT, stdout=writer, stderr=writer).returncode == 0
    done = command("predict m.mb t.csv --out -", stdout=writer, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (141, "")


@pytest.mark.parametrize(
    ("before", "message"),
    [
        ("resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))", "Is the disk full"),
        (
            "resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); cli.run = lambda given: os.abort()",
            "lack of memory",
        ),
    ],
)
def test_a_full_disk_or_a_learners_abort_gives_a_line(command, before, message):
    done = command(FIT, before)
    assert done.returncode == 1 and message in done.stderr and "Traceback" not in done.stderr


def test_predict_loads_nothing_that_only_training_needs(command, tmp_path, monkeypatch):
    saved = Path(__file__).with_name("version_1")
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    done = command(f"predict {saved}/binary.mb {saved}/rows.csv --proba --out p.csv")
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "scipy.sparse" in loaded
    assert not loaded & {"joblib", "sklearn.base", "numpy.f2py.f2py2e", "lib.ensemble.fitting"}
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "p.csv"), pd.read_csv(saved / "binary_proba.csv"))
