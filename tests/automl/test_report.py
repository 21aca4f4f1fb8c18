import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import precision_recall_fscore_support

from lib.automl import training
from lib.automl.charts import Axis
from lib.automl.curves import curves
from lib.automl.effects import effects
from lib.automl.model_file import load_model
from lib.automl.report import fragment
from lib.automl.table import Table
from tests.automl.fixtures import fitted
from tests.problems import table

HOSTILE = '"><script>alert(1)</script><img src=x onerror=alert(2)>'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.texts = [], set(), []
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, text):
        self.texts.append(text)


@pytest.mark.parametrize(("kind", "plots"), [("regression", 2), ("binary", 3), ("multiclass", 1)])
def test_the_report_stands_alone_and_keeps_the_users_words_as_text(kind, plots, metablend):
    frame = table(kind).replace({"y": {"yes": HOSTILE, "top": HOSTILE}})
    frame.rename(columns={"x": HOSTILE, "y": f"y{HOSTILE}"}).to_csv("train.csv", index=False)
    metablend("fit train.csv --out m.mb --folds 2 --target", f"y{HOSTILE}")
    Path("train.csv").unlink()
    metablend("report m.mb --out r.html")
    page = Page("r.html")
    assert not {"script", "img", "link"} & set(page.tags) and not {"src", "href"} & page.attributes
    effects = [text for text in page.texts if text.strip().startswith("By ")]
    assert HOSTILE in effects[0] and page.tags.count("svg") == plots + len(effects)
    assert page.texts[page.texts.index("rise") + 2] == HOSTILE  # the most important column
    assert f"{load_model('m.mb').summary.score:.5g}" in "".join(page.texts)
    assert not re.search(r"\b(nan|inf)\b", Path("r.html").read_text("utf-8"))


@pytest.mark.parametrize("kind", ["regression", "binary"])
def test_a_labelled_table_gives_a_fuller_importance(kind, metablend):
    table(kind).to_csv("train.csv", index=False)
    table(kind, 700, seed=1).to_csv("more.csv", index=False)
    metablend("fit train.csv --target y --out m.mb --folds 2")
    metablend("report m.mb --table more.csv --out r.html")
    texts = Page("r.html").texts
    assert "on 700 given rows" in "".join(texts)
    assert [text for text in texts[texts.index("rise") :] if text in ("x", "colour", "noise")][:3] == [
        "x",
        "colour",
        "noise",
    ]
    table(kind).assign(y="maybe").to_csv("more.csv", index=False)
    assert "'maybe'" in metablend("report m.mb --table more.csv --out r.html", status=1)


def test_it_says_when_the_model_is_no_better_than_a_constant_or_fails_on_given_rows():
    frame = table("regression")
    shuffled = frame.assign(y=frame["y"].to_numpy()[::-1])
    assert "hardly better than a constant" in fragment(fitted(shuffled.drop(columns="x")))
    assert "under half of its lead" in fragment(model := fitted(frame), Table(shuffled, shuffled["y"]))
    assert "under half of its lead" not in fragment(model, Table(frame, frame["y"]))


def test_the_effects_and_the_worst_segment_are_the_true_ones():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.uniform(0, 10, 3000), "shop": rng.choice(list("abcd"), 3000)})
    frame["y"] = 2 * frame["x"] + 5 * (frame["shop"] == "b") + rng.normal(0, 1 + 2 * (frame["shop"] == "c"))
    model = fitted(frame)
    x, shop = effects(model, ["x", "shop"])
    assert np.polyfit(x["values"], x["means"], 1)[0] == pytest.approx(2, abs=0.1)
    assert dict(zip(shop["values"], shop["means"], strict=True)) == pytest.approx(
        dict(a=10, b=15, c=10, d=10), abs=0.4
    )
    [segment] = model.summary.segments
    assert (segment["column"], segment["rows"]) == ("shop", "c")
    assert (segment["share"], segment["ratio"]) == pytest.approx((0.25, 3), rel=0.15)


@pytest.mark.parametrize("positive", ["no", "yes"])
def test_precision_and_recall_by_threshold_are_scikit_learns(positive):
    rng = np.random.default_rng(0)
    chances, weights, number = rng.random(300), rng.random(300), int(positive == "yes")
    target, outputs = (rng.random(300) < chances).astype(int), np.column_stack([1 - chances, chances])
    for cut, *found, _ in curves(target, outputs, weights, None, number)["thresholds"][::9]:
        flagged = outputs[:, number] > cut
        expected = precision_recall_fscore_support(
            target == number, flagged, average="binary", sample_weight=weights
        )
        assert found == pytest.approx(expected[:2])


def test_a_very_wide_table_leaves_importance_to_the_report(metablend, monkeypatch):
    monkeypatch.setattr(training, "IMPORTANCE_COLUMNS", 2)
    table("regression").to_csv("train.csv", index=False)
    metablend("fit train.csv --target y --out m.mb --folds 2")
    metablend("report m.mb --out r.html")
    assert "did not measure it" in "".join(Page("r.html").texts)


@pytest.mark.parametrize(
    ("low", "high", "labels"),
    [
        (0, 1, ["0", "0.2", "0.4", "0.6", "0.8", "1"]),
        (-5, 250_000, ["0", "50,000", "100,000", "150,000", "200,000", "250,000"]),
        (1000.01, 1000.035, ["1,000.01", "1,000.015", "1,000.02", "1,000.025", "1,000.03", "1,000.035"]),
        (0, 3e-9, ["0", "5e-10", "1e-09", "1.5e-09", "2e-09", "2.5e-09", "3e-09"]),
    ],
)
def test_ticks_are_round_and_distinct(low, high, labels):
    assert [label for _, label in Axis("", low, high).ticks] == labels
