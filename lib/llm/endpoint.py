"""The HTTP client of one server. It sends the key nowhere else, and turns failures into plain errors."""

import asyncio
import json
import logging
from collections.abc import Callable, Set
from typing import Any

import httpx2
import openai

from lib.llm.messages import Request, ServerError
from lib.llm.ollama import from_ollama, to_ollama
from lib.llm.quoting import masked, quote
from lib.llm.refusals import DISPENSABLE, refusal, refused_part
from lib.llm.services import SERVICES
from lib.llm.spec import HttpSpec, ServerSpec, VllmSpec, is_loopback
from lib.llm.wire import Completion, request_body

PLAIN_HEADERS = {"host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"}
SHORTEST_SECRET = 6  # a shorter key is a placeholder such as "x", and masking it would spoil replies


class Connection(openai.DefaultAsyncHttpxClient):
    """The SDK's transport, with our own headers and a limit on the whole of each attempt."""

    def __init__(self, url: str, key: str, seconds: float) -> None:
        # A proxy could read a key sent in the clear, and a redirect could take the prompt anywhere.
        through_proxy = url.startswith("https:") and not is_loopback(url)
        super().__init__(follow_redirects=False, trust_env=through_proxy)
        self._key, self._seconds = key, seconds

    async def send(self, request: httpx2.Request, **settings: Any) -> httpx2.Response:
        # The SDK adds headers from OPENAI_* variables, which were not meant for this server.
        for name in set(request.headers) - PLAIN_HEADERS:
            del request.headers[name]
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"
        try:
            # A time-out for each read would never fire while the server sends keep-alive blank lines.
            async with asyncio.timeout(self._seconds):
                return await super().send(request, **settings)
        except TimeoutError:
            raise httpx2.ReadTimeout("no complete answer", request=request) from None


class Endpoint:
    def __init__(self, url: str, key: str, spec: HttpSpec) -> None:
        self.url, self._key, self._spec = url, key, spec
        service = spec.service if isinstance(spec, ServerSpec) else None
        self._service_body = SERVICES[service].body if service else {}
        self._is_ollama = service == "ollama"
        self._refused: set[str] = set()  # parts of a request that this server does not take
        self._client = openai.AsyncOpenAI(
            base_url=url.removesuffix("/v1") if self._is_ollama else url,
            api_key="set by Connection",
            max_retries=spec.retries,
            timeout=openai.Timeout(None, connect=30),
            http_client=Connection(url, key, spec.timeout),
        )

    async def close(self) -> None:
        await self._client.close()

    async def complete(self, request: Request, spend: Callable[[int], None]) -> Completion:
        """The SDK retries error statuses and time-outs. This also retries a broken answer with status 200."""
        for _ in range(self._spec.retries + 1):
            answer = await self._post(request)
            try:
                completion = self._read(answer)
            except (ValueError, LookupError, AttributeError):
                fault = f"no completion, but: {quote(answer, self._key)}"
                continue
            reply = completion.reply(request)
            spend(reply.prompt_tokens + reply.reply_tokens)
            if not completion.interrupted:
                return completion
            fault = f"a reply that it broke off ({quote(str(completion.choices[0].finish_reason))})."
        raise ServerError(f"{self.url} sent {fault}")

    def _read(self, answer: str) -> Completion:
        key = self._key if len(self._key) >= SHORTEST_SECRET else ""

        def without_key(fields: dict[str, Any]) -> dict[str, Any]:
            return {
                name: masked(each, key) if isinstance(each, str) else each for name, each in fields.items()
            }

        fields = json.loads(answer, object_hook=without_key)
        return Completion.model_validate(from_ollama(fields) if self._is_ollama else fields)

    async def _post(self, request: Request) -> str:
        paths = ("/api/generate", "/api/chat") if self._is_ollama else ("/completions", "/chat/completions")
        tries = f"{self._spec.retries + 1} tries" if self._spec.retries else "one try"
        refused = set(self._refused)  # a copy, since other requests add to it meanwhile
        error: Exception
        try:
            return await self._client.post(
                paths[request.chat], body=self._body(request, refused), cast_to=str
            )
        except openai.APITimeoutError:
            error = ServerError(
                f"{self.url} gave no answer within {self._spec.timeout:g} s, in {tries}. "
                "Raise timeout, or lower concurrency."
            )
        except openai.APIConnectionError as failure:
            cause = quote(repr(failure.__cause__), self._key)
            error = ServerError(f"Cannot reach {self.url}, in {tries}: {cause}. Is the server running?")
        except openai.APIStatusError as failure:
            error = refusal(self.url, failure.response, request, self._key)
            if part := refused_part(failure.response, self._dispensable(request, refused)):
                self._do_without(part)
        # Outside the except block, so that the SDK's exception, which holds the key, is not chained.
        if self._body(request, self._refused) != self._body(request, refused):
            return await self._post(request)
        raise error

    def _body(self, request: Request, refused: Set[str]) -> dict[str, Any]:
        fields = {**request_body(request, self._spec, refused), **self._service_body, **self._spec.extra_body}
        body = {name: value for name, value in fields.items() if value is not None}
        return to_ollama(body, request, self._spec.context_tokens) if self._is_ollama else body

    def _dispensable(self, request: Request, refused: Set[str]) -> set[str]:
        """The parts that were sent and could be left out. Our own vLLM is there to enforce the schema."""
        sent = self._body(request, refused)
        parts = {part for part in DISPENSABLE if self._body(request, refused | {part}) != sent}
        return parts - {"response_format"} if isinstance(self._spec, VllmSpec) else parts

    def _do_without(self, part: str) -> None:
        if part not in self._refused:
            self._refused.add(part)
            instead = "with max_completion_tokens" if part == "max_tokens" else "without that field"
            logging.getLogger(__name__).warning("%s refuses %s, so it is asked %s.", self.url, part, instead)
