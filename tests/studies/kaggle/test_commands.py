"""From the notebooks' tables to p_rank, through the real client."""

import io
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock

from lib.ensemble import bagging
from lib.ensemble.cost import estimate_seconds
from lib.ensemble.space import Config
from lib.ensemble.workers import Workers
from lib.studies import suites
from lib.studies.benchmark import results
from lib.studies.benchmark.protocol import Benchmark
from lib.studies.benchmark.scoring import Entrant, score_all
from lib.studies.kaggle import entries, leaderboard, ranks
from lib.studies.kaggle.ledger import Ledger
from lib.studies.kaggle.submission import Competition
from lib.studies.run import ROOT
from tests.studies.kaggle import made_up

TASKS = suites.select("kaggle", ["attrition", "concrete_strength"])
WEAK, FAIR, GOOD = (Config("lgbm", {"n_estimators": trees, "min_data_in_leaf": 5}) for trees in (2, 5, 12))
HUGE = Config("lgbm", {"n_estimators": 10**8})


def run_benchmark(run, protocol):
    """Eight blends, five files: two of each task are GOOD alone, and on attrition FAIR adds nothing."""
    names = [task.name for task in TASKS]
    benchmark = Benchmark(replace(run, notebook="03_kaggle_metadata"), protocol, names)
    benchmark.save()
    yardstick = {"loss": 1, "field": [1], "reference": "reference"}
    yardsticks = {name: yardstick | {"split": benchmark.split(name).fingerprint} for name in names}
    replace(run, notebook="04_context_blends").save_json("yardsticks", yardsticks)
    notebooks = {
        "04_context_blends": [{"method": "Context Blends", "configs": [HUGE, GOOD, GOOD]}],
        "06_blending": [{"method": "Zero-Shot", "seed": seed, "configs": [GOOD, HUGE]} for seed in (0, 1)]
        + [{"method": "Zero-Shot", "seed": 2}],
        "07_baselines": [{"method": "LGBM-Hyperopt", "configs": [WEAK, FAIR, GOOD], "rounds": [1, 2]}],
    }
    for notebook, entrants in notebooks.items():
        benchmark.run = replace(run, notebook=notebook)
        score_all(benchmark, [Entrant(name, **entrant) for name in names for entrant in entrants])


@pytest.fixture(autouse=True)
def benchmark(run, protocol):
    for task in TASKS:
        made_up.write(task, run.data)
        leaderboard.save(task, run.data, np.arange(task.teams) / task.teams)
    run_benchmark(run, protocol)
    return Benchmark.open(run)


@pytest.fixture
def submit(command, monkeypatch):
    def submit(*filters, answer="yes\n"):
        monkeypatch.setattr(sys, "stdin", io.StringIO(answer))
        return command("submit", *filters)

    return submit


def files(run):
    return sorted((run.outputs / "submissions").rglob("*.csv"))


def test_a_blend_has_the_members_of_its_rounds_and_the_long_search_those_with_weight(benchmark):
    found = [entry for entry in entries.entries_of(benchmark, results.SCORED_BY) if entry.task == "attrition"]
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
    [trial] = bagging.Trainer(Workers(1)).train(whole.problem, [GOOD])
    [file] = files(run)
    np.testing.assert_allclose(pd.read_csv(file)["Attrition"], trial.queries[:, 1], rtol=1e-7)


def test_a_model_that_fails_on_the_whole_table_is_named_every_time(command, run, monkeypatch):
    fit, failed = bagging.fit_fold, {"failure": "it diverged", "seconds": 0, "learner_seconds": 0}
    monkeypatch.setattr(bagging, "fit_fold", lambda *job: failed if job[1] == WEAK else fit(*job))
    for _ in range(2):
        printed = command("files", "--tasks=attrition", "--methods=LGBM-Hyperopt")
        assert "has no file" in printed
        assert "lacks a model that failed on the whole table, lgbm: it diverged" in printed
    assert len(files(run)) == 1


def test_each_file_is_sent_once_and_its_private_score_is_ranked(kaggle, submit, run):
    kaggle.page_size = 2
    assert "5 of 5 files will be sent" in submit()
    sent = sorted((each["competitionName"], each["content"]) for each in kaggle.submissions)
    slugs = {task.name: task.source for task in TASKS}
    assert sent == sorted({(slugs[file.parent.name], file.read_bytes()) for file in files(run)})
    scores = results.gather(run).query("status == 'scored'")
    # 0.75 is above 499 of attrition's 665 AUCs, and below 191 of concrete_strength's 765 errors.
    expected = scores["task"].map({"attrition": 100 * 499 / 665, "concrete_strength": 100 * 191 / 765})
    np.testing.assert_allclose(scores["p_rank"], expected)
    table = run.table("kaggle/p_ranks")
    shutil.rmtree(run.store.folder)
    shutil.rmtree(run.outputs / "submissions")
    submit()
    shutil.rmtree(run.data / "kaggle-ledger")
    submit()
    assert len(kaggle.submissions) == 5
    pd.testing.assert_frame_equal(run.table("kaggle/p_ranks"), table)


@pytest.mark.parametrize("answer", ["", "\n", "no\n"])
def test_nothing_is_sent_without_a_yes(kaggle, submit, run, answer):
    assert "Nothing was sent" in submit("--methods=Zero-Shot", answer=answer)
    assert not kaggle.uploads
    assert not run.has_table("kaggle/p_ranks")


def test_filters_pick_blends_and_earlier_ranks_stay(kaggle, submit, run):
    submit("--tasks=attrition", "--methods=Zero-Shot, Context Blends", "--seeds=1")
    submit("--tasks=concrete_strength", "--methods=LGBM-Hyperopt", "--rounds=2")
    ranked = results.gather(run).dropna(subset="p_rank")
    assert ranked[["task", "method", "seed", "rounds"]].to_numpy().tolist() == [
        ["attrition", "Context Blends", 0, 3],  # the same models, so the same file
        ["attrition", "Zero-Shot", 0, 2],
        ["attrition", "Zero-Shot", 1, 2],
        ["concrete_strength", "LGBM-Hyperopt", 0, 2],
    ]
    assert len(kaggle.submissions) == 2


@pytest.mark.parametrize(
    ("filters", "message"),
    [
        (["--methods=zero-shot"], "METHODS: no blend has 'zero-shot'. There are: Context Blends, LGBM"),
        (["--seeds=0 1"], "SEEDS: no blend has '0 1'. There are: 0, 1"),
        (["--methods=LGBM-Hyperopt", "--seeds=1"], "No blend passes"),
    ],
)
def test_a_mistaken_filter_sends_nothing(kaggle, submit, filters, message):
    with pytest.raises(SystemExit, match=message):
        submit(*filters)
    assert not kaggle.requests


def test_the_first_refusal_stops_it_with_the_scores_so_far_and_a_rerun_goes_on(kaggle, submit, run):
    kaggle.daily_limit = 2
    with pytest.raises(SystemExit, match=r"400 \(The daily allowance is used up"):
        submit()
    assert kaggle.requests.count("CreateSubmission") == 3
    assert run.table("kaggle/p_ranks")["sha256"].nunique() == 2
    kaggle.daily_limit = 100
    printed = submit()
    assert "3 of 5 files" in printed
    assert "cut short" not in printed
    assert len(kaggle.submissions) == 5


def test_a_failed_upload_is_a_refusal(kaggle, submit):
    kaggle.upload_status = 400
    with pytest.raises(SystemExit, match="did not take"):
        submit("--methods=Zero-Shot")
    assert len(kaggle.uploads) == 1
    kaggle.upload_status = 200
    assert "2 of 2 files" in submit("--methods=Zero-Shot")


def test_a_file_that_kaggle_cannot_score_stops_the_rest_and_is_not_sent_again(kaggle, submit, capsys):
    kaggle.verdict = lambda content: {"status": "ERROR", "errorDescription": "A column is missing"}
    with pytest.raises(SystemExit, match="could not score"):
        submit()
    assert "A column is missing" in capsys.readouterr().out
    assert "4 of 5 files" in submit(answer="no")


def test_a_lost_answer_does_not_send_the_file_twice(kaggle, submit):
    kaggle.lose_next_answer = True
    with pytest.raises(SystemExit, match="connection to Kaggle failed"):
        submit("--methods=Zero-Shot")
    assert "1 of 2 files" in submit("--methods=Zero-Shot")
    assert len(kaggle.submissions) == 2


@pytest.mark.parametrize("after_upload", [True, False])
def test_a_crash_beside_the_upload_neither_loses_nor_repeats_it(kaggle, submit, monkeypatch, after_upload):
    put = Ledger.put

    def crash(ledger, file, verdict):
        if verdict.status == "unconfirmed":
            put(ledger, file, verdict)
        if verdict.status == "pending" or not after_upload:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="Stopped"):
        patch.setattr(Ledger, "put", crash)
        submit("--methods=Zero-Shot")
    assert len(kaggle.submissions) == after_upload
    assert ("cut short" in submit("--methods=Zero-Shot")) != after_upload
    assert len({each["content"] for each in kaggle.submissions}) == len(kaggle.submissions) == 2


def test_pending_scores_are_collected_by_a_later_run(kaggle, submit, run):
    scored, kaggle.verdict = kaggle.verdict, lambda content: {}  # the default status is left out
    assert "2 pending" in submit("--methods=Zero-Shot")
    listed, kaggle.submissions = kaggle.submissions, []  # the ledger holds while Kaggle's list lags
    assert "will be sent" not in submit("--methods=Zero-Shot")
    kaggle.verdict, kaggle.submissions = scored, listed
    assert "a p_rank for 2 blends" in submit("--methods=Zero-Shot", answer="")


def test_two_runs_do_not_send_at_once(kaggle, submit, run):
    with FileLock(run.data / "kaggle-ledger/.lock"), pytest.raises(SystemExit, match="Another run"):
        submit("--methods=Zero-Shot")
    assert not kaggle.uploads


def test_absent_files_are_named(submit, run):
    (run.data / "kaggle/attrition/test.csv").unlink()
    (run.data / "kaggle/concrete_strength/leaderboard.csv").unlink()
    printed = submit("--methods=Zero-Shot")
    assert "attrition is left out" in printed
    assert "concrete_strength has no leaderboard" in printed
    [row] = run.table("kaggle/p_ranks").to_dict("records")
    assert row["private_score"] == 0.75
    assert np.isnan(row["p_rank"])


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
        monkeypatch.setattr(bagging, "library_versions", lambda family: ["0.1"])
    elif change == "code":
        monkeypatch.setattr(entries, "CODE", entries.CODE[1:])
    elif change == "test rows":
        file = run.data / "kaggle/attrition/test.csv"
        file.write_text("".join(file.read_text().splitlines(keepends=True)[:-1]))
    else:
        shutil.rmtree(run.data)
    assert ranks.current(run, results.SCORED_BY)["task"].nunique() == kept


def test_writing_new_files_clears_the_table_of_old_ranks(submit, command, run, protocol):
    submit("--methods=Zero-Shot")
    run_benchmark(run, protocol.model_copy(update={"folds": 3}))
    assert "Left out: 2 p_ranks" in command("files", "--methods=Zero-Shot")
    assert results.gather(run)["p_rank"].isna().all()


@pytest.mark.slow
def test_make_passes_its_filters_on_as_text(run):
    def make(*arguments):
        here = [f"ENV={sys.prefix}", f"--old-file={sys.prefix}/.metablend-ready"]
        return subprocess.run(["make", *here, *arguments], cwd=ROOT, capture_output=True, text=True)

    done = make("kaggle-files", "TASKS=attrition", 'METHODS=Context Blends,it\'s "odd"')
    assert "no blend has 'it\\'s \"odd\"'" in done.stderr
    assert "kaggle.commands" not in make("--dry-run", "all").stdout
