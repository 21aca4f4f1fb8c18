"""Each kind of contestant becomes entrants: its own, and its controls."""

import json
import runpy
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd
from pydantic import BaseModel, NonNegativeInt, ValidationError

from lib.ensemble.space import Config, Space
from lib.ensemble.trainer import Trainer
from lib.ensemble.trial import Trial
from lib.llm import Reply
from lib.proposers.advice import Advice, Question
from lib.proposers.base import ENSEMBLE_SIZE, Proposer
from lib.store import digest
from lib.studies.benchmark import baselines, prompting, shuffles
from lib.studies.benchmark.methods import FIXED_LIST, META_INFORMED, PROPOSER
from lib.studies.benchmark.prompting import Cell
from lib.studies.benchmark.protocol import SPACE, Benchmark
from lib.studies.benchmark.scoring import Entrant
from lib.studies.contestants.settings import Contestant, Mode

VERSION = 1
TUNED = Space.named("tuned")


def of_llm(contestant: Contestant, benchmark: Benchmark, tasks: list[str]) -> list[Entrant]:
    cells = prompting.cells_of(benchmark, tasks, contestant.modes, contestant.seeds, contestant.supports)
    settings = contestant.prompt_settings
    if contestant.shuffle_seeds:
        informed = prompting.as_shown(
            benchmark.run, settings, [c for c in cells if c.method == META_INFORMED]
        )
        cells += shuffles.shuffled(informed, tasks, contestant.shuffle_seeds)
    proposals = prompting.ask(benchmark.run, settings, cells, contestant.name)
    entrants = _with_swaps(contestant, benchmark, proposals)
    if contestant.controls and META_INFORMED in contestant.modes and not _saw_the_same(benchmark, proposals):
        entrants += baselines.context_draws(prompting.meta_informed_cells(benchmark, proposals))
    return entrants


def _saw_the_same(benchmark: Benchmark, proposals: pd.DataFrame) -> bool:
    """Whether notebook 05's model saw these very examples, so that the shared Context-Random serves."""

    def shown(table: pd.DataFrame) -> set[tuple[Any, ...]]:
        informed = table.loc[table["method"] == META_INFORMED, ["task", "seed", "supports"]]
        return set(informed.itertuples(index=False, name=None))

    run, theirs = benchmark.run, f"{prompting.NOTEBOOK}/proposals"
    return run.has_table(theirs) and shown(proposals) <= shown(run.table(theirs))


def _with_swaps(contestant: Contestant, benchmark: Benchmark, proposals: pd.DataFrame) -> list[Entrant]:
    entrants = prompting.entrants_of(proposals)
    return entrants + (baselines.swapped(benchmark, entrants) if contestant.controls else [])


class Line(BaseModel):
    task: str
    method: Mode
    seed: NonNegativeInt
    reply: str | dict[str, Any]


def read_replies(contestant: Contestant) -> list[Line]:
    """The file's lines, less those that the contestant's own `tasks`, `modes` or `seeds` rule out."""
    file, lines = contestant.path(contestant.replies or ""), []
    for number, text in enumerate(file.read_text(json.detect_encoding(file.read_bytes())).split("\n"), 1):
        try:
            lines += [Line.model_validate_json(text)] if text.strip() else []
        except ValidationError as error:
            fault = error.errors()[0]
            raise ValueError(
                f"Line {number} of {file} must be a JSON object with task, method, seed and reply. "
                + ": ".join([*map(str, fault["loc"][:1]), fault["msg"]])
            ) from None
    given, named = contestant.model_fields_set, contestant.tasks or []
    lines = [
        line
        for line in lines
        if ("modes" not in given or line.method in contestant.modes)
        and ("seeds" not in given or line.seed < contestant.seeds)
        and (not named or line.task in named or any(isinstance(task, dict) for task in named))
    ]
    if not lines:
        raise ValueError(f"{file} has no reply for these tasks, modes and seeds.")
    return lines


def of_replies(contestant: Contestant, benchmark: Benchmark, tasks: list[str]) -> list[Entrant]:
    """Further lines of one task, method and seed are its further draws."""
    benchmark.run.watch(contestant.path(contestant.replies or ""))
    drawn: dict[tuple[str, str, int], list[str]] = defaultdict(list)
    for line in read_replies(contestant):
        text = line.reply if isinstance(line.reply, str) else json.dumps(line.reply)
        drawn[line.task, line.method, line.seed].append(text)
    answered = []
    for (task, method, seed), texts in drawn.items():
        split = benchmark.split(task)
        advice = Advice(Question(split.task.label, split.metadata, [], SPACE, seed))
        for text in texts:
            if advice.missing:
                advice.read(Reply(text, "", False, 0, 0, 0, 0.0, 0.0))
        answered.append((Cell(task, method, advice.question), prompting.transcript_of(advice)))
    return _with_swaps(
        contestant, benchmark, prompting.save_proposals(benchmark.run, answered, contestant.name)
    )


def checked_config(family: Any, values: Mapping[str, Any]) -> Config:
    """Any values of either space's hyperparameters. YAML reads 1e-3 as text, and No as false."""
    if not isinstance(family, str) or family not in SPACE.grids:
        raise ValueError(f"There is no family {family!r}. Choose from: {', '.join(SPACE.grids)}.")
    grid, typed = {**TUNED.grid(family), **SPACE.grid(family)}, dict[str, Any]()
    for name, value in sorted(values.items()):
        if name not in grid:
            raise ValueError(f"{family} has no hyperparameter {name!r}. It has: {', '.join(sorted(grid))}.")
        try:
            if isinstance(grid[name][0], str):
                typed[name] = "No" if value is False else str(value)
            else:
                typed[name] = int(number) if (number := float(value)).is_integer() else number
        except (TypeError, ValueError):
            raise ValueError(f"{family}'s {name} must be a number, not {value!r}.") from None
    return Config(family, typed)


def read_configs(contestant: Contestant) -> list[Config]:
    rows = map(dict, contestant.configs or [])
    return [checked_config(row.pop("family", None), row) for row in rows]


def of_configs(contestant: Contestant, benchmark: Benchmark, tasks: list[str]) -> list[Entrant]:
    return [Entrant(task, FIXED_LIST, configs=read_configs(contestant)) for task in tasks]


@dataclass(frozen=True)
class Budgeted:
    """A user's proposer, timed, checked and stopped at its budget."""

    proposer: Proposer
    budget: int
    seconds: list[float] = field(default_factory=list)

    def __call__(self, trials: Sequence[Trial]) -> list[Config]:
        if len(trials) >= self.budget:
            return []
        started = time.thread_time()
        configs = list(self.proposer(tuple(trials)))[: self.budget - len(trials)]
        spent = time.thread_time() - started
        self.seconds.extend(spent / len(configs) for _ in configs)
        return [checked_config(config.family, config.values) for config in configs]


def load_proposer(contestant: Contestant) -> tuple[Callable[..., Proposer], str]:
    """The user's function, and a hash of its file."""
    written, _, name = (contestant.proposer or "").rpartition(":")
    file = contestant.path(written)
    try:
        function = runpy.run_path(str(file)).get(name)
    except ModuleNotFoundError as error:
        raise ValueError(
            f"{file.name} needs {error.name}. Install it: .venv/bin/pip install {error.name}"
        ) from None
    if not callable(function):
        raise ValueError(f"{file} has no function {name}(space, metadata, seed).")
    return function, digest(name, file.read_text("utf-8-sig"))


def of_proposer(contestant: Contestant, benchmark: Benchmark, tasks: list[str]) -> list[Entrant]:
    benchmark.run.watch(contestant.path((contestant.proposer or "").rpartition(":")[0]))
    function, source = load_proposer(contestant)
    stops = sorted({ENSEMBLE_SIZE, *contestant.rounds})

    def entrant(task: str, seed: int) -> Entrant:
        def search(trainer: Trainer) -> Budgeted:
            # With one seed for all tasks, a sampler would try the same points on each.
            own_seed = int(digest(task, seed), 16) % 2**31
            return Budgeted(function(SPACE, benchmark.split(task).metadata, own_seed), stops[-1])

        settings = [source, benchmark.split(task).metadata]
        return Entrant(task, PROPOSER, seed, search=search, search_settings=settings, rounds=stops)

    return [entrant(task, seed) for seed in range(contestant.seeds) for task in tasks]


def entrants_of(contestant: Contestant, benchmark: Benchmark, tasks: list[str]) -> list[Entrant]:
    build = {"llm": of_llm, "replies": of_replies, "configs": of_configs, "proposer": of_proposer}
    return [
        replace(each, model=contestant.name) for each in build[contestant.kind](contestant, benchmark, tasks)
    ]
