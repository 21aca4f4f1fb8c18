import numpy as np
import pandas as pd
import pytest

from lib import MetaBlendRegressor, load
from lib.ensemble.space import Config
from tests.automl.fixtures import fitted
from tests.problems import table

THOROUGH = Config(
    "lgbm", dict(categoricals="native", learning_rate=0.2, n_estimators=150, patience=10, num_leaves=8)
)


def test_an_additive_target_gives_back_its_terms_by_the_users_columns():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.uniform(-1, 1, 4000), "b": rng.normal(size=4000), "idle": rng.random(4000)})
    X["shop"] = rng.choice(["north", "south", "east", "west"], 4000)
    X["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(366, size=4000), "D")
    terms = pd.DataFrame({"a": 6 * X["a"] ** 2, "b": 2 * np.tanh(X["b"]), "idle": 0.0})
    terms = terms.assign(shop=3.0 * (X["shop"] == "east"), day=(X["day"].dt.month - 6) / 2)
    model = MetaBlendRegressor(configs=[THOROUGH], use_portfolio=False, folds=3).fit(
        X, terms.sum(axis=1).rename("y")
    )
    found = model.explain(X[:200])
    assert list(found) == [*X, "y_base"] and found["y_base"].nunique() == 1
    assert ((found[list(X)] - (terms - terms.mean())[:200]).abs().mean() < 0.1).all()
    np.testing.assert_allclose(found.sum(axis=1), model.predict(X[:200]), atol=1e-9)
    pd.testing.assert_frame_equal(model.explain(X[7:9]), found[7:9], atol=1e-6)  # whatever rows come with it


@pytest.mark.parametrize("kind", ["regression", "binary", "multiclass"])
def test_the_command_gives_the_largest_and_they_add_up(kind, metablend):
    frame = table(kind).assign(
        remark=[f"row {n} was {'fine' if n % 3 else 'late'} today" for n in range(240)]
    )
    frame.to_csv("t.csv", index=False)
    metablend("fit t.csv --target y --out m.mb --folds 2")
    metablend("predict m.mb t.csv --explain 9 --out p.csv")
    found, model = pd.read_csv("p.csv"), load("m.mb")
    sizes = found.filter(like="contribution")
    assert sizes.shape[1] == 4 and (np.diff(sizes.abs()) <= 0).all() and found["y_reason_1"].mode()[0] == "x"
    if kind == "regression":
        expected = model.predict(frame)
    else:
        expected = (
            model.predict_proba(frame)[:, 1] if kind == "binary" else model.predict_proba(frame).max(axis=1)
        )
    np.testing.assert_allclose(sizes.sum(axis=1) + found["y_base"], expected, atol=1e-6)


def test_the_typical_rows_are_no_training_rows():
    frame = pd.DataFrame({"a": np.arange(500.0), "b": np.arange(500.0), "y": np.arange(500.0)})
    frame["remark"] = [f"my secret word is {chr(97 + n % 26)}{chr(97 + n // 26)} today" for n in range(500)]
    typical = fitted(frame).typical
    a, b = typical.values.T[:2]
    assert np.sort(a) == pytest.approx(np.arange(12.5, 500, 25), abs=1) and (a == b).sum() < 5
    assert not typical.strings["remark"].texts
