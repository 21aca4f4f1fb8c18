"""Support examples: past tasks with the best members of their blends, and proposals made from them alone."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from lib.ensemble.space import Config, Space, distinct
from lib.proposers.base import ENSEMBLE_SIZE
from lib.proposers.replies import named_rows
from lib.tables.metadata import Metadata, leaves

VERSION = 1


@dataclass(frozen=True)
class Member:
    config: Config
    score: float
    rank: float  # a percentile: among its search's trials, or on the leaderboard for the authors' examples


@dataclass(frozen=True)
class Support:
    name: str
    regression: bool
    metadata: Metadata
    members: list[Member]

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> Self:
        members = [Member(Config(**each["config"]), each["score"], each["rank"]) for each in value["members"]]
        return cls(value["name"], value["regression"], value["metadata"], members)

    @property
    def configs(self) -> list[Config]:
        return [member.config for member in self.members]


def read_authors_folder(folder: Path, space: Space) -> list[Support]:
    """Each `<task>/top_10_submissions.json`, with the `metadata.json` beside it."""
    supports = []
    for file in sorted(folder.glob("*/top_10_submissions.json")):
        try:
            metadata = json.loads(file.with_name("metadata.json").read_text("utf-8-sig"))["dataset"]
            rows = named_rows(json.loads(file.read_text("utf-8-sig"))["models"], space)
            members = [
                Member(space.snap(family, row)[0], row["mean_score"], row["prank"]) for family, row in rows
            ]
            regression = metadata["prediction_type"] == "regression"
            supports.append(Support(metadata.pop("name"), regression, metadata, members))
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"{file.parent.name} is not in the authors' format: {error!r}") from None
    if not supports:
        raise FileNotFoundError(f"{folder} holds no <task>/top_10_submissions.json.")
    return supports


def eligible(supports: Sequence[Support], name: str, regression: bool) -> list[Support]:
    """The other tasks of the same type: regression, or classification of either kind."""
    others = [
        support
        for support in supports
        if _bare(support.name) != _bare(name) and support.regression == regression
    ]
    if not others:
        kind = "regression" if regression else "classification"
        raise ValueError(f"{name} has no support example: no other {kind} task has a context blend.")
    return others


def _bare(name: str) -> str:
    """A task must not meet itself under another spelling, such as `Crab-Age` for `kaggle_crab_age`."""
    return re.sub("^(kaggle|open|own)", "", "".join(filter(str.isalnum, name.lower())))


def context_random(supports: Sequence[Support], rng: np.random.Generator) -> list[Config]:
    """Ten of the supports' configurations, or all of them if they have fewer."""
    pool = distinct(config for support in supports for config in support.configs)
    return [pool[position] for position in rng.permutation(len(pool))[:ENSEMBLE_SIZE]]


def nearest(supports: Sequence[Support], metadata: Metadata) -> Support:
    """The closest by the numeric fields that all share, each on a standardised, signed log scale."""
    described = pd.DataFrame([dict(leaves(each)) for each in (metadata, *(s.metadata for s in supports))])
    numbers = described.select_dtypes("number").dropna(axis=1)
    scaled = np.sign(numbers) * np.log1p(numbers.abs())
    scaled = scaled.loc[:, scaled.nunique() > 1]
    distances = (((scaled - scaled.iloc[0]) / scaled.std()) ** 2).sum(axis=1)
    return supports[int(distances.iloc[1:].argmin())]
