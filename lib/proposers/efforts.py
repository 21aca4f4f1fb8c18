"""The lists that `fit` goes down, and the examples for a language model. `make efforts` learns them."""

import json
import math
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from lib.ensemble.families import realmlp
from lib.ensemble.problem import Problem
from lib.ensemble.space import Config, Value
from lib.proposers.portfolio import bounded, size_of, supports_in
from lib.proposers.supports import Support

FILE = Path(__file__).with_name("efforts.json")
FAST = 9  # of a list, which every effort trains
# A booster's round costs as much again for each class, so slow rates and strong penalties are bounded.
WITH_MANY_CLASSES: dict[str, dict[str, tuple[float, float]]] = {
    "catboost": {"max_depth": (0, 4), "l2_leaf_reg": (0, 1)},
    "lgbm": {"learning_rate": (0.1, 1), "reg_lambda": (0, 1)},
    "xgboost": {"learning_rate": (0.12, 1), "reg_lambda": (0, 1), "min_child_weight": (0, 1)},
}
# No past table had nearly so many rows in a fit, and they bear larger trees.
MANY_ROWS = 15_000
WITH_MANY_ROWS: dict[str, dict[str, tuple[float, float]]] = {"lgbm": {"num_leaves": (40, math.inf)}}
# There this beats each skmlp of the list, in about the same time.
NETWORK = Config("realmlp", {"recipe": "compact", **realmlp.DEFAULTS, "patience": 12})
_LEAFY: dict[str, Value] = {"learning_rate": 0.04, "n_estimators": 4000, "patience": 50, "reg_lambda": 0}
# The past tables are too small to show the worth of these, so they are written and not learned.
COSTLY = [
    Config("realmlp", {"recipe": "generated", "scaling": "quantile", "frequency": 0.1, "steps": 600}),
    Config(
        "lgbm",
        {
            "recipe": "generated_wide",
            "extra_trees": "true",
            "num_leaves": 128,
            "min_data_in_leaf": 3,
            "colsample_bytree": 0.3,
            "max_bin": 63,
            **_LEAFY,
        },
    ),
    Config("realmlp", {"recipe": "compact", "steps": 1200}),
    Config(
        "lgbm",
        {"recipe": "native", "num_leaves": 160, "min_data_in_leaf": 5, "colsample_bytree": 0.6, **_LEAFY},
    ),
    Config(
        "catboost",
        {
            "recipe": "native",
            "max_ctr_complexity": 3,
            "one_hot_max_size": 8,
            "bootstrap_type": "No",
            "l2_leaf_reg": 3,
            "learning_rate": 0.1,
            "max_depth": 6,
            "n_estimators": 2000,
            "patience": 50,
        },
    ),
]
_BOOSTER: dict[str, Callable[[Any], Any]] = {
    "learning_rate": lambda rate: round(rate / 3, 5),
    "n_estimators": lambda rounds: 3 * rounds,
    "patience": lambda rounds: 3 * rounds,
}
SLOWER: dict[str, dict[str, Callable[[Any], Any]]] = {
    "catboost": _BOOSTER,
    "lgbm": _BOOSTER,
    "xgboost": _BOOSTER,
    "skmlp": {
        "layers": lambda layers: "-".join(str(min(2 * int(width), 512)) for width in layers.split("-")),
        "learning_rate_init": lambda rate: rate / 2,
        "max_iter": lambda epochs: 2 * epochs,
        "patience": lambda epochs: 2 * epochs,
    },
    "realmlp": {"steps": lambda steps: min(3 * steps, 2400)},
    "kernel": {"centres": lambda centres: min(3 * centres, 2400)},
    "forest": {"n_estimators": lambda trees: min(3 * trees, 120)},
}


def listed(problem: Problem) -> list[Config]:
    """The list for a table of this size, in order."""
    configs = [Config(**_shipped()["candidates"][number]) for number in _shipped()["lists"][size_of(problem)]]
    if has_many_rows(problem):
        configs = [NETWORK if each.family == "skmlp" else bounded(each, WITH_MANY_ROWS) for each in configs]
    return suited(configs, problem)


def suited(configs: list[Config], problem: Problem) -> list[Config]:
    return [bounded(each, WITH_MANY_CLASSES) for each in configs] if len(problem.classes) > 2 else configs


def has_many_rows(problem: Problem) -> bool:
    return bool(problem.training_rows(0).sum() > MANY_ROWS)


def slower(config: Config) -> Config:
    """The same model at about three times the cost. One that has no such form comes back as it is."""
    if not (changes := SLOWER.get(config.family)):
        return config
    values = {name: changes.get(name, lambda same: same)(value) for name, value in config.values.items()}
    return Config(config.family, values)


def shipped_supports() -> list[Support]:
    return supports_in(_shipped())


@cache
def _shipped() -> dict[str, Any]:
    return json.loads(FILE.read_text("utf-8"))
