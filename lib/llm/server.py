"""A model behind an OpenAI-compatible server, with concurrent requests."""

import asyncio
import atexit
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from queue import SimpleQueue
from typing import Any

from anyio.from_thread import BlockingPortal, start_blocking_portal

from lib.llm.base import LLM
from lib.llm.chat import plain_text
from lib.llm.endpoint import Endpoint
from lib.llm.messages import PromptTooLong, Reply, Request, ServerError
from lib.llm.refusals import OutOfTokens
from lib.llm.spec import HttpSpec, ServerSpec
from lib.llm.traffic import Traffic
from lib.llm.wire import Completion
from lib.store import Store, digest

TEMPLATE_TOKENS = 48  # room for a chat template that we cannot see, with its default system message
OLLAMA_FINGERPRINT = "fp_ollama"  # on its OpenAI-compatible API
PROBE = " and so on" * 4  # added to a prompt, to see whether the server reads more of it


class ServerLLM(LLM):
    def __init__(self, spec: HttpSpec, store: Store, budget: int | None = None) -> None:
        super().__init__(spec, store, spec.concurrency)
        self._budget = budget
        self._traffic = Traffic(spec.concurrency, budget)
        self._opened = ExitStack()
        self._line: tuple[BlockingPortal, Endpoint] | None = None

    def close(self) -> None:
        atexit.unregister(self.close)
        self._line = None
        self._opened.close()

    @abstractmethod
    def _connect(self) -> Endpoint: ...

    async def _complete(self, endpoint: Endpoint, request: Request) -> Completion:
        return await endpoint.complete(request, self._traffic.spend)

    def _open(self) -> tuple[BlockingPortal, Endpoint]:
        endpoint = self._connect()
        atexit.register(self.close)  # left open, the event loop would keep Python from exiting
        # The requests get an event loop on a thread of their own, since Jupyter already runs one.
        portal = self._opened.enter_context(start_blocking_portal())
        self._opened.callback(portal.call, portal.stop, True)  # cancels what is still in flight
        self._opened.callback(portal.call, endpoint.close)
        self._traffic = Traffic(self.batch_size, self._budget, self._traffic.spent)  # one for each loop
        return portal, endpoint

    def _answer(self, requests: dict[str, Request]) -> Iterator[tuple[str, Reply]]:
        portal, endpoint = self._line = self._line or self._open()
        finished: SimpleQueue[tuple[str, Reply] | None] = SimpleQueue()
        work = portal.start_task_soon(self._ask_all, endpoint, requests, finished.put)
        work.add_done_callback(lambda _: finished.put(None))
        try:
            yield from iter(finished.get, None)
            work.result()
        finally:
            work.cancel()  # on Ctrl-C, or when the caller has stopped reading

    async def _ask_all(
        self, endpoint: Endpoint, requests: dict[str, Request], deliver: Callable[[tuple[str, Reply]], None]
    ) -> None:
        """After an error, send nothing more, but wait for the requests in flight: they are paid for."""
        waiting = iter(requests.items())
        faults: list[Exception] = []

        async def work() -> None:
            try:
                for key, request in waiting:
                    most = 0 if self._budget is None else self._prompt_tokens(request) + request.max_tokens
                    async with self._traffic.flight(most) as seconds:
                        if faults:
                            return
                        completion = await self._complete(endpoint, request)
                        deliver(self._keep(key, completion.reply(request, seconds())))
            except Exception as fault:
                faults.append(fault)

        await asyncio.gather(*(work() for _ in range(min(self.batch_size, len(requests)))))
        if faults:
            raise faults[0]


class RunningServerLLM(ServerLLM):
    """A server that we did not start, and that may silently truncate a prompt."""

    def __init__(self, spec: ServerSpec, store: Store) -> None:
        super().__init__(spec, store, spec.budget)
        self._spec: ServerSpec
        self._takes_plain_text = False

    @property
    def identity(self) -> Any:
        spec = self._spec
        return ["server", spec.base_url, spec.model, spec.revision, spec.extra_body]

    def count_tokens(self, text: str) -> int:
        return len(self._checkpoint.encode(text)) if self._spec.tokenizer else super().count_tokens(text)

    @cached_property
    def _checkpoint(self) -> Any:
        from lib.llm.checkpoint import Checkpoint

        return Checkpoint(str(self._spec.tokenizer))

    def _prompt_tokens(self, request: Request) -> int:
        return self.count_tokens(plain_text(request)) + (TEMPLATE_TOKENS if request.chat else 1)

    def _as_sent(self, request: Request) -> Request:
        room = self._spec.reasoning_tokens if request.chat else 0
        if self.context_tokens:
            room = min(room, self.context_tokens // 2)
        return super()._as_sent(
            replace(request, max_tokens=room) if 0 < request.max_tokens < room else request
        )

    def _connect(self) -> Endpoint:
        if problem := self._spec.key_problem:
            raise ServerError(problem)
        return Endpoint(self._spec.base_url, self._spec.key, self._spec)

    async def _complete(self, endpoint: Endpoint, request: Request) -> Completion:
        """If the truncation check cannot be made, keep the paid reply for the next run to check."""
        key = digest(self.identity, request)
        kept = self._store.get("unchecked_replies", key)
        completion = Completion(**kept) if kept else await super()._complete(endpoint, request)
        try:
            cut = await self._is_cut(endpoint, request, completion)
        except BaseException:
            self._store.put("unchecked_replies", key, completion.model_dump())
            raise
        self._store.discard("unchecked_replies", key)
        if cut:
            raise PromptTooLong(
                f"{endpoint.url} cut a prompt to {completion.prompt_tokens:,} tokens and answered what was "
                "left. The reply is discarded. Give the server a longer context, or set context_tokens "
                "(--context-tokens) to the one that it has. Ollama's is set for you if the model is named "
                "ollama:MODEL, with no base_url."
            )
        if not request.chat and completion.system_fingerprint == OLLAMA_FINGERPRINT:
            await self._refuse_template(endpoint)
        return completion

    async def _is_cut(self, endpoint: Endpoint, request: Request, completion: Completion) -> bool:
        """Send a longer prompt. If the server truncated this one, its token count does not grow."""
        read = completion.prompt_tokens
        if not read and self.context_tokens is None:
            raise ServerError(
                f"{endpoint.url} reports no token counts, so a cut prompt could not be noticed. "
                "Set context_tokens (--context-tokens) to its limit."
            )
        if not read or not self._may_be_cut(request, completion):
            return False
        longer = replace(request, prompt=request.prompt + PROBE, max_tokens=1)
        try:
            then = (await super()._complete(endpoint, longer)).prompt_tokens
        except (PromptTooLong, OutOfTokens):  # these servers refuse what does not fit
            return False
        # Far fewer tokens mean that only the longer prompt was cut, since Ollama cuts to half its context.
        # Far more mean that the context has been raised since a kept reply was written.
        return not (read < then <= read + len(PROBE) or then < 0.9 * read)

    def _may_be_cut(self, request: Request, completion: Completion) -> bool:
        """The check costs a whole prompt, so a server that may charge gets it only for a suspect count."""
        text, read = plain_text(request), completion.prompt_tokens
        if read < (self.count_tokens(text) if self._spec.tokenizer else len(text) // 6):
            return True
        if self._spec.service or read <= 250:  # these refuse what does not fit, and no context is so short
            return False
        near_a_context_size = min((read + 2) % 256, (read + 2) % 500) <= 6
        return near_a_context_size or completion.system_fingerprint == OLLAMA_FINGERPRINT

    async def _refuse_template(self, endpoint: Endpoint) -> None:
        """Ollama puts even a plain completion into the model's chat template."""
        if self._takes_plain_text:
            return
        letter = await super()._complete(endpoint, Request("a", chat=False, max_tokens=1))
        if letter.prompt_tokens > 3:
            raise ServerError(
                f"Ollama wraps plain text in the chat template of {self.name}, so it would answer the text "
                "and not continue it. Name it ollama:MODEL, with no base_url, or ask it as a chat model."
            )
        self._takes_plain_text = True
