"""What goes to a server and what is read from its answer, over real HTTP."""

import asyncio
import json
import math
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

from lib.ensemble.space import Space
from lib.llm import Request, open_llm
from lib.proposers.advice import Adviser, Question
from lib.store import Store
from tests.llm.stand_in import HANG, completion, echo, prompt_of

SCHEMA = {"type": "object", "properties": {"z": {"type": "string"}, "a": {"type": "string"}}}


def ask(server, request, **changes):
    with open_llm(server.spec(**changes)) as llm:
        return llm.ask([request])[0]


def test_a_chat_request_has_openais_form(server):
    ask(server, Request("hi", system="be brief", max_tokens=9, temperature=0.5, stop=("\n",), schema=SCHEMA))
    body = server.seen[0]["body"]
    assert server.seen[0]["path"] == "/v1/chat/completions"
    assert list(body["response_format"]["json_schema"]["schema"]["properties"]) == ["z", "a"]
    assert 0 <= body.pop("seed") < 2**31
    assert body == {
        "model": "stand-in",
        "messages": [{"role": "system", "content": "be brief"}, {"role": "user", "content": "hi"}],
        "max_tokens": 9,
        "temperature": 0.5,
        "top_p": 1.0,
        "stop": ["\n"],
        "response_format": {"type": "json_schema", "json_schema": {"name": "reply", "schema": SCHEMA}},
    }


def test_plain_text_goes_to_completions_and_keeps_its_tags_and_spaces(server):
    reply = ask(server, Request(" x</think> y", chat=False))
    assert (server.seen[0]["path"], reply.text) == ("/v1/completions", " X</THINK> Y")


def test_settings_switch_the_schema_off_and_reshape_the_body(server):
    extra = {"top_p": None, "thinking": {"type": "disabled"}}
    changes = {"schema": False, "extra_body": extra, "max_tokens_field": "max_completion_tokens"}
    ask(server, Request("hi", schema=SCHEMA), **changes)
    names = {"model", "messages", "temperature", "seed", "thinking", "max_completion_tokens"}
    assert set(server.seen[0]["body"]) == names


def test_each_prompt_and_draw_has_its_own_repeatable_seed(server):
    for request in [Request("a"), Request("b"), Request("a", seed=2**70), Request("a")]:
        ask(server, request)
    seeds = [seen["body"]["seed"] for seen in server.seen]
    assert len(set(seeds)) == 3 and seeds[0] == seeds[3]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (completion("42", reasoning="hm"), ("42", "hm", False)),
        (completion("42", reasoning_content="hm"), ("42", "hm", False)),
        (completion("<think>hm</think>\n42"), ("42", "hm", False)),
        (completion('try {"a": 1}</think>{"a": 2}'), ('{"a": 2}', 'try {"a": 1}', False)),
        (completion('{"a": "</think>"}'), ('{"a": "</think>"}', "", False)),
        (completion('<think>try {"a": 1}', finish="length"), ("", 'try {"a": 1}', True)),
        (completion(None, reasoning="hm", finish="length"), ("", "hm", True)),
        (completion(None), ("", "", False)),
        (completion("  "), ("  ", "", False)),
        (completion('{"a": ', finish="length"), ('{"a": ', "", True)),
        (completion("42END and more", finish="length"), ("42", "", False)),
    ],
)
def test_answer_reasoning_and_ending_are_told_apart(server, answer, expected):
    server.script = [answer]
    reply = ask(server, Request("hi", stop=("END",)))
    assert (reply.text, reply.reasoning, reply.cut_short) == expected


def test_token_counts_are_the_servers(server):
    server.script = [completion("x", prompt_tokens=100, reply_tokens=5)]
    server.script[0]["usage"]["prompt_tokens_details"] = {"cached_tokens": 64}
    reply = ask(server, Request("hi"))
    assert (reply.prompt_tokens, reply.processed_tokens, reply.reply_tokens) == (100, 36, 5)


TOP = [{"token": "B", "logprob": -0.5}, {"token": "A", "logprob": -2.0}, {"token": "A", "logprob": -9.0}]


@pytest.mark.parametrize(
    ("chat", "logprobs", "expected"),
    [
        (True, {"content": [{"top_logprobs": TOP}, {"top_logprobs": []}]}, (-2.0, -0.5, -math.inf)),
        (False, {"top_logprobs": [{"B": -0.5, "A": -2.0}, {"C": -0.1}]}, (-2.0, -0.5, -math.inf)),
        (False, None, (-math.inf,) * 3),
    ],
)
def test_options_get_the_first_tokens_probabilities_also_from_the_store(
    server, tmp_path, chat, logprobs, expected
):
    server.script = [completion("B", logprobs=logprobs)]
    request = Request("hi", chat=chat, options=("A", "B", "C"))
    with open_llm(server.spec(), Store(tmp_path)) as llm:
        fresh, stored = llm.ask([request]), llm.ask([request])
    assert fresh == stored and fresh[0].option_logprobs == expected
    (sent,) = (seen["body"] for seen in server.seen)
    assert (sent["logprobs"], sent.get("top_logprobs")) == ((True, 20) if chat else (20, None))


def test_exactly_concurrency_requests_fly_and_share_the_time(server):
    together, flying, most = threading.Barrier(4, timeout=30), set(), []

    def respond(body):
        flying.add(prompt_of(body))
        together.wait()
        most.append(len(flying))
        time.sleep(0.05)
        flying.remove(prompt_of(body))
        return echo(body)

    server.respond = respond
    with open_llm(server.spec(concurrency=4)) as llm:
        started = time.perf_counter()
        replies = llm.ask([Request(f"q{n % 12}") for n in range(15)])
        assert 0 < sum(reply.seconds for reply in replies[:12]) <= time.perf_counter() - started
    assert [reply.text for reply in replies] == [f"Q{n % 12}" for n in range(15)]
    assert max(most) == 4 and len(server.seen) == 12


def test_it_works_inside_an_event_loop_inside_a_stream_and_after_closing(server):
    llm = open_llm(server.spec(concurrency=1))

    async def cell():
        with llm:
            replies = llm.stream([Request("a"), Request("b")])
            return [llm.ask([Request(reply.text + "z")])[0].text for _, reply in replies]

    assert asyncio.run(cell()) == asyncio.run(cell()) == ["AZ", "BZ"]


def test_a_script_that_never_closes_its_model_still_exits(server):
    script = f"from lib.llm import *; llm = open_llm({server.spec()}); print(llm.ask([Request('a')])[0].text)"
    assert subprocess.check_output([sys.executable, "-c", script], timeout=120) == b"A\n"


def test_an_interrupt_does_not_wait_for_a_hanging_request(server, tmp_path):
    server.respond = lambda body: HANG if prompt_of(body) == "slow" else echo(body)
    with pytest.raises(KeyboardInterrupt), open_llm(server.spec(), Store(tmp_path)) as llm:
        replies = llm.stream([Request("slow"), Request("fast")])
        assert next(replies)[0] == 1
        raise KeyboardInterrupt
    assert len(list(tmp_path.rglob("*.npz"))) == 1


@pytest.mark.parametrize(
    ("change", "asked"),
    [
        ({"concurrency": 2, "timeout": 9, "token_budget": 999, "context_tokens": 999}, 1),
        ({"model": "other"}, 2),
        ({"revision": "2026-08"}, 2),
        ({"schema": False}, 2),
        ({"extra_body": {"top_k": 5}}, 2),
    ],
)
def test_only_settings_that_decide_a_reply_make_it_be_asked_again(server, tmp_path, change, asked):
    for spec in (server.spec(), server.spec(**change)):
        with open_llm(spec, Store(tmp_path)) as llm:
            llm.ask([Request("hi", schema=SCHEMA)])
    assert len(server.seen) == asked


def test_the_adviser_draws_again_when_the_schema_is_ignored(server):
    space, rng = Space.named("paper"), np.random.default_rng(0)
    configs = [space.sample("xgboost", rng) for _ in range(10)]
    rows = [["xgboost", *(config.values[name] for name in space.grids["xgboost"])] for config in configs]
    texts = ["I would try boosting.", " ", json.dumps({"models": [*rows[:4], ["svm"]]})]
    texts.append(f"```json\n{json.dumps({'models': rows[4:]})}\n```")
    server.script = [completion(text, prompt_tokens=3100) for text in texts]
    with open_llm(server.spec()) as llm:
        (advice,) = Adviser(llm).advise([Question("task", {"n_train": 100}, [], space, seed=0)])
    assert advice.configs == configs
    assert advice.repairs == {"broken_json": 1, "empty": 1, "invalid_rows": 1}
    assert ["response_format" in seen["body"] for seen in server.seen] == [True] * 4
