"""The services, by name and by address, on stand-ins."""

import json
from dataclasses import replace
from functools import partial

import pytest

from lib.ensemble.space import Space
from lib.llm import PromptTooLong, Request, ServerError, key_problem, key_variable, open_llm, read_spec
from lib.llm.services import SERVICES
from lib.proposers.advice import Adviser, Question
from lib.proposers.portfolio import shipped_supports
from lib.store import Store
from tests.llm import services
from tests.llm.stand_in import completion

EXAMPLES = shipped_supports()[:3]
ADVICE = json.dumps({"models": [{"family": each.family, **each.values} for each in EXAMPLES[0].configs]})
QUESTION = Question("table", EXAMPLES[0].metadata, EXAMPLES[1:], Space.named("tuned"), seed=0)


@pytest.fixture
def named(server, monkeypatch):
    """Points every service at the stand-in, and gives a spec as the command line does."""
    for name, service in SERVICES.items():
        monkeypatch.setitem(SERVICES, name, replace(service, base_url=server.url))
        if service.api_key_env:
            monkeypatch.setenv(service.api_key_env, f"key-of-{name}")

    def named(name, answer=ADVICE, **state):
        server.respond = partial(getattr(services, name), answer=answer, **state)
        return {"model": f"{name}:big/model:7b", "schema": True, "context_tokens": None}

    return named


def ask(spec, request, store=None):
    with open_llm(spec, store) as llm:
        return llm.ask([request])[0]


def advise(spec, max_tokens):
    with open_llm(spec) as llm:
        adviser = Adviser(llm, max_tokens=max_tokens)
        return adviser.advise([adviser.within_context(QUESTION)])[0]


@pytest.mark.parametrize("name", SERVICES)
def test_a_name_and_a_key_give_advice_with_one_request(server, named, name):
    advice = advise(named(name), max_tokens=2000)
    assert advice.configs == list(EXAMPLES[0].configs) and len(advice.question.supports) == 2
    assert advice.replies[0].reply_tokens == services.THINKING + 600
    (seen,) = server.seen
    assert seen["body"]["model"] == "big/model:7b"
    assert seen["headers"]["Authorization"] == (None if name == "ollama" else f"Bearer key-of-{name}")


@pytest.mark.parametrize(
    ("name", "refused"),
    [
        ("openai", ["max_tokens", "top_p", "response_format"]),
        ("anthropic", ["response_format", "top_p"]),
        ("gemini", ["seed"]),
        ("deepseek", ["response_format"]),
    ],
)
def test_at_an_address_what_is_refused_is_left_out_and_named_once(server, caplog, name, refused):
    server.respond = partial(getattr(services, name), answer=ADVICE)
    with open_llm(server.spec()) as llm:
        adviser = Adviser(llm, max_tokens=8000)
        advice = adviser.advise([replace(QUESTION, seed=seed) for seed in range(4)])
        assert not any(each.missing for each in advice)
        server.seen.clear()
        llm.ask([adviser.request(QUESTION, draw=1)])
    assert [record.args[1] for record in caplog.records] == refused and len(server.seen) == 1


def test_stop_strings_and_options_work_where_they_are_refused(named):
    reply = ask(named("openai", "A, since"), Request("Which?", temperature=1, stop=(",",), options=("A",)))
    assert (reply.text, reply.option_logprobs) == ("A", (float("-inf"),))


def test_a_model_with_no_system_role_gets_one_message(server):
    server.script = [services.refuse("System role not supported")]
    assert ask(server.spec(), Request("hi", system="be brief")).text == "BE BRIEF\n\nHI"


@pytest.mark.parametrize("name", ["openai", "anthropic"])
def test_a_temperature_is_never_changed_to_please_a_server(named, name):
    with pytest.raises(ServerError, match="only a temperature of 1"):
        ask(named(name), Request("hi", temperature=0.0))


def test_a_field_that_the_user_added_is_not_left_out(server):
    server.respond = partial(services.gemini, answer="")
    with pytest.raises(ServerError, match="Unknown name"):
        ask(server.spec(extra_body={"seed": 1}), Request("hi"))
    assert len(server.seen) == 1


def test_thinking_that_uses_up_the_limit_names_the_remedy(named):
    with pytest.raises(ServerError, match="Raise max_tokens"):
        ask(named("openai") | {"reasoning_tokens": 0}, Request("hi", temperature=1))


def test_room_to_think_is_stored_with_the_reply_and_leaves_room_for_the_prompt(server, named, tmp_path):
    spec = named("deepseek")
    for change in [{"reasoning_tokens": 100}, {}, {"context_tokens": 20_000}, {}]:
        ask(spec | change, Request("hi"), Store(tmp_path))
    assert [seen["body"]["max_tokens"] for seen in server.seen] == [100, 64_000, 10_000]


def test_a_reasoning_model_that_refuses_the_probe_keeps_its_reply(server):
    server.respond = partial(services.openai, answer="whole")
    assert ask(server.spec(), Request("ab" * 2048, temperature=1, max_tokens=8000)).text == "whole"
    assert server.seen[-1]["body"]["max_completion_tokens"] == 1


@pytest.mark.parametrize(("context", "keep"), [(4096, 4), (4096, 5), (4096, 24), (3333, 4), (32_768, 5)])
def test_every_cut_of_ollama_is_seen_and_a_prompt_that_just_fits_passes(server, tmp_path, context, keep):
    server.respond = partial(services.ollama_v1, answer="ok", context=context, keep=keep)
    for tokens in (context, context + 400):
        with pytest.raises(PromptTooLong, match="cut a prompt"):
            ask(server.spec(), Request("ab" * tokens), Store(tmp_path))
    assert not list(tmp_path.rglob("*.npz"))
    assert ask(server.spec(), Request("ab" * (context - 1))).text == "ok"


def test_ollama_by_name_gets_its_own_form(server, named):
    request = Request("1, 2,", chat=False, stop=("\n",), options=(" 3",), schema={"type": "number"})
    spec = named("ollama", " 3") | {"extra_body": {"options": {"top_k": 5}}}
    assert ask(spec, request).text == " 3"
    assert ask(spec, Request("hi")).reasoning == "hm"
    assert [seen["path"] for seen in server.seen] == ["/api/generate", "/api/chat"]
    body = server.seen[0]["body"]
    assert (body["raw"], body["format"], body["logprobs"]) == (True, request.schema, True)
    expected = {"temperature": 0, "stop": ["\n"], "num_predict": 16, "num_ctx": 16_384, "top_k": 5}
    assert body["options"].items() >= expected.items()


def test_ollama_by_name_refuses_a_prompt_beyond_the_models_own_context(named):
    with pytest.raises(PromptTooLong, match="longer than the context length"):
        ask(named("ollama", trained_context=2048), Request("ab" * 3000))


@pytest.mark.parametrize(
    "message",
    [
        "prompt is too long: 210000 tokens > 200000 maximum",
        "The input token count (1100000) exceeds the maximum number of tokens allowed (1048576).",
        "request (302 tokens) exceeds the available context size (256 tokens), try increasing it",
    ],
)
def test_each_services_words_for_a_long_prompt_are_known(server, message):
    server.script = [services.refuse(message)]
    with pytest.raises(PromptTooLong):
        ask(server.spec(), Request("hi"))


def test_gemini_may_send_no_message_and_no_count_of_the_answer(server):
    choice = {"finish_reason": "content_filter: RECITATION", "message": None}
    server.script = [{"choices": [choice], "usage": {"prompt_tokens": 9, "total_tokens": 99}}]
    reply = ask(server.spec(), Request("hi"))
    assert (reply.text, reply.cut_short, reply.reply_tokens) == ("", True, 90)


@pytest.mark.parametrize(
    ("spec", "backend", "variable"),
    [
        ({"model": "openai:gpt-5"}, "server", "OPENAI_API_KEY"),
        ({"model": "gemini:pro", "api_key_env": "MINE"}, "server", "MINE"),
        ({"service": "deepseek", "model": "deepseek-v4-pro"}, "server", "DEEPSEEK_API_KEY"),
        ({"model": "ollama:qwen2.5:7b"}, "server", None),
        ({"model": "openai/gpt-oss-20b"}, "local", None),
        ({"model": "openai:gpt-5", "backend": "batch", "folder": "x"}, "batch", None),
        ({"model": "deepseek:7b", "backend": "server", "base_url": "http://127.0.0.1:1"}, "server", None),
        ({"service": "openai", "model": "gpt-5", "base_url": "http://127.0.0.1:1"}, "server", None),
    ],
)
def test_only_a_services_own_address_gets_its_key_unasked(monkeypatch, spec, backend, variable):
    assert (read_spec(spec).backend, key_variable(spec)) == (backend, variable)
    if variable:
        monkeypatch.delenv(variable, raising=False)
        assert f"{variable} is not set" in key_problem(spec)
        monkeypatch.setenv(variable, "a-key")
    assert key_problem(spec) is None


def test_an_unknown_service_is_named():
    with pytest.raises(ValueError, match=r"no service .claude.*anthropic"):
        read_spec({"service": "claude", "model": "m"})


def test_replies_stored_by_the_first_release_are_found(tmp_path, monkeypatch):
    monkeypatch.delenv("DEEPSEEK_API_KEY", raising=False)  # so that a miss cannot reach the service
    store, request = Store(tmp_path), Request("hi", system="s", max_tokens=64_000, schema={"type": "object"})
    counts = {"prompt_tokens": 1, "processed_tokens": 1, "reply_tokens": 1, "seconds": 0, "cpu_seconds": 0}
    reply = {"text": "paid", "reasoning": "", "cut_short": False, "option_logprobs": [], **counts}
    store.put("replies", "813cb3947d23c44be39b33afd6fa3d7b", reply)
    then = {"backend": "server", "model": "deepseek-v4-pro", "base_url": "https://api.deepseek.com"}
    for spec in (then | {"api_key_env": "DEEPSEEK_API_KEY"}, {"model": "deepseek:deepseek-v4-pro"}):
        assert ask(spec | {"schema": False}, request, store).text == "paid"


def test_a_reply_whose_check_failed_is_not_paid_for_again(server, tmp_path):
    server.script = [completion("paid", 2048), (500, "oops"), completion("", 2060)]
    with pytest.raises(ServerError, match="oops"):
        ask(server.spec(retries=0), Request("ab" * 2048), Store(tmp_path))
    assert ask(server.spec(), Request("ab" * 2048), Store(tmp_path)).text == "paid"
    assert len(server.seen) == 3 and len(list(tmp_path.rglob("*.npz"))) == 1


def test_a_cut_reply_does_not_pass_its_check_once_the_context_is_longer(server, tmp_path):
    server.script = [completion("cut", 2050), (500, "oops"), completion("", 4512), completion("whole", 4400)]
    for fault in (ServerError, PromptTooLong):
        with pytest.raises(fault):
            ask(server.spec(retries=0), Request("ab" * 4400), Store(tmp_path))
    assert ask(server.spec(), Request("ab" * 4400), Store(tmp_path)).text == "whole"


def test_a_reply_with_no_token_counts_is_kept_until_the_context_is_known(server, tmp_path):
    server.script = [{"choices": completion("paid")["choices"]}]
    with pytest.raises(ServerError, match=r"no token counts.*context_tokens"):
        ask(server.spec(), Request("hi"), Store(tmp_path))
    assert ask(server.spec(context_tokens=100), Request("hi"), Store(tmp_path)).text == "paid"
    assert len(server.seen) == 1
