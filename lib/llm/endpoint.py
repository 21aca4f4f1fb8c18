"""One server's address: the only place that its key goes, and where its faults become plain errors."""

import asyncio
import re
from collections.abc import Callable
from typing import Any

import httpx2
import openai
from pydantic import ValidationError

from lib.llm.messages import PromptTooLong, Request, ServerError
from lib.llm.spec import HttpSpec, is_loopback
from lib.llm.wire import INTERRUPTED, Completion, request_body

PLAIN_HEADERS = {"host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"}
TOO_LONG = re.compile(r"maximum (context|model) length|context_length_exceeded|exceed_context_size")
HINTS = {
    402: "The account has no balance left.",
    404: "Check the model's name, and whether base_url should end in /v1.",
    429: "Lower concurrency, or raise retries.",
}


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
            # A limit on each read would never end a wait that the server fills with blank lines.
            async with asyncio.timeout(self._seconds):
                return await super().send(request, **settings)
        except TimeoutError:
            raise httpx2.ReadTimeout("no complete answer", request=request) from None


class Endpoint:
    def __init__(self, url: str, key: str, spec: HttpSpec) -> None:
        self.url, self._key, self._spec = url, key, spec
        self._client = openai.AsyncOpenAI(
            base_url=url,
            api_key="set by Connection",
            max_retries=spec.retries,
            timeout=openai.Timeout(None, connect=30),
            http_client=Connection(url, key, spec.timeout),
        )

    async def close(self) -> None:
        await self._client.close()

    async def complete(self, request: Request, spend: Callable[[int], None]) -> Completion:
        """The SDK repeats what failed by status or time. Here we repeat what failed under a status of 200."""
        for _ in range(self._spec.retries + 1):
            answer = await self._post(request)
            try:
                completion = Completion.model_validate_json(answer)
            except ValidationError:
                fault = f"no completion with token counts, but: {self._quote(answer)}"
                continue
            spend(completion.usage.tokens)
            if (reason := completion.choices[0].finish_reason) not in INTERRUPTED:
                return completion
            fault = f"a reply that it broke off ({reason})."
        raise ServerError(f"{self.url} sent {fault}")

    async def _post(self, request: Request) -> str:
        path = "/chat/completions" if request.chat else "/completions"
        tries = f"{self._spec.retries + 1} tries" if self._spec.retries else "one try"
        error: Exception
        try:
            return await self._client.post(path, body=request_body(request, self._spec), cast_to=str)
        except openai.APITimeoutError:
            error = ServerError(
                f"{self.url} gave no answer within {self._spec.timeout:g} s, in {tries}. "
                "Raise timeout, or lower concurrency."
            )
        except openai.APIConnectionError as failure:
            cause = self._quote(repr(failure.__cause__))
            error = ServerError(f"Cannot reach {self.url}, in {tries}: {cause}. Is the server running?")
        except openai.APIStatusError as failure:
            error = self._refusal(failure.response, request)
        raise error  # out here, so that it carries no exception of the SDK's, which would hold the key

    def _refusal(self, response: httpx2.Response, request: Request) -> Exception:
        status = response.status_code
        start = f"{self.url} answered HTTP {status}"
        if status in {401, 403}:  # not quoted, since such answers repeat part of the key
            fault = "refused the key" if self._key else "wants a key"
            return ServerError(f"{start}: it {fault}. Check api_key_env, and the variable that it names.")
        if 300 <= status < 400:
            target = self._quote(response.headers.get("location", "another address"))
            return ServerError(f"{start}, a redirect to {target}. None is followed: correct base_url.")
        if status < 500 and TOO_LONG.search(response.text):
            return PromptTooLong(f"{start}: {self._quote(response.text)} Set context_tokens to its limit.")
        hint = HINTS.get(status, "")
        if status in {400, 422} and request.schema is not None:
            hint = "If it takes no JSON schema, set `schema: false`."
        return ServerError(f"{start}: {self._quote(response.text)} {hint}".strip())

    def _quote(self, text: str) -> str:
        hidden = text.replace(self._key, "[key]") if self._key else text
        return " ".join(hidden.split())[:400] or "(nothing)"
