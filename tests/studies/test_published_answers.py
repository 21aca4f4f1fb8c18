import json
import shutil
from dataclasses import replace

import pytest

from lib.studies import record
from lib.studies.published_answers import published_answers
from lib.studies.run import open_run

NOTEBOOK = "12_real_world_regression"


@pytest.fixture
def published(tmp_path, monkeypatch):
    """The notebook's run on a copy of its published tables, after an edit of its cells."""
    folder = shutil.copytree(record.PUBLISHED / "tables" / NOTEBOOK, tmp_path / "full/tables" / NOTEBOOK)
    (folder / "run.json").write_text(json.dumps(record.read_json(folder / "run.json") | {"code": "earlier"}))
    monkeypatch.setattr(record, "PUBLISHED", tmp_path / "full")
    monkeypatch.setenv("OUTPUT_DIR", str(tmp_path / "full"))
    monkeypatch.setenv("DATA_DIR", str(tmp_path / "absent"))
    return open_run(NOTEBOOK, "full", record.Folders.of("full").parameters(NOTEBOOK), lambda notebook: True)


def test_edited_cells_reuse_the_answers_and_save_the_same_bytes(published, capsys):
    file = published.outputs / "tables" / NOTEBOOK / "trials.csv"
    before = file.read_bytes()
    published.save_table("trials", published_answers(published, "trials")["trials"])
    assert file.read_bytes() == before and "not asked again" in capsys.readouterr().out


def test_other_parameters_or_another_folder_ask_the_models(published, tmp_path):
    assert not published_answers(replace(published, parameters=published.parameters | {"seed": 1}), "trials")
    copy = shutil.copytree(published.outputs, tmp_path / "mine")
    assert not published_answers(replace(published, outputs=copy), "trials")


def test_a_deleted_table_asks_the_models(published):
    (published.outputs / "tables" / NOTEBOOK / "trials.csv").unlink()
    assert not published_answers(published, "trials")
