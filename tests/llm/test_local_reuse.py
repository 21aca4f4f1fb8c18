"""Prefix reuse, batching and other architectures, on small models with random weights and any GPU here."""

import gc
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.special import softmax
from scipy.stats import chisquare
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from lib.llm import Request, open_llm
from lib.llm.forward import Packed
from lib.llm.prefixes import Context
from lib.llm.sampling import Draft, Vocabulary

pytestmark = pytest.mark.slow

SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "initializer_range": 0.3}
HEADS = {"num_attention_heads": 4, "num_key_value_heads": 2, "intermediate_size": 64}
ARCHITECTURES = {
    "llama": HEADS | {"max_position_embeddings": 8192},
    "qwen2": HEADS,
    "qwen3": HEADS | {"head_dim": 8},
    "gpt2": {"num_attention_heads": 4},
    "gemma2": HEADS | {"sliding_window": 8, "head_dim": 8},
    "lfm2": HEADS | {"layer_types": ["conv", "full_attention"]},
    "mamba": {},
    "bloom": {"num_attention_heads": 4},
}
SHARING = {"llama", "qwen2", "qwen3", "gpt2"}


@pytest.fixture(scope="module")
def tokenizer():
    return AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")


def saved(folder, kind, tokenizer):
    torch.manual_seed(0)
    config = AutoConfig.for_model(kind, vocab_size=len(tokenizer), **SIZES, **ARCHITECTURES[kind])
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return {"model": str(folder), "dtype": "float32"}


@pytest.fixture(scope="module")
def spec(tmp_path_factory, tokenizer):
    return saved(tmp_path_factory.mktemp("llama"), "llama", tokenizer)


def digits(count, seed):
    """A text of `count` tokens."""
    return "".join(map(str, np.random.default_rng(seed).integers(10, size=count)))


def completion(prompt, **settings):
    return Request(prompt, chat=False, **{"max_tokens": 2} | settings)


def distinct_prefixes(requests):
    return len({request.prompt[: end + 1] for request in requests for end in range(len(request.prompt))})


def processed(replies):
    return sum(reply.processed_tokens for reply in replies)


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_replies_and_options_equal_those_of_transformers(kind, tokenizer, tmp_path):
    spec = saved(tmp_path, kind, tokenizer)
    model = AutoModelForCausalLM.from_pretrained(tmp_path)
    options = ("7", digits(20, 1), "42")
    requests = [completion(digits(30, 0) + end, max_tokens=4, options=options) for end in ("1", "25")]
    replies = open_llm(spec).ask(requests)

    @torch.inference_mode()
    def logprobs(tokens):
        return model(torch.tensor([tokens])).logits[0].log_softmax(-1)

    for request, reply in zip(requests, replies, strict=True):
        prompt, written = tokenizer.encode(request.prompt), []
        for _ in range(4):
            written.append(int(logprobs(prompt + written)[-1].argmax()))
        assert reply.text == tokenizer.decode(written)
        for option, found in zip(map(tokenizer.encode, options), reply.option_logprobs, strict=True):
            rows = logprobs(prompt + option)[len(prompt) - 1 :]
            assert found == pytest.approx(float(rows[range(len(option)), option].sum()), abs=1e-3)
    assert processed(replies) == (33 if kind in SHARING else 63)


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_a_16_bit_model_tells_close_options_apart(kind, dtype, tokenizer, tmp_path):
    spec, options = saved(tmp_path, kind, tokenizer), tuple("0123456789")
    model = AutoModelForCausalLM.from_pretrained(tmp_path)
    rows, tokens = model.get_output_embeddings().weight.data, tokenizer.encode("".join(options))
    rows[tokens] = 1.0
    rows[tokens, 0] = 1e-3 * torch.arange(10)  # logits that differ by far less than 16 bits can tell
    model.save_pretrained(tmp_path)
    (reply,) = open_llm(spec | {"dtype": dtype}).ask([completion("A digit:", options=options)])
    assert len(set(reply.option_logprobs)) == 10
    with torch.inference_mode():
        expected = model(torch.tensor([tokenizer.encode("A digit:")])).logits[0, -1, tokens]
    assert np.argsort(reply.option_logprobs).tolist() == expected.argsort().tolist()


def test_a_system_prompt_is_processed_once_across_batches_and_calls(spec):
    system = digits(2100, 0)
    requests = [Request(f"Task {n}", system=system, max_tokens=1) for n in range(12)]
    llm = open_llm(spec | {"batch_size": 3})
    replies = llm.ask(requests[:8]) + llm.ask(requests[8:])
    first, *others = sorted((reply.processed_tokens for reply in replies), reverse=True)
    assert first > 2100 and max(others) < 10


def test_nested_prefixes_are_processed_once_at_all_temperatures(spec):
    rows = digits(500, 0)
    requests = [
        completion(f"{rows[: 5 * k]},{digits(5, target)}", temperature=temperature)
        for temperature in (0.0, 0.5, 1.0)
        for k in (0, 1, 2, 5, 10, 15, 20, 50, 100)
        for target in range(3)
    ]
    assert processed(open_llm(spec).ask(requests)) == distinct_prefixes(requests)


def test_each_token_of_a_history_is_processed_once(spec):
    llm = open_llm(spec)
    trials = [[completion(digits(200, n)[:end]) for n in range(16)] for end in range(20, 200, 23)]
    assert sum(processed(llm.ask(trial)) for trial in trials) == distinct_prefixes(trials[-1])


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_reply_depends_on_no_other_request(spec, dtype):
    spec, rng = spec | {"dtype": dtype}, np.random.default_rng(0)
    requests = [
        completion(digits(700, 0)[: rng.integers(1, 700)] + digits(rng.integers(3), n), max_tokens=1 + n % 5)
        for n in range(8)
    ]
    requests = [replace(r, temperature=1.0, seed=n, options=("1", "234")) for r in requests for n in (0, 1)]

    def answers(llm, groups):
        replies = {r: reply for group in groups for r, reply in zip(group, llm.ask(group), strict=True)}
        return {request: (reply.text, reply.option_logprobs) for request, reply in replies.items()}

    together = answers(open_llm(spec), [requests])
    assert answers(open_llm(spec), [[request] for request in requests[::-1]]) == together
    assert answers(open_llm(spec | {"cache_gb": 1e-9}), [requests]) == together  # nothing is reused


def test_draws_of_one_prompt_read_it_once_and_take_their_steps_together(spec, monkeypatch):
    requests = [completion(digits(20, 0), max_tokens=6, temperature=0.15, seed=n) for n in range(16)]
    llm, steps, run = open_llm(spec), [], Packed.run
    alone = [llm.ask([request])[0].text for request in requests]
    monkeypatch.setattr(Packed, "run", lambda self, pieces: steps.append(len(pieces)) or run(self, pieces))
    assert [reply.text for reply in open_llm(spec).ask(requests)] == alone
    assert steps == [1, 16, 16, 16, 16, 16]


def test_the_caches_stay_within_cache_gb(spec):
    def held():
        gc.collect()
        caches = [each.cache for each in gc.get_objects() if type(each) is Context and each.cache]
        return sum(layer.keys.nbytes + layer.values.nbytes for cache in caches for layer in cache.layers)

    limit, before = 200_000, held()
    llm = open_llm(spec | {"cache_gb": limit / 2**30})
    llm.ask([completion(digits(100, n)) for n in range(20)])
    assert limit / 2 < held() - before <= limit


def test_an_interrupted_pass_leaves_no_half_read_prompt(spec, monkeypatch):
    def interrupted(network, pieces):
        run(network, [replace(piece, tokens=piece.tokens[:20]) for piece in pieces])
        raise KeyboardInterrupt

    llm, requests, run = open_llm(spec), [completion(digits(50, 0), options=("1",))], Packed.run
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Packed, "run", interrupted)
        llm.ask(requests)
    assert llm.ask(requests)[0].option_logprobs == open_llm(spec).ask(requests)[0].option_logprobs


def test_draws_follow_the_softmax_at_the_temperature(tokenizer):
    logits, vocabulary = np.array([0.0, 1.0, 2.0, -1.0], np.float32), Vocabulary(tokenizer, 4, ends=[])
    drafts = [Draft(Request("a", temperature=2.0, seed=seed), [0], vocabulary) for seed in range(2000)]
    counts = np.bincount([draft.extend(logits)[0] for draft in drafts])
    assert chisquare(counts, 2000 * softmax(logits.astype(float) / 2)).pvalue > 0.01


def test_a_template_with_no_system_role_gets_one_message(tokenizer, tmp_path):
    spec = saved(tmp_path, "gemma2", tokenizer)
    (tmp_path / "chat_template.jinja").write_text(
        "{% if messages[0].role == 'system' %}{{ raise_exception('System role not supported') }}{% endif %}"
        "{{ messages[0].content }}"
    )
    with open_llm(spec) as llm:
        (reply,) = llm.ask([Request("Hi", system="Be brief.", max_tokens=1)])
    assert reply.prompt_tokens == len(tokenizer.encode("Be brief.\n\nHi"))


def test_threads_are_the_specs_while_it_runs_and_the_callers_afterwards(spec, monkeypatch):
    before, during, run = torch.get_num_threads(), set(), Packed.run
    monkeypatch.setattr(Packed, "run", lambda *given: during.add(torch.get_num_threads()) or run(*given))
    with open_llm(spec | {"threads": before + 1}) as llm:
        llm.ask([completion("12")])
    assert (during, torch.get_num_threads()) == ({before + 1}, before)


@pytest.mark.parametrize("precisions", [["float32"], ["bfloat16", "float32"]])
def test_the_identity_is_the_one_that_released_versions_stored_replies_under(spec, precisions):
    llm = open_llm(spec | {"dtype": precisions[0]})
    assert llm.identity[:2] == ["local", llm.name] and llm.identity[3:] == precisions
