import numpy as np
import pandas as pd
import pytest

from lib import load
from lib.automl.intervals import Spread
from tests.automl.fixtures import fitted
from tests.problems import table


def covered(model, frame, level=0.9):
    typed = model.read(frame)
    low, high = model.interval_of(typed, model.outputs_of(typed), level).T
    return ((low <= frame["y"]) & (frame["y"] <= high)).to_numpy()


def test_it_covers_the_quiet_rows_and_the_busy_ones_alike():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((15_000, 3)), columns=["signal", "noisiness", "idle"])
    frame["y"] = 10 * frame["signal"] + rng.normal(0, 0.2 + 3.8 * frame["noisiness"])
    model, new = fitted(frame[:5000]), frame[5000:]
    assert (
        pd.Series(covered(model, new))
        .groupby(new["noisiness"].to_numpy() // 0.2)
        .mean()
        .between(0.85, 0.95)
        .all()
    )
    assert covered(model, new, 0.5).mean() == pytest.approx(0.5, abs=0.03)


def test_it_covers_new_groups():
    rng = np.random.default_rng(0)
    shop = np.arange(600).repeat(15)
    frame = pd.DataFrame({"size": rng.random(600)[shop], "y": rng.normal(size=600)[shop]})
    frame["y"] += rng.normal(0, 0.1, len(shop))
    assert covered(fitted(frame[:3000], groups=shop[:3000]), frame[3000:]).mean() == pytest.approx(
        0.9, abs=0.05
    )


def test_in_time_order_it_has_the_width_of_the_latest_errors():
    rng, day = np.random.default_rng(0), np.arange(7000)
    frame = pd.DataFrame({"x": rng.random(7000)})
    frame["y"] = frame["x"] + rng.normal(0, np.where(day < 3500, 0.1, 1))
    assert covered(fitted(frame[:6000], times=day[:6000]), frame[6000:]).mean() == pytest.approx(
        0.9, abs=0.03
    )
    assert covered(fitted(frame[:6000]), frame[6000:]).mean() < 0.85


def test_the_ends_are_the_ranks_that_conformal_prediction_asks_for():
    quantiles = np.quantile(np.arange(1, 40), np.linspace(0, 1, 1001), method="inverted_cdf").tolist()
    assert Spread([], 0, quantiles, 39).multiples(0.9) == (2, 38)  # each leaves out 2 of 40 gaps


def test_the_command_and_the_estimator_agree_and_classes_are_refused(metablend):
    frame = table("regression").assign(y=lambda rows: np.maximum(rows["y"] - 20, 0))
    frame.to_csv("t.csv", index=False)
    metablend("fit t.csv --target y --out m.mb --folds 2")
    metablend("predict m.mb t.csv --interval 0.8 --out p.csv")
    found = pd.read_csv("p.csv")
    assert list(found) == ["y", "y_low", "y_high"] and found["y_low"].min() == 0
    np.testing.assert_allclose(
        found[["y_low", "y_high"]], load("m.mb").predict_interval(frame, 0.8), atol=1e-9
    )
    metablend("fit t.csv --target colour --drop-unlabelled --out m.mb --folds 2")
    assert "has classes" in metablend("predict m.mb t.csv --interval 0.8 --out p.csv", status=1)
