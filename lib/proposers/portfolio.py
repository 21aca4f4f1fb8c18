"""The shipped portfolio and support examples, which `make portfolio` learns from the open tables."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from lib.ensemble.space import Config
from lib.proposers.supports import Member, Support

FILE = Path(__file__).with_name("portfolio.json")


def portfolio(regression: bool, without: str | None = None) -> list[Config]:
    """Ten configurations of the tuned space, in order. None was chosen by looking at the task `without`."""
    shipped = _shipped()
    numbers = shipped["leaving_out"].get(without) or shipped["regression" if regression else "classification"]
    return [_candidate(number) for number in numbers]


def shipped_supports() -> list[Support]:
    def members(rows: list[Any]) -> list[Member]:
        return [Member(_candidate(number), score, rank) for number, score, rank in rows]

    return [Support(**each | {"members": members(each["members"])}) for each in _shipped()["supports"]]


def _candidate(number: int) -> Config:
    return Config(**_shipped()["candidates"][number])


@cache
def _shipped() -> dict[str, Any]:
    return json.loads(FILE.read_text("utf-8"))
