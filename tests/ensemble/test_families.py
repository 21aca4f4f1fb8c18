from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import TransformedTargetRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, SplineTransformer, StandardScaler

from lib.ensemble import families
from lib.ensemble.cost import estimate_seconds
from lib.ensemble.families import FAMILIES
from lib.ensemble.families.base import Deadline, Patience
from lib.ensemble.fitting import Clock, fit_fold
from lib.ensemble.fold_model import FoldModel
from lib.ensemble.problem import Problem
from lib.ensemble.recipes.one_hot import OneHot
from lib.ensemble.space import Config, Space
from lib.tables.metrics import METRICS
from tests.problems import SPACE, USUAL_METRIC, config, problem, table

OPTIONS = [
    (family, name, value)
    for family, grid in SPACE.grids.items()
    for name, values in grid.items()
    for value in values
    if isinstance(value, str) or name == "n_knots"
]


def fit(task, model):
    return fit_fold(task, model, 0)


def beats_a_constant(task, model):
    result = fit(task, model)
    assert "failure" not in result, (model, result["failure"])
    left_out = task.target[task.predicted_rows(0)]
    constant = np.bincount(left_out) / len(left_out) if task.classes else np.median(left_out)
    guess = np.array([constant] * len(left_out))
    return task.metric.loss(left_out, result["left_out"]) < 0.95 * task.metric.loss(left_out, guess)


@pytest.mark.parametrize("kind", USUAL_METRIC)
def test_every_categorical_value_of_the_grid_learns(kind):
    task = problem(kind, rows=600)
    if kind == "regression":  # DART also shrinks the tree that holds the mean, so a short fit needs it near 0
        task = replace(task, target=task.target - task.target.mean())
    assert [
        each for each in OPTIONS if not beats_a_constant(task, config(each[0], **{each[1]: each[2]}))
    ] == []


@pytest.mark.parametrize("metric", METRICS.values(), ids=METRICS)
def test_every_family_learns_under_every_metric(metric):
    task = problem(metric.kinds[-1], metric.name)
    suited = [family for family in SPACE.grids if task.objective.suits(FAMILIES[family])]
    assert len(suited) >= 3
    assert all(beats_a_constant(task, config(family)) for family in suited)


@pytest.mark.parametrize("family", SPACE.grids)
def test_a_fit_repeats_itself_and_writes_no_file(family, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    task = problem("multiclass")
    np.testing.assert_equal(fit(task, config(family))["queries"], fit(task, config(family))["queries"])
    assert not list(tmp_path.iterdir())


def test_rmsle_is_lightgbms_own_fit_to_the_logarithm():
    import lightgbm

    task = problem("regression", "rmsle")
    features, target = task.table.values[~task.predicted_rows(0)], task.target[~task.predicted_rows(0)]
    encode = OneHot.of(features, task.table.categorical)
    own = lightgbm.LGBMRegressor(n_jobs=1, verbosity=-1).fit(
        encode(task.table.take(~task.predicted_rows(0))), np.log1p(target)
    )
    expected = np.expm1(own.booster_.predict(encode(task.queries)))
    np.testing.assert_allclose(fit(task, Config("lgbm", {}))["queries"], expected, rtol=1e-5)


@pytest.mark.parametrize("family", ["catboost", "lgbm", "xgboost"])
def test_mae_is_not_pulled_by_outliers(family):
    frame = table("regression")
    frame.loc[::10, "y"] += 1000
    features = frame.drop(columns="y")
    task = Problem.of(features, frame["y"], features, "regression", "mae", 2)
    assert abs(np.median(fit(task, config(family))["queries"]) - 20) < 5


@pytest.mark.parametrize("family", SPACE.grids)
def test_a_class_that_a_fold_lacks_keeps_its_column(family):
    frame = table("multiclass", rows=40)
    frame.loc[0, "y"] = "aardvark"
    task = Problem.of(frame[["x"]], frame["y"], frame, "multiclass", "nll", 2)
    queries = fit_fold(task, config(family), task.folds[0, 0])["queries"]
    assert queries.shape == (40, 4) and not queries[:, 0].any()
    np.testing.assert_allclose(queries.sum(axis=1), 1, rtol=1e-5)


@pytest.mark.parametrize("family", SPACE.grids)
def test_left_out_rows_do_not_shape_their_folds_model(family):
    task = problem("regression")
    before = fit(task, config(family))["queries"]
    task.table.values[task.predicted_rows(0)] = [1e6, np.nan, 7]
    task = replace(task, target=np.where(task.predicted_rows(0), -5, task.target))
    np.testing.assert_equal(fit(task, config(family))["queries"], before)


@pytest.mark.parametrize("family", SPACE.grids)
def test_the_deadline_stops_a_fit(family):
    assert "deadline" in fit_fold(problem("binary"), config(family), 0, 0, Clock(deadline=0))["failure"]


@pytest.mark.parametrize("error", [OSError(28, "No space left"), MemoryError(), ValueError("shapes differ")])
def test_a_fault_of_the_machine_or_of_ours_is_not_a_models_failure(error, monkeypatch):
    def broken(*_):
        raise error

    monkeypatch.setattr(families.lgbm, "fit", broken)
    with pytest.raises(type(error)):
        fit(problem("binary"), config("lgbm"))


def test_the_estimate_tells_an_absurd_model_from_a_sensible_one():
    task = problem("multiclass", rows=5000)
    assert all(0 < estimate_seconds(config(family), task) < 1 for family in SPACE.grids)
    assert estimate_seconds(config("catboost", max_depth=16, n_estimators=1000), task) > 60


@pytest.mark.parametrize(
    ("target", "kind", "metric", "message"),
    [
        ([1, 1, 1, 1], "regression", "rmse", "one value"),
        ([1, None, 2, np.inf], "regression", "rmse", "blank or infinite in 2 rows"),
        ([1, -2, 3, 4], "regression", "rmsle", "negative"),
        ([1, 2, 3, 3], "binary", "auc", "3 classes"),
    ],
)
def test_an_unusable_target_is_named(target, kind, metric, message):
    features = pd.DataFrame({"x": range(4)})
    with pytest.raises(ValueError, match=message):
        Problem.of(features, pd.Series(target, name="price"), features, kind, metric, 2)


@pytest.mark.parametrize("kind", USUAL_METRIC)
@pytest.mark.parametrize("activation", SPACE.grid("skmlp")["activation"])
def test_the_papers_network_is_scikit_learns_pipeline(kind, activation):
    frame = table(kind).dropna()
    task = Problem.of(frame[["x", "noise"]], frame["y"], frame, kind, USUAL_METRIC[kind], 2)
    model = config("skmlp", activation=activation, n_knots=5, learning_rate_init=0.001, n_iter_no_change=5)
    settings = {name: value for name, value in model.effective.items() if name != "n_knots"}
    network = (MLPClassifier if task.classes else MLPRegressor)(
        **settings, early_stopping=True, random_state=0
    )
    own = make_pipeline(MinMaxScaler(clip=True), SplineTransformer(n_knots=5), network)
    own = own if task.classes else TransformedTargetRegressor(own, transformer=StandardScaler())
    own.fit(task.table.values[task.training_rows(0)], task.target[task.training_rows(0)])
    expected = own.predict_proba(task.queries.values) if task.classes else own.predict(task.queries.values)
    np.testing.assert_allclose(fit(task, model)["queries"], expected, atol=1e-3)


@pytest.mark.parametrize("kind", USUAL_METRIC)
@pytest.mark.parametrize("family", SPACE.grids)
def test_tuned_models_learn_and_survive_saving(kind, family):
    task, tuned = problem(kind), Space.named("tuned")
    for seed in range(3):
        model = tuned.sample(family, np.random.default_rng(seed))
        result = fit(task, model)
        assert beats_a_constant(task, model)
        np.testing.assert_allclose(
            FoldModel.load(result["model"].dump()).predict(task.queries), result["queries"], atol=1e-5
        )


@pytest.mark.parametrize("family", SPACE.grids)
def test_weights_decide_between_rows_that_disagree(family):
    task = problem("regression", rows=600)
    heavy = np.random.default_rng(0).random(600) < 0.5
    task = replace(task, target=task.target + 10 * heavy, weights=np.where(heavy, 1, 0.01))
    model = Space.named("tuned").sample(family, np.random.default_rng(0))
    assert fit(task, model)["left_out"].mean() == pytest.approx(30.3, abs=1)


def test_patience_keeps_the_best_round_and_stops_on_a_stall_or_at_the_time_limit():
    patience = Patience(2, Deadline(np.inf))
    assert [patience.goes_on(loss) for loss in (5, 3, 4, 2, 1.99999, 2)] == [True] * 5 + [False]
    assert patience.best == 5
    assert not Patience(2, Deadline(np.inf, hurry=lambda: True)).goes_on(5)


def test_an_unknown_name_is_refused_with_the_nearest():
    with pytest.raises(
        ValueError, match=r"'learning_rat' is no hyperparameter of lgbm. Did you mean 'learning_rate'"
    ):
        Config("lgbm", {"learning_rat": 0.1})
    with pytest.raises(ValueError, match="'onehot' is no recipe"):
        Config("lgbm", {"recipe": "onehot"})
