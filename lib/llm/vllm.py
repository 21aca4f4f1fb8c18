"""A model on this machine's GPUs, through a vLLM server that lives only while replies are missing."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from huggingface_hub import try_to_load_from_cache

from lib.llm.chat import plain_text
from lib.llm.checkpoint import Checkpoint
from lib.llm.endpoint import Endpoint
from lib.llm.launcher import VllmServer, find_vllm
from lib.llm.messages import Reply, Request, ServerError
from lib.llm.server import ServerLLM
from lib.llm.spec import VllmSpec
from lib.store import Store


class VllmLLM(ServerLLM):
    def __init__(self, spec: VllmSpec, store: Store) -> None:
        super().__init__(spec, store)
        self._spec: VllmSpec
        self._server: VllmServer | None = None

    @cached_property
    def identity(self) -> Any:
        return ["vllm", self.name, self._checkpoint.revision, self._spec.serve_args, self._spec.extra_body]

    @property
    def context_tokens(self) -> int | None:
        return self._spec.context_tokens or self._checkpoint.context_tokens

    def count_tokens(self, text: str) -> int:
        return len(self._checkpoint.encode(text))

    def close(self) -> None:
        self._server = None
        super().close()

    @cached_property
    def _checkpoint(self) -> Checkpoint:
        spec = self._spec
        checkpoint = Checkpoint(spec.model, spec.revision)
        # A model that is here can give its stored replies with no GPU. Any other would start a download.
        if not (
            checkpoint.is_folder or try_to_load_from_cache(spec.model, "config.json", revision=spec.revision)
        ):
            find_vllm(spec)
        return checkpoint

    def _prompt_tokens(self, request: Request) -> int:
        return len(self._checkpoint.prompt(request))

    def _connect(self) -> Endpoint:
        checkpoint = self._checkpoint
        revision = None if checkpoint.is_folder else checkpoint.revision
        self._server = self._opened.enter_context(VllmServer(self._spec, checkpoint.source, revision))
        return Endpoint(self._server.url, self._server.key, self._spec)

    def _answer(self, requests: dict[str, Request]) -> Iterator[tuple[str, Reply]]:
        # In this order a shared prefix is still in the server's cache when it is needed again.
        ordered = dict(sorted(requests.items(), key=lambda item: plain_text(item[1])))
        try:
            yield from super()._answer(ordered)
        except ServerError as error:
            if self._server is None:
                raise
            failure = self._server.failure(f"vLLM failed while serving {self.name}. {error}")
            self.close()
            raise failure from None
