import time

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from lib.automl import leaks
from lib.automl.curves import curves
from lib.automl.importance import permutation_importance
from lib.automl.threshold import best_threshold
from lib.ensemble.trainer import Trainer
from lib.ensemble.workers import Threads
from lib.tables.errors import InputError
from lib.tables.metrics import METRICS
from lib.tables.typed import TypedTable
from tests.automl.fixtures import CHEAP, fitted, prepared_of
from tests.problems import table


@pytest.mark.parametrize(
    ("metric", "judge"), [("f1", metrics.f1_score), ("accuracy", metrics.accuracy_score)]
)
@pytest.mark.parametrize("seed", range(3))
def test_no_threshold_beats_the_one_chosen(metric, judge, seed):
    rng = np.random.default_rng(seed)
    chances, weights = rng.integers(0, 16, 80) / 16, rng.uniform(0.1, 3, 80)
    target = (rng.random(80) < chances**2).astype(int)
    best = max(judge(target, chances > cut, sample_weight=weights) for cut in np.arange(-1, 16) / 16)
    chosen = best_threshold(METRICS[metric], target, chances, weights)
    assert judge(target, chances > chosen, sample_weight=weights) == pytest.approx(best)


def test_a_half_stays_where_nothing_is_better():
    assert best_threshold(METRICS["f1"], np.array([0, 0, 1]), np.array([0.1, 0.2, 0.6]), None) == 0.5


def test_a_tuned_threshold_finds_a_class_that_is_never_the_likelier():
    rng = np.random.default_rng(0)
    flag = rng.random(3000) < 0.2
    frame = pd.DataFrame({"flag": flag, "y": np.where(flag & (rng.random(3000) < 0.3), "sick", "fit")})
    model = fitted(frame, metric="f1")
    assert ((model.predict(frame) == "sick") == flag).all()
    assert model.summary.score == pytest.approx(metrics.f1_score(frame["y"] == "sick", flag))


def test_weights_follow_positions_and_reach_the_fit():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.integers(2, size=400), "y": [0.0, 10.0] * 200})
    weights = pd.Series([1, 9] * 200, index=rng.permutation(400))
    model = fitted(frame, weights=weights, task="regression")
    assert model.predict(frame).mean() == pytest.approx(9, abs=0.2)
    assert model.summary.score == pytest.approx(3, abs=0.1)


def test_a_row_of_weight_zero_is_as_good_as_absent():
    frame = table("regression")
    spoilt = frame.assign(y=frame["y"].mask(frame.index >= 200, 1e6))
    model = fitted(spoilt, weights=frame.index < 200)
    np.testing.assert_allclose(model.predict(frame), fitted(frame[:200]).predict(frame), rtol=1e-6)
    assert "Left out 40 rows of weight 0." in model.summary.notes


def test_a_custom_metric_gets_the_users_labels_and_gives_the_score():
    def precision(truth, chances):
        return metrics.average_precision_score(truth, chances, pos_label="yes")

    frame = table("binary")
    summary = fitted(frame, metric=precision, higher_is_better=True).summary
    [outcome] = Trainer(Threads(1)).train(prepared_of(frame, folds=3).problem, [CHEAP["lgbm"]])
    assert summary.metric == "precision" and summary.higher_is_better
    assert summary.score == pytest.approx(precision(frame["y"][outcome.rows], outcome.out_of_fold[:, 1]))


@pytest.mark.filterwarnings("error")
def test_scikit_learns_log_loss_as_a_custom_metric_is_nll():
    custom = fitted(table("multiclass"), CHEAP, metric=metrics.log_loss, higher_is_better=False)
    assert custom.summary.score == pytest.approx(fitted(table("multiclass"), CHEAP).summary.score, rel=1e-5)


def test_a_metric_that_wants_labels_fails_before_training():
    with pytest.raises(InputError, match=r"f1_score failed.*probabilities, not labels"):
        prepared_of(table("binary"), metric=metrics.f1_score, higher_is_better=True)


@pytest.mark.parametrize(("positives", "metric"), [(5, "auc"), (2, "auc"), (1, "nll")])
def test_a_class_rarer_than_the_folds_is_kept_and_scored_if_it_can_be(positives, metric):
    frame = pd.DataFrame({"x": np.linspace(0, 1, 555), "y": np.arange(555) < positives})
    model = fitted(frame, folds=5)
    assert model.classes == [False, True] and model.summary.metric == metric
    assert model.summary.rows == 555 and np.isfinite(model.summary.score)
    assert metric == "auc" or "too uniform for auc" in model.summary.notes[-1]


def test_a_class_of_one_row_is_learned_by_every_fold():
    frame = table("multiclass")
    frame.loc[0, "y"] = "lone"
    model = fitted(frame, CHEAP)
    assert model.classes == ["lone", "low", "mid", "top"] and model.summary.scored_rows == 239
    assert all(each.output.present == (0, 1, 2, 3) for _, bag in model.ensemble.members for each in bag)
    assert any("'lone'" in note for note in model.summary.notes)


@pytest.mark.parametrize("rows", [2, 3, 6])
def test_a_tiny_table_gives_a_model(rows):
    frame = pd.DataFrame({"x": np.arange(rows) / 3, "y": np.arange(rows) * 1.5})
    model = fitted(frame, CHEAP, metric="r2", task="regression", folds=5)
    assert model.summary.metric == "r2" and np.isfinite(model.predict(frame)).all()


def test_a_time_limit_that_has_passed_still_gives_a_model():
    model = fitted(table("regression"), CHEAP, time_limit=1, started=time.monotonic() - 5)
    assert [row["status"] for row in model.summary.leaderboard] == ["blended"] + ["out of time"] * 3
    assert "time limit ended training, with 1 of 3 folds" in model.summary.notes[-1]
    assert model.summary.importance is None


def rising_at_the_end():
    """Only the last period shows that the target has moved from 0 to 10."""
    day = np.arange(900)
    return pd.DataFrame({"day": day / 2, "y": 10.0 * (day >= 800) + np.sin(day) / 10})


def test_in_time_order_the_score_is_blind_to_the_last_period_and_the_model_is_not():
    frame = rising_at_the_end()
    model = fitted(frame, times=frame["day"])
    assert model.summary.score == pytest.approx(10 / 3**0.5, rel=0.02)
    assert model.predict(pd.DataFrame({"day": [500.0]}))[0] == pytest.approx(10, abs=0.3)


def test_a_model_that_had_no_time_for_the_last_period_says_so():
    frame = rising_at_the_end()
    model = fitted(frame, times=frame["day"], time_limit=1, started=time.monotonic() - 5)
    assert "has not learned from the latest" in model.summary.notes[-1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(folds=1), "folds"),
        (dict(seed=-1), "seed"),
        (dict(time_limit=float("nan")), "time limit"),
        (dict(metric=max), "higher_is_better"),
        (dict(metric="auc"), "no metric for a regression task"),
        (dict(metric="rmsle"), "negative in"),
        (dict(weights=[-1] * 240), "negative"),
        (dict(weights=[1e308] * 240), "overflow"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        prepared_of(table("regression").eval("y = y - 20"), **options)


def warnings_for(frame):
    prepared = prepared_of(frame)
    return leaks.giveaways(prepared.problem)


@pytest.mark.parametrize("kind", ["regression", "binary", "multiclass"])
def test_a_column_that_gives_the_target_away_is_named(kind):
    frame = table(kind).assign(x=lambda rows: rows["x"].round())
    assert warnings_for(frame.assign(z=np.random.default_rng(0).random(240)).sort_values("y")) == []
    leak = (frame["y"] - 20) ** 2 * np.sign(frame["y"] - 20) if kind == "regression" else frame["y"] + "!"
    [warning] = warnings_for(frame.assign(leak=leak))
    assert warning.startswith("'leak' alone predicts")


@pytest.mark.parametrize("classes", [1, 3])
def test_a_column_that_gives_a_rare_class_away_is_named(classes):
    rng = np.random.default_rng(0)
    rare = np.arange(40_000) < 20
    frame = pd.DataFrame(
        {"x": rng.random(40_000), "y": np.where(rare, 9, rng.integers(classes, size=40_000))}
    )
    assert warnings_for(frame) == []
    assert warnings_for(frame.assign(refund=rare))[0].startswith("'refund' alone predicts")


@pytest.mark.parametrize(("positive", "scored"), [(None, "fraud"), ("legit", "legit")])
def test_f1_scores_the_rarer_class_unless_told_otherwise(positive, scored):
    rng = np.random.default_rng(0)
    flag = rng.random(3000) < 0.2
    frame = pd.DataFrame({"flag": flag, "y": np.where(flag & (rng.random(3000) < 0.3), "fraud", "legit")})
    model = fitted(frame, metric="f1", positive=positive)
    assert model.classes == ["fraud", "legit"] and model.classes[model.summary.positive] == scored
    assert model.summary.score == pytest.approx(
        metrics.f1_score(frame["y"], model.predict(frame), pos_label=scored)
    )
    assert (model.predict(frame) == "fraud").any() == (scored == "fraud")


def test_a_regression_metric_on_whole_numbers_means_regression():
    frame = table("regression").assign(y=np.arange(240) % 5)
    assert [prepared_of(frame, metric=name).target.kind for name in (None, "rmse")] == [
        "multiclass",
        "regression",
    ]


def test_importance_matches_its_formula():
    """Shuffling x in y = b x raises the squared error by 2 b^2 var(x)."""
    features = np.random.default_rng(0).normal(size=(20_000, 4))

    def predict(rows):
        return rows.values @ [3, 0, 1, 1]

    rows = TypedTable(features, np.zeros(4, bool), ["a", "b", "date", "date"])
    found = permutation_importance(predict, rows, predict(rows), None, METRICS["rmse"], 20_000)
    assert dict(found["rises"]) == pytest.approx({"a": 18**0.5, "date": 2, "b": 0}, rel=0.03)
    assert [name for name, _ in found["rises"]] == ["a", "date", "b"]


def test_curves_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    chances, weights = rng.random(20_000), rng.choice([0.5, 1.5], 20_000)
    target = (rng.random(20_000) < chances).astype(int)
    found = curves(target, np.column_stack([1 - chances, chances]), weights, 0.3)
    area = metrics.auc(*np.transpose(found["roc"]))
    assert area == pytest.approx(metrics.roc_auc_score(target, chances, sample_weight=weights), abs=1e-3)
    expected = metrics.confusion_matrix(target, chances > 0.3, sample_weight=weights / weights.mean())
    np.testing.assert_allclose(found["confusion"]["counts"], expected)
    np.testing.assert_allclose(*np.transpose(found["calibration"]), atol=0.04)


def test_many_classes_are_pooled_in_the_confusion_matrix():
    target = np.repeat(np.arange(20), np.arange(20) + 1)
    confusion = curves(target, np.eye(20)[target], None, None)["confusion"]
    assert confusion["classes"] == list(range(8, 20))
    assert np.diag(confusion["counts"]).tolist() == [*range(9, 21), 36]
