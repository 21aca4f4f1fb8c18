"""Stand-ins that refuse what each service refuses, in its words, from its docs, SDK and bug reports."""

import json

from tests.llm.stand_in import completion

THINKING = 5000  # tokens that the models spend before they answer


def refuse(message, **more):
    return 400, {"error": {"message": message, "type": "invalid_request_error", **more}}


def count(body):
    turns = body.get("messages") or [{"content": body["prompt"]}]
    return sum(len(turn["content"]) // 2 for turn in turns)


def think(body, answer, limit):
    if limit <= THINKING:
        return completion(None, count(body), limit, finish="length")
    return completion(answer, count(body), THINKING + 600)


def openai(body, answer):
    """A reasoning model."""
    if "max_tokens" in body:
        return refuse(
            "Unsupported parameter: 'max_tokens' is not supported with this model. "
            "Use 'max_completion_tokens' instead."
        )
    if body.get("temperature", 1) != 1:
        return refuse(
            f"Unsupported value: 'temperature' does not support {body['temperature']} with this model. "
            "Only the default (1) value is supported."
        )
    for name in body.keys() & {"top_p", "stop", "logprobs"}:
        return refuse(f"Unsupported parameter: '{name}' is not supported with this model.", param=name)
    if "prefixItems" in json.dumps(body.get("response_format")):
        return refuse("Invalid schema for response_format 'reply': array schema missing items.")
    if body["max_completion_tokens"] <= THINKING:
        return refuse("Could not finish the message because max_tokens or model output limit was reached.")
    return think(body, answer, body["max_completion_tokens"])


def anthropic(body, answer):
    if "response_format" in body and "strict" not in body["response_format"]["json_schema"]:
        return refuse("response_format.json_schema.strict: Field required")
    if {"temperature", "top_p"} <= body.keys():
        return refuse("`temperature` and `top_p` cannot both be specified for this model.")
    if body.get("temperature", 1) != 1:
        return refuse("`temperature` is deprecated for this model.")
    return think(body, answer, body["max_tokens"])


def gemini(body, answer):
    for name in body.keys() & {"seed", "logprobs"}:
        message = f'Invalid JSON payload received. Unknown name "{name}": Cannot find field.'
        return 400, [{"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}}]
    reply = think(body, answer, body["max_tokens"])
    spent = count(body) + reply["usage"]["completion_tokens"]
    return reply | {"usage": {"prompt_tokens": count(body), "completion_tokens": 600, "total_tokens": spent}}


def deepseek(body, answer):
    if body.get("response_format", {}).get("type") == "json_schema":
        return refuse("This response_format type is unavailable now")
    return think(body, answer, body["max_tokens"])


def openrouter(body, answer):
    """R1, which has 16,000 tokens of output there."""
    if body["max_tokens"] > 16_000:
        return refuse("max_tokens is too large")
    if {"id": "context-compression", "enabled": False} not in body.get("plugins", []):
        return completion("half of the prompt is missing", count(body) // 2)
    return think(body, answer, body["max_tokens"])


def cut_by_ollama(tokens, context, keep=4):
    return tokens if tokens < context else context - (context - keep) // 2


def ollama_v1(body, answer, context=4096, keep=4):
    return completion(answer, cut_by_ollama(count(body), context, keep)) | {"system_fingerprint": "fp_ollama"}


def ollama(body, answer, trained_context=32_768):
    """Its own API."""
    context = min(body["options"].get("num_ctx", 4096), trained_context)
    if body.get("stream", True):
        return '{"done": false}\n{"done": true}'
    if count(body) >= context and not body.get("truncate", True):
        return 400, {"error": "the prompt is longer than the context length currently available to the model"}
    said = {"response": answer} if "prompt" in body else {"message": {"content": answer, "thinking": "hm"}}
    counts = {"prompt_eval_count": cut_by_ollama(count(body), context), "eval_count": THINKING + 600}
    return said | counts | {"done": True, "done_reason": "stop"}
