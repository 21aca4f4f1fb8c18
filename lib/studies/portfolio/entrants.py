"""Notebook 09: two portfolios as methods of the benchmark."""

from lib.automl.options import Options
from lib.ensemble.space import Config, distinct
from lib.proposers import portfolio
from lib.proposers.supports import eligible
from lib.studies.benchmark import context
from lib.studies.benchmark.methods import PAPER_PORTFOLIO, TUNED_PORTFOLIO
from lib.studies.benchmark.protocol import Benchmark, Split
from lib.studies.benchmark.scoring import Entrant
from lib.studies.portfolio import candidates
from lib.studies.portfolio.choice import PastTask, choose

VERSION = 2


def tuned(benchmark: Benchmark) -> list[Entrant]:
    """The tuned ten for each task. The size of its list is decided as `metablend fit` would decide it."""
    benchmark.run.watch(portfolio.FILE)

    def configs(split: Split) -> list[Config]:
        rows = len(split.problem.target) * (Options.folds - 1) // Options.folds
        return portfolio.portfolio(split.problem, split.task.label, portfolio.size_for(rows))

    return [
        Entrant(name, TUNED_PORTFOLIO, configs=configs(benchmark.split(name))) for name in benchmark.tasks
    ]


def on_the_papers_grid(benchmark: Benchmark, members: int) -> list[Entrant]:
    """For each task, ten of the other tasks' main Context Blend members, chosen on those other tasks."""
    examples, entrants = context.supports(benchmark.run), []
    for regression in dict.fromkeys(task.regression for task in benchmark.tasks.values()):
        names = [name for name, task in benchmark.tasks.items() if task.regression == regression]
        if len(names) < 2:
            raise ValueError(f"{PAPER_PORTFOLIO} needs a second task of the same type as {names[0]}.")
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
            entrants.append(Entrant(name, PAPER_PORTFOLIO, configs=[pool[number] for number in chosen]))
    return entrants
