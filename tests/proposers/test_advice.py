import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lib.llm import PromptTooLong, Reply
from lib.proposers.advice import Advice, Adviser, Question
from lib.proposers.prompts import TEMPLATES, Prompter
from lib.proposers.replies import reply_schema
from lib.proposers.supports import Member, Support
from tests.problems import SPACE, config

TEN = [config("xgboost", max_depth=depth) for depth in range(1, 10)] + [config("catboost")]
QUESTION = Question("new", {"n_train": 77}, [], SPACE, seed=0)


def rows(configs, space=SPACE):
    return [[each.family, *(each.values[name] for name in space.grid(each.family))] for each in configs]


def answer(configs):
    return json.dumps({"models": rows(configs)})


def reply(text, reasoning="", cut_short=False):
    return Reply(text, reasoning, cut_short, 0, 0, 0, 0.0, 0.0)


def read(*arguments, question=QUESTION):
    advice = Advice(question)
    advice.read(reply(*arguments))
    return advice


def support(name, configs):
    return Support(name, True, {"n_train": 5}, [Member(each, 0.123456, 88.4) for each in configs])


class ScriptedLLM:
    name = "scripted"

    def __init__(self, texts=(), room=10**6):
        self.texts, self.room, self.requests = iter(texts), room, []

    def fits(self, request):
        return len(request.prompt) <= self.room

    def stream(self, requests):
        self.requests += requests
        return [(position, reply(next(self.texts))) for position in range(len(requests))]


@pytest.mark.parametrize(
    "text",
    [
        answer(TEN),
        f"Here you go:\n```json\n{answer(TEN)}\n```\nGood luck {{friend}}!",
        f"A draft: {answer(TEN[:2])}. Better: {answer(TEN)}",
        json.dumps({"models": [{"family": each.family, **each.values} for each in TEN]}, indent=2),
        answer([*TEN, config("lgbm")]),
    ],
)
def test_the_usual_wrappings_give_the_same_ten(text):
    assert (read(text).configs, read(text).repairs) == (TEN, {})


def test_the_papers_form_is_read_by_column_name():
    columns = list(SPACE.grid("xgboost"))[::-1]
    values = [[each.values[name] for name in columns] for each in TEN[:9]]
    models = {"xgboost": {"columns": columns, "values": values}, "lgbm": {"columns": [], "values": []}}
    assert read(json.dumps({"models": models})).configs == TEN[:9]


@pytest.mark.parametrize(
    ("arguments", "repair"),
    [
        ((answer(TEN)[:-9],), "broken_json"),
        ((answer(TEN) + " No, rather: " + answer(TEN)[:-9],), "broken_json"),
        ((answer(TEN)[:-9], "", True), "cut_short"),
        (("  \n",), "empty"),
        (("", f"Perhaps {answer(TEN)}. But wait"), "empty"),
        (("", answer(TEN), True), "cut_short"),
    ],
)
def test_a_broken_reply_or_a_draft_gives_nothing_and_is_counted(arguments, repair):
    assert (read(*arguments).configs, read(*arguments).repairs) == ([], {repair: 1})


def test_an_answer_that_was_filed_as_reasoning_is_found():
    assert read("", f"I think so.\n```json\n{answer(TEN)}\n```").configs == TEN


def test_bad_rows_are_counted_and_good_ones_kept():
    models = rows([TEN[0], TEN[0], config("lgbm", learning_rate=0.21), config("skmlp", activation="swish")])
    advice = read(json.dumps({"models": [*models, ["forest", 1], models[0][:-1], 7]}))
    assert advice.configs == [TEN[0], config("lgbm")]
    assert advice.repairs == {"repeated_rows": 1, "snapped_values": 1, "invalid_rows": 4}


JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.sampled_from(["lgbm", "x"]),
    lambda inner: (
        st.lists(inner) | st.dictionaries(st.sampled_from(["lgbm", "family", "columns", "values"]), inner)
    ),
    max_leaves=12,
)


@given(JSON)
def test_no_json_can_crash_the_reader(models):
    assert read(json.dumps({"models": models})).configs == []


def test_further_draws_ask_only_for_what_is_missing():
    llm = ScriptedLLM(["oops", answer(TEN[:7] + TEN[:3]), answer(TEN[7:])])
    [advice] = Adviser(llm).advise([QUESTION])
    assert advice.configs == TEN and advice.repairs == {"broken_json": 1, "repeated_rows": 3}
    assert [each.schema["properties"]["models"]["minItems"] for each in llm.requests] == [10, 10, 3]
    assert len({each.seed for each in llm.requests}) == 3


def test_a_cell_that_runs_out_of_draws_fails_alone():
    llm = ScriptedLLM(["oops", answer(TEN), "oops"])
    assert [advice.missing for advice in Adviser(llm, max_draws=2).advise([QUESTION, QUESTION])] == [10, 0]


def test_copied_rows_are_counted():
    question = Question("new", {}, [support("old", TEN[:3])], SPACE, 0)
    assert read(answer(TEN), question=question).copied == 3


def test_the_supports_that_fit_are_kept_and_none_is_an_error():
    supports = [support("long", TEN), support("short", TEN[:1]), support("another", TEN[:1])]
    question = Question("new", {}, supports, SPACE, 0)
    room = len(Prompter().user(SPACE, "new", {}, supports[1:2]))
    assert Adviser(ScriptedLLM(room=room)).within_context(question).supports == supports[1:2]
    with pytest.raises(PromptTooLong, match="no room"):
        Adviser(ScriptedLLM(room=room - 1)).within_context(question)


def test_a_shuffle_reorders_prompt_schema_and_reading_alike():
    space = SPACE.shuffled(np.random.default_rng(0))
    assert list(space.grids) != list(SPACE.grids) and list(space.grid("xgboost")) != list(
        SPACE.grid("xgboost")
    )
    listed = [line.split(":")[0] for line in Prompter().system(space).splitlines() if ": [" in line]
    assert listed == [name for grid in space.grids.values() for name in grid]
    first_row = reply_schema(space, 10, 0)["properties"]["models"]["items"]["anyOf"][0]["prefixItems"]
    family, grid = next(iter(space.grids.items()))
    assert [item["enum"] for item in first_row] == [[family], *grid.values()]
    shown = json.dumps([*rows(TEN[:1], space)[0], 0.1235, 88], separators=(",", ":"))
    assert shown in Prompter().user(space, "new", {}, [support("old", TEN[:1])])
    question = Question("new", {}, [], space, 0)
    assert read(json.dumps({"models": rows(TEN, space)}), question=question).configs == TEN


def test_a_researchers_templates_are_used_and_checked(tmp_path):
    (tmp_path / "zero_shot.md").write_text("Pick $count for $5:\r\n$task", "utf-8-sig")
    assert (
        Prompter(templates=tmp_path).user(SPACE, "$count", {"a": 1}, [])
        == "Pick 10 for $5:\n# Task $count\na: 1"
    )
    (tmp_path / "system.md").write_text((TEMPLATES / "system.md").read_text() + "$gird")
    with pytest.raises(ValueError, match=r"\$gird"):
        Prompter(templates=tmp_path).system(SPACE)
