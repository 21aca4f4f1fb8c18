"""The settings of each back end, checked before anything is loaded."""

import os
import re
from collections.abc import Mapping
from ipaddress import ip_address
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    field_validator,
)

from lib.llm.services import with_service

DEFAULT_BUDGET = 1_000_000  # tokens, of prompts and replies together


class Spec(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    model: str = Field(min_length=1)
    revision: str | None = None
    use_schema: bool = Field(True, alias="schema")
    context_tokens: PositiveInt | None = None

    @property
    def label(self) -> str:
        """The model's name, without the path of a folder."""
        path = Path(self.model).expanduser()
        return path.name if path.is_absolute() else self.model


class LocalSpec(Spec):
    backend: Literal["local"] = "local"
    device: str | None = None
    dtype: Literal["bfloat16", "float16", "float32"] | None = None
    batch_size: PositiveInt = 32
    cache_gb: PositiveFloat = 4.0
    threads: PositiveInt | None = None


class HttpSpec(Spec):
    concurrency: PositiveInt = 8
    timeout: PositiveFloat = 600.0
    retries: int = Field(4, ge=0)
    extra_body: dict[str, Any] = Field(default_factory=dict)
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"


class ServerSpec(HttpSpec):
    backend: Literal["server"]
    service: str | None = None
    base_url: str
    api_key_env: str | None = Field(None, pattern=r"^[A-Z_][A-Z0-9_]*$")
    token_budget: PositiveInt | None = None
    tokenizer: str | None = None
    reasoning_tokens: NonNegativeInt = 0  # a chat's max_tokens is raised to this, to leave room to think

    @property
    def budget(self) -> int | None:
        """Only a server on this machine that asks for no key is taken to be free."""
        free = is_loopback(self.base_url) and self.api_key_env is None
        return self.token_budget or (None if free else DEFAULT_BUDGET)

    @property
    def key(self) -> str:
        return os.environ.get(self.api_key_env, "").strip() if self.api_key_env else ""

    @property
    def key_problem(self) -> str | None:
        if not self.api_key_env or re.fullmatch(r"[!-~]+", self.key):
            return None
        fault = "holds spaces or characters that no key has" if self.key else "is not set"
        return f"{self.label} needs a key, and the environment variable {self.api_key_env} {fault}."

    @field_validator("base_url")
    @classmethod
    def _plain_url(cls, url: str) -> str:
        parts = urlsplit(url.strip())
        if "@" in parts.netloc or parts.query:
            raise ValueError("it must hold no password or query; name a key's variable in api_key_env")
        if parts.scheme not in {"http", "https"} or not parts.hostname or parts.port == 0:
            raise ValueError("write it like http://127.0.0.1:8000/v1")
        return parts.geturl().rstrip("/")


class VllmSpec(HttpSpec):
    backend: Literal["vllm"]
    concurrency: PositiveInt = 128
    tensor_parallel: PositiveInt = 1
    serve_args: list[str] = Field(default_factory=list)
    start_timeout: PositiveFloat = 7200.0  # the first start of a 72B model downloads 145 GB
    needs_gpu: bool = True


class BatchSpec(Spec):
    backend: Literal["batch"]
    folder: Path
    use_schema: Literal[False] = Field(False, alias="schema")  # a chat window enforces none


def read_spec(spec: Mapping[str, Any]) -> LocalSpec | ServerSpec | VllmSpec | BatchSpec:
    kinds: dict[str, type[LocalSpec | ServerSpec | VllmSpec | BatchSpec]]
    kinds = {"local": LocalSpec, "server": ServerSpec, "vllm": VllmSpec, "batch": BatchSpec}
    if not isinstance(spec, Mapping):
        raise ValueError("A language model is described by a mapping, such as {model: NAME}.")
    spec = with_service(spec)
    backend = str(spec.get("backend", "local"))
    if backend not in kinds:
        raise ValueError(f"There is no backend {backend!r}. Use one of {', '.join(kinds)}.")
    try:
        return kinds[backend].model_validate(spec)
    except ValidationError as error:
        # pydantic's own message repeats the values, and one of them may be a key put in the wrong place.
        faults = "; ".join(f"{fault['loc'][0]}: {fault['msg']}" for fault in error.errors())
    keys = ", ".join(field.alias or name for name, field in kinds[backend].model_fields.items())
    raise ValueError(f"Bad settings for a language model. {faults}. The {backend} backend takes {keys}.")


def key_variable(spec: Mapping[str, Any]) -> str | None:
    """The environment variable that must hold the model's key, if it needs one."""
    return settings.api_key_env if isinstance(settings := read_spec(spec), ServerSpec) else None


def key_problem(spec: Mapping[str, Any]) -> str | None:
    """Why the model's key cannot be used, if so. No server is asked."""
    return settings.key_problem if isinstance(settings := read_spec(spec), ServerSpec) else None


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
