"""What the back ends share: no reply is asked for twice, and no prompt is truncated."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, replace
from typing import Any, Self, TypeVar

from lib.llm.chat import estimate_tokens
from lib.llm.messages import PromptTooLong, RepliesAwaited, Reply, Request
from lib.llm.spec import Spec
from lib.store import Store, digest

VERSION = 1  # raise it when a change of ours alters replies; a hash of the code would discard paid ones

Group = TypeVar("Group")
Result = TypeVar("Result")


def ask_in_groups(ask: Callable[[Group], Result], groups: Iterable[Group]) -> list[Result]:
    """Call `ask` on each group. `RepliesAwaited` is raised last, so that one run writes every prompt."""
    results, awaited = [], None
    for group in groups:
        try:
            results.append(ask(group))
        except RepliesAwaited as error:
            awaited = error  # the last one counts the prompts of all
    if awaited:
        raise awaited
    return results


class LLM(ABC):
    def __init__(self, spec: Spec, store: Store, batch_size: int) -> None:
        self.name = spec.label
        self.batch_size = batch_size  # how many requests are worth sending at once
        self.uses_schema = spec.use_schema
        self._spec, self._store = spec, store

    def ask(self, requests: Iterable[Request]) -> list[Reply]:
        replies = dict(self.stream(requests))
        return [replies[index] for index in range(len(replies))]

    def stream(self, requests: Iterable[Request]) -> Iterator[tuple[int, Reply]]:
        """Yield (index, reply), stored replies first and the others as they finish."""
        missing: dict[str, Request] = {}
        waiting: dict[str, list[int]] = {}
        for index, request in enumerate(requests):
            request = self._as_sent(request)
            key = digest(VERSION, self.identity, request)
            if entry := self._store.get("replies", key):
                entry["option_logprobs"] = tuple(entry["option_logprobs"])
                yield index, Reply(**entry)
            else:
                missing[key] = request
                waiting.setdefault(key, []).append(index)
        for request in missing.values():
            self._check(request)
        if missing:
            for key, reply in self._answer(missing):
                yield from ((index, reply) for index in waiting[key])

    def fits(self, request: Request) -> bool:
        """Whether the prompt and `max_tokens` fit the context."""
        limit = self.context_tokens
        return limit is None or self._prompt_tokens(request) + self._as_sent(request).max_tokens <= limit

    def _as_sent(self, request: Request) -> Request:
        """The request after the model's settings, which is what its reply is stored under."""
        return request if self.uses_schema else replace(request, schema=None)

    def _check(self, request: Request) -> None:
        if not request.prompt or "" in (*request.options, *request.stop):
            raise ValueError("A request's prompt, options and stop strings cannot be empty.")
        if request.max_tokens < 1 or not request.temperature >= 0:
            raise ValueError("A request needs max_tokens of at least 1 and a temperature of at least 0.")
        if not self.fits(request):
            raise PromptTooLong(
                f"A prompt of {self._prompt_tokens(request):,} tokens and a reply of up to "
                f"{request.max_tokens:,} do not fit the {self.context_tokens:,} tokens of {self.name}. "
                "Shorten the prompt, or use a model with a longer context."
            )

    def _keep(self, key: str, reply: Reply) -> tuple[str, Reply]:
        self._store.put("replies", key, asdict(reply))
        return key, reply

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    @property
    @abstractmethod
    def identity(self) -> Any:
        """All that decides a reply, apart from the request."""

    @property
    def context_tokens(self) -> int | None:
        """The context length in tokens, for prompt and reply together, if it is known."""
        return self._spec.context_tokens

    def count_tokens(self, text: str) -> int:
        """Exact where the back end has the tokenizer, and otherwise an overestimate."""
        return estimate_tokens(text)

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _prompt_tokens(self, request: Request) -> int: ...

    @abstractmethod
    def _answer(self, requests: dict[str, Request]) -> Iterator[tuple[str, Reply]]:
        """Yield (key, reply) in any order, having passed each to `_keep` the moment it was finished."""
