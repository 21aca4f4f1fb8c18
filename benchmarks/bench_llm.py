"""The local back end: what it processes of shared prompts, and how fast it reads and writes."""

import json
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForCausalLM, DynamicCache

from benchmarks.report import Report
from lib.ensemble.space import Config, Space
from lib.llm import LLM, Reply, Request, open_llm
from lib.proposers.advice import Adviser, Question
from lib.proposers.base import ENSEMBLE_SIZE
from lib.proposers.supports import Member, Support
from lib.studies.suites import read_training_file, select
from lib.tables.metadata import describe

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SPACE = Space.named("paper")
REPLIES = 24
STEPS = 40  # the tokens of each reply that are timed


def random_configs(rng: np.random.Generator) -> list[Config]:
    return [SPACE.sample(str(family), rng) for family in rng.choice(list(SPACE.grids), ENSEMBLE_SIZE)]


def benchmark_requests(llm: LLM, rng: np.random.Generator) -> list[Request]:
    """Two real tables, each Zero-Shot and with the other as its support."""
    tables = []
    for task in select("open", ["CPS1988", "Computers"]):
        frame = read_training_file(task, Path())
        metadata = describe(frame.drop(columns=task.target), frame[task.target], task.kind, task.metric)
        members = [Member(config, rng.random(), 100 * rng.random()) for config in random_configs(rng)]
        tables.append(Support(task.label, task.kind == "regression", metadata, members))
    return [
        Adviser(llm).request(Question(table.name, table.metadata, supports, SPACE, seed=0))
        for table, other in (tables, tables[::-1])
        for supports in ([], [other])
    ]


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def processed(replies: list[Reply]) -> int:
    return sum(reply.processed_tokens for reply in replies)


def measure(report: Report, llm: LLM) -> None:
    rng = np.random.default_rng(0)
    requests = benchmark_requests(llm, rng)
    shared = llm.count_tokens(requests[0].system or "")
    read, seconds = timed(lambda: llm.ask(replace(request, max_tokens=1) for request in requests))
    own = sum(reply.prompt_tokens - shared for reply in read)
    print(
        f"  {len(read)} prompts: {shared:,} tokens of instructions and grid each, and {own:,} others in all"
    )
    report.at_most("tokens processed", processed(read), shared + own)
    print(f"  prompt tokens a second: {processed(read) / seconds:,.0f}")
    # The first prompt pays for the grid. The tokens after it lie deeper, and so have a rate of their own.
    first = max(read, key=lambda reply: reply.processed_tokens)
    later = [reply for reply in read if reply is not first]
    reading = first.seconds + REPLIES * own / len(read) * sum(r.seconds for r in later) / processed(later)

    batch = [replace(requests[n % 4], max_tokens=STEPS, seed=n) for n in range(REPLIES)]
    written, seconds = timed(lambda: llm.ask(batch))
    rate = sum(reply.reply_tokens for reply in written) / seconds
    print(f"  reply tokens a second, {len(batch)} side by side under the schema: {rate:,.1f}")
    llm.close()  # to free its memory
    plain = AutoModelForCausalLM.from_pretrained(MODEL, dtype=llm.identity[-1])
    length = sum(reply.prompt_tokens for reply in read) // len(read)
    print(
        f"  the same in a padded batch of plain transformers: {padded_rate(plain, len(batch), length):,.1f}"
    )
    rows = [[c.family, *c.values.values()] for _ in range(REPLIES) for c in random_configs(rng)]
    tokens = llm.count_tokens(json.dumps(rows, separators=(",", ":")))
    what = f"{REPLIES} ten-row replies of {tokens // REPLIES} tokens, at these rates"
    print(f"  {what}: {reading + tokens / rate:.0f} s")


@torch.inference_mode()
def padded_rate(plain: Any, rows: int, length: int, steps: int = 3) -> float:
    """Tokens a second with the library's own attention. What the cache holds does not affect the time."""
    config = plain.config
    shape = rows, config.num_key_value_heads, length, config.head_dim
    cache = DynamicCache([(torch.zeros(shape, dtype=plain.dtype),) * 2 for _ in plain.model.layers])
    mask = torch.ones(rows, length + steps + 1, dtype=torch.long)
    mask[0, 0] = 0  # prompts differ in length

    def step() -> None:
        plain(mask[:, -1:], attention_mask=mask[:, : cache.get_seq_length() + 1], cache=cache)

    step()
    return rows * steps / sum(timed(step)[1] for _ in range(steps))


def main() -> None:
    report = Report(f"The local back end, with {MODEL} on the CPU")
    with open_llm({"model": MODEL, "device": "cpu"}) as llm:
        llm.ask([Request("Load the weights.", max_tokens=2)])
        measure(report, llm)
    report.finish()


if __name__ == "__main__":
    main()
