"""The first examples of the README and of the manual, run as they are printed."""

import re

import pandas as pd
import pytest
from sklearn.metrics import r2_score

from lib.studies.run import ROOT
from tests.problems import table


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
