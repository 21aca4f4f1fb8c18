"""What goes to a language model, and what comes back."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Request:
    prompt: str
    system: str | None = None
    chat: bool = True  # False continues `prompt` as plain text, with no chat template
    max_tokens: int = 16
    temperature: float = 0.0
    seed: int = 0  # change it for a fresh sample: an equal request is answered from the store
    stop: tuple[str, ...] = ()
    schema: dict[str, Any] | None = None  # decode under this JSON schema
    options: tuple[str, ...] = ()  # also report each option's log-probability as the reply's start

    def until_stop(self, text: str) -> str:
        return text[: min((text.index(stop) for stop in self.stop if stop in text), default=None)]


@dataclass(frozen=True)
class Reply:
    text: str
    reasoning: str
    cut_short: bool  # it ran into max_tokens
    prompt_tokens: int
    processed_tokens: int  # the prompt's tokens that no cached prefix covered
    reply_tokens: int
    seconds: float  # its share of the wall time
    cpu_seconds: float  # its share of this machine's CPU time
    option_logprobs: tuple[float, ...] = ()  # -inf where a server does not report an option


class PromptTooLong(ValueError):
    """The prompt and the reply's limit do not fit the model's context."""


class ServerError(RuntimeError):
    """A server could not be started, or gave no usable answer."""


class BudgetReached(RuntimeError):
    """The next request might spend more than `token_budget`. What was paid for is stored."""


class RepliesAwaited(RuntimeError):
    """The batch back end has written its unanswered prompts. Run again once their replies are saved."""
