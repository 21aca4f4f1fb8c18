"""A search space is data: the values that each family's hyperparameters may take."""

import json
import math
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from lib.ensemble.families import FAMILIES

Value = str | int | float


@dataclass(frozen=True)
class Config:
    """One model. A hyperparameter that it does not name keeps its library's default."""

    family: str
    values: Mapping[str, Value]

    @property
    def effective(self) -> dict[str, Any]:
        """The library's own parameters, without those that the others make idle."""
        return dict(sorted(FAMILIES[self.family].effective(dict(self.values)).items()))

    @property
    def identity(self) -> str:
        """Equal for configurations that train the same model."""
        return json.dumps([self.family, self.effective])


def distinct(configs: Iterable[Config]) -> list[Config]:
    first: dict[str, Config] = {}
    for config in configs:
        first.setdefault(config.identity, config)
    return list(first.values())


class OffGrid(ValueError):
    """A family, hyperparameter or option that the space does not have."""


@dataclass(frozen=True)
class Space:
    grids: Mapping[str, Mapping[str, Sequence[Value]]]  # family -> hyperparameter -> values

    @classmethod
    def named(cls, name: str) -> Self:
        return cls(tomllib.loads((Path(__file__).with_name("spaces") / f"{name}.toml").read_text("utf-8")))

    def grid(self, family: Any) -> Mapping[str, Sequence[Value]]:
        if not isinstance(family, str) or family not in self.grids:
            raise OffGrid(f"unknown family {family!r}")
        return self.grids[family]

    def snap(self, family: str, values: Mapping[str, Any]) -> tuple[Config, int]:
        """The nearest configuration, and how many of its numbers had to move."""
        grid = self.grid(family)
        if absent := [name for name in grid if name not in values]:
            raise OffGrid(f"{family} lacks {absent[0]}")
        snapped = {name: _nearest(name, values[name], grid[name]) for name in sorted(grid)}
        moved = sum(
            not isinstance(value, str) and value != float(values[name]) for name, value in snapped.items()
        )
        return Config(family, snapped), moved

    def at(self, family: str, indices: Mapping[str, int]) -> Config:
        return Config(family, {name: self.grids[family][name][indices[name]] for name in sorted(indices)})

    def indices(self, config: Config) -> dict[str, int]:
        return {name: values.index(config.values[name]) for name, values in self.grids[config.family].items()}

    def sample(self, family: str, rng: np.random.Generator) -> Config:
        return self.at(
            family, {name: int(rng.integers(len(values))) for name, values in self.grid(family).items()}
        )

    def shuffled(self, rng: np.random.Generator) -> "Space":
        """The same space, with its families and hyperparameters in another order."""

        def shuffle(items: Mapping[str, Any]) -> dict[str, Any]:
            return {name: items[name] for name in rng.permutation(list(items)).tolist()}

        return Space({family: shuffle(grid) for family, grid in shuffle(self.grids).items()})


def _nearest(name: str, value: Any, allowed: Sequence[Value]) -> Value:
    if isinstance(allowed[0], str):
        for option in allowed:
            if str(option).lower() == str(value).strip().lower():
                return option
        raise OffGrid(f"unknown {name} {value!r}")
    try:
        number = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not math.isfinite(number):
        raise OffGrid(f"{name} {value!r} is no number")
    numbers = np.array(allowed, float)
    return allowed[np.abs(numbers - np.clip(number, numbers.min(), numbers.max())).argmin()]
