import joblib
import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC

from lib import InputError, MetaBlendClassifier, MetaBlendRegressor, load
from tests.problems import table

FRAME = table("regression")
X, Y = FRAME.drop(columns="y"), FRAME["y"]


class Broken(RegressorMixin, BaseEstimator):
    def __init__(self, how="fit"):
        self.how = how

    def fit(self, X, y):
        self.fitted_ = 1 / (self.how != "fit")
        return self

    def predict(self, X):
        return np.full(len(X), np.nan) if self.how == "nan" else np.zeros(3)


def truth():
    columns = make_column_transformer(
        ("passthrough", ["x"]), (OneHotEncoder(handle_unknown="ignore"), ["colour"])
    )
    return make_pipeline(columns, LinearRegression())


def weights_of(model):
    return {row["values"].get("name"): row["weight"] for row in model.describe()["leaderboard"]}


def test_a_model_that_knows_the_truth_takes_the_weight_and_is_kept_by_joblib(tmp_path):
    model = MetaBlendRegressor(extra_models=[mine := truth()], folds=3, cache=tmp_path / "cache").fit(X, Y)
    assert weights_of(model)["LinearRegression"] >= 0.8 and not hasattr(mine[-1], "coef_")
    with pytest.raises(InputError, match=r"joblib\.dump"):
        model.save(tmp_path / "m.mb")
    assert not (tmp_path / "m.mb").exists()
    joblib.dump(model, tmp_path / "m.joblib")
    X.to_csv(tmp_path / "x.csv", index=False)
    again = joblib.load(tmp_path / "m.joblib")
    np.testing.assert_allclose(again.predict(tmp_path / "x.csv"), model.predict(X.iloc[:, ::-1]))
    assert np.corrcoef(again.explain(X)["x"], X["x"])[0, 1] > 0.999
    assert again.predict_interval(X).shape == (240, 2) and again.importances_.index[0] == "x"
    again.report(tmp_path / "r.html", X, Y)


@pytest.mark.parametrize(
    ("how", "reason"), [("fit", "ZeroDivisionError"), ("nan", "not finite"), ("shape", "ValueError")]
)
def test_a_broken_model_costs_a_note_and_not_the_fit(how, reason, tmp_path):
    model = MetaBlendRegressor(extra_models=[Broken(how)], folds=2).fit(X, Y)
    assert any(note.startswith("Broken failed") and reason in note for note in model.notes_)
    model.save(tmp_path / "m.mb")
    assert (load(tmp_path / "m.mb").predict(X) == MetaBlendRegressor(folds=2).fit(X, Y).predict(X)).all()


def test_a_bare_estimator_gets_numbers_and_the_notes_say_what_was_done():
    mine = [LinearRegression(), KNeighborsRegressor(), LinearRegression(fit_intercept=False)]
    model = MetaBlendRegressor(extra_models=mine, folds=2, use_portfolio=False).fit(X, Y, np.arange(240) % 3)
    assert set(weights_of(model)) == {"LinearRegression", "KNeighborsRegressor", "LinearRegression 2"}
    assert weights_of(model)["LinearRegression"] >= 0.8
    notes = " ".join(model.notes_)
    assert "LinearRegression cannot take X as it is" in notes and notes.count("takes no sample weights") == 1
    with pytest.raises(InputError, match="list of scikit-learn estimators"):
        MetaBlendRegressor(extra_models=LinearRegression()).fit(X, Y)


@pytest.mark.parametrize("kind", ["binary", "multiclass"])
def test_classifiers_take_part_on_arrays_with_or_without_probabilities(kind):
    frame = table(kind)
    model = MetaBlendClassifier(
        extra_models=[LogisticRegression(), LinearSVC()], folds=2, use_portfolio=False
    )
    model.fit(features := frame[["x"]].to_numpy(), frame["y"], times=np.arange(240))
    assert not model.leaderboard_["score"].isna().any() and model.score(features, frame["y"]) > 0.75
