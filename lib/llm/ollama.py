"""Ollama's own API. Its OpenAI-compatible one can neither set the context nor forbid cutting a prompt."""

from typing import Any

from lib.llm.messages import Request

OPTIONS = ("temperature", "top_p", "seed", "stop", "max_tokens")


def to_ollama(body: dict[str, Any], request: Request, context_tokens: int | None) -> dict[str, Any]:
    """A request in OpenAI's form, rewritten. Fields that we do not know pass through."""
    options = {name.replace("max_tokens", "num_predict"): body[name] for name in OPTIONS if name in body}
    native = {name: value for name, value in body.items() if name not in OPTIONS}
    if native.pop("response_format", None):
        native["format"] = request.schema
    if not request.chat:
        native["raw"] = True  # no chat template
        if "logprobs" in body:
            native |= {"logprobs": True, "top_logprobs": body["logprobs"]}
    options = options | {"num_ctx": context_tokens} | body.get("options", {})
    return native | {"options": options, "stream": False, "truncate": False, "shift": False}


def from_ollama(answer: dict[str, Any]) -> dict[str, Any]:
    message = answer.get("message", {})
    choice = {
        "message": {"content": message.get("content"), "reasoning": message.get("thinking")},
        "text": answer.get("response"),
        "finish_reason": answer.get("done_reason") if answer["done"] else "aborted",
        "logprobs": {"content": answer.get("logprobs")},
    }
    usage = {"prompt_tokens": answer.get("prompt_eval_count"), "completion_tokens": answer.get("eval_count")}
    return {"choices": [choice], "usage": usage}
