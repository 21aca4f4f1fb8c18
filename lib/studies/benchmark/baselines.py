"""Notebook 07: the paper's baselines, and the controls that it lacks."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from lib.ensemble.space import Config
from lib.proposers import search
from lib.proposers.advice import Question
from lib.proposers.base import ENSEMBLE_SIZE
from lib.proposers.supports import context_random, eligible, nearest
from lib.store import digest, generator
from lib.studies.benchmark import context
from lib.studies.benchmark.methods import CONTEXT_RANDOM, DEFAULTS, LONGER, SWAPPED, WRONG_METADATA
from lib.studies.benchmark.prompting import Cell
from lib.studies.benchmark.protocol import SPACE, Benchmark
from lib.studies.benchmark.scoring import Entrant

VERSION = 1


def context_draws(cells: Sequence[Cell]) -> list[Entrant]:
    def entrant(task: str, question: Question) -> Entrant:
        configs = context_random(question.supports, generator(CONTEXT_RANDOM, task, question.seed))
        return Entrant(task, CONTEXT_RANDOM, question.seed, configs=configs)

    return [entrant(cell.task, cell.question) for cell in cells]


def searches(
    cells: Sequence[Cell], alpha: float, rounds: Sequence[int], long_tasks: Sequence[str]
) -> list[Entrant]:
    """Each is scored after ten rounds. On `long_tasks`, two of them are scored after all of `rounds`."""
    if min(rounds, default=1) < 1:
        raise ValueError("Each number of rounds must be at least 1.")
    rules = {
        "Random-Hyperopt": search.any_family,
        "MaxUCB-Hyperopt": search.max_ucb(alpha),
        "LGBM-Hyperopt": search.only("lgbm"),
    }

    def entrant(task: str, method: str, seed: int) -> Entrant:
        stops = sorted({ENSEMBLE_SIZE, *(rounds if method in LONGER and task in long_tasks else ())})
        start = partial(search.Search, SPACE, rules[method], stops[-1], f"{method} {task} {seed}")
        return Entrant(
            task, method, seed, search=start, search_settings=[alpha, search.version()], rounds=stops
        )

    return [entrant(cell.task, method, cell.question.seed) for cell in cells for method in rules]


def unseeded_controls(benchmark: Benchmark, cells: Sequence[Cell]) -> list[Entrant]:
    """Each family's library defaults, alone and blended, and the nearest past task's members."""
    examples, entrants = context.supports(benchmark.run), []
    defaults = [Config(family, {}) for family in SPACE.grids]
    for name in dict.fromkeys(cell.task for cell in cells):
        split = benchmark.split(name)
        closest = nearest(eligible(examples, split.task.label, split.task.regression), split.metadata)
        entrants += [
            Entrant(name, "Nearest-Task", configs=closest.configs),
            Entrant(name, DEFAULTS, configs=defaults),
        ]
        entrants += [Entrant(name, f"Default-{config.family}", configs=[config]) for config in defaults]
    return entrants


def with_wrong_metadata(benchmark: Benchmark, cells: Sequence[Cell], seeds: int) -> list[Cell]:
    """The same supports, and another task's name and metadata.

    A task outside the supports is preferred, since the model could copy a support's blend. Next comes
    a task of the same type.
    """

    def swap(cell: Cell) -> Cell:
        shown, own = {support.name for support in cell.question.supports}, benchmark.tasks[cell.task]
        others = [task for task in benchmark.tasks.values() if task != own]
        if not others:
            raise ValueError(f"{WRONG_METADATA} needs a second task.")
        order = generator(WRONG_METADATA, cell.task, cell.question.seed).permutation(len(others))
        donor = min(
            (others[position] for position in order),
            key=lambda task: (task.label in shown, task.regression != own.regression),
        )
        question = replace(cell.question, name=donor.label, metadata=benchmark.split(donor.name).metadata)
        return Cell(cell.task, WRONG_METADATA, question)

    if seeds < 1:
        raise ValueError(f"{WRONG_METADATA} needs at least one seed.")
    return [swap(cell) for cell in cells if cell.question.seed < seeds]


def swapped(benchmark: Benchmark, entrants: Sequence[Entrant]) -> list[Entrant]:
    """Each reply, scored on another table of its kind. If it does as well there, it was not adapted.

    Only the Zero-Shot swap is clean: a Meta-Informed prompt may show the other table's own best blend.
    """
    controls = []
    for entrant in filter(lambda each: each.method in SWAPPED, entrants):
        kind, group = benchmark.tasks[entrant.task].kind, (entrant.method, entrant.seed)
        peers = [
            e.task for e in entrants if (e.method, e.seed) == group and benchmark.tasks[e.task].kind == kind
        ]
        # Replies are passed round a ring, so every table gets one, and every reply is used once.
        ring = sorted(peers, key=lambda name: digest("swap", entrant.seed, name))
        if (receiver := ring[ring.index(entrant.task) - 1]) != entrant.task:
            controls.append(replace(entrant, task=receiver, method=SWAPPED[entrant.method]))
    return controls
