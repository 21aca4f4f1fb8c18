from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from lib.tables.errors import InputError
from lib.tables.metrics import METRICS, custom_metric, metric_for, metric_named, percent_beaten

SCIKIT_LEARN = {
    "rmse": metrics.root_mean_squared_error,
    "rmsle": metrics.root_mean_squared_log_error,
    "mae": metrics.mean_absolute_error,
    "r2": metrics.r2_score,
    "auc": lambda y, p, **w: metrics.roc_auc_score(y, p[:, 1], **w),
    "nll": metrics.log_loss,
    "accuracy": lambda y, p, **w: metrics.accuracy_score(y, p.argmax(1), **w),
    "f1": lambda y, p, **w: metrics.f1_score(y, p.argmax(1), **w),
    "f1-micro": lambda y, p, **w: metrics.f1_score(y, p.argmax(1), average="micro", **w),
    "poisson": metrics.mean_poisson_deviance,
    "tweedie": partial(metrics.mean_tweedie_deviance, power=1.5),
    "tweedie:1.2": partial(metrics.mean_tweedie_deviance, power=1.2),
    "quantile": metrics.mean_pinball_loss,
    "quantile:0.9": partial(metrics.mean_pinball_loss, alpha=0.9),
    "average_precision": lambda y, p, **w: metrics.average_precision_score(y, p[:, 1], **w),
    "balanced_accuracy": lambda y, p, **w: metrics.balanced_accuracy_score(y, p.argmax(1), **w),
    "f1_macro": lambda y, p, **w: metrics.f1_score(y, p.argmax(1), average="macro", **w),
}


@pytest.mark.parametrize("name", [*METRICS, "tweedie:1.2", "quantile:0.9"])
@given(seed=st.integers(0, 999))
def test_scores_equal_scikit_learns(name, seed):
    metric, rng = metric_named(name), np.random.default_rng(seed)
    if metric.kinds == ("regression",):
        target, predictions = rng.random((2, 40)) * 9
        target[:5] = 0
    else:
        classes = 3 if "multiclass" in metric.kinds else 2
        target, counts = rng.permutation(np.arange(40) % classes), rng.integers(1, 4, (40, classes))
        predictions = counts / counts.sum(axis=1, keepdims=True)  # with many ties
    assert metric.score(metric.loss(target, predictions)) == pytest.approx(
        SCIKIT_LEARN[name](target, predictions)
    )
    weights = rng.random(40) * (rng.random(40) < 0.8)
    weighted = metric.weighted(pd.Series(weights, rng.permutation(40)))  # taken by position
    assert weighted.score(weighted.loss(target, predictions)) == pytest.approx(
        SCIKIT_LEARN[name](target, predictions, sample_weight=weights)
    )
    assert weighted.weighted(None).loss(target, predictions) == metric.loss(target, predictions)


@pytest.mark.parametrize(
    ("weights", "message"),
    [([1, -1, np.nan], "2 sample weights"), ([0, 0], "All sample weights are zero"), ([[1, 1]], "shape")],
)
def test_unusable_weights_are_refused(weights, message):
    with pytest.raises(InputError, match=message):
        METRICS["mae"].weighted(weights)


def test_a_custom_metric_gets_labels_and_the_second_classs_probability():
    def profit(labels, probabilities, sample_weight=1):
        return ((labels == "yes") * probabilities * sample_weight).sum()

    metric = custom_metric(profit, "binary", True, ["no", "yes"])
    target, predictions = np.array([1, 0, 1]), np.array([[0.25, 0.75], [0.9, 0.1], [0.5, 0.5]])
    assert metric.name == "profit"
    assert metric.loss(target, predictions) == -1.25
    assert metric.score(metric.weighted([4, 1, 0]).loss(target, predictions)) == 3


def test_a_custom_loss_cannot_disturb_the_arrays_that_blending_keeps():
    def worst(target, predictions):
        predictions -= target
        return np.abs(predictions).max()

    metric, predictions = custom_metric(worst, "regression", False), np.array([1.0, 5.0])
    assert metric.score(metric.loss(np.array([2.0, 2.0]), predictions)) == 3
    assert predictions.tolist() == [1, 5]


def test_a_custom_metric_that_cannot_be_used_is_named():
    ones = np.ones(2)
    with pytest.raises(InputError, match="needs a sample_weight parameter"):
        custom_metric(lambda y, p: 0, "regression", False).weighted(ones).loss(ones, ones)
    with pytest.raises(InputError, match="must return one number, but returned nan"):
        custom_metric(lambda y, p: np.nan, "regression", False).loss(ones, ones)


def test_a_class_that_training_never_met_has_no_probability():
    assert METRICS["nll"].loss(np.array([2]), np.array([[0.5, 0.5]])) == pytest.approx(-np.log(1e-15))


def test_a_metric_must_suit_its_task():
    with pytest.raises(ValueError, match="'auc' is no metric for a multiclass task"):
        metric_for("multiclass", "auc")


def test_a_tie_is_no_win():
    assert percent_beaten(2, np.array([1, 2, 2, 3])) == 25


def test_a_custom_metric_never_takes_the_name_of_one_of_ours():
    def mae(target, predictions):
        return 0

    assert custom_metric(mae, "regression", False).name == "custom mae"
