"""Notebook 09: two portfolios as methods of the benchmark."""

from lib.ensemble.space import distinct
from lib.proposers.portfolio import portfolio
from lib.proposers.supports import eligible
from lib.studies.benchmark import context
from lib.studies.benchmark.protocol import Benchmark
from lib.studies.benchmark.scoring import Entrant
from lib.studies.portfolio import candidates
from lib.studies.portfolio.choice import PastTask, choose

PAPER, TUNED = "Portfolio-paper", "Portfolio-tuned"


def tuned(benchmark: Benchmark) -> list[Entrant]:
    return [
        Entrant(name, TUNED, configs=portfolio(benchmark.split(name).problem, without=task.label))
        for name, task in benchmark.tasks.items()
    ]


def on_the_papers_grid(benchmark: Benchmark, members: int) -> list[Entrant]:
    """For each task, ten of the other tasks' main Context Blend members, chosen on those other tasks."""
    examples, entrants = context.supports(benchmark.run), []
    for regression in dict.fromkeys(task.regression for task in benchmark.tasks.values()):
        names = [name for name, task in benchmark.tasks.items() if task.regression == regression]
        if len(names) < 2:
            raise ValueError(f"{PAPER} needs a second task of the same type as {names[0]}.")
        pool = distinct(
            c for each in examples if each.regression == regression for c in each.configs[:members]
        )
        trials = candidates.train(benchmark, names, pool)
        past = {name: PastTask(benchmark.split(name).problem, trials[name]) for name in names}
        for name in names:
            others = eligible(examples, benchmark.tasks[name].label, regression)
            theirs = {config.identity for support in others for config in support.configs[:members]}
            allowed = [number for number, config in enumerate(pool) if config.identity in theirs]
            chosen = choose([past[other] for other in names if other != name], allowed)
            entrants.append(Entrant(name, PAPER, configs=[pool[number] for number in chosen]))
    return entrants
