"""One rule judges every claim, so that no verdict is a matter of wording."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial

import pandas as pd

from lib.studies.plots import Source, read_source
from lib.studies.run import MissingInput, Run

HOLDS, FAILS, UNDECIDED, NOT_RUN = "holds", "fails", "cannot be judged at this scale", "not run"
NEGATIVE, POSITIVE = (-math.inf, 0.0), (0.0, math.inf)
COLUMNS = ["claim", "model", "case", "estimate", "low", "high", "count", "unit", "verdict"]


@dataclass(frozen=True)
class Claim:
    name: str
    source: Source
    # Gives rows of `model`, `estimate`, `low`, `high` and `count`, with a `case` if there are several.
    estimate: Callable[[pd.DataFrame], pd.DataFrame]
    true_between: tuple[float, float]
    unit: str  # what `count` counts


def verdict(low: float, high: float, true_between: tuple[float, float]) -> str:
    """A claim holds if the whole interval bears it out, and fails if none of it does."""
    least, most = true_between
    if least < low and high < most:
        return HOLDS
    return FAILS if high <= least or low >= most else UNDECIDED


def judge(claims: Sequence[Claim], run: Run) -> pd.DataFrame:
    rows, read = [], cache(partial(read_source, run))  # many claims share a source
    for claim in claims:
        found = []
        with suppress(MissingInput):
            found = claim.estimate(read(claim.source)).to_dict("records")
        for row in found:
            judged = verdict(row["low"], row["high"], claim.true_between)
            rows.append(row | {"claim": claim.name, "unit": claim.unit, "verdict": judged})
        if not found:
            rows.append({"claim": claim.name, "verdict": NOT_RUN})
    return pd.DataFrame(rows, columns=COLUMNS).astype({"count": "Int64"}).assign(profile=run.profile)


def from_pairs(tests: pd.DataFrame) -> pd.DataFrame:
    """Rows of `stats.paired_test` or `results.loss_ratios`, as a claim's."""
    return tests.rename(columns={"difference": "estimate", "ratio": "estimate", "pairs": "count"})
