"""The local back end beside what could replace it, on samples of the requests that `make all` makes."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks.llm_engines import ContinuousBatching, OneByOne
from benchmarks.report import Report
from lib.ensemble.space import Config, Space
from lib.llm import LLM, Request, read_spec
from lib.llm.local import LocalLLM
from lib.proposers.advice import Adviser, Question
from lib.proposers.base import ENSEMBLE_SIZE
from lib.proposers.supports import Member, Support
from lib.store import Store
from lib.studies.meta_icl.bandit import game as bandit
from lib.studies.meta_icl.episodes import side_by_side
from lib.studies.meta_icl.functions import game as functions
from lib.studies.meta_icl.player import Player
from lib.studies.ridge.asking import Decoding, first_requests
from lib.studies.ridge.trials import draw_trials
from lib.studies.suites import read_training_file, select
from lib.tables.metadata import describe

SPEC = {"model": "HuggingFaceTB/SmolLM2-135M-Instruct", "device": "cpu", "threads": 1}
SPACE = Space.named("paper")
# The seconds of release 0.1's `make all` that each sample stands for: see docs/speed.md.
NOTEBOOK_SECONDS = {"prompts": 85, "replies": 86, "ridge": 57, "episodes": 92}


def random_configs(rng: np.random.Generator) -> list[Config]:
    return [SPACE.sample(str(family), rng) for family in rng.choice(list(SPACE.grids), ENSEMBLE_SIZE)]


def advice_requests(llm: LLM) -> list[Request]:
    """A real table, Zero-Shot and with another as its support."""
    tables, rng = [], np.random.default_rng(0)
    for task in select("open", ["CPS1988", "Computers"]):
        frame = read_training_file(task, Path())
        metadata = describe(frame.drop(columns=task.target), frame[task.target], task.kind, task.metric)
        members = [Member(config, rng.random(), 100 * rng.random()) for config in random_configs(rng)]
        tables.append(Support(task.label, task.kind == "regression", metadata, members))
    table, other = tables
    questions = [Question(table.name, table.metadata, supports, SPACE, seed=0) for supports in ([], [other])]
    return [Adviser(llm).request(question) for question in questions]


def samples(llm: LLM) -> dict[str, Callable[[], Any]]:
    """In this order, since the replies start from the prompts' caches."""
    advice, player = advice_requests(llm), Player(llm)
    prompts = [replace(request, max_tokens=1) for request in advice]
    replies = [replace(each, prompt=f"{each.prompt} {n}", max_tokens=24) for n, each in enumerate(advice * 4)]
    trials = draw_trials(1, 1, [0, 2, 10, 20], [10.0**power for power in range(-4, 4)], seed=0, dimension=2)
    ridge = first_requests(trials.sets[0], trials, Decoding([0, 0.2, 0.4, 0.6, 0.8], 8, 1, chat=False))
    lines = functions.draw_plans(["linear"], 2, tasks=2, trials=2, probe_episodes=1, probe_points=2, seed=0)
    casinos = bandit.draw_plans(2, tasks=2, trials=3, probe_episodes=1, probe_samples=1, seed=0)
    return {
        "prompts": lambda: llm.ask(prompts),
        "replies": lambda: llm.ask(replies),
        "ridge": lambda: llm.ask(ridge.values()),
        "episodes": lambda: [
            *side_by_side(llm, (functions.script(player, plan) for plan in lines)),
            *side_by_side(llm, (bandit.script(player, plan) for plan in casinos)),
        ],
    }


def cpu_seconds(llm: LLM) -> dict[str, float]:
    llm.ask([Request("Load the weights.", max_tokens=2)])
    seconds = {}
    for name, sample in samples(llm).items():
        started = time.process_time()
        sample()
        seconds[name] = time.process_time() - started
    print(f"  {type(llm).__name__}: " + ", ".join(f"{name} {each:.1f} s" for name, each in seconds.items()))
    return seconds


def main() -> None:
    report = Report(f"CPU seconds on one thread, with {SPEC['model']}")
    torch.set_num_threads(1)
    measured = {}
    for engine in (LocalLLM, OneByOne, ContinuousBatching):
        with engine(read_spec(SPEC), Store()) as llm:
            measured[engine.__name__] = cpu_seconds(llm)
    ours = measured.pop("LocalLLM")
    for engine, theirs in measured.items():
        added = sum(weight * (theirs[name] / ours[name] - 1) for name, weight in NOTEBOOK_SECONDS.items())
        report.at_least(f"what {engine} would add to `make all`", added, 0, " s")
    report.finish()


if __name__ == "__main__":
    main()
