import numpy as np
import pandas as pd
import pytest

from lib.studies import tabarena
from lib.studies.tabarena import ANCHOR, RIVAL
from tests.problems import table


def test_three_wins_in_four_are_191_points_and_a_tie_is_half_a_win():
    assert tabarena.elo(pd.DataFrame({ANCHOR: [2, 2, 2, 2], "x": [1, 1, 1, 3]}))["x"] == pytest.approx(
        1190.85, abs=0.01
    )
    assert tabarena.elo(pd.DataFrame({ANCHOR: [2, 2], "x": [1, 2]}))["x"] == pytest.approx(1190.85, abs=0.01)


def test_without_tables_it_says_where_to_get_them(run, capsys):
    tabarena.measure(run, tabarena.tasks(run), {"fast": None}, 1)
    assert "OpenML" in capsys.readouterr().out and tabarena.headline(run) is None


@pytest.mark.slow
def test_a_table_is_fitted_by_the_command_and_rated(run):
    (folder := run.data / "tabarena/toy").mkdir(parents=True)
    for seed, name in enumerate(("train", "test")):
        table("binary", seed=seed).to_csv(folder / f"{name}.csv.gz", index=False)
    lines = ["task\ttarget\tkind\tmetric\trows", "toy\ty\tbinary\tauc\t480", "absent\ty\tbinary\tauc\t9"]
    (folder.parent / "tasks.tsv").write_text("\n".join(lines))
    [task] = tabarena.tasks(run).to_dict("records")
    ours = tabarena.fit_and_score(run, task, "fast", 1)
    assert 0 < ours["error"] < 0.05 and 0 < ours["reported_error"] < 0.05 and ours["cpu_seconds"] > 0

    published = {"dataset": "toy", "method": [ANCHOR, RIVAL], "metric_error": [0.4, 0.1], "time_train_s": 9}
    rated = tabarena.ratings(pd.DataFrame([ours]), pd.DataFrame(published))
    assert rated.sort_values("elo")["method"].tolist() == [ANCHOR, RIVAL, "metablend fast"]
    np.testing.assert_allclose(rated["error_over_autogluon"], [1, 4, ours["error"] / 0.1])
    assert len(tabarena.elo_against_time(rated).axes) == 1
