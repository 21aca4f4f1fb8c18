"""The JSON of an OpenAI-compatible server: what we send, and the part of its answer that we read."""

import math
from typing import Any

from pydantic import BaseModel, Field, PositiveInt

from lib.llm.chat import plain_text, split_reasoning, turns
from lib.llm.messages import Reply, Request
from lib.llm.spec import HttpSpec
from lib.store import digest

TOP_TOKENS = 20  # the most that vLLM, Ollama and OpenAI report
INTERRUPTED = {"abort", "error", "insufficient_system_resource"}  # vLLM's and DeepSeek's finish reasons


def request_body(request: Request, spec: HttpSpec) -> dict[str, Any]:
    body: dict[str, Any] = {
        "model": spec.model,
        "temperature": request.temperature,
        "top_p": 1.0,
        # One seed for many prompts would give them all the same random numbers.
        "seed": int(digest(request), 16) % 2**31,
        "stop": list(request.stop) or None,
    }
    if request.chat:
        body |= {"messages": turns(request), spec.max_tokens_field: request.max_tokens}
    else:
        body |= {"prompt": plain_text(request), "max_tokens": request.max_tokens}
    if request.options:
        body |= {"logprobs": True, "top_logprobs": TOP_TOKENS} if request.chat else {"logprobs": TOP_TOKENS}
    if request.schema is not None:
        schema = {"name": "reply", "schema": request.schema}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    return {name: value for name, value in (body | spec.extra_body).items() if value is not None}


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
    message: Message = Message()
    text: str | None = None
    finish_reason: str | None = None
    logprobs: Logprobs | None = None


class PromptDetails(BaseModel):
    cached_tokens: int | None = None


class Usage(BaseModel):
    prompt_tokens: PositiveInt  # required: without it neither a cut prompt nor the spending can be seen
    completion_tokens: int
    prompt_tokens_details: PromptDetails | None = None

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens


class Completion(BaseModel):
    choices: list[Choice] = Field(min_length=1)
    usage: Usage
    system_fingerprint: str | None = None

    def reply(self, request: Request, seconds: float) -> Reply:
        choice, message, usage = self.choices[0], self.choices[0].message, self.usage
        whole, thought = split_reasoning(message.content or "") if request.chat else (choice.text or "", "")
        text = request.until_stop(whole)
        likeliest = choice.logprobs.first() if choice.logprobs else {}
        cached = usage.prompt_tokens_details.cached_tokens if usage.prompt_tokens_details else 0
        return Reply(
            text,
            message.reasoning or message.reasoning_content or thought,
            cut_short=choice.finish_reason in {"length", "content_filter"} and text == whole,
            prompt_tokens=usage.prompt_tokens,
            processed_tokens=usage.prompt_tokens - (cached or 0),
            reply_tokens=usage.completion_tokens,
            seconds=seconds,
            cpu_seconds=0.0,  # the work is the server's
            option_logprobs=tuple(likeliest.get(option, -math.inf) for option in request.options),
        )
