"""The key-value caches of recent prompts. A new prompt starts from a copy of its longest cached prefix."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

BLOCK = 16  # a prompt's tokens attend in blocks of this many positions


@dataclass(eq=False)
class Context:
    """A prompt, and transformers' cache for it and its reply."""

    prompt: np.ndarray
    room: int  # in tokens
    source: "Context | None" = None  # has the first `shared` tokens, until they are copied
    shared: int = 0
    cache: Any = None
    logits: np.ndarray = field(default_factory=lambda: np.empty(0))  # those that follow the prompt


def room_for(tokens: int) -> int:
    return tokens + -tokens % BLOCK


class Prefixes:
    def __init__(self, capacity: int) -> None:
        self.capacity = capacity  # in tokens, for the batch in hand and the kept contexts together
        self._kept: list[Context] = []  # oldest first

    def link(self, batch: list[Context]) -> None:
        """Give each context its source: a kept one, or one earlier in the batch. Then make room."""
        for index, context in enumerate(batch):
            for other in self._kept + batch[:index]:
                shared = _reusable(other.prompt, context.prompt)
                if shared > context.shared:
                    context.source, context.shared = other, shared
        sources = [context.source for context in batch]
        self._kept.sort(key=sources.__contains__)
        while self._kept and sum(context.room for context in self._kept + batch) > self.capacity:
            del self._kept[0]

    def keep(self, batch: list[Context]) -> None:
        """Keep prefilled contexts. A prompt that extends an earlier one replaces it."""
        for context in batch:
            if context.shared < len(context.prompt):  # a repeated prompt adds nothing
                self._kept = [other for other in self._kept if not _extends(context.prompt, other.prompt)]
                self._kept.append(context)


def _extends(prompt: np.ndarray, earlier: np.ndarray) -> bool:
    return np.array_equal(prompt[: len(earlier)], earlier)


def _reusable(known: np.ndarray, prompt: np.ndarray) -> int:
    length = min(len(known), len(prompt))
    differences = np.flatnonzero(known[:length] != prompt[:length])
    if len(differences):
        return int(differences[0])
    return length - (len(prompt) < len(known))  # no logits are kept from the middle of a prompt
