"""The examples of the README and of the manual for a table, run as they are printed."""

import re
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

from lib import load
from lib.ensemble.families import FAMILIES
from lib.ensemble.recipes import RECIPES
from lib.tables.metrics import METRICS
from tests.pages import examples
from tests.problems import table


def follow(page, metablend):
    """The names that its Python leaves. tests/test_wheel.py runs `pip`, and test_tutorial.py `make`."""
    names = {}
    for language, code in examples(page):
        if language == "python":
            exec(code, names)
        elif not code.startswith(("pip install", "make ")):
            metablend(re.fullmatch("metablend (.*)", code)[1])
    return names


def test_the_readmes_commands_and_python_predict_the_test_file(metablend):
    rows = table("regression", 400).rename(columns={"y": "price"})
    rows[:300].to_csv("train.csv", index_label="id")
    rows[300:].drop(columns="price").to_csv("test.csv", index_label="id")
    names, written = follow("README.md", metablend), pd.read_csv("predictions.csv")
    assert written["id"].tolist() == list(range(300, 400))
    for predictions in (written["price"], names["predictions"]):
        assert r2_score(rows["price"][300:], predictions) > 0.7


@pytest.mark.shipped_portfolio
def test_the_tutorial_works_as_written(metablend):
    names, written = follow("docs/tutorial-table.md", metablend), pd.read_csv("predictions.csv")
    truth = names["test"]["progression"]
    assert r2_score(truth, written["progression"]) > 0.4
    assert 0.8 < truth.between(written["progression_low"], written["progression_high"]).mean() < 0.99
    for predictions in (names["predictions"], names["from_command"], names["contributions"].sum(axis=1)):
        assert np.allclose(predictions, written["progression"], rtol=1e-4)
    assert "given rows" in Path("report.html").read_text("utf-8")


def test_the_example_of_a_new_recipe_family_and_metric_fits_and_is_saved(tmp_path):
    [code] = [code for language, code in examples("docs/architecture.md") if language == "python"]
    X = np.random.default_rng(0).normal(size=(100, 2))
    y = X[:, 0] ** 2 - X[:, 1]
    with patch.dict(RECIPES), patch.dict(FAMILIES), patch.dict(METRICS):
        exec(code, names := {"__name__": "builtins"})
        names["model"].fit(X, y).save(tmp_path / "model.mb")
        assert names["model"].validation_score_ < 1e-4
        assert load(tmp_path / "model.mb").predict(X) == pytest.approx(y, abs=1e-4)
