"""Ask a language model: in this process, through an OpenAI-compatible server, or through files."""

from collections.abc import Mapping
from typing import Any

from lib.llm.base import LLM, ask_in_groups
from lib.llm.messages import BudgetReached, PromptTooLong, RepliesAwaited, Reply, Request, ServerError
from lib.llm.spec import BatchSpec, LocalSpec, VllmSpec, key_problem, key_variable, read_spec
from lib.store import Store

__all__ = [
    "LLM",
    "BudgetReached",
    "PromptTooLong",
    "RepliesAwaited",
    "Reply",
    "Request",
    "ServerError",
    "ask_in_groups",
    "key_problem",
    "key_variable",
    "open_llm",
    "read_spec",
]


def open_llm(spec: Mapping[str, Any], store: Store | None = None) -> LLM:
    """The model that `spec` describes. Nothing is loaded or started until a reply is missing from `store`."""
    settings, store = read_spec(spec), store or Store()
    # Imported here, so that a server's user needs no torch and a local model's user no openai.
    if isinstance(settings, LocalSpec):
        from lib.llm.local import LocalLLM

        return LocalLLM(settings, store)
    if isinstance(settings, BatchSpec):
        from lib.llm.batch import BatchLLM

        return BatchLLM(settings)
    if isinstance(settings, VllmSpec):
        from lib.llm.vllm import VllmLLM

        return VllmLLM(settings, store)
    from lib.llm.server import RunningServerLLM

    return RunningServerLLM(settings, store)
