"""What the experiments' designs share: the contexts that they compare, and checks on their sizes."""

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from lib.studies.parameters import ParameterError

Row = dict[str, Any]

# What the prompt holds before an episode's last task, which is the same in all three.
NONE, UNRELATED, RELATED = CONTEXTS = ("none", "unrelated", "related")


def generator(seed: int, episode: int, *stream: int) -> np.random.Generator:
    """An episode's own random numbers, so that adding episodes changes no earlier one."""
    return np.random.default_rng([seed, episode, *stream])


def similarity_to_earlier(points: np.ndarray) -> float:
    """Minus the mean Euclidean distance from the last row to those before it. NaN if there are none."""
    if len(points) < 2:
        return np.nan
    return round(-float(np.linalg.norm(points[:-1] - points[-1], axis=1).mean()), 4)


def at_least(minimum: int, **sizes: int) -> None:
    for name, size in sizes.items():
        if size < minimum:
            raise ParameterError(f"Parameter {name!r} must be at least {minimum}, not {size}.")


def among(name: str, values: Iterable[str], known: Collection[str]) -> None:
    for value in values:
        if value not in known:
            raise ParameterError(f"Parameter {name!r} cannot be {value!r}. Choose from: {', '.join(known)}.")


def distinct(**lists: Collection[Any]) -> None:
    for name, values in lists.items():
        if not values or len(set(values)) < len(values):
            raise ParameterError(f"Parameter {name!r} needs one or more values, all different: {values}.")
