"""Each way to lose a notebook's results leaves the earlier tables unchanged."""

import shutil
import sys
from dataclasses import replace

import pandas as pd
import pytest

from lib.studies import make, record
from lib.studies.meta_icl.mmlu import questions, study
from lib.studies.notebook import ROOT, Notebook, names
from lib.studies.plots import publish_table
from lib.studies.published import Refused
from lib.studies.run import MissingInput, open_run
from tests.toy_project import ASK, BLEND, CELLS, DECLARATION, opening

TABLE = pd.DataFrame({"loss": [0.5]})


def files_in(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.fixture
def published(tmp_path, monkeypatch):
    """A copy that counts as the published folder."""
    shutil.copytree(record.PUBLISHED / "tables", tmp_path / "full/tables")
    monkeypatch.setattr(record, "PUBLISHED", tmp_path / "full")
    monkeypatch.setenv("OUTPUT_DIR", str(tmp_path / "full"))
    monkeypatch.setenv("DATA_DIR", str(tmp_path / "absent"))
    return tmp_path / "full"


@pytest.fixture
def no_hub(monkeypatch):
    def download(file):
        raise questions.Unavailable("there is no hub")

    monkeypatch.setattr(questions, "_download", download)


def test_without_mmlu_the_earlier_tables_and_their_record_stay(run, no_hub, capsys):
    replace(run, notebook="13_mmlu", parameters={"questions": 9}).save_table("answers", TABLE)
    (run.outputs / "tables/13_mmlu/notes.txt").write_text("mine")
    before, again = files_in(run.outputs), type(run)("13_mmlu", "tiny", run.outputs, run.data)
    assert study.find_bank(again) is None
    again.finish()
    assert files_in(run.outputs) == before and "data/mmlu is absent" in capsys.readouterr().out


def test_without_mmlu_the_published_run_fails(published, no_hub):
    before = files_in(published)
    with pytest.raises(MissingInput, match="mmlu is absent"):
        study.find_bank(open_run("13_mmlu", "full"))
    assert files_in(published) == before


def test_fewer_data_sets_replace_more_only_when_the_parameters_ask_for_it(run):
    run.covers(["a", "b"])
    run.save_table("scores", TABLE)
    with pytest.raises(MissingInput, match=r"lacks 1 .* such as b"):
        run.covers(["a"])
    replace(run, parameters={"tables": ["a"]}).covers(["a"])


def test_a_library_call_saves_under_scratch_and_reads_that_back(run, monkeypatch):
    replace(run, notebook=BLEND).save_table("scores", TABLE)
    before = files_in(run.outputs / "tables")
    monkeypatch.setenv("OUTPUT_DIR", str(run.outputs))
    trying = open_run(BLEND, "tiny")
    trying.save_table("scores", TABLE * 2)
    trying.save_part("a", 1, "mine", "replies")
    assert trying.table(f"{BLEND}/scores")["loss"].tolist() == [1.0]
    assert files_in(run.outputs / "tables") == before
    assert sorted(folder.name for folder in run.outputs.iterdir()) == ["scratch", "tables"]


def test_a_library_call_reads_the_published_tables_and_cannot_replace_them(published):
    before, run = files_in(published), open_run(BLEND, "full", {"profile": "full"})
    assert len(open_run("scratch", "full").table(f"{BLEND}/scores")) > 1
    with pytest.raises(Refused, match=r"OUTPUT_DIR.*look at the published"):
        run.save_table("scores", TABLE)
    assert files_in(published) == before


def test_looking_at_the_published_tables_replaces_none_of_the_figures_tables(published):
    before = files_in(published)
    with pytest.raises(Refused, match="14_figures"):
        publish_table(open_run("scratch", "full"), "table_1_methods", pd.DataFrame.head, f"{BLEND}/scores")
    assert files_in(published) == before


def test_a_fresh_clone_has_no_published_experiment_to_run_again(published):
    """09 follows the shipped portfolio, and 14 only draws. Both are quick."""
    slow = [name for name in names() if name[:2] not in ("00", "09", "14")]
    assert make.plan(record.Folders.of("full"), slow) == {}


@pytest.mark.slow
def test_a_rehearsal_labelled_full_is_refused(toy_project):
    name = "01_ridge_theory"
    for file in (f"notebooks/{name}.ipynb", f"params/quick/{name}.yaml", f"params/full/{name}.yaml"):
        shutil.copy(ROOT / file, toy_project.root / file)
    shutil.copytree(record.PUBLISHED / "tables" / name, toy_project.root / "outputs/full/tables" / name)
    before, notebook = files_in(toy_project.root / "outputs/full"), Notebook.read(name)
    values = "\n".join(
        f"{key} = {value!r}" for key, value in (notebook.defaults | {"profile": "full"}).items()
    )
    for said in (
        toy_project.lab(values, *notebook.cells),
        toy_project.papermill(name, "-p", "profile", "full"),
        toy_project.make(name, "OUTPUT_DIR=outputs/full"),
    ):
        assert "The published tables in outputs/full stay as they are" in said
    assert files_in(toy_project.root / "outputs/full") == before


@pytest.mark.slow
@pytest.mark.parametrize(
    "cells",
    [
        [opening(ASK) + '\nrun.save_table("proposals", pd.DataFrame([7]))'],
        [opening(ASK), *CELLS[ASK][:2], "asked.drop(0, inplace=True)", *CELLS[ASK][2:]],
    ],
    ids=["a scratch notebook", "an edit by hand"],
)
def test_trying_something_out_replaces_no_table(toy_project, cells):
    before = toy_project.tables()
    assert "Saving under scratch/" in toy_project.lab(DECLARATION, *cells)
    assert toy_project.tables() == before
    assert (toy_project.root / f"outputs/quick/scratch/tables/{ASK}/proposals.csv").exists()


@pytest.mark.slow
def test_the_command_for_a_part_may_shorten_the_list_of_models_and_nothing_else(toy_project):
    toy_project.write_notebook(ASK, [DECLARATION + "\nllms: list = []", opening(ASK), *CELLS[ASK]])
    for profile in ("quick", "full"):
        toy_project.edit(f"params/{profile}/{ASK}.yaml", "rate", "llms: [{model: a}, {model: b}]\nrate")

    def execute(lines):
        toy_project.write("part.yaml", f"profile: full\n{lines}")
        return toy_project.call(sys.executable, "-m", "lib.studies.execute", ASK, "part.yaml")

    assert "stay as they are" in execute("seeds: 2\nllms: [{model: b}]")
    assert "stay as they are" in execute("seeds: 3\nllms: [{model: c}]")
    assert not toy_project.tables("full")
    assert "stopped" not in execute("seeds: 3\nllms: [{model: b, dtype: float32}]")
    assert toy_project.ran(ASK, "PROFILE=full") == ["05"]
