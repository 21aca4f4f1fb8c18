"""What the server back end needs of a real server: `make test-server SERVER_URL=... SERVER_MODEL=...`."""

import json
import math
import os

import pytest

from lib.llm import PromptTooLong, Request, ServerError, open_llm
from lib.store import Store

pytestmark = pytest.mark.skipif(not os.environ.get("SERVER_URL"), reason="needs a server in SERVER_URL")
CAPITAL = "What is the capital of France? Answer briefly."
STORY = "Tell a long story about a fox."


def opened(store=None, **changes):
    spec = {
        "backend": "server",
        "base_url": os.environ["SERVER_URL"],
        "model": os.environ["SERVER_MODEL"],
        "api_key_env": os.environ.get("SERVER_KEY_ENV") or None,
    }
    if service := os.environ.get("SERVER_SERVICE"):
        spec["service"] = service
    return open_llm(spec | changes, store)


def ask(request, **changes):
    with opened(**changes) as llm:
        return llm.ask([request])[0]


def ask_plain(prompt, **settings):
    model = os.environ.get("SERVER_PLAIN_MODEL") or os.environ["SERVER_MODEL"]
    return ask(Request(prompt, chat=False, **settings), model=model)


def test_chat_answers_and_counts_tokens():
    reply = ask(Request(CAPITAL, max_tokens=100))
    assert "Paris" in reply.text and not reply.cut_short
    assert 8 < reply.prompt_tokens < 100 and 0 < reply.reply_tokens < 100
    assert 0 <= reply.processed_tokens <= reply.prompt_tokens


def test_the_system_message_is_read():
    system = "You answer questions. " * 30
    assert ask(Request(CAPITAL, system=system, max_tokens=1)).prompt_tokens > 120


def test_a_reply_is_cut_short_at_max_tokens():
    reply = ask(Request(STORY, max_tokens=5))
    assert reply.cut_short and reply.reply_tokens == 5


def test_the_server_stops_at_a_stop_string():
    reply = ask(Request(STORY, max_tokens=60, stop=("e",)))
    assert "e" not in reply.text and not reply.cut_short and reply.reply_tokens < 30


def test_the_schema_is_enforced_on_a_prompt_that_asks_for_prose():
    row = {"type": "array", "prefixItems": [{"enum": ["lgbm"]}, {"enum": [0.1, 0.3]}]}
    rows = {"type": "array", "items": row | {"minItems": 2, "maxItems": 2}, "minItems": 3, "maxItems": 3}
    schema = {"type": "object", "properties": {"models": rows}, "required": ["models"]}
    reply = ask(Request(STORY, max_tokens=200, schema=schema | {"additionalProperties": False}))
    models = json.loads(reply.text)["models"]
    assert len(models) == 3 and all(row in (["lgbm", 0.1], ["lgbm", 0.3]) for row in models)


def test_draws_differ_by_seed():
    with opened() as llm:
        replies = llm.ask([Request(STORY, max_tokens=8, temperature=1.5, seed=seed) for seed in range(4)])
    assert len({reply.text for reply in replies}) > 1


def test_chat_reports_the_probabilities_of_options():
    first = ask(Request(CAPITAL, max_tokens=1)).text
    reply = ask(Request(CAPITAL, max_tokens=1, options=("zzyzx", first)))
    assert reply.option_logprobs[0] == -math.inf and math.log(0.05) < reply.option_logprobs[1] <= 0


def test_concurrent_replies_belong_to_their_requests():
    with opened() as llm:
        replies = llm.ask([Request("Say hello. " * n, max_tokens=2) for n in range(1, 13)])
    counts = [reply.prompt_tokens for reply in replies]
    assert counts == sorted(set(counts))


def test_plain_text_is_continued():
    assert ask_plain("1, 2, 3, 4, 5,", max_tokens=8, stop=(",",)).text.strip() == "6"


def test_plain_text_reports_the_probabilities_of_options():
    reply = ask_plain("A B C D E F", max_tokens=1, options=(" G", " H"))
    if reply.option_logprobs == (-math.inf, -math.inf):
        pytest.skip("this server reports no probabilities for plain completions")
    assert reply.text == " G" and reply.option_logprobs[1] < reply.option_logprobs[0] <= 0


@pytest.mark.skipif(not os.environ.get("SERVER_CONTEXT"), reason="needs the server's limit in SERVER_CONTEXT")
@pytest.mark.parametrize("share", [1.02, 3])
def test_a_prompt_beyond_the_context_is_an_error_and_is_not_stored(tmp_path, share):
    prompt = " a" * int(share * int(os.environ["SERVER_CONTEXT"]))
    with opened(Store(tmp_path)) as llm, pytest.raises(PromptTooLong):
        llm.ask([Request(prompt, max_tokens=2)])
    assert not list(tmp_path.rglob("*.npz"))


def test_an_unknown_model_is_named():
    with pytest.raises(ServerError, match="no-such-model"):
        ask(Request(CAPITAL), model="no-such-model")
