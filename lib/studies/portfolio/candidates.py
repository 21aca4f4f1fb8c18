"""What a portfolio is chosen from: the same configurations, trained on every past task."""

from collections.abc import Mapping

from lib.ensemble.space import Config, Space, distinct
from lib.ensemble.trial import Trial
from lib.store import generator
from lib.studies.benchmark.protocol import Benchmark
from lib.studies.progress import progress


def draw(space: Space, counts: Mapping[str, int]) -> list[Config]:
    """So many of each family. A larger count keeps the earlier draws, and their stored fits."""
    return distinct(
        space.sample(family, generator("candidate", family, number))
        for family, count in counts.items()
        for number in range(count)
    )


def train(
    benchmark: Benchmark, names: list[str], configs: list[Config], scored_rows: int | None = None
) -> dict[str, list[Trial]]:
    """On every fold, or on as many as it takes to score so many rows."""
    with benchmark.trainer() as trainer:

        def one(name: str) -> tuple[str, list[Trial]]:
            problem = benchmark.split(name).problem
            return name, trainer.train(problem, configs, scored_rows and problem.folds_needed(scored_rows))

        trials = dict(
            progress(trainer.workers.side_by_side(one, names), "candidates on each task", len(names))
        )
    return {name: trials[name] for name in names}
