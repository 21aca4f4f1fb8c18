"""What a fit will cost, from its parameters and the table's size. It reads no clock."""

from weakref import WeakKeyDictionary

import numpy as np

from lib.ensemble.families import FAMILIES
from lib.ensemble.families.base import Shape
from lib.ensemble.problem import Problem
from lib.ensemble.recipes.one_hot import OneHot
from lib.ensemble.space import Config

_shapes: WeakKeyDictionary[Problem, Shape] = WeakKeyDictionary()


def estimate_seconds(config: Config, problem: Problem) -> float:
    """CPU seconds of one fold on a recent server core. Its accuracy is in docs/benchmark.md."""
    family = FAMILIES[config.family]
    return float(
        np.dot(family.operations(config.parameters, shape_of(problem)), family.SECONDS_PER_OPERATION)
    )


def shape_of(problem: Problem) -> Shape:
    if problem not in _shapes:
        features = problem.table.values[problem.training_rows(0)]
        encoding = OneHot.of(features, problem.table.categorical)
        distinct = [len(np.unique(features[:, position])) for position in encoding.numeric]
        distinct += [2] * len(encoding.levels)
        _shapes[problem] = Shape(len(features), np.array(distinct, int), len(problem.classes))
    return _shapes[problem]
