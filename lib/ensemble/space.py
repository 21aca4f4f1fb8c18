"""A search space is data: the values that each family's hyperparameters may take."""

import json
import math
import tomllib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Self

import numpy as np

from lib.ensemble.families import FAMILIES
from lib.ensemble.recipes import RECIPES
from lib.tables.errors import InputError

Value = str | int | float
RECIPE_NAMES = ("recipe", "categoricals")


@dataclass(frozen=True)
class Config:
    """One model: a feature recipe and a family. A hyperparameter that it does not name keeps its default.

    The value `recipe` names the recipe, as `categoricals` does in replies that choose between two.
    """

    family: str
    values: Mapping[str, Value]

    def __post_init__(self) -> None:
        _check_known("family", [self.family], FAMILIES)
        _check_known("recipe", [self.recipe], RECIPES)
        known = (*FAMILIES[self.family].HYPERPARAMETERS, *RECIPE_NAMES)
        _check_known(f"hyperparameter of {self.family}", self.values, known)

    @property
    def recipe(self) -> str:
        return next((str(self.values[name]) for name in RECIPE_NAMES if name in self.values), "one_hot")

    @property
    def modules(self) -> list[str]:
        """What a fit imports."""
        return [*getattr(RECIPES[self.recipe], "MODULES", ()), FAMILIES[self.family].MODULE]

    @property
    def parameters(self) -> dict[str, Any]:
        """What the family is given."""
        return {name: value for name, value in self.effective.items() if name not in RECIPE_NAMES}

    @property
    def effective(self) -> dict[str, Any]:
        """The library's own parameters, without those that the others make idle."""
        return dict(sorted(FAMILIES[self.family].effective(dict(self.values)).items()))

    @property
    def identity(self) -> str:
        """Equal for configurations that train the same model."""
        return json.dumps([self.family, self.effective])


def _check_known(what: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            close = get_close_matches(str(name), known, 1)
            hint = f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(known)}."
            raise InputError(f"{name!r} is no {what}. {hint}")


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

    @property
    def readings(self) -> Sequence["Space"]:
        """The spaces in which a reply's row is tried, in order."""
        return [self]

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
