"""make, papermill and JupyterLab share one record of what is stale."""

import shutil
import sys

import pytest

from tests.toy_project import ASK, BLEND, CELLS, DECLARATION, FIGURES, RIDGE, Project, opening

pytestmark = pytest.mark.slow


@pytest.fixture
def project(toy_project):
    assert toy_project.ran("all") == []
    return toy_project


def test_a_comment_reruns_nothing(project):
    project.edit("lib/toy.py", "VERSION", '"""Words."""\nVERSION')
    project.edit(f"params/quick/{ASK}.yaml", "seeds: 2", "seeds: 2  # a few")
    project.edit(f"notebooks/{BLEND}.ipynb", "import pandas as pd", "import pandas as pd  # tables")
    assert project.ran("all") == []


@pytest.mark.parametrize(
    ("file", "old", "new", "rerun"),
    [
        (f"params/quick/{ASK}.yaml", "seeds: 2", "seeds: 1", ["05", "06", "14"]),
        (f"params/quick/{ASK}.yaml", "rate: 0.5", "rate: 0.1", ["05"]),  # its tables come out the same
        ("template.md", "Choose", "Pick", ["05", "06", "14"]),
        ("lib/toy.py", "1", "2", ["01"]),
        (f"notebooks/{RIDGE}.ipynb", "[1]", "[2]", ["01", "14"]),
        (f"outputs/quick/tables/{BLEND}/scores.csv", "Choose", "by hand", ["06"]),
    ],
)
def test_a_change_reruns_just_what_depends_on_it(project, file, old, new, rerun):
    project.edit(file, old, new)
    assert project.ran("all") == rerun
    assert project.ran("all") == []


def test_new_data_reruns_its_notebook_and_absent_data_does_not(project):
    project.write("data/toy/a/train.csv", "1")
    assert project.ran("all") == ["01"]
    shutil.rmtree(project.root / "data")
    assert project.ran("all") == []


def test_make_sees_what_papermill_did(project):
    assert "unknown" not in project.papermill(ASK, "-p", "seeds", "1")
    assert "`seeds` was 1" in project.make(BLEND)
    assert project.ran("all") == []


def test_a_notebook_that_reads_a_stale_table_says_what_to_run(project):
    project.edit(f"params/quick/{ASK}.yaml", "seeds: 2", "seeds: 1")
    project.run_all(ASK, DECLARATION.replace("= 2", "= 1"))
    said = project.run_all(FIGURES)
    assert f"tables/{ASK}/proposals.csv has changed. Run `make {BLEND} PROFILE=quick`" in said
    assert project.ran("all") == ["06", "14"]


def test_a_run_that_stopped_halfway_is_run_again(project):
    project.edit("template.md", "Choose", "Pick")
    project.lab(DECLARATION, opening(ASK), *CELLS[ASK][:-1])
    assert project.ran(ASK) == ["05"]


def test_a_cell_that_only_imports_does_not_keep_its_notebook_stale(project):
    project.write_notebook(RIDGE, [DECLARATION, opening(RIDGE), "from math import pi", *CELLS[RIDGE]])
    assert project.ran(RIDGE) == ["01"]
    assert project.ran(RIDGE) == []


def test_a_changed_value_takes_effect_in_the_next_cell_and_is_recorded(project):
    project.lab(DECLARATION, opening(ASK), CELLS[ASK][0], DECLARATION.replace("= 2", "= 5"), *CELLS[ASK][1:])
    tables = project.root / "outputs/quick/tables" / ASK
    assert len((tables / "proposals.csv").read_text().splitlines()) == 1 + 5
    assert '"seeds": 5' in (tables / "run.json").read_text()


@pytest.mark.parametrize("typo", [DECLARATION.replace("seeds", "seed"), DECLARATION + "\nseed = 3"])
@pytest.mark.parametrize("way", ["fresh kernel", "used kernel", "saved"])
def test_a_typo_in_the_parameters_cell_is_named(project, typo, way):
    before, rest = project.tables(), [opening(ASK), *CELLS[ASK]]
    if way == "saved":
        project.write_notebook(ASK, [typo, *rest])
    said = project.lab(*[DECLARATION, opening(ASK)] * (way == "used kernel"), typo, *rest)
    assert "Unknown parameter 'seed'. Did you mean 'seeds'?" in said and project.tables() == before


def test_papermill_cannot_slip_a_typo_in(project):
    assert "Did you mean 'seeds'?" in project.papermill(ASK, "-p", "seed", "1")


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("import os; os.kill(os.getpid(), 9)", "probably ran out of memory"),
        ("from lib.llm import RepliesAwaited; raise RepliesAwaited('Answer 3.')", "stopped. Answer 3.\n"),
    ],
)
def test_a_stop_is_told_plainly_and_keeps_the_executed_notebook(project, cell, message):
    executed = project.root / f"outputs/quick/notebooks/{RIDGE}.ipynb"
    before = executed.read_bytes()
    project.write_notebook(RIDGE, [DECLARATION, opening(RIDGE), cell])
    said = project.make("all")
    assert message in said and "***" in said and "raceback" not in said and executed.read_bytes() == before


def test_a_missing_key_is_named_before_any_notebook_runs(tmp_path):
    project = Project(tmp_path)
    project.edit(f"params/quick/{BLEND}.yaml", "rate: 0.5", "llm: {model: 'deepseek:any'}")
    said = project.make("all")
    assert "DEEPSEEK_API_KEY is not set" in said and "==" not in said


def test_the_check_imports_nothing_heavy(project):
    said = project.call(sys.executable, "-X", "importtime", "-m", "lib.studies.make")
    imported = {line.rpartition("|")[2].strip() for line in said.splitlines()}
    assert "Everything is up to date." in imported
    assert not imported & {"pandas", "pydantic", "papermill", "IPython", "sklearn", "torch"}


def test_clean_cache_removes_fits_and_keeps_replies(project):
    for section in ("fits", "replies"):
        (project.root / ".cache" / section).mkdir(parents=True)
    project.make("clean-cache")
    assert [path.name for path in (project.root / ".cache").iterdir()] == ["replies"]


def test_bare_make_prints_help(project):
    assert "test-fast" in project.make()


def test_a_new_notebook_can_look_at_the_published_results_and_is_no_part_of_make(project):
    cells = ['profile = "full"', opening("15_mine"), "print(run.outputs)"]
    project.write_notebook("15_mine", cells)
    assert project.lab(*cells).strip().endswith("outputs/full") and not project.tables("full")
    assert project.ran("all") == []
