"""Faults, keys and the budget, over real HTTP."""

import json
import logging
import traceback
from functools import partial
from urllib.parse import quote

import pytest

from lib.llm import BudgetReached, PromptTooLong, Request, ServerError, open_llm
from lib.llm.spec import read_spec
from lib.store import Store
from tests.llm.stand_in import DROP, HANG, TRICKLE, completion, echo, prompt_of, serving

KEY = "sk-test-0123456789"


@pytest.fixture
def ask(server, tmp_path, monkeypatch):
    monkeypatch.setenv("MY_KEY", f"{KEY}\r\n")

    def ask(*requests, **changes):
        with open_llm(server.spec(**changes), Store(tmp_path)) as llm:
            return [reply.text for reply in llm.ask(requests or [Request("hi")])]

    return ask


@pytest.fixture
def stored(tmp_path):
    return lambda: list(tmp_path.rglob("*.npz"))


PASSING_FAULTS = [
    ((429, "slow down"), "HTTP 429: slow down.*concurrency"),
    ((500, "oops"), "HTTP 500: oops"),
    (HANG, "no answer within 1 s"),
    (TRICKLE, "no answer within 1 s"),
    (DROP, "Cannot reach"),
    ("<html>Sign in</html>", "no completion.*Sign in"),
    (completion("half", finish="aborted"), "broke off"),
    (completion("half", finish="insufficient_system_resource"), "broke off"),
]


@pytest.mark.parametrize(("fault", "message"), PASSING_FAULTS)
def test_a_lasting_fault_is_named_and_a_passing_one_is_retried(server, ask, stored, fault, message):
    server.script = [fault] * 3
    with pytest.raises(ServerError, match=message):
        ask(retries=1, timeout=1)
    assert len(server.seen) == 2 and not stored()
    assert ask(retries=1, timeout=1) == ["HI"]


@pytest.mark.parametrize(
    ("status", "message"),
    [(401, "wants a key"), (402, "balance"), (404, "model's name"), (400, '"no"}}$')],
)
def test_a_refusal_is_not_retried_and_stops_the_other_requests(server, ask, status, message):
    server.respond = lambda body: (status, {"error": {"message": "no"}})
    with pytest.raises(ServerError, match=message):
        ask(*(Request(f"q{n}", schema={}) for n in range(20)), concurrency=2)
    assert len(server.seen) == 2


def test_replies_in_flight_at_a_fault_are_stored(server, ask, stored):
    def respond(body):
        if prompt_of(body) == "bad":
            return 400, "no"
        server.closing.wait(0.3)
        return echo(body)

    server.respond = respond
    with pytest.raises(ServerError):
        ask(Request("bad"), Request("a"), Request("b"))
    assert len(stored()) == 2


@pytest.mark.parametrize(("context", "words"), [(2048, 2049), (4098, 9000), (3000, 3010), (333, 2000)])
def test_a_prompt_cut_in_silence_is_an_error_and_is_not_stored(server, ask, stored, context, words):
    server.respond = partial(echo, context=context)
    with pytest.raises(PromptTooLong, match=f"cut a prompt to {context:,} tokens"):
        ask(Request("ab " * words))
    assert not stored()


@pytest.mark.parametrize("prompt", ["ab " * 2048, "antidisestablishment " * 50], ids=["round", "long words"])
def test_a_whole_prompt_that_looks_cut_is_accepted(ask, prompt):
    assert ask(Request(prompt)) == [prompt.upper()]


def test_a_prompt_beyond_a_known_or_reported_limit_is_too_long(server, ask):
    with pytest.raises(PromptTooLong, match="do not fit the 100 tokens"):
        ask(Request("0.0001" * 20), context_tokens=100)
    assert not server.seen
    server.script = [(400, {"error": {"message": "This model's maximum context length is 8 tokens."}})]
    with pytest.raises(PromptTooLong, match="is 8 tokens"):
        ask()


def test_plain_text_that_ollama_wraps_in_a_template_is_refused(server, ask, stored):
    ollama = {"system_fingerprint": "fp_ollama"}
    server.respond = lambda body: completion("", prompt_tokens=12) | ollama
    with pytest.raises(ServerError, match="chat template"):
        ask(Request("hi", chat=False))
    assert not stored()
    server.respond = lambda body: echo(body) | ollama
    assert ask(Request("hi", chat=False)) == ["HI"]


@pytest.mark.parametrize(("variable", "sent"), [(None, None), ("MY_KEY", f"Bearer {KEY}")])
def test_only_the_named_key_is_sent_and_only_to_base_url(server, ask, monkeypatch, variable, sent):
    with serving() as other:
        for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
            monkeypatch.setenv(f"OPENAI_{name}", "ambient")
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: ambient\nX-Api-Key: ambient")
        for name in ("OPENAI_BASE_URL", "HTTP_PROXY", "http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, other.url)
        server.script = [(307, "", {"Location": f"{other.url}/chat/completions"})]
        with pytest.raises(ServerError, match="redirect"):
            ask(api_key_env=variable)
    headers = server.seen[0]["headers"]
    assert not other.seen and headers["Authorization"] == sent and "ambient" not in str(headers)


@pytest.mark.parametrize("status", [200, 400, 401, 500])
def test_a_key_reaches_no_message_log_or_file(server, ask, stored, caplog, status):
    caplog.set_level(logging.DEBUG)
    server.script = [(status, {"error": f"{'x' * 380} {KEY} is wrong"})]
    with pytest.raises(ServerError) as caught:
        ask(api_key_env="MY_KEY", retries=0)
    ask(api_key_env="MY_KEY")
    written = "".join(traceback.format_exception(caught.value)) + caplog.text
    assert KEY[:6] not in written and KEY.encode() not in stored()[0].read_bytes()


ODD_KEY = "made/up+12=34567"
SPELLINGS = {
    "plain": ODD_KEY,
    "json": ODD_KEY.replace("/", "\\/"),
    "json in json": json.dumps(ODD_KEY.replace("/", "\\/").replace("+", "\\u002B"))[1:-1],
    "url": quote(ODD_KEY, safe=""),
    "url in url": quote(quote(ODD_KEY, safe="").lower()),
    "html": ODD_KEY.replace("/", "&#x2F;").replace("=", "&#61;"),
}


@pytest.mark.parametrize("echoed", SPELLINGS.values(), ids=SPELLINGS)
def test_an_echoed_key_is_masked_in_any_spelling_and_escapes_are_dropped(
    server, tmp_path, monkeypatch, echoed
):
    monkeypatch.setenv("MY_KEY", ODD_KEY)
    hostile = f"\x1b[2J\x9b\u202e got {echoed}."
    server.script = [completion(f"got {echoed}.", reasoning=echoed), (400, hostile), hostile]
    server.script += [completion("", finish=f"error {hostile}"), (307, "", {"Location": f"/ got {echoed}."})]
    with open_llm(server.spec(api_key_env="MY_KEY", retries=0), Store(tmp_path)) as llm:
        (reply,) = llm.ask([Request("hi")])
        assert (reply.text, reply.reasoning) == ("got [key].", "[key]")
        assert b"34567" not in next(tmp_path.rglob("*.npz")).read_bytes().partition(b'"seconds"')[0]
        while server.script:
            with pytest.raises(ServerError, match=r"got \[key\]\.") as caught:
                llm.ask([Request("again")])
            assert str(caught.value).isprintable()


def test_a_placeholder_key_does_not_spoil_replies(ask, monkeypatch):
    monkeypatch.setenv("MY_KEY", "X")
    assert ask(Request("xgboost"), api_key_env="MY_KEY") == ["XGBOOST"]


@pytest.mark.parametrize(("value", "message"), [("", "MY_KEY is not set"), (f"“{KEY}”", "no key has")])
def test_a_key_is_needed_only_for_a_missing_reply(ask, monkeypatch, value, message):
    ask(api_key_env="MY_KEY")
    monkeypatch.setenv("MY_KEY", value)
    assert ask(api_key_env="MY_KEY") == ["HI"]
    with pytest.raises(ServerError, match=message):
        ask(Request("new"), api_key_env="MY_KEY")


@pytest.mark.parametrize(
    "change",
    [
        {"api_key": KEY},
        {"api_key_env": KEY},
        {"base_url": f"http://me:{KEY}@127.0.0.1/v1"},
        {"base_url": f"http://127.0.0.1/v1?key={KEY}"},
        {"base_url": "127.0.0.1:8000"},
        {"concurrency": 0},
    ],
)
def test_a_bad_setting_is_named_but_not_repeated(server, change):
    with pytest.raises(ValueError, match=f"{next(iter(change))}: ") as caught:
        read_spec(server.spec(**change))
    assert KEY not in str(caught.value) and caught.value.__context__ is None


@pytest.mark.parametrize(
    ("change", "budget"),
    [
        ({"base_url": "https://example.invalid/v1"}, 1_000_000),
        ({"base_url": "https://example.invalid/v1", "token_budget": 5}, 5),
        ({"base_url": "http://localhost:8000/v1", "api_key_env": "MY_KEY"}, 1_000_000),
        ({"base_url": "http://[::1]:8000/v1"}, None),
    ],
)
def test_an_endpoint_that_may_charge_has_a_budget(change, budget):
    assert read_spec({"backend": "server", "model": "m"} | change).budget == budget


def test_the_budget_stops_a_run_that_then_resumes_and_pays_for_nothing_twice(server, ask, stored):
    server.respond = lambda body: completion(prompt_of(body), prompt_tokens=20, reply_tokens=80)
    requests = [Request(f"q{n}", max_tokens=100) for n in range(15)]
    with pytest.raises(BudgetReached, match="spent 900 tokens"):  # a tenth might take about 150
        ask(*requests, token_budget=1000)
    assert len(stored()) == len(server.seen) == 9
    assert ask(*requests, token_budget=1000) == [request.prompt for request in requests]
    assert len(server.seen) == 15


def test_the_budget_spans_calls(server):
    server.respond = lambda body: completion("", prompt_tokens=20, reply_tokens=80)
    with open_llm(server.spec(token_budget=200)) as llm:
        llm.ask([Request("a", max_tokens=100)])
        with pytest.raises(BudgetReached):
            llm.ask([Request("b", max_tokens=100)])
