import re
from html.parser import HTMLParser
from pathlib import Path

import pytest

from lib.automl import training
from lib.automl.charts import Axis
from lib.automl.model_file import load_model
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


@pytest.mark.parametrize(
    ("kind", "plots", "tables"), [("regression", 2, 2), ("binary", 2, 3), ("multiclass", 1, 3)]
)
def test_the_report_stands_alone_and_keeps_the_users_words_as_text(kind, plots, tables, metablend):
    frame = table(kind).replace({"y": {"yes": HOSTILE, "top": HOSTILE}})
    frame.rename(columns={"x": HOSTILE, "y": f"y{HOSTILE}"}).to_csv("train.csv", index=False)
    metablend("fit train.csv --out m.mb --folds 2 --target", f"y{HOSTILE}")
    Path("train.csv").unlink()
    metablend("report m.mb --out r.html")
    page = Page("r.html")
    assert not {"script", "img", "link"} & set(page.tags) and not {"src", "href"} & page.attributes
    assert (page.tags.count("svg"), page.tags.count("table")) == (plots, tables)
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
    assert [text for text in texts if text in ("x", "colour", "noise")] == ["x", "colour", "noise"]
    table(kind).assign(y="maybe").to_csv("more.csv", index=False)
    assert "'maybe'" in metablend("report m.mb --table more.csv --out r.html", status=1)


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
