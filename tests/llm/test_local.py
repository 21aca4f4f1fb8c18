"""The local back end with a real model, against plain transformers."""

import json
import signal
import subprocess
import sys
from dataclasses import asdict, replace

import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from lib.llm import PromptTooLong, Request, open_llm
from lib.llm.forward import Packed, Piece
from lib.llm.prefixes import Context, Prefixes
from lib.store import Store
from lib.studies.run import ROOT

pytestmark = pytest.mark.slow

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
ROWS = "".join(f"x={x}, y={3 * x + 1}\n" for x in range(14))
SCHEMA = {
    "type": "object",
    "properties": {
        "rates": {"type": "array", "items": {"enum": [0.1, 0.0001, "auto"]}, "minItems": 3, "maxItems": 3}
    },
    "required": ["rates"],
    "additionalProperties": False,
}


@pytest.fixture(scope="module")
def llm():
    with open_llm({"model": MODEL, "dtype": "float32", "device": "cpu"}) as llm:
        yield llm


@pytest.fixture(scope="module")
def plain():
    return AutoModelForCausalLM.from_pretrained(MODEL, dtype="float32"), AutoTokenizer.from_pretrained(MODEL)


def test_logits_with_and_without_reuse_equal_those_of_transformers(plain):
    model, tokenizer = plain
    network = Packed(AutoModelForCausalLM.from_pretrained(MODEL, dtype="float32"))

    def read(prefixes, text):
        tokens = tokenizer.encode(text)
        context = Context(np.array(tokens), room=256)
        prefixes.link([context])
        (logits,) = network.run([Piece(context, context.shared, tokens[context.shared :])])
        prefixes.keep([context])
        return context.shared, logits[0]

    prefixes, text = Prefixes(1000), ROWS + "x=20, y="
    read(prefixes, ROWS + "Something else")
    (shared, reused), (none, fresh) = read(prefixes, text), read(Prefixes(1000), text)
    with torch.inference_mode():
        expected = model(torch.tensor([tokenizer.encode(text)])).logits[0, -1].numpy()
    assert (shared, none) == (len(tokenizer.encode(ROWS)), 0)
    assert abs(reused - fresh).max() < 1e-3
    assert abs(reused - expected).max() < 1e-3


def test_greedy_replies_equal_those_of_generate(llm, plain):
    model, tokenizer = plain
    requests = [Request("The capital of France is", chat=False, max_tokens=6), Request("Hi", max_tokens=14)]
    chat = tokenizer.apply_chat_template(
        [{"role": "user", "content": "Hi"}], tokenize=False, add_generation_prompt=True
    )
    for request, text, reply in zip(requests, [requests[0].prompt, chat], llm.ask(requests), strict=True):
        inputs = tokenizer(text, return_tensors="pt")
        tokens = model.generate(**inputs, max_new_tokens=request.max_tokens, do_sample=False)[0]
        assert reply.text == tokenizer.decode(tokens[inputs.input_ids.shape[1] :], skip_special_tokens=True)
        assert reply.cut_short == (tokens[-1] != tokenizer.eos_token_id)


def test_a_stop_string_ends_the_reply_and_is_left_out(llm):
    (reply,) = llm.ask([Request("1, 2, 3, 4,", chat=False, stop=(", 6",))])
    assert (reply.text, reply.cut_short) == (" 5", False)


def test_replies_keep_to_the_schema_with_no_white_space(llm):
    request = Request("Three rates, please.", max_tokens=40, temperature=2.0, schema=SCHEMA)
    *replies, cut = llm.ask([*(replace(request, seed=n) for n in range(5)), replace(request, max_tokens=2)])
    for reply in replies:
        rates = json.loads(reply.text)["rates"]
        assert len(rates) == 3 and set(rates) <= {0.1, 0.0001, "auto"}
        assert " " not in reply.text and not reply.cut_short
    assert len({reply.text for reply in replies}) > 1
    assert cut.cut_short and cut.reply_tokens == 2


def test_bad_requests_are_refused_by_name(llm):
    with pytest.raises(PromptTooLong, match="8,192"):
        llm.ask([Request("1" * 8190, chat=False)])
    with pytest.raises(ValueError, match="JSON schema"):
        llm.ask([Request("Hi", schema={"type": "no such type"})])


def test_an_unknown_model_is_named(tmp_path):
    with pytest.raises(OSError, match="absent is not a folder"):
        open_llm({"model": str(tmp_path / "absent")}).ask([Request("Hi")])


KILLED = """
import json, os, signal, sys
from pathlib import Path
from lib.llm import Request, open_llm
from lib.store import Store

class DyingStore(Store):
    def put(self, *entry):
        super().put(*entry)
        if len(list(self.folder.rglob("*.npz"))) == 6:
            os.kill(os.getpid(), signal.SIGKILL)

llm = open_llm({"model": sys.argv[1]}, DyingStore(Path(sys.argv[2])))
for trial in json.load(sys.stdin):
    llm.ask(Request(**request) for request in trial)
"""


def test_a_run_resumed_after_kill_9_equals_an_unbroken_one_in_the_default_dtype(tmp_path):
    opening = Request("", chat=False, temperature=1.0, options=(" 7", " 12.5"))
    trials = [
        [replace(opening, prompt=ROWS[: end + 7 * n] + f"x={n}, y=", max_tokens=2 + n) for n in range(4)]
        for end in (20, 50)
    ]

    def play(store):
        with open_llm({"model": MODEL}, store) as llm:
            return [(reply.text, reply.option_logprobs) for trial in trials for reply in llm.ask(trial)]

    sent = json.dumps([[asdict(request) for request in trial] for trial in trials])
    killed = subprocess.run([sys.executable, "-c", KILLED, MODEL, tmp_path], input=sent, text=True, cwd=ROOT)
    stored = {file: file.read_bytes() for file in tmp_path.rglob("*.npz")}
    assert (killed.returncode, len(stored)) == (-signal.SIGKILL, 6)
    assert play(Store(tmp_path)) == play(Store())  # to the last bit of each log-probability
    assert len(list(tmp_path.rglob("*.npz"))) == 8
    assert all(file.read_bytes() == content for file, content in stored.items())  # they hold their timings
