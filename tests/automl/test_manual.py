"""The first examples of the README and of the manual, run as they are printed."""

import re
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

from lib import load
from lib.ensemble.families import FAMILIES
from lib.ensemble.recipes import RECIPES
from lib.studies.run import ROOT
from lib.tables.metrics import METRICS
from tests.problems import table


@pytest.mark.shipped_portfolio
@pytest.mark.parametrize("page", ["README.md", "docs/your-table.md"])
def test_the_commands_and_the_python_predict_the_test_file(page, metablend):
    rows = table("regression", 400).rename(columns={"y": "price"})
    rows[:300].to_csv("train.csv", index_label="id")
    rows[300:].drop(columns="price").to_csv("test.csv", index_label="id")
    blocks = re.findall(r"```(\w+)\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)

    commands = next(code for _, code in blocks if "metablend fit" in code)
    for line in re.findall(r"(?m)^metablend (.*)", commands):
        metablend(line)
    written = pd.read_csv("predictions.csv")
    assert written["id"].tolist() == list(range(300, 400))
    assert r2_score(rows["price"][300:], written["price"]) > 0.7

    exec(next(code for language, code in blocks if language == "python"), names := {})
    assert r2_score(rows["price"][300:], names["predictions"]) > 0.7


def test_the_example_of_a_new_recipe_family_and_metric_fits_and_is_saved(tmp_path):
    [code] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/architecture.md").read_text("utf-8"), re.DOTALL)
    X = np.random.default_rng(0).normal(size=(100, 2))
    y = X[:, 0] ** 2 - X[:, 1]
    with patch.dict(RECIPES), patch.dict(FAMILIES), patch.dict(METRICS):
        exec(code, names := {"__name__": "builtins"})
        names["model"].fit(X, y).save(tmp_path / "model.mb")
        assert names["model"].validation_score_ < 1e-4
        assert load(tmp_path / "model.mb").predict(X) == pytest.approx(y, abs=1e-4)
