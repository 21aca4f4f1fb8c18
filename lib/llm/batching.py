"""Answer a batch of requests: prefill the prompts, score the options, then decode token by token."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import log_softmax

from lib.llm.forward import Packed, Piece, Solo, can_pack
from lib.llm.prefixes import Context, Prefixes, room_for
from lib.llm.sampling import Draft


@dataclass
class Job:
    key: str
    prompt: list[int]
    options: list[list[int]]
    draft: Draft
    processed: int = 0
    option_logprobs: tuple[float, ...] = ()
    seconds: float = 0.0
    cpu_seconds: float = 0.0

    @property
    def room(self) -> int:
        return room_for(len(self.prompt) + max([self.draft.request.max_tokens, *map(len, self.options)]))


Batch = list[tuple[Job, Context]]


class Batcher:
    def __init__(self, model: Any, batch_size: int, cache_bytes: float) -> None:
        self._network = Packed(model) if can_pack(model) else Solo(model)
        self._batch_size = batch_size
        # With no capacity, requests go one at a time and nothing is kept for the next.
        capacity = cache_bytes // self._network.token_bytes if isinstance(self._network, Packed) else 0
        self._prefixes = Prefixes(int(capacity))

    def batches(self, jobs: list[Job]) -> Iterator[list[Job]]:
        """Group jobs by common prefix. A batch has as many as fit in memory, and at least one."""
        batch: list[Job] = []
        for job in sorted(jobs, key=lambda job: job.prompt):
            room = sum(each.room for each in (*batch, job))
            if batch and (len(batch) == self._batch_size or room > self._prefixes.capacity):
                yield batch
                batch = []
            batch.append(job)
        yield batch

    def complete(self, jobs: list[Job]) -> Iterator[Job]:
        """Yield each job of a batch as it finishes."""
        batch = [(job, Context(np.array(job.prompt), job.room)) for job in jobs]
        self._read_prompts(batch)
        self._score_options(batch)
        yield from self._write_replies(batch)

    def _read_prompts(self, batch: Batch) -> None:
        contexts = [context for _, context in batch]
        self._prefixes.link(contexts)
        for job, context in batch:
            job.processed = len(job.prompt) - context.shared
        work = [(job, Piece(c, c.shared, job.prompt[c.shared :])) for job, c in batch if job.processed]
        for (_, piece), logits in zip(work, self._run(work), strict=True):
            piece.context.logits = logits[0].copy()
        for context in contexts:
            if context.source:  # a repeated prompt, which needed no forward pass
                context.logits = context.source.logits
        if isinstance(self._network, Packed):
            self._prefixes.keep(contexts)

    def _score_options(self, batch: Batch) -> None:
        asked = [(job, context, option) for job, context in batch for option in job.options]
        work = [
            (job, Piece(context, len(job.prompt), option[:-1], outputs=len(option) - 1, is_option=True))
            for job, context, option in asked
            if len(option) > 1
        ]
        later = iter(self._run(work))
        for job, context, option in asked:
            logits = np.vstack([context.logits, *(next(later) if len(option) > 1 else ())])
            job.option_logprobs += (float(log_softmax(logits, axis=1)[range(len(option)), option].sum()),)

    def _write_replies(self, batch: Batch) -> Iterator[Job]:
        going = [(job, context, context.logits) for job, context in batch]
        while going:
            steps = []
            for job, context, logits in going:
                start = len(job.prompt) + len(job.draft.tokens)
                tokens = job.draft.extend(logits)
                if job.draft.finished:
                    yield job
                else:
                    steps.append((job, Piece(context, start, tokens)))
            ran = zip(steps, self._run(steps), strict=True)
            going = [(job, piece.context, logits[0]) for (job, piece), logits in ran]

    def _run(self, work: list[tuple[Job, Piece]]) -> list[np.ndarray]:
        """Run the pieces, and share the time among their jobs by tokens."""
        if not work:
            return []
        started, cpu_started = time.perf_counter(), time.process_time()
        logits = self._network.run([piece for _, piece in work])
        seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started
        tokens = sum(len(piece.tokens) for _, piece in work)
        for job, piece in work:
            job.seconds += seconds * len(piece.tokens) / tokens
            job.cpu_seconds += cpu_seconds * len(piece.tokens) / tokens
        return logits
