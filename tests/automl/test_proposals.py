import json
import re
from pathlib import Path

import numpy as np
import pytest

from lib import MetaBlendRegressor
from lib.automl import proposals
from lib.automl.model_file import load_model
from lib.ensemble.space import Space
from lib.proposers.supports import Member, Support
from lib.tables.errors import InputError
from lib.tables.metadata import describe
from tests.llm.stand_in import completion, serving
from tests.problems import table

SPACE = Space.named("full")
FIRST = SPACE.at("lgbm", dict.fromkeys(SPACE.grid("lgbm"), -1))
REPLY = json.dumps(
    {"reasoning": "Small table.\x1b[2J", "models": [["lgbm", *map(FIRST.values.get, SPACE.grid("lgbm"))]]}
)


@pytest.fixture(autouse=True)
def supports(monkeypatch):
    def support(kind, rows):
        frame = table(kind, rows)
        metadata = describe(frame.drop(columns="y"), frame["y"], kind, "rmse")
        return Support(f"{kind}_{rows}", kind == "regression", metadata, [Member(FIRST, 0.5, 90)])

    shipped = [support(kind, rows) for kind in ("regression", "binary") for rows in (9000, 250)]
    monkeypatch.setattr(proposals, "shipped_supports", lambda: shipped)


@pytest.fixture
def server():
    with serving() as server:
        server.respond = lambda body: completion(REPLY, len(json.dumps(body["messages"])) // 3)
        server.flags = f"--llm stand-in --base-url {server.url}"
        yield server


@pytest.fixture
def train(metablend):
    table("regression").to_csv("train.csv", index=False)


@pytest.mark.parametrize("kind", ["regression", "binary"])
def test_no_row_label_column_name_or_file_name_is_sent(kind, metablend, server):
    frame = table(kind).assign(secret_day=[f"2019-03-{day % 28 + 1:02}" for day in range(240)])
    frame["colour"] = "secret_" + frame["colour"]
    frame["y"] = frame["y"] if kind == "regression" else "secret_" + frame["y"]
    frame.add_prefix("secret_").to_csv("secret_file.csv", index=False)
    metablend(f"recommend secret_file.csv --target secret_y {server.flags}")
    sent = json.dumps([[each["path"], dict(each["headers"]), each["body"]] for each in server.seen])
    assert "n_train: 240" in sent and "secret" not in sent and "2019" not in sent
    numbers = set(re.findall(r"\d+\.\d{3,}", sent))
    assert not numbers & {f"{abs(value):.{digits}f}" for value in frame["x"] for digits in (4, 5, 6)}
    asked = "\n\n".join(message["content"] for message in server.seen[0]["body"]["messages"])
    assert asked in metablend("recommend secret_file.csv --target secret_y --prompt-only")


def test_a_custom_metrics_name_is_not_sent():
    def secret_profit(truth, predictions):
        return np.abs(truth - predictions).mean()

    frame = table("regression")
    prompt = MetaBlendRegressor(metric=secret_profit, higher_is_better=False).prompt(frame[["x"]], frame["y"])
    assert "score_name: custom" in prompt and "secret" not in prompt


def test_the_nearest_past_tasks_come_first_unless_zero_shot(metablend, train):
    tasks = re.compile(r"# Task (\w+)")
    asked = "recommend train.csv --target y --prompt-only"
    assert tasks.findall(metablend(asked)) == ["regression_250", "regression_9000", "new_table"]
    assert tasks.findall(metablend(asked, "--zero-shot")) == ["new_table"]


def test_advice_is_blended_with_the_portfolio_and_its_reasoning_shown(metablend, train, server):
    printed = metablend(f"fit train.csv --target y --out m.mb --folds 2 {server.flags}")
    assert {row["proposer"] for row in load_model("m.mb").summary.leaderboard} == {"portfolio", "stand-in"}
    assert "from the portfolio and stand-in" in printed and "1 usable configurations of 10" in printed
    assert "Small table." in printed and "\x1b" not in printed


def test_the_estimators_ask_too(server):
    frame = table("regression")
    model = MetaBlendRegressor(llm=server.spec(), use_portfolio=False, folds=2)
    assert model.recommend(frame[["x"]], frame["y"]).configs == [FIRST]
    assert model.fit(frame[["x", "colour"]].round(), frame["y"]).leaderboard_["values"].tolist() == [
        FIRST.values
    ]
    assert model.reasoning_.startswith("Small table.")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
def test_a_pasted_reply_is_read_from_among_prose(encoding, tmp_path):
    (tmp_path / "reply").write_text(f"Voilà:\r\n```json\r\n{REPLY}\r\n```\r\nGood luck!", encoding)
    assert proposals.from_user(tmp_path / "reply").configs == [FIRST]


def test_a_reply_saved_as_utf_16_is_refused_with_the_remedy(tmp_path):
    (tmp_path / "reply").write_text(REPLY, "utf-16")
    with pytest.raises(InputError, match="save a file as UTF-8"):
        proposals.from_user(tmp_path / "reply")


def test_what_recommend_saves_is_what_configs_reads(metablend, train, server):
    printed = metablend(f"recommend train.csv --target y --out reply.json {server.flags}")
    assert printed.startswith("Small table.") and proposals.from_user(printed).configs == [FIRST]
    metablend("fit train.csv --target y --configs reply.json --no-portfolio --folds 2 --out m.mb")
    assert [row["values"] for row in load_model("m.mb").summary.leaderboard] == [FIRST.values]


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (completion("I would rather not.", 9100), "broken json: 5"),
        (completion('{"models": [[', 9100, finish="length"), "more tokens"),
        ((401, {"error": {"message": "no key"}}), "401"),
    ],
)
def test_a_language_model_that_fails_is_not_replaced_in_silence(answer, message, metablend, train, server):
    server.respond = lambda body: answer
    assert message in metablend(f"fit train.csv --target y --out m.mb {server.flags}", status=1)
    assert not Path("m.mb").exists()


def test_a_missing_extra_is_named(metablend, train, monkeypatch):
    monkeypatch.setattr(proposals, "find_spec", lambda name: None)
    assert ".[llm]" in metablend("recommend train.csv --target y --llm some/model", status=1)


def test_without_a_language_model_the_portfolio_is_named(metablend, train):
    assert "this is the portfolio" in metablend("recommend train.csv --target y")


def test_a_model_may_answer_in_the_tuned_space(metablend, train, server):
    tuned = Space.named("tuned")
    config = tuned.at("lgbm", dict.fromkeys(tuned.grid("lgbm"), 0))
    reply = json.dumps({"models": [["lgbm", *map(config.values.get, tuned.grid("lgbm"))]]})
    server.respond = lambda body: completion(reply, len(json.dumps(body["messages"])) // 3)
    metablend(f"recommend train.csv --target y {server.flags} --out advice.json")
    assert proposals.from_user(Path("advice.json")).configs == [config]
