"""`score`, `show`, `--json`, and the metrics that change what is predicted."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics
from sklearn.dummy import DummyRegressor

from lib import MetaBlendClassifier, MetaBlendRegressor, cli, load
from lib.automl.threshold import best_threshold
from lib.tables.errors import InputError
from lib.tables.metrics import METRICS
from tests.automl.fixtures import CHEAP, fitted
from tests.problems import table


@pytest.fixture
def as_json(metablend, capsys):
    def as_json(line):
        assert cli.run(cli.parse([*line.split(), "--json"])) == 0
        return json.loads(capsys.readouterr().out, parse_constant=pytest.fail)

    return as_json


def test_scores_of_numbers_are_scikit_learns_in_the_whole_and_in_each_part(as_json, metablend):
    table("regression").to_csv("train.csv", index=False)
    new = table("regression", seed=1).assign(w=np.arange(240) % 3 + 1)
    new.to_csv("new.csv", index=False)
    fit = as_json("fit train.csv --target y --out m.mb --folds 2 --metric quantile:0.8")
    found, model = as_json("score m.mb new.csv --weight w --by colour"), load("m.mb")
    new["p"] = model.predict(new)

    def pinball(rows, predictions):
        return metrics.mean_pinball_loss(rows["y"], predictions, alpha=0.8, sample_weight=rows["w"])

    guess = DummyRegressor(strategy="quantile", quantile=0.8).fit(new, new["y"], new["w"]).predict(new)
    assert found["metrics"]["quantile:0.8"] == pytest.approx(
        dict(
            score=pinball(new, new["p"]),
            constant=pinball(new, guess),
            out_of_fold=fit["score"],
            higher_is_better=False,
        ),
        rel=1e-4,
    )
    assert found["metrics"]["r2"]["score"] == pytest.approx(
        metrics.r2_score(new["y"], new["p"], sample_weight=new["w"])
    )
    expected = {
        name or None: pinball(rows, rows["p"]) for name, rows in new.groupby(new["colour"].fillna(""))
    }
    assert {part["value"]: part["quantile:0.8"] for part in found["by"]} == pytest.approx(expected)
    assert model.evaluate(new, new["y"], new["w"])["score"].iloc[0] == pytest.approx(found["score"])
    assert model.evaluate(new, new["y"], by=new["x"])["rows"].tolist() == pytest.approx([48] * 5, abs=1)
    assert f"{found['score']:.5g}" in metablend("score m.mb new.csv --weight w --by x")


def test_scores_of_classes_use_the_threshold_for_labels_alone(as_json):
    table("binary").to_csv("train.csv", index=False)
    (new := table("binary", seed=1)).to_csv("new.csv", index=False)
    as_json("fit train.csv --target y --out m.mb --folds 2 --metric f1 --positive no")
    found, model = as_json("score m.mb new.csv --by y"), load("m.mb")
    chances, scores = (
        model.predict_proba(new),
        {name: each["score"] for name, each in found["metrics"].items()},
    )
    assert scores["f1"] == pytest.approx(metrics.f1_score(new["y"], model.predict(new), pos_label="no"))
    assert scores["nll"] == pytest.approx(metrics.log_loss(new["y"], chances))
    assert scores["average_precision"] == pytest.approx(
        metrics.average_precision_score(new["y"] == "no", chances[:, 0])
    )
    assert found["metrics"]["f1"]["constant"] == pytest.approx(2 / 3)
    assert [part["auc"] for part in found["by"]] == [None, None]


def test_rows_with_no_label_or_an_unknown_one_are_named(metablend):
    table("multiclass").to_csv("train.csv", index=False)
    metablend("fit train.csv --target y --out m.mb --folds 2")
    table("multiclass", 12).assign(z=["", "other", *["low"] * 10]).to_csv("new.csv", index=False)
    printed = metablend("score m.mb new.csv --target z")
    assert "Scored 11 rows" in printed and "1 row with no target" in printed and "no class 'other'" in printed
    metablend("report m.mb --table new.csv --target z --out r.html")


def test_show_says_how_each_column_is_read(as_json, metablend):
    frame = table("binary").assign(day=pd.date_range("2024-01-01", periods=240).strftime("%d/%m/%Y"), same=1)
    frame.assign(mass=[f"{n % 50} kg" for n in range(240)]).to_csv("train.csv", index=False)
    fit, shown = as_json("fit train.csv --target y --out m.mb --folds 2"), as_json("show m.mb")
    assert [(each["name"], each["type"]) for each in shown["columns"]][2:] == [
        ("colour", "category"),
        ("day", "date"),
        ("same", "ignored"),
        ("mass", "number"),
    ]
    assert shown["classes"] == ["no", "yes"] and sum(each["weight"] for each in shown["members"]) == 1
    assert shown["versions"].pop("format") == "2" and shown["versions"]["numpy"] == np.__version__
    assert all(fit[key] == shown[key] for key in shown.keys() - {"notes"})
    assert all(words in metablend("show m.mb") for words in ("in kg", "day first", "3 values", "lightgbm"))


@pytest.mark.parametrize("metric", ["rmse", "poisson", "tweedie:1.2", "quantile:0.1"])
def test_counts_are_never_negative_and_a_mean_is_never_zero(metric):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=400)}).assign(
        y=lambda rows: rng.poisson(5 * np.maximum(rows["x"], 0))
    )
    model = fitted(frame, ["skmlp"] if metric == "rmse" else CHEAP, metric=metric)
    lowest = model.predict(pd.DataFrame({"x": np.linspace(-9, 9, 200)})).min()
    assert lowest > 0 if metric[0] in "pt" else lowest >= 0
    assert any("skmlp sat out" in note for note in model.summary.notes) == (":" in metric)
    with pytest.raises(InputError, match="negative"):
        fitted(frame.assign(y=frame["y"] - 1), metric="poisson")


@pytest.mark.parametrize("name", ["balanced_accuracy", "f1_macro"])
def test_a_rare_class_gets_its_due(name):
    rng = np.random.default_rng(0)
    metric, chances, weights = METRICS[name], rng.random(200) ** 3, rng.random(200)
    target = (rng.random(200) < chances).astype(int)
    cuts = [best_threshold(metric, target, chances, weights), *chances]
    losses = [metric.weighted(weights).loss(target, np.eye(2)[(chances > cut) * 1]) for cut in cuts]
    assert losses[0] == pytest.approx(min(losses))

    y = rng.choice(3, 4000, p=[0.9, 0.06, 0.04])
    frame = pd.DataFrame({"x": y + rng.normal(0, 0.8, 4000), "y": y})
    model, new = fitted(frame[:2000], metric=name), frame[2000:]
    tuned, likeliest = np.eye(3)[model.predict(new)], model.outputs(new)
    assert metric.loss(y[2000:], tuned) < metric.loss(y[2000:], likeliest)


@pytest.mark.parametrize("kind", ["regression", "multiclass"])
def test_polars_frames_give_what_pandas_frames_do(kind):
    frame = table(kind).assign(day=pd.date_range("2024-01-01", periods=240), w=np.arange(240) % 3 + 1)
    polars = pl.from_pandas(frame).with_columns(
        pl.col("colour").cast(pl.Categorical), pl.col("day").cast(pl.Date)
    )
    estimator = MetaBlendRegressor if kind == "regression" else MetaBlendClassifier
    expected = estimator(folds=2).fit(frame.drop(columns=["y", "w"]), frame["y"], frame["w"]).predict(frame)
    model = estimator(folds=2).fit(polars.drop("y", "w"), polars["y"], polars["w"])
    assert (model.predict(polars.select(reversed(polars.columns))) == expected).all()
    assert model.describe()["target"] == "y"
    with pytest.raises(InputError, match="collect"):
        model.predict(polars.lazy())
