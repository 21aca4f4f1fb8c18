"""Requests in flight: how many at once, what they may spend, and each one's share of the time."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from lib.llm.messages import BudgetReached


class Traffic:
    """For use on one event loop."""

    def __init__(self, concurrency: int, budget: int | None, spent: int = 0) -> None:
        self.spent = spent
        self._concurrency, self._budget = concurrency, budget
        self._flying = self._held = 0
        self._landed = asyncio.Event()
        self._share, self._counted_until = 0.0, time.perf_counter()

    def spend(self, tokens: int) -> None:
        self.spent += tokens

    @asynccontextmanager
    async def flight(self, most_tokens: int) -> AsyncIterator[Callable[[], float]]:
        """Wait for a free slot, and reserve `most_tokens`. Yields a timer for this request's share."""
        while self._flying == self._concurrency or not self._affords(most_tokens):
            if not self._flying:  # otherwise those in flight may spend less than they hold
                raise BudgetReached(
                    f"This run has spent {self.spent:,} tokens, and the next request may take "
                    f"{most_tokens:,}: more than the token_budget of {self._budget:,}. Every reply so far "
                    "is stored. Run again to go on with a fresh budget, or raise token_budget."
                )
            self._landed.clear()
            await self._landed.wait()
        start = self._clock()
        self._flying += 1
        self._held += most_tokens
        try:
            yield lambda: self._clock() - start
        finally:
            self._clock()
            self._flying -= 1
            self._held -= most_tokens
            self._landed.set()

    def _affords(self, tokens: int) -> bool:
        return self._budget is None or self.spent + self._held + tokens <= self._budget

    def _clock(self) -> float:
        """A clock that runs n times slower while n requests are in flight."""
        now = time.perf_counter()
        self._share += (now - self._counted_until) / max(self._flying, 1)
        self._counted_until = now
        return self._share
