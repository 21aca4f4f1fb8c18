import json

import numpy as np
import pandas as pd
import pytest

from lib.llm import RepliesAwaited
from lib.studies.tabarena import figures, fits, ratings
from lib.studies.tabarena.ratings import ANCHOR, RIVAL, elo
from tests.problems import table


@pytest.fixture
def tasks(run):
    (folder := run.data / "tabarena/toy").mkdir(parents=True)
    for seed, name in enumerate(("train", "test")):
        table("binary", seed=seed).to_csv(folder / f"{name}.csv.gz", index=False)
    lines = ["task\ttarget\tkind\tmetric\trows", "toy\ty\tbinary\tauc\t480", "absent\ty\tbinary\tauc\t9"]
    (folder.parent / "tasks.tsv").write_text("\n".join(lines))
    return fits.tasks(run)


def test_three_wins_in_four_are_191_points_and_a_tie_is_half_a_win():
    assert elo(pd.DataFrame({ANCHOR: [2, 2, 2, 2], "x": [1, 1, 1, 3]}))["x"] == pytest.approx(
        1190.85, abs=0.01
    )
    assert elo(pd.DataFrame({ANCHOR: [2, 2], "x": [1, 2]}))["x"] == pytest.approx(1190.85, abs=0.01)


def test_without_tables_it_says_where_to_get_them(run, capsys):
    errors = fits.errors(run, fits.tasks(run), ["fast"], {})
    assert "OpenML" in capsys.readouterr().out
    assert "nothing was measured" in ratings.verdict(errors, ratings.headline(run, errors))


@pytest.mark.slow
def test_a_table_is_fitted_by_the_command_with_and_without_advice_and_rated(
    run, tasks, tmp_path, monkeypatch
):
    llm = {"backend": "batch", "model": "stand-in", "folder": str(folder := tmp_path / "batch")}
    with pytest.raises(RepliesAwaited):
        fits.advice(run, tasks, llm)
    [prompt] = (folder / "prompts").iterdir()
    rows = [["linear", "compact", knots, 2, how] for knots in (0, 3, 8) for how in ("standard", "quantile")]
    rows += [["forest", "compact", share, leaf, 40] for share in (0.3, 1) for leaf in (2, 5)]
    (folder / "replies" / prompt.name).write_text(json.dumps({"reasoning": "", "models": rows}))

    ours = fits.errors(run, tasks, ["fast"], fits.advice(run, tasks, llm))
    assert ours["effort"].tolist() == ["fast", fits.ALONE, fits.ADDED]
    assert ours["models"][1] == 10 < ours["models"][2] and ours["cpu_seconds"].notna().tolist() == [1, 0, 0]
    assert ours[["error", "reported_error"]].stack().between(0, 0.05).all()

    monkeypatch.setattr(ratings, "RESAMPLES", 2)
    published = {"dataset": "toy", "method": [ANCHOR, RIVAL], "metric_error": [0.4, 0.1], "time_train_s": 9}
    rated = ratings.rate(ours[:1], pd.DataFrame(published))
    assert rated.sort_values("elo")["method"].tolist() == [ANCHOR, RIVAL, "metablend fast"]
    np.testing.assert_allclose(rated["error_over_autogluon"], [1, 4, ours["error"][0] / 0.1])
    assert "fast" in [text.get_text() for text in figures.elo_against_time(rated).axes[0].texts]
