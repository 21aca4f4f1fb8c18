"""A language model as a participant: how it is asked for a number or a letter, and how that is read.

A dialogue is a generator that yields a request and is sent the reply, so an episode reads as a plain loop
while `episodes.side_by_side` batches the requests of many.
"""

import math
import re
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from lib.llm import LLM, Reply, Request
from lib.studies.models import open_model
from lib.studies.parameters import ParameterError
from lib.studies.run import Run

T = TypeVar("T")
Dialogue = Generator[Request, Reply, T]

# Enough for " -1234.5" at one token a character. A chat model wraps its number in JSON.
NUMBER_TOKENS, CHAT_NUMBER_TOKENS = 8, 24
NUMBER_ONLY = 'Reply with the missing number in JSON, as {"y": number}. With no example to go by, guess.'
# Without a schema, small chat models repeat the question. A model's `schema: false` turns it off.
NUMBER_SCHEMA = {
    "type": "object",
    "properties": {"y": {"type": "number"}},
    "required": ["y"],
    "additionalProperties": False,
}
LETTER_ONLY = "Reply with the missing letter and nothing else."
NUMBER = re.compile(
    r'[\s*`]*(?:y\s*=|(?:json)?\s*\{\s*"y"\s*:)?[\s*`$]*'
    r"(?P<number>[-+]?(?:\d{1,3}(?:,\d{3})+|\d+|(?=\.\d))(?P<decimals>\.\d+)?"
    r"(?P<exponent>[eE][-+]?\d+)?)(?P<rest>.*)",
    re.DOTALL,
)


def parse_number(text: str, cut_short: bool = False) -> float:
    """The number that a reply opens with, or NaN. A later one may just repeat the question."""
    match = NUMBER.match(text.replace("\N{MINUS SIGN}", "-"))
    if not match or re.match(r",\d|\.\d|\s*[-+*/^]\s*[\d(x]|x", match["rest"]):  # a sum is not an answer
        return math.nan
    if cut_short and not match["rest"] and (match["exponent"] or not match["decimals"]):
        return math.nan  # the digits that were cut off would have changed its size
    number = float(match["number"].replace(",", ""))
    return number if math.isfinite(number) else math.nan


@dataclass(frozen=True)
class Choice:
    """Positions among the offered letters."""

    written: int | None  # the reply's first character, if that is one of them
    likeliest: int | None  # the most probable one, if the back end reports any


@dataclass(frozen=True)
class Player:
    llm: LLM
    chat: bool = False  # send the text as a user's message, and not as a document to continue

    @property
    def agent(self) -> str:
        """A short label for tables and legends."""
        return self.llm.name.rstrip("/").rsplit("/", 1)[-1] + (" (chat)" if self.chat else "")

    def number(self, prompt: str, draw: int | None = None) -> Dialogue[tuple[float, str]]:
        """The number that continues `prompt`, and the reply's text. A `draw` samples at temperature 1."""
        reply = yield Request(
            prompt,
            system=NUMBER_ONLY if self.chat else None,
            chat=self.chat,
            max_tokens=CHAT_NUMBER_TOKENS if self.chat else NUMBER_TOKENS,
            temperature=0.0 if draw is None else 1.0,
            seed=draw or 0,
            stop=() if self.chat else ("\n",),
            schema=NUMBER_SCHEMA if self.chat else None,
        )
        return parse_number(reply.text, reply.cut_short), reply.text

    def choose(self, prompt: str, letters: tuple[str, ...], tokens: int = 1) -> Dialogue[Choice]:
        reply = yield self.choice_request(prompt, letters, tokens)
        first, second = reply.text.strip()[:1], reply.text.strip()[1:2]
        # "Both" and "Answer" begin with a letter, and name none.
        written = letters.index(first) if first in letters and not second.isalpha() else None
        reported = [score for score in reply.option_logprobs if score > -math.inf]
        return Choice(written, reply.option_logprobs.index(max(reported)) if reported else None)

    def choice_request(self, prompt: str, letters: tuple[str, ...], tokens: int) -> Request:
        return Request(
            prompt,
            system=LETTER_ONLY if self.chat else None,
            chat=self.chat,
            max_tokens=tokens,
            options=tuple(letter if self.chat else f" {letter}" for letter in letters),
        )


@contextmanager
def open_player(run: Run, spec: Mapping[str, Any]) -> Iterator[Player]:
    """`spec` is one of `open_llm`, which may also hold `chat: true`."""
    settings = dict(spec)
    if not isinstance(chat := settings.pop("chat", False), bool):
        raise ParameterError(f"A model's `chat` is true or false, not {chat!r}.")
    with open_model(run, settings) as llm:
        yield Player(llm, chat)
