"""The JSON of an OpenAI-compatible server: what we send, and the part of its answer that we read."""

import math
import re
from collections.abc import Container
from typing import Any

from pydantic import BaseModel, Field

from lib.llm.chat import estimate_tokens, plain_text, split_reasoning, turns
from lib.llm.messages import Reply, Request
from lib.llm.spec import HttpSpec
from lib.store import digest

TOP_TOKENS = 20  # the most that vLLM, Ollama and OpenAI report
# Finish reasons. Servers spell them in many ways: "abort", "aborted", "content_filter: RECITATION".
INTERRUPTED = re.compile("abort|error|insufficient", re.IGNORECASE)
CUT_SHORT = re.compile("length|max_tokens|content_filter", re.IGNORECASE)


def request_body(request: Request, spec: HttpSpec, refused: Container[str] = ()) -> dict[str, Any]:
    """`refused` holds the parts that the server does not take. A field of None is not to be sent."""
    body: dict[str, Any] = {
        "model": spec.model,
        "temperature": None if "temperature" in refused and request.temperature == 1 else request.temperature,
    }
    optional: dict[str, Any] = {
        "top_p": 1.0,
        # One seed for many prompts would give them all the same random numbers.
        "seed": int(digest(request), 16) % 2**31,
        "stop": list(request.stop) or None,
    }
    if request.chat:
        limit = "max_completion_tokens" if "max_tokens" in refused else spec.max_tokens_field
        body |= {"messages": turns(request, "system" not in refused), limit: request.max_tokens}
    else:
        body |= {"prompt": plain_text(request), "max_tokens": request.max_tokens}
    if request.options and "logprobs" not in refused:
        body |= {"logprobs": True, "top_logprobs": TOP_TOKENS} if request.chat else {"logprobs": TOP_TOKENS}
    if request.schema is not None:
        schema = {"name": "reply", "schema": request.schema}
        optional["response_format"] = {"type": "json_schema", "json_schema": schema}
    return body | {name: value for name, value in optional.items() if name not in refused}


class Message(BaseModel):
    content: str | None = None
    reasoning: str | None = None  # vLLM, Ollama
    reasoning_content: str | None = None  # DeepSeek, llama.cpp


class Token(BaseModel):
    token: str
    logprob: float | None


class Position(BaseModel):
    top_logprobs: list[Token] | None = None


class Logprobs(BaseModel):
    content: list[Position] | None = None  # chat
    top_logprobs: list[dict[str, float] | None] | None = None  # plain completions

    def first(self) -> dict[str, float]:
        """The likeliest first tokens. Where two are spelled alike, the likelier counts."""
        if self.content:
            tokens = reversed(self.content[0].top_logprobs or [])
            return {each.token: each.logprob for each in tokens if each.logprob is not None}
        return (self.top_logprobs[0] or {}) if self.top_logprobs else {}


class Choice(BaseModel):
    message: Message | None = None
    text: str | None = None
    finish_reason: str | None = None
    logprobs: Logprobs | None = None


class PromptDetails(BaseModel):
    cached_tokens: int | None = None


class Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None  # Gemini counts its thinking only here
    prompt_tokens_details: PromptDetails | None = None


class Completion(BaseModel):
    choices: list[Choice] = Field(min_length=1)
    usage: Usage | None = None
    system_fingerprint: str | None = None

    @property
    def prompt_tokens(self) -> int:
        """What the server says that it read, or 0 if it does not say."""
        return (self.usage and self.usage.prompt_tokens) or 0

    @property
    def interrupted(self) -> bool:
        return bool(INTERRUPTED.search(self.choices[0].finish_reason or ""))

    def reply(self, request: Request, seconds: float = 0.0) -> Reply:
        """Token counts that the server left out are estimated."""
        choice, usage = self.choices[0], self.usage or Usage()
        message = choice.message or Message()
        whole, thought = split_reasoning(message.content or "") if request.chat else (choice.text or "", "")
        text, reasoning = request.until_stop(whole), message.reasoning or message.reasoning_content or thought
        likeliest = choice.logprobs.first() if choice.logprobs else {}
        cached = usage.prompt_tokens_details.cached_tokens if usage.prompt_tokens_details else 0
        read = self.prompt_tokens or estimate_tokens(plain_text(request))
        written = max(usage.completion_tokens or 0, (usage.total_tokens or 0) - read)
        return Reply(
            text,
            reasoning,
            cut_short=bool(CUT_SHORT.search(choice.finish_reason or "")) and text == whole,
            prompt_tokens=read,
            processed_tokens=read - (cached or 0),
            reply_tokens=written or estimate_tokens(reasoning + whole),
            seconds=seconds,
            cpu_seconds=0.0,  # the work is the server's
            option_logprobs=tuple(likeliest.get(option, -math.inf) for option in request.options),
        )
