"""An experiment's result in words."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from lib.studies.meta_icl.analysis import LEVEL, shown_intervals

FEW_EPISODES = 10
# What an interval above zero, below zero and around zero shows.
TOTAL = ("they help", "they hurt", "no effect is shown")
LEARNING = ("related tasks do better", "unrelated tasks do better", "no difference is shown")


def conclude(gains: pd.DataFrame, measure: str, by: Sequence[str] = (), unit: str = "episodes") -> str:
    """A line for each language model and each value of `by`, from a table of `analysis.gains`."""
    models, lines = shown_intervals(gains[gains["model"].notna()]), []
    for (agent, *case), rows in models.groupby(["agent", *by], sort=False):
        name = ", ".join([agent, *(f"{column} {value}" for column, value in zip(by, case, strict=True))])
        total, learning = (rows[rows["gain"] == gain].iloc[0] for gain in ("total", "learning"))
        if not total["episodes"]:
            lines.append(f"{name}: nothing was answered in every context, so there is no result.")
            continue
        lines.append(
            f"{name}: the gain from related earlier tasks, as the {measure} over {total['episodes']} {unit}, "
            f"is {_judged(total, TOTAL)}. Against unrelated tasks it is {_judged(learning, LEARNING)}."
        )
    if models["episodes"].max() < FEW_EPISODES:
        lines.append(f"With fewer than {FEW_EPISODES} {unit} this run is a rehearsal, too small to rely on.")
    return "\n\n".join(lines)


def _judged(gain: Any, verdicts: Sequence[str]) -> str:
    estimate, low, high = (_rounded(gain[key]) for key in ("estimate", "low", "high"))
    if pd.isna(gain["low"]):
        return f"{estimate}, with too few distinct answers for an interval"
    verdict = verdicts[0 if gain["low"] > 0 else 1 if gain["high"] < 0 else 2]
    return f"{estimate} ({LEVEL:.0%} interval {low} to {high}), so {verdict}"


def _rounded(number: float) -> str:
    return f"{number:.0f}" if abs(number) >= 100 else f"{number:.3g}"
