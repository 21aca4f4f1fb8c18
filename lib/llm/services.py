"""The services that a name such as `openai:gpt-5` reaches, and how each differs from a plain server."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

# Hosted services accept our JSON schema for few models or none. Their reasoning models need a high limit
# on reply tokens, and 16,000 is one that their other models accept too.
HOSTED = {"schema": False, "reasoning_tokens": 16_000, "timeout": 1800.0}


@dataclass(frozen=True)
class Service:
    base_url: str
    api_key_env: str | None
    defaults: Mapping[str, Any]  # of the model's settings
    body: Mapping[str, Any] = field(default_factory=dict)  # changes to each request; None removes a field


SERVICES = {
    "openai": Service(
        "https://api.openai.com/v1",
        "OPENAI_API_KEY",
        HOSTED | {"max_tokens_field": "max_completion_tokens"},
        {"seed": None, "top_p": None},
    ),
    "anthropic": Service(
        "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY", HOSTED, {"seed": None, "top_p": None}
    ),
    "gemini": Service(
        "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY", HOSTED, {"seed": None}
    ),
    "deepseek": Service(
        "https://api.deepseek.com", "DEEPSEEK_API_KEY", HOSTED | {"reasoning_tokens": 64_000}, {"seed": None}
    ),
    "openrouter": Service(
        "https://openrouter.ai/api/v1",
        "OPENROUTER_API_KEY",
        HOSTED,
        # For a model with a short context, this plugin would cut the middle out of a long prompt.
        {"top_p": None, "plugins": [{"id": "context-compression", "enabled": False}]},
    ),
    "ollama": Service("http://127.0.0.1:11434", None, {"context_tokens": 16_384}),
}


def with_service(spec: Mapping[str, Any]) -> dict[str, Any]:
    """`spec` with its service's settings filled in. No name on the Hugging Face hub has a colon."""
    given = {name: value for name, value in spec.items() if value is not None}
    prefix, colon, model = str(given.get("model")).partition(":")
    names_service = colon and prefix.lower() in SERVICES and given.get("backend", "server") == "server"
    # At a base_url the name is the server's own, and may well be "deepseek:7b".
    if names_service and not given.keys() & {"service", "base_url"}:
        given |= {"service": prefix.lower(), "model": model}
    if "service" not in given:
        return dict(spec)
    if not (service := SERVICES.get(str(given["service"]))):
        raise ValueError(f"There is no service {given['service']!r}. Use one of {', '.join(SERVICES)}.")
    if "base_url" not in given:  # a service's key goes to no other address unless it is named
        given = {"base_url": service.base_url, "api_key_env": service.api_key_env} | given
    no_schema = {} if service.defaults.get("schema", True) else {"schema": False}
    return {"backend": "server", **service.defaults, **given, **no_schema}
