"""From the notebooks' tables to submission files, and the p_ranks that belong to those."""

import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from lib.ensemble import trainer as training
from lib.ensemble.cost import estimate_seconds
from lib.ensemble.workers import Workers
from lib.studies.benchmark import results
from lib.studies.kaggle import entries, ranks, submission
from lib.studies.kaggle.submission import Competition
from lib.studies.run import ROOT
from tests.pins import assert_pinned
from tests.studies.kaggle.tiny_benchmark import FAIR, GOOD, TASKS, WEAK, files, run_benchmark

pytestmark = pytest.mark.usefixtures("benchmark")


def test_a_blend_has_the_members_of_its_rounds_and_the_long_search_those_with_weight(benchmark):
    found = [
        entry
        for entry in entries.entries_of(benchmark, results.scored_by(benchmark.run))
        if entry.task == "attrition"
    ]
    expected = [((GOOD,), 0), ((GOOD,), 1), ((WEAK,), 0), ((WEAK, FAIR), 0)]
    assert [(entry.configs, entry.untrained) for entry in found] == expected


def test_files_are_written_once_and_nothing_is_sent(kaggle, command, run):
    assert "1 members that the benchmark refused" in command("files")
    written = {file: file.read_bytes() for file in files(run)}
    assert len(written) == 8
    assert not kaggle.requests
    shutil.rmtree(run.store.folder)
    command("files")
    assert not run.store.folder.exists()
    files(run)[0].write_text("edited")
    command("files")
    assert {file: file.read_bytes() for file in files(run)} == written


def test_a_model_within_the_limit_on_capped_rows_is_trained_on_all(command, run, protocol, benchmark):
    capped = max(estimate_seconds(GOOD, benchmark.split(task.name).problem) for task in TASKS)
    whole = Competition.read(TASKS[0], run.data, protocol)
    assert estimate_seconds(GOOD, whole.problem) > capped
    run_benchmark(run, protocol.model_copy(update={"cost_limit": capped}))
    command("files", "--tasks=attrition", "--methods=Zero-Shot")
    [trial] = training.Trainer(Workers(1)).train(whole.problem, [GOOD])
    [file] = files(run)
    np.testing.assert_allclose(pd.read_csv(file)["Attrition"], trial.queries[:, 1], rtol=1e-7)


def test_a_model_that_fails_on_the_whole_table_is_named_every_time(command, run, monkeypatch):
    fit, failed = training.fit_fold, {"failure": "it diverged", "seconds": 0, "learner_seconds": 0}
    monkeypatch.setattr(training, "fit_fold", lambda *job: failed if job[1] == WEAK else fit(*job))
    for _ in range(2):
        printed = command("files", "--tasks=attrition", "--methods=LGBM-Hyperopt")
        assert "has no file" in printed
        assert "lacks a model that failed on the whole table, lgbm: it diverged" in printed
    assert len(files(run)) == 1


@pytest.mark.parametrize(
    ("change", "kept"),
    [("folds", 0), ("steps", 0), ("library", 0), ("code", 0), ("test rows", 1), ("cap", 2), ("no data", 2)],
)
def test_a_p_rank_goes_when_its_file_would_differ(submit, run, protocol, monkeypatch, change, kept):
    submit("--methods=Zero-Shot")
    settings = {"folds": {"folds": 3}, "steps": {"blend_steps": 2}, "cap": {"max_rows": 80}}
    if change in settings:
        run_benchmark(run, protocol.model_copy(update=settings[change]))
    elif change == "library":
        monkeypatch.setattr(entries, "library_versions", lambda family: ["0.1"])
    elif change == "code":
        monkeypatch.setattr(submission, "VERSION", submission.VERSION + 1)
    elif change == "test rows":
        file = run.data / "kaggle/attrition/test.csv"
        file.write_text("".join(file.read_text().splitlines(keepends=True)[:-1]))
    else:
        shutil.rmtree(run.data)
    assert ranks.current(run, results.scored_by(run))["task"].nunique() == kept


def test_the_p_ranks_that_the_first_release_saved_still_hold(benchmark, run, protocol, monkeypatch):
    """Its `recipe` and `rows`, as it computed them. They may change only along with a declared version."""
    monkeypatch.setattr(entries, "library_versions", lambda family: [family])
    monkeypatch.setattr(entries, "blending_version", lambda: 1)
    assert entries.entries_of(benchmark, ["06_blending"])[0].recipe == "7a2836180b4e05ec24bb36b074593f03"
    assert Competition.read(TASKS[0], run.data, protocol).fingerprint == "144f93316f8f00229013672a0a2c9a58"


def test_a_submission_changes_only_with_its_version(run, protocol):
    binary, regression = (Competition.read(task, run.data, protocol) for task in TASKS)
    values = np.arange(12) / 11
    texts = binary.submission(np.column_stack([1 - values, values])), regression.submission(values)
    assert_pinned({1: 3.75288}, [submission.__name__], [text.decode() for text in texts])


def test_old_ranks_are_left_out_and_kept_for_when_they_hold_again(submit, command, run, protocol):
    submit("--methods=Zero-Shot")
    run_benchmark(run, protocol.model_copy(update={"folds": 3}))
    assert "Left out: 2 p_ranks" in command("files", "--methods=Zero-Shot")
    assert ranks.current(run, results.scored_by(run)).empty
    run_benchmark(run, protocol)
    assert ranks.current(run, results.scored_by(run))["task"].nunique() == 2


@pytest.mark.slow
def test_make_passes_its_filters_on_as_text(run):
    def make(*arguments):
        here = [f"ENV={sys.prefix}", f"--old-file={sys.prefix}/.metablend-ready"]
        return subprocess.run(["make", *here, *arguments], cwd=ROOT, capture_output=True, text=True)

    done = make("kaggle-files", "TASKS=attrition", 'METHODS=Context Blends,it\'s "odd"')
    assert "no blend has 'it\\'s \"odd\"'" in done.stderr
    assert "kaggle.commands" not in make("--dry-run", "all").stdout
