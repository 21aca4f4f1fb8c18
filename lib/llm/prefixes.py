"""Which prompt tokens the model has already read, and in which slot their keys and values lie."""

from collections import OrderedDict
from collections.abc import Sequence

ROOT = -1


class Prefixes:
    """A trie of tokens over `capacity` slots. The token that has gone unused for longest gives way first.

    The caller keeps the work in hand within `capacity`, so none of it is ever the oldest.
    """

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._slots: OrderedDict[tuple[int, int], int] = OrderedDict()  # (parent's slot, token) -> slot
        self._free = list(range(capacity))[::-1]

    def find(self, tokens: Sequence[int]) -> list[int]:
        """The slots of the longest known prefix."""
        slots, parent = [], ROOT
        for token in tokens:
            if (slot := self._slots.get((parent, token))) is None:
                break
            slots.append(parent := slot)
        self._touch(tokens, slots)
        return slots

    def add(self, tokens: Sequence[int]) -> tuple[list[int], int]:
        """A slot for every token, and how many of them were known."""
        slots = self.find(tokens)
        known = len(slots)
        if known < len(tokens):
            slots += self.borrow(len(tokens) - known)
            self._touch(tokens, slots)
        return slots, known

    def borrow(self, count: int) -> list[int]:
        """Slots outside the trie, for the tokens of a reply."""
        return [self._free.pop() if self._free else self._slots.popitem(last=False)[1] for _ in range(count)]

    def give_back(self, slots: Sequence[int]) -> None:
        self._free += reversed(slots)

    def _touch(self, tokens: Sequence[int], slots: list[int]) -> None:
        # From the end backwards, so that a token is always evicted before those that it follows.
        for position in reversed(range(len(slots))):
            edge = (slots[position - 1] if position else ROOT, tokens[position])
            self._slots[edge] = slots[position]
            self._slots.move_to_end(edge)
