"""A Hugging Face model in this process."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import torch
import transformers

from lib.cores import allowed_cores
from lib.llm.base import LLM
from lib.llm.batching import Batcher, Job
from lib.llm.chat import OPEN, split_reasoning
from lib.llm.checkpoint import Checkpoint
from lib.llm.messages import Reply, Request
from lib.llm.precision import Float32Output, default_dtype
from lib.llm.sampling import Draft, Vocabulary
from lib.llm.spec import LocalSpec
from lib.store import Store


class LocalLLM(LLM):
    def __init__(self, spec: LocalSpec, store: Store) -> None:
        super().__init__(spec, store, spec.batch_size)
        self._spec = spec
        self._checkpoint = Checkpoint(spec.model, spec.revision)
        self._device = torch.device(spec.device or ("cuda" if torch.cuda.is_available() else "cpu"))
        self._dtype = spec.dtype or default_dtype(self._device)
        self._widens_logits = self._dtype != "float32"
        self._loaded: tuple[Batcher, Vocabulary] | None = None

    @cached_property
    def identity(self) -> Any:
        output_layer = ["float32"] if self._widens_logits else []
        return ["local", self.name, self._checkpoint.revision, self._dtype, *output_layer]

    @property
    def context_tokens(self) -> int | None:
        trained = getattr(self._checkpoint.config, "max_position_embeddings", None)
        return min(filter(None, (trained, self._spec.context_tokens)), default=None)

    def count_tokens(self, text: str) -> int:
        return len(self._checkpoint.encode(text))

    def close(self) -> None:
        self._loaded = None

    def _prompt_tokens(self, request: Request) -> int:
        return len(self._checkpoint.prompt(request))

    def _answer(self, requests: dict[str, Request]) -> Iterator[tuple[str, Reply]]:
        with self._own_threads():
            batcher, vocabulary = self._loaded = self._loaded or self._load()
        jobs = [self._job(key, request, vocabulary) for key, request in requests.items()]
        for batch in batcher.batches(jobs):
            # The batch ends before the caller goes on, since the caller may ask for more meanwhile.
            with self._own_threads():
                replies = [self._keep(job.key, self._reply(job)) for job in batcher.complete(batch)]
            yield from replies

    @contextmanager
    def _own_threads(self) -> Iterator[None]:
        """torch has one setting for the whole process, so the caller's is put back."""
        before = torch.get_num_threads()
        torch.set_num_threads(self._spec.threads or allowed_cores())
        try:
            yield
        finally:
            torch.set_num_threads(before)

    def _load(self) -> tuple[Batcher, Vocabulary]:
        transformers.logging.disable_progress_bar()
        model = self._checkpoint.load(transformers.AutoModelForCausalLM, dtype=self._dtype).to(self._device)
        if self._widens_logits:
            model.set_output_embeddings(Float32Output(model.get_output_embeddings()))
        tokenizer, ends = self._checkpoint.tokenizer, model.generation_config.eos_token_id
        ends = {tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])} - {None}
        batcher = Batcher(model, self.batch_size, self._spec.cache_gb * 2**30)
        return batcher, Vocabulary(tokenizer, self._checkpoint.config.vocab_size, sorted(ends))

    def _job(self, key: str, request: Request, vocabulary: Vocabulary) -> Job:
        prompt, text = self._checkpoint.prompt(request), self._checkpoint.render(request)
        options = [self._checkpoint.continuation(text, option) for option in request.options]
        return Job(key, prompt, options, Draft(request, prompt, vocabulary))

    def _reply(self, job: Job) -> Reply:
        request, text, reasoning = job.draft.request, job.draft.text, ""
        if request.chat and request.schema is None:
            thinking = self._checkpoint.render(request).rstrip().endswith(OPEN)
            text, reasoning = split_reasoning(OPEN + text if thinking else text)
        return Reply(
            text,
            reasoning,
            cut_short=not job.draft.ended,
            prompt_tokens=len(job.prompt),
            processed_tokens=job.processed,
            reply_tokens=len(job.draft.tokens),
            seconds=job.seconds,
            cpu_seconds=job.cpu_seconds,
            option_logprobs=job.option_logprobs,
        )
