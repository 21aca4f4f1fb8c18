"""What a server's refusal means: a field to do without, or an error with its remedy."""

import re
from collections.abc import Container

import httpx2

from lib.llm.messages import PromptTooLong, Request, ServerError
from lib.llm.quoting import quote

# The optional fields of a request, least important first, and a pattern for each in a server's error
# message. Stop strings are applied here too, and a reply's JSON is always validated.
DISPENSABLE = {
    "max_tokens": r"max_completion_tokens",  # the same limit is then sent under that name
    "seed": r"\bseed\b",
    "top_p": r"\btop_p\b",
    "stop": r"\bstop(\b|_sequences)",
    "temperature": r"\btemperature\b",
    "system": r"system['\"]? role|role\b.*['\"]system",  # its text then opens the user's message
    "logprobs": r"logprobs",
    "response_format": r"response_format|schema",
}
TOO_LONG = re.compile(
    r"maximum (context|model) length|context_length_exceeded|exceed_context_size"  # OpenAI, vLLM, llama.cpp
    r"|(longer than|exceeds) the (available )?context"  # Ollama
    r"|prompt is too long|input token count.* exceeds"  # Anthropic, Gemini
)
OUT_OF_TOKENS = "output limit was reached"  # OpenAI, when thinking has used up a reply's limit
STATUS_HINTS = {
    402: "The account has no balance left.",
    404: "Check the model's name.",
    429: "Lower concurrency or raise retries, and check the account's quota.",
}
BAD_REQUEST_HINTS = {
    OUT_OF_TOKENS: "Raise max_tokens (--max-tokens), since thinking counts towards it.",
    r"max_(completion_)?tokens": "Check max_tokens (--max-tokens) and reasoning_tokens against its limit.",
    r"\btemperature\b": "Many reasoning models take only a temperature of 1.",
    DISPENSABLE["response_format"]: "If it takes no JSON schema, set `schema: false` (--no-schema).",
}


class OutOfTokens(ServerError):
    """The server gave an error in place of a reply that is cut short."""


def refused_part(response: httpx2.Response, candidates: Container[str]) -> str | None:
    if response.status_code not in {400, 422} or TOO_LONG.search(response.text):
        return None
    named = (part for part, words in DISPENSABLE.items() if re.search(words, response.text, re.IGNORECASE))
    return next((part for part in named if part in candidates), None)


def refusal(url: str, response: httpx2.Response, request: Request, key: str) -> Exception:
    status, text = response.status_code, response.text
    start = f"{url} answered HTTP {status}"
    if status in {401, 403}:  # not quoted, since such answers repeat part of the key
        fault = "refused the key" if key else "wants a key"
        return ServerError(f"{start}: it {fault}. Check api_key_env, and the variable that it names.")
    if 300 <= status < 400:
        target = quote(response.headers.get("location", "another address"), key)
        return ServerError(f"{start}, a redirect to {target}. None is followed: correct base_url.")
    said = f"{start}: {quote(text, key)}"
    if TOO_LONG.search(text):
        return PromptTooLong(f"{said} Set context_tokens (--context-tokens) to its limit.")
    hint = STATUS_HINTS.get(status, "")
    if status in {400, 422}:
        hint = next((hint for words, hint in BAD_REQUEST_HINTS.items() if re.search(words, text)), "")
    if status == 404 and not re.search(r"\bmodel\b", text):
        hint = "Check base_url, which often ends in /v1, and the model's name."
        hint += "" if request.chat else " If it serves no plain completions, set `chat: true`."
    return (OutOfTokens if OUT_OF_TOKENS in text else ServerError)(f"{said} {hint}".strip())
