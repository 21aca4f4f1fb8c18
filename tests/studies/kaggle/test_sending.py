"""From submission files to p_rank, through the real client."""

import shutil

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock

from lib.studies.benchmark import results
from lib.studies.kaggle import client, ranks
from lib.studies.kaggle.ledger import Ledger
from tests.studies.kaggle.stand_in import TOKEN, error
from tests.studies.kaggle.tiny_benchmark import TASKS, files

pytestmark = pytest.mark.usefixtures("benchmark")


def with_ranks(run):
    ranked = ranks.current(run, results.scored_by(run))[["task", "blend", "p_rank"]]
    return results.gather(run).merge(ranked, how="left", on=["task", "blend"])


def test_each_file_is_sent_once_and_its_private_score_is_ranked(kaggle, submit, run):
    kaggle.page_size = 2
    assert "5 of 5 files will be sent" in submit()
    sent = sorted((each["competitionName"], each["content"]) for each in kaggle.submissions)
    slugs = {task.name: task.source for task in TASKS}
    assert sent == sorted({(slugs[file.parent.name], file.read_bytes()) for file in files(run)})
    scores = with_ranks(run).query("status == 'scored'")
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
    ranked = with_ranks(run).dropna(subset="p_rank")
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


def test_a_daily_limit_stops_one_competition_with_its_scores_so_far_and_a_rerun_goes_on(kaggle, submit, run):
    kaggle.daily_limit = 1
    with pytest.raises(SystemExit, match=r"attrition: .*400 \(The daily allowance is used up"):
        submit()
    assert {each["competitionName"] for each in kaggle.submissions} == {task.source for task in TASKS}
    assert kaggle.requests.count("CreateSubmission") == 4
    assert run.table("kaggle/p_ranks")["sha256"].nunique() == 2
    kaggle.daily_limit = 100
    printed = submit()
    assert "3 of 5 files" in printed
    assert "cut short" not in printed
    assert len(kaggle.submissions) == 5


def test_lost_credentials_stop_every_competition_and_are_not_shown(kaggle, submit):
    kaggle.faults = {"CreateSubmission": [error(401, f"\x1b[2J{TOKEN} has expired")]}
    with pytest.raises(SystemExit, match=r"\(\[2J\[key\] has expired"):
        submit()
    assert kaggle.requests.count("CreateSubmission") == 1


def test_a_read_is_tried_again_after_a_fault_or_silence_and_a_submission_never(kaggle, submit, monkeypatch):
    monkeypatch.setattr(client, "RETRY_SECONDS", 0)
    monkeypatch.setattr(client, "SILENT_SECONDS", 1)
    kaggle.faults = {"ListSubmissions": [error(503, "Unavailable"), None], "CreateSubmission": [None]}
    with pytest.raises(SystemExit, match="ReadTimeout"):
        submit("--methods=Zero-Shot")
    assert kaggle.requests.count("CreateSubmission") == 1


def test_a_failed_upload_is_a_refusal(kaggle, submit):
    kaggle.upload_status = 400
    with pytest.raises(SystemExit, match="did not take"):
        submit()
    assert len(kaggle.uploads) == len(TASKS)
    kaggle.upload_status = 200
    assert "2 of 2 files" in submit("--methods=Zero-Shot")


def test_a_file_that_kaggle_cannot_score_stops_its_competition_and_is_not_sent_again(kaggle, submit, capsys):
    kaggle.verdict = lambda content: {"status": "ERROR", "errorDescription": "A column is missing"}
    with pytest.raises(SystemExit, match="could not score"):
        submit()
    assert "A column is missing" in capsys.readouterr().out
    assert "3 of 5 files" in submit(answer="no")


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
    assert "a p_rank for 4 blends" in submit("--methods=Zero-Shot", answer="")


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


def test_a_missing_leaderboard_takes_no_earlier_p_rank_away(submit, run):
    submit("--methods=Zero-Shot")
    before = run.table("kaggle/p_ranks")
    (run.data / "kaggle/attrition/leaderboard.csv").unlink()
    assert "attrition has no leaderboard" in submit("--methods=Zero-Shot")
    pd.testing.assert_frame_equal(run.table("kaggle/p_ranks"), before)
