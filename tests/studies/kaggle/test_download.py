import io
import zipfile

import numpy as np
import pandas as pd
import pytest

from lib.studies import suites
from lib.studies.kaggle import leaderboard
from lib.studies.kaggle.download import ROWS
from tests.studies.kaggle import made_up
from tests.studies.kaggle.stand_in import KEY, TOKEN, USER

TASKS = suites.suite("kaggle")
HORSES = TASKS["horses"]


def offer(kaggle, task, missing_rows=0, padding=0):
    training, test = ROWS[task.name]
    files, _, _ = made_up.competition(task, training - missing_rows, test)
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, text in (files | {"padding": " " * padding}).items():
            archive.writestr(name, text)
    kaggle.archives[task.source] = buffer.getvalue()
    kaggle.leaderboards[task.source] = np.linspace(0.9, 0.1, task.teams).round(5).tolist()


def test_files_and_the_whole_private_leaderboard_arrive_once(kaggle, command, run):
    offer(kaggle, HORSES)
    assert command("data", "--tasks=horses") == "horses: 1235 training rows, 824 test rows, 1541 teams\n"
    assert len(suites.read_training_file(HORSES, run.data)) == 1235
    saved = pd.read_csv(run.data / "kaggle/horses/leaderboard.csv")
    assert saved.to_dict("list") == {"rank": [*range(1, 1542)], "score": kaggle.leaderboards[HORSES.source]}
    kaggle.requests.clear()
    assert "1541 teams" in command("data", "--tasks=horses")
    assert not kaggle.requests


def test_a_download_that_was_cut_is_invisible_and_then_continued(kaggle, command, run, monkeypatch):
    offer(kaggle, HORSES, padding=2**21)  # the client writes whole megabytes
    kaggle.cut_downloads = True
    monkeypatch.setattr("time.sleep", lambda seconds: None)  # between the client's own tries
    with pytest.raises(SystemExit, match="horses: The connection to Kaggle failed"):
        command("data", "--tasks=horses")
    assert not suites.is_present(HORSES, run.data)
    kaggle.cut_downloads = False
    kaggle.requests.clear()
    command("data", "--tasks=horses")
    assert f"GET from {2**20}" in kaggle.requests
    assert (run.data / f"kaggle/horses/{HORSES.source}.zip").read_bytes() == kaggle.archives[HORSES.source]


def test_unaccepted_rules_give_their_link_and_stop_no_other_task(kaggle, command, run):
    offer(kaggle, TASKS["attrition"])
    kaggle.rules_not_accepted.add(HORSES.source)
    with pytest.raises(SystemExit, match=r"kaggle\.com/competitions/playground-series-s3e22/rules"):
        command("data", "--tasks=horses, attrition")
    assert len(leaderboard.read(TASKS["attrition"], run.data)) == 665


@pytest.mark.parametrize(
    "credentials",
    [{}, {"KAGGLE_API_TOKEN": "expired"}, {"KAGGLE_USERNAME": USER, "KAGGLE_KEY": "expired"}],
)
def test_missing_or_wrong_credentials_give_the_link(command, monkeypatch, credentials):
    monkeypatch.delenv("KAGGLE_API_TOKEN")
    for name, value in credentials.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(SystemExit, match=r"kaggle\.com/settings/api") as stop:
        command("data")
    assert "expired" not in str(stop.value)


def test_a_username_and_key_work_and_reach_no_file(kaggle, command, monkeypatch, tmp_path):
    offer(kaggle, HORSES)
    for name, value in {"KAGGLE_API_TOKEN": "", "KAGGLE_USERNAME": USER, "KAGGLE_KEY": KEY}.items():
        monkeypatch.setenv(name, value)
    printed = command("data", "--tasks=horses").encode()
    written = b"".join(file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    assert b"1541 teams" in printed
    assert not any(secret.encode() in printed + written for secret in (KEY, TOKEN))


@pytest.mark.parametrize(("archive", "message"), [(None, "1234 training .* 1235"), (b"<html>", "be read")])
def test_a_wrong_archive_is_not_kept(kaggle, command, run, archive, message):
    offer(kaggle, HORSES, missing_rows=1)
    kaggle.archives[HORSES.source] = archive or kaggle.archives[HORSES.source]
    with pytest.raises(SystemExit, match=message):
        command("data", "--tasks=horses")
    assert not list(run.data.rglob("*.zip"))


def test_a_short_leaderboard_is_not_kept_but_a_few_teams_may_have_left(kaggle, command, run):
    offer(kaggle, HORSES)
    whole = kaggle.leaderboards[HORSES.source]
    kaggle.leaderboards[HORSES.source] = whole[:50]
    with pytest.raises(SystemExit, match="has 50 teams, and the paper counts 1541"):
        command("data", "--tasks=horses")
    assert not leaderboard.path_of(HORSES, run.data).exists()
    kaggle.leaderboards[HORSES.source] = whole[:-2]
    assert "1539 teams (the paper counts 1541)" in command("data", "--tasks=horses")
    assert kaggle.requests.count("DownloadDataFiles") == 1


def test_an_unknown_task_is_named(kaggle, command):
    with pytest.raises(SystemExit, match="no task 'titanic'"):
        command("data", "--tasks=titanic")
    assert not kaggle.requests


def test_every_task_has_its_row_counts():
    assert set(ROWS) == set(TASKS)
