"""One reply being written, token by token, with its own random numbers."""

import json
from functools import cached_property
from typing import Any

import llguidance
import llguidance.hf
import numpy as np

from lib.llm.messages import Request
from lib.store import generator


class Vocabulary:
    """A model's tokens: how they read, which end a reply, and which a JSON schema allows."""

    def __init__(self, tokenizer: Any, size: int, ends: list[int]) -> None:
        self.tokenizer, self.size, self.ends = tokenizer, size, ends
        self._matchers: dict[str, llguidance.LLMatcher] = {}

    def decode(self, tokens: list[int]) -> str:
        return self.tokenizer.decode(tokens, clean_up_tokenization_spaces=False)

    def matcher(self, schema: dict[str, Any]) -> llguidance.LLMatcher:
        if (text := json.dumps(schema)) not in self._matchers:
            grammar = llguidance.LLMatcher.grammar_from_json_schema(text, {"whitespace_flexible": False})
            self._matchers[text] = _checked(llguidance.LLMatcher(self._guide, grammar, log_level=0))
        return self._matchers[text].deep_copy()

    @cached_property
    def _guide(self) -> llguidance.LLTokenizer:
        return llguidance.hf.from_tokenizer(self.tokenizer, max(self.size, len(self.tokenizer)), self.ends)


class Draft:
    def __init__(self, request: Request, prompt: list[int], vocabulary: Vocabulary) -> None:
        self.request, self.vocabulary = request, vocabulary
        self.tokens: list[int] = []
        self.ended = False
        self._lead = prompt[-1:]
        self._random = generator(request)
        self._matcher = None if request.schema is None else vocabulary.matcher(request.schema)

    @property
    def finished(self) -> bool:
        return self.ended or len(self.tokens) >= self.request.max_tokens

    @property
    def text(self) -> str:
        return self.request.until_stop(self._whole_text())

    def extend(self, logits: np.ndarray) -> list[int]:
        """Draw a token. Return it with those that the schema then forces, which need no draw."""
        new = [self._draw(logits)]
        if new[0] in self.vocabulary.ends:
            self.ended = True
            return []
        if matcher := self._matcher:
            matcher.consume_token(new[0])
            new = (new + matcher.compute_ff_tokens())[: self.request.max_tokens - len(self.tokens)]
            matcher.consume_tokens(new[1:])
            self.ended = _checked(matcher).is_stopped()
        self.tokens += new
        if self.request.stop and self.text != self._whole_text():
            self.ended = True
        return new

    def _whole_text(self) -> str:
        # Decoded after the prompt's last token, since some tokenizers drop a text's first space.
        decode = self.vocabulary.decode
        lead, text = decode(self._lead), decode(self._lead + self.tokens)
        return text[len(lead) :] if text.startswith(lead) else decode(self.tokens)

    def _draw(self, logits: np.ndarray) -> int:
        if self._matcher is None:
            return self._choose(logits)
        allowed = np.flatnonzero(np.frombuffer(self._matcher.compute_logit_bias(), np.uint8)[: len(logits)])
        _checked(self._matcher)
        return int(allowed[self._choose(logits[allowed])])

    def _choose(self, logits: np.ndarray) -> int:
        if self.request.temperature == 0:
            return int(logits.argmax())
        totals = np.exp((logits - logits.max()) / self.request.temperature).cumsum(dtype=np.float64)
        return int(totals.searchsorted(self._random.random() * totals[-1], side="right"))


def _checked(matcher: llguidance.LLMatcher) -> llguidance.LLMatcher:
    if matcher.is_error():
        raise ValueError(f"Cannot decode under this JSON schema: {matcher.get_error()}")
    return matcher
