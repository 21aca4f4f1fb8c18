import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from lib.tables.metrics import METRICS, metric_for, percent_beaten

SCIKIT_LEARN = {
    "rmse": metrics.root_mean_squared_error,
    "rmsle": metrics.root_mean_squared_log_error,
    "mae": metrics.mean_absolute_error,
    "r2": metrics.r2_score,
    "auc": lambda y, p: metrics.roc_auc_score(y, p[:, 1]),
    "nll": metrics.log_loss,
    "accuracy": lambda y, p: metrics.accuracy_score(y, p.argmax(1)),
    "f1": lambda y, p: metrics.f1_score(y, p.argmax(1)),
    "f1-micro": lambda y, p: metrics.f1_score(y, p.argmax(1), average="micro"),
}


@pytest.mark.parametrize("name", METRICS)
@given(seed=st.integers(0, 999))
def test_scores_equal_scikit_learns(name, seed):
    metric, rng = METRICS[name], np.random.default_rng(seed)
    if metric.kinds == ("regression",):
        target, predictions = rng.random((2, 40)) * 9
    else:
        classes = 3 if "multiclass" in metric.kinds else 2
        target, counts = rng.permutation(np.arange(40) % classes), rng.integers(1, 4, (40, classes))
        predictions = counts / counts.sum(axis=1, keepdims=True)  # with many ties
    assert metric.score(metric.loss(target, predictions)) == pytest.approx(
        SCIKIT_LEARN[name](target, predictions)
    )


def test_a_class_that_training_never_met_has_no_probability():
    assert METRICS["nll"].loss(np.array([2]), np.array([[0.5, 0.5]])) == pytest.approx(-np.log(1e-15))


def test_a_metric_must_suit_its_task():
    with pytest.raises(ValueError, match="'auc' is no metric for a multiclass task"):
        metric_for("multiclass", "auc")


def test_a_tie_is_no_win():
    assert percent_beaten(2, np.array([1, 2, 2, 3])) == 25
