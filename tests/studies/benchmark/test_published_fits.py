import shutil
from dataclasses import replace

import pytest

from lib.studies import record
from lib.studies.benchmark import prompting, published_fits, scoring
from lib.studies.run import Run

NOTEBOOK = "06_blending"


@pytest.fixture
def published(tmp_path, monkeypatch):
    """A run on a copy that counts as the published folder."""
    for name in ("03_kaggle_metadata", "04_context_blends", "05_llm_prompting", NOTEBOOK):
        shutil.copytree(record.PUBLISHED / "tables" / name, tmp_path / "tables" / name)
    monkeypatch.setattr(record, "PUBLISHED", tmp_path)
    return Run(NOTEBOOK, "full", tmp_path, tmp_path / "absent", parameters={"profile": "full"})


def test_keeping_the_published_scores_changes_no_byte(published):
    before = {file: file.read_bytes() for file in published.outputs.glob("tables/*/*.csv")}
    assert published.can_reuse_published("scores") and len(published_fits.keep(published)) == 96
    assert before == {file: file.read_bytes() for file in before}


def test_they_do_not_stand_in_once_anything_but_the_cells_has_changed(published, monkeypatch):
    monkeypatch.setattr(scoring, "VERSION", scoring.VERSION + 1)
    assert not published.can_reuse_published("scores")
    published.save_table("proposals", published.table("05_llm_prompting/proposals"))  # renews the record
    assert not published.can_reuse_published("scores")


def test_they_stand_in_only_in_the_published_folder(published, monkeypatch):
    monkeypatch.setattr(record, "PUBLISHED", published.outputs / "elsewhere")
    assert not published.can_reuse_published("scores")


def test_they_stand_in_only_for_the_same_proposals(published):
    first, *rest = prompting.entrants_of(published.table("05_llm_prompting/proposals"))
    assert scoring._have_scores(published, [first, *rest])
    assert not scoring._have_scores(published, rest)
    assert not scoring._have_scores(published, [replace(first, configs=first.configs[1:]), *rest])
