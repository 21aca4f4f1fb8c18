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


def train(benchmark: Benchmark, names: list[str], configs: list[Config]) -> dict[str, list[Trial]]:
    with benchmark.trainer() as trainer:

        def one(name: str) -> tuple[str, list[Trial]]:
            return name, trainer.train(benchmark.split(name).problem, configs)

        trials = dict(
            progress(trainer.workers.side_by_side(one, names), "candidates on each task", len(names))
        )
    return {name: trials[name] for name in names}
