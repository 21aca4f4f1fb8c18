"""What a reader sees without running anything: outputs/full, and the pages that quote it."""

import json
import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from lib.studies.benchmark import prompting
from lib.studies.benchmark.protocol import Benchmark
from lib.studies.claims import page
from lib.studies.contestants.settings import read_contestant
from lib.studies.run import ROOT, Run

FULL = ROOT / "outputs/full"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def published_files():
    """What git keeps of the folder."""
    ignored = ("scratch/", "sweeps/", "models/", "submissions/", "parts/contestants/", "replies/contestants/")
    files = (file for file in FULL.rglob("*") if file.is_file())
    return [file for file in files if not file.relative_to(FULL).as_posix().startswith(ignored)]


def test_the_results_page_is_what_the_published_tables_give(tmp_path):
    verdicts = page.all_verdicts(Run("14_figures", "full", FULL, tmp_path))
    text = page.PAGE.read_text("utf-8")
    assert page.filled(text, verdicts) == text, "run `make results`"
    assert page.filled(text, pd.read_csv(page.PUBLISHED)) == text


def test_the_published_files_are_small_and_name_no_local_path():
    files = published_files()
    assert files and sum(file.stat().st_size for file in files) <= 25e6
    for file in files:
        if file.suffix in (".csv", ".json", ".tex", ".ipynb"):
            text = re.sub(r'"image/png": "[^"]*"', "", file.read_text("utf-8"))
            assert not re.search(r"(?<![\w.])/(home|Users|root|tmp|work|usr|opt|var)/", text), file


def test_the_committed_replies_give_the_large_models_published_proposals(reference_data, tmp_path):
    """They are filed under their prompts' hashes, so this fails if a prompt changes by one character."""
    contestant = read_contestant(ROOT / "contestants/Claude.yaml")
    shutil.copytree(contestant.path("Claude"), tmp_path / "Claude")
    contestant = contestant.model_copy(update={"folder": tmp_path})
    run = Run("contestants/Claude", "full", tmp_path, reference_data, base=FULL)
    tasks = ["attrition", "concrete_strength", "horses"]
    cells = prompting.cells_of(Benchmark.open(run), tasks, contestant.modes, contestant.seeds, None)
    ours = prompting.ask(run, contestant.prompt_settings, cells)
    published = pd.read_csv(FULL / "tables/contestants/Claude/proposals.csv")
    assert len(ours.merge(published, on=["task", "method", "seed", "configs"])) == len(cells) == 27


def test_the_published_notebooks_ran_to_their_end():
    notebooks = [json.loads(file.read_text("utf-8")) for file in FULL.glob("notebooks/*.ipynb")]
    states = {cell["metadata"]["papermill"]["status"] for each in notebooks for cell in each["cells"]}
    assert states == {"completed"}


@pytest.mark.slow
def test_the_figures_are_redrawn_from_the_tables_with_no_data_and_no_model(tmp_path, monkeypatch):
    shutil.copytree(FULL / "tables", tmp_path / "tables")
    for variable in ("DATA_DIR", "CACHE_DIR", "HF_HOME"):
        monkeypatch.setenv(variable, str(tmp_path / "absent"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("OUTPUT_DIR", str(tmp_path))
    command = [sys.executable, "-m", "lib.studies.execute", "14_figures", "params/full/14_figures.yaml"]
    subprocess.run(command, cwd=ROOT, check=True)
    redrawn, published = ({file.name for file in folder.glob("figures/*")} for folder in (tmp_path, FULL))
    assert redrawn == published - {"tabarena_elo.pdf", "tabarena_elo.png"}  # notebook 15 draws its own


@pytest.mark.parametrize("file", PAGES, ids=lambda file: file.name)
def test_links_and_make_targets_exist(file):
    text = file.read_text("utf-8")
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = file.parent / path if path else file
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}
    rules = "".join(each.read_text() for each in (ROOT / "Makefile", *ROOT.glob("make/*.mk")))
    targets = {*re.findall(r"(?m)^([a-z-]+):", rules), *(each.stem for each in ROOT.glob("notebooks/*"))}
    assert {*re.findall(r"(?m)(?:^|`)make ([a-z\d][\w-]*)(?=`| [A-Z#]|  |$)", text)} <= targets
