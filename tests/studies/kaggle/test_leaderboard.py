import numpy as np
import pandas as pd
import pytest

from lib.studies import suites
from lib.studies.kaggle import leaderboard

TASKS = suites.suite("kaggle")


@pytest.mark.parametrize(
    ("task", "score", "expected"),
    [
        ("churn", 0.7, 20),
        ("churn", 0.71, 60),
        ("churn", 0.9, 80),
        ("abalone", 0.7, 40),
        ("abalone", 0.1, 100),
    ],
)
def test_a_tie_is_no_win_in_either_direction(task, score, expected):
    assert leaderboard.p_rank(TASKS[task], score, np.array([0.9, 0.8, 0.7, 0.7, 0.6])) == pytest.approx(
        expected
    )


def test_on_the_real_leaderboards_a_score_beats_the_teams_listed_after_its_ties(reference_data):
    """The right answers come from Kaggle's order alone, and not from our idea of each metric's direction."""
    tasks = [task for task in TASKS.values() if leaderboard.path_of(task, reference_data).exists()]
    assert len(tasks) == 16
    for task in tasks:
        field = leaderboard.read(task, reference_data)
        listed = pd.read_csv(leaderboard.path_of(task, reference_data), dtype={"score": str})
        last_of_ties = listed.drop_duplicates("score", keep="last")
        assert len(last_of_ties) < len(field) == task.teams
        found = [leaderboard.p_rank(task, float(score), field) for score in last_of_ties["score"]]
        np.testing.assert_allclose(found, 100 * (1 - last_of_ties["rank"] / task.teams), err_msg=task.name)


@pytest.mark.parametrize(
    ("header", "row", "teams", "error"),
    [
        ("\ufeffrank,score\r\n,\r\n", "1,0.5\r\n", 132, None),
        ("rank;score\n", "1;0,5\n", 132, "header rank,score"),
        ("Rank,TeamName,Score\n", "1,public,0.5\n", 132, "header rank,score"),
        ("rank,score\n", "1,0.5\n", 50, "has 50 teams"),
    ],
)
def test_a_saved_leaderboard_is_read_or_refused(tmp_path, header, row, teams, error):
    task = TASKS["influencers"]
    (path := leaderboard.path_of(task, tmp_path)).parent.mkdir(parents=True)
    path.write_bytes((header + row * teams).encode())
    if error:
        with pytest.raises(ValueError, match=error):
            leaderboard.read(task, tmp_path)
    else:
        assert leaderboard.read(task, tmp_path).tolist() == [0.5] * 132
