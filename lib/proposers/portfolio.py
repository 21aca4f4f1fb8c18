"""The benchmark's tuned portfolio: ten of the paper's four families, which `make portfolio` learns."""

import json
from functools import cache
from pathlib import Path
from typing import Any, cast

from lib.ensemble.problem import Problem
from lib.ensemble.space import Config
from lib.proposers.supports import Member, Support

FILE = Path(__file__).with_name("portfolio.json")
MOST_SMALL_ROWS = 2000  # that one fit learns from
# Few past tasks have more than two classes. There a round costs as much again for each class, and each
# class has little curvature, so slow rates and strong penalties run for thousands of trees. These bound them.
WITH_MANY_CLASSES: dict[str, dict[str, tuple[float, float]]] = {
    "catboost": {"max_depth": (0, 4), "l2_leaf_reg": (0, 1)},
    "lgbm": {"learning_rate": (0.12, 1), "reg_lambda": (0, 1)},
    "xgboost": {"learning_rate": (0.12, 1), "reg_lambda": (0, 1), "min_child_weight": (0, 1)},
}


def portfolio(problem: Problem, without: str | None = None, size: str | None = None) -> list[Config]:
    """Ten configurations of the tuned space, in order. None was chosen by looking at the task `without`."""
    lists = _shipped()["lists"] | _shipped()["leaving_out"].get(without, {})
    configs = [Config(**_shipped()["candidates"][number]) for number in lists[size or size_of(problem)]]
    return [bounded(each, WITH_MANY_CLASSES) for each in configs] if len(problem.classes) > 2 else configs


def size_of(problem: Problem) -> str:
    return size_for(problem.training_rows(0).sum())


def size_for(rows_in_a_fit: int) -> str:
    return "large" if rows_in_a_fit > MOST_SMALL_ROWS else "small"


def bounded(config: Config, bounds: dict[str, dict[str, tuple[float, float]]]) -> Config:
    values = dict(config.values)
    for name, (least, most) in bounds.get(config.family, {}).items():
        values[name] = min(max(cast(float, values[name]), least), most)
    return Config(config.family, values)


def shipped_supports() -> list[Support]:
    return supports_in(_shipped())


def supports_in(saved: dict[str, Any]) -> list[Support]:
    def members(rows: list[Any]) -> list[Member]:
        return [Member(Config(**saved["candidates"][number]), score, rank) for number, score, rank in rows]

    return [Support(**each | {"members": members(each["members"])}) for each in saved["supports"]]


@cache
def _shipped() -> dict[str, Any]:
    return json.loads(FILE.read_text("utf-8"))
