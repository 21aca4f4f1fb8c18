"""A Hugging Face model in this process."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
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
from lib.llm.sampling import Draft, Vocabulary
from lib.llm.spec import LocalSpec
from lib.store import Store


class LocalLLM(LLM):
    def __init__(self, spec: LocalSpec, store: Store) -> None:
        super().__init__(spec, store, spec.batch_size)
        self._spec: LocalSpec
        self._checkpoint = Checkpoint(spec.model, spec.revision)
        self._device = torch.device(spec.device or ("cuda" if torch.cuda.is_available() else "cpu"))
        self._dtype = spec.dtype or _default_dtype(self._device)

    @cached_property
    def identity(self) -> Any:
        output_layer = [] if self._dtype == "float32" else ["float32"]
        return ["local", self.name, self._checkpoint.revision, self._dtype, *output_layer]

    @property
    def context_tokens(self) -> int | None:
        return min(filter(None, (self._checkpoint.context_tokens, self._spec.context_tokens)), default=None)

    def count_tokens(self, text: str) -> int:
        return len(self._checkpoint.encode(text))

    def close(self) -> None:
        for weights in ("_model", "_batcher"):
            vars(self).pop(weights, None)

    def _prompt_tokens(self, request: Request) -> int:
        return len(self._checkpoint.prompt(request))

    def _answer(self, requests: dict[str, Request]) -> Iterator[tuple[str, Reply]]:
        with self._own_threads():
            batcher = self._batcher
        jobs = [self._job(key, request) for key, request in requests.items()]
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

    @cached_property
    def _model(self) -> Any:
        transformers.logging.disable_progress_bar()
        model = self._checkpoint.load(transformers.AutoModelForCausalLM, dtype=self._dtype).to(self._device)
        if self._dtype != "float32":
            # In bfloat16, logits near 20 lie 0.125 apart, so close answers would tie.
            output = deepcopy(model.get_output_embeddings()).float()  # the embeddings may share its weight
            output.register_forward_pre_hook(lambda _, inputs: inputs[0].float())
            model.set_output_embeddings(output)
        return model

    @cached_property
    def _batcher(self) -> Batcher:
        return Batcher(self._model, self.batch_size, self._spec.cache_gb * 2**30)

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        tokenizer, ends = self._checkpoint.tokenizer, self._model.generation_config.eos_token_id
        ends = {tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])} - {None}
        return Vocabulary(tokenizer, self._checkpoint.config.vocab_size, sorted(ends))

    def _job(self, key: str, request: Request) -> Job:
        prompt, text = self._checkpoint.prompt(request), self._checkpoint.render(request)
        options = [self._checkpoint.continuation(text, option) for option in request.options]
        return Job(key, prompt, options, Draft(request, prompt, self._vocabulary))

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


def _default_dtype(device: torch.device) -> str:
    if device.type == "cuda":
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        has_bfloat16 = device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16")
    return "bfloat16" if has_bfloat16 else "float32"
