"""Put the published verdicts into docs/results.md: `python -m lib.studies.claims.page`."""

import math
import re

import pandas as pd

from lib.studies.claims import meta_in_context, model_selection
from lib.studies.claims.verdicts import NOT_RUN, judge
from lib.studies.run import ROOT, Run

PAGE, PUBLISHED = ROOT / "docs/results.md", ROOT / "outputs/full/figures/claims.csv"
SLOT = re.compile(r"(<!-- claim (\w+) -->\n)(?:.+\n)*")  # up to the next blank line


def all_verdicts(run: Run) -> pd.DataFrame:
    return judge([*model_selection.CLAIMS, *meta_in_context.CLAIMS], run)


def filled(text: str, verdicts: pd.DataFrame) -> str:
    """`text` with each claim's table under its marker."""
    if unmatched := {name for _, name in SLOT.findall(text)} ^ {*verdicts["claim"]}:
        raise ValueError(f"The claim {min(unmatched)} needs both a marker in the page and a verdict.")
    return SLOT.sub(lambda slot: slot[1] + _table(verdicts[verdicts["claim"] == slot[2]]), text)


def _table(rows: pd.DataFrame) -> str:
    if (rows["verdict"] == NOT_RUN).all():
        return "*Not run yet.*\n"
    columns = {
        "model": rows["model"].astype("str").fillna("").str.replace(r"[^,\s]*/", "", regex=True),
        "case": rows["case"].astype("str").fillna(""),
        "ours": list(map(_interval, rows["estimate"], rows["low"], rows["high"])),
        rows["unit"].iloc[0]: [f"{count:.0f}" for count in rows["count"]],
        "verdict": rows["verdict"],
    }
    shown = {name: cells for name, cells in columns.items() if any(cells)}
    lines = [list(shown), ["---"] * len(shown), *zip(*shown.values(), strict=True)]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def _interval(estimate: float, low: float, high: float) -> str:
    """To the decimal place that gives the interval's width two digits."""
    if not high > low:
        return "no estimate" if math.isnan(estimate) else f"{estimate:.3g}, with no interval"
    form = f"z.{max(0, 1 - math.floor(math.log10(high - low)))}f"
    return f"{estimate:{form}} ({low:{form}} to {high:{form}})"


if __name__ == "__main__":
    PAGE.write_text(filled(PAGE.read_text("utf-8"), pd.read_csv(PUBLISHED)), "utf-8")
