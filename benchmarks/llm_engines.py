"""What the local back end could be instead. Both load the model and draw tokens as it does."""

from collections.abc import Iterator
from functools import cached_property
from itertools import takewhile
from operator import eq
from typing import Any

import torch
from transformers import ContinuousBatchingConfig, DynamicCache, GenerationConfig
from transformers.generation.continuous_batching.cb_logits_processors import (
    ContinuousBatchingLogitsProcessor,
)

from lib.llm.batching import Job
from lib.llm.local import LocalLLM
from lib.llm.messages import Reply, Request


class OtherEngine(LocalLLM):
    """Options are not scored, which spares these engines a little work."""

    def _answer(self, requests: dict[str, Request]) -> Iterator[tuple[str, Reply]]:
        jobs = sorted((self._job(*each) for each in requests.items()), key=lambda job: job.prompt)
        self.write(jobs)
        return ((job.key, self._reply(job)) for job in jobs)

    def write(self, jobs: list[Job]) -> None:
        raise NotImplementedError


class OneByOne(OtherEngine):
    """Plain transformers, with one cache that is cropped to the prefix which the next prompt shares."""

    def __init__(self, *given: Any) -> None:
        super().__init__(*given)
        self.batch_size = 1  # a history is played to its end before the next begins
        self._cache, self._cached = DynamicCache(), list[int]()

    @torch.inference_mode()
    def write(self, jobs: list[Job]) -> None:
        for job in jobs:
            shared = sum(takewhile(bool, map(eq, self._cached, job.prompt[:-1])))
            if surplus := self._cache.get_seq_length() - shared:
                self._cache.crop(-surplus)
            self._cached, tokens = job.prompt, job.prompt[shared:]
            while not job.draft.finished:
                output = self._model(torch.tensor([tokens]), cache=self._cache, logits_to_keep=1)
                tokens = job.draft.extend(output.logits[0, -1].float().numpy())


class Drawing(ContinuousBatchingLogitsProcessor):
    """Leaves each request only the token that its draft draws, or that its schema forces."""

    def __init__(self, end: int) -> None:
        self.supported_kwargs, self.ignored_kwargs = {"job": Job, "due": list}, ()
        self._end = end

    def fill_defaults(self, int32_tensor: torch.Tensor) -> None:
        int32_tensor.zero_()

    def prepare_tensor_args(self, requests_with_new_token: list[Any]) -> torch.Tensor:
        self._rows = [each.state.logit_processor_kwargs for each in requests_with_new_token]
        return torch.zeros(len(self._rows), dtype=torch.int32)

    def __call__(self, scores: torch.Tensor, tensor_arg: torch.Tensor) -> torch.Tensor:
        for logits, row in zip(scores, self._rows, strict=False):
            draft, due = row["job"].draft, row["due"]
            due += [] if due else draft.extend(logits.numpy())
            logits[self._end if draft.finished else due.pop(0)] = torch.inf
        return scores


class ContinuousBatching(OtherEngine):
    """The manager behind transformers' `generate_batch`, kept running so that it keeps its prefixes."""

    settings = ContinuousBatchingConfig(
        page_size=16, num_blocks=2048, max_batch_tokens=256, max_requests_per_batch=4
    )

    @cached_property
    def _manager(self) -> Any:
        end = self._checkpoint.tokenizer.eos_token_id
        greedy = GenerationConfig(do_sample=False, eos_token_id=end)
        manager = self._model.init_continuous_batching(greedy, self.settings)
        processors, drawing = manager.logit_processor, Drawing(end)
        # It has no public way to take a processor.
        processors.logits_processor.append(drawing)
        processors.tensors_required, processors.do_processing = 1, True
        processors.supported_keys = drawing.supported_kwargs
        manager.start()
        return manager

    def write(self, jobs: list[Job]) -> None:
        for job in jobs:
            self._manager.add_request(job.prompt, job.key, job.draft.request.max_tokens, job=job, due=[])
        for _ in jobs:
            if error := self._manager.get_result().error:
                raise RuntimeError(error)

    def close(self) -> None:
        self._manager.stop()
