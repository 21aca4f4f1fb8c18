"""Requests answered side by side, with every shared prefix read once."""

import time
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from scipy.special import log_softmax

from lib.llm.forward import Network, Piece, prompt_pieces, shared_length
from lib.llm.prefixes import Prefixes
from lib.llm.sampling import Draft

REMEMBERED_ENDINGS = 256


@dataclass
class Job:
    key: str
    prompt: list[int]
    options: list[list[int]]
    draft: Draft
    slots: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    logits: np.ndarray = field(default_factory=lambda: np.empty(0))
    processed: int = 0
    option_logprobs: tuple[float, ...] = ()
    seconds: float = 0.0
    cpu_seconds: float = 0.0

    @property
    def own_tokens(self) -> int:
        return self.draft.request.max_tokens + sum(map(len, self.options))


class Batcher:
    def __init__(self, network: Network, batch_size: int) -> None:
        self.network, self.batch_size = network, batch_size
        self._forget()

    def batches(self, jobs: list[Job]) -> Iterator[list[Job]]:
        """Jobs with a common prefix come together, in batches that the cache can hold."""
        batch: list[Job] = []
        needed = 0
        for job in sorted(jobs, key=lambda job: job.prompt):
            alone = len(job.prompt) + job.own_tokens
            if alone > self.network.capacity:
                raise ValueError(
                    f"A request needs room for {alone:,} tokens, and the cache holds "
                    f"{self.network.capacity:,}. Raise cache_gb in the model's settings."
                )
            needed += alone - (shared_length(batch[-1].prompt, job.prompt) if batch else 0)
            if len(batch) == self.batch_size or needed > self.network.capacity:
                yield batch
                batch, needed = [], alone
            batch.append(job)
        yield batch

    def complete(self, jobs: list[Job]) -> Iterator[Job]:
        """Yield each job of a batch as it finishes."""
        try:
            self._read_prompts(jobs)
            self._score_options(jobs)
            yield from self._write_replies(jobs)
        except BaseException:
            self._forget()  # slots may have been promised and never filled
            raise
        self._prefixes.give_back(self._borrowed)
        self._borrowed = []

    def _forget(self) -> None:
        self._prefixes = Prefixes(self.network.capacity)
        self._borrowed: list[int] = []
        self._endings: OrderedDict[tuple[int, ...], np.ndarray] = OrderedDict()  # the logits after a prompt

    def _read_prompts(self, jobs: list[Job]) -> None:
        for job in jobs:
            self._prefixes.find(job.prompt)  # marks it as in use, before any other job needs room
        work, promised = [], set(self._endings)
        for job in jobs:
            slots, known = self._prefixes.add(job.prompt)
            job.slots = np.array(slots)
            if known == len(slots) and tuple(job.prompt) not in promised:
                known -= 1  # only ever read as part of a longer prompt, so its logits are unknown
            promised.add(tuple(job.prompt))
            job.processed = len(slots) - known
            work += [(job, piece) for piece in prompt_pieces(job.prompt, job.slots, known)]
        for (job, piece), logits in zip(work, self._run(work), strict=True):
            if piece.outputs:
                self._endings[tuple(job.prompt)] = logits[0].copy()
        for job in jobs:
            job.logits = self._endings[tuple(job.prompt)]
            self._endings.move_to_end(tuple(job.prompt))
        while len(self._endings) > REMEMBERED_ENDINGS:
            self._endings.popitem(last=False)

    def _score_options(self, jobs: list[Job]) -> None:
        work = [
            (job, Piece(option[:-1], self._extended(job.slots, len(option) - 1), outputs=len(option) - 1))
            for job in jobs
            for option in job.options
            if len(option) > 1
        ]
        later = iter(self._run(work))
        for job in (job for job in jobs if job.options):
            first = log_softmax(job.logits)
            for option in job.options:
                rest = log_softmax(next(later), axis=1) if len(option) > 1 else ()
                total = first[option[0]] + sum(
                    row[token] for row, token in zip(rest, option[1:], strict=True)
                )
                job.option_logprobs += (float(total),)

    def _write_replies(self, jobs: list[Job]) -> Iterator[Job]:
        while jobs:
            work = []
            for job in jobs:
                tokens = job.draft.extend(job.logits)
                if job.draft.finished:
                    yield job
                else:
                    job.slots = self._extended(job.slots, len(tokens))
                    work.append((job, Piece(tokens, job.slots, outputs=1)))
            jobs = [job for job, _ in work]
            for job, logits in zip(jobs, self._run(work), strict=True):
                job.logits = logits[0]

    def _extended(self, slots: np.ndarray, count: int) -> np.ndarray:
        self._borrowed += self._prefixes.borrow(count)
        return np.append(slots, self._borrowed[-count:])

    def _run(self, work: list[tuple[Job, Piece]]) -> list[np.ndarray]:
        """Run the pieces, and share the time among their jobs by tokens."""
        started, cpu_started = time.perf_counter(), time.process_time()
        logits = self.network.run([piece for _, piece in work])
        seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started
        tokens = sum(len(piece.tokens) for _, piece in work)
        for job, piece in work:
            job.seconds += seconds * len(piece.tokens) / tokens
            job.cpu_seconds += cpu_seconds * len(piece.tokens) / tokens
        return logits
