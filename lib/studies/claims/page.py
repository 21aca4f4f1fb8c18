"""The verdicts as Markdown. `python -m lib.studies.claims.page` updates docs/results.md."""

import math
import re
import tomllib
from pathlib import Path

import pandas as pd

from lib.studies.claims import meta_in_context, model_selection
from lib.studies.claims.verdicts import FAILS, HOLDS, NOT_RUN, UNDECIDED, judge
from lib.studies.run import ROOT, Run

PAGE, PUBLISHED = ROOT / "docs/results.md", ROOT / "outputs/full/figures/claims.csv"
SLOT = re.compile(r"(<!-- claim (\w+) -->\n)(?:.+\n)*")  # up to the next blank line
WORDING = tomllib.loads(Path(__file__).with_name("wording.toml").read_text("utf-8"))
SHOWN = {HOLDS: "**holds**", FAILS: "**fails**", UNDECIDED: "cannot be judged"}


def all_verdicts(run: Run) -> pd.DataFrame:
    return judge([*model_selection.CLAIMS, *meta_in_context.CLAIMS], run)


def filled(text: str, verdicts: pd.DataFrame) -> str:
    """`text` with each claim's table under its marker."""
    if unmatched := {name for _, name in SLOT.findall(text)} ^ {*verdicts["claim"]}:
        raise ValueError(f"The claim {min(unmatched)} needs both a marker in the page and a verdict.")
    return SLOT.sub(lambda slot: slot[1] + _table(verdicts[verdicts["claim"] == slot[2]]), text)


def in_words(verdicts: pd.DataFrame) -> str:
    """Each claim as a sentence, above its table."""
    claims = verdicts.groupby("claim", sort=False)
    return "\n".join(f"**{_wording(rows)[0]}.**\n\n{_table(rows)}" for _, rows in claims)


def tally(verdicts: pd.DataFrame) -> str:
    """A sentence for each model, which counts its verdicts."""
    lines = [
        f"{model}: of {len(own)} tests of the claims, {own.eq(HOLDS).sum()} hold, {own.eq(FAILS).sum()} fail "
        f"and {own.eq(UNDECIDED).sum()} have intervals too wide to judge."
        for model, own in verdicts["verdict"].groupby(_models(verdicts), sort=False)
        if model
    ]
    return "\n".join(lines) or "No model has been tested yet."


def _wording(rows: pd.DataFrame) -> list[str]:
    name = rows["claim"].iloc[0]
    return WORDING.get(name, [name, "estimate"])


def _models(rows: pd.DataFrame) -> pd.Series:
    return rows["model"].astype("str").fillna("").str.replace(r"[^,\s]*/", "", regex=True)


def _table(rows: pd.DataFrame) -> str:
    """A row for each case and a column for each model. The corner says what is measured."""
    if (rows["verdict"] == NOT_RUN).all():
        return "*Not run yet.*\n"
    rows = rows.assign(model=_models(rows), case=rows["case"].astype("str").fillna(""))
    cells = {
        (row.case, row.model): f"{_interval(row.estimate, row.low, row.high)}: {SHOWN[row.verdict]}"
        for row in rows.itertuples()
    }
    headings = {}
    for model, counts in rows.groupby("model", sort=False)["count"]:
        size = " to ".join(dict.fromkeys(f"{count:.0f}" for count in (counts.min(), counts.max())))
        unit = rows["unit"].iloc[0].removesuffix("s" if size == "1" else "")
        headings[model] = f"{model}, {size} {unit}".removeprefix(", ")
    lines = [[_wording(rows)[1], *headings.values()], ["---"] * (1 + len(headings))]
    lines += [[case, *(cells.get((case, model), "") for model in headings)] for case in rows["case"].unique()]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _interval(estimate: float, low: float, high: float) -> str:
    """Rounded so that the interval's width has two significant digits."""
    if not high > low:
        return "no estimate" if math.isnan(estimate) else f"{estimate:.3g}, with no interval"
    form = f"z.{max(0, 1 - math.floor(math.log10(high - low)))}f"
    return f"{estimate:{form}} ({low:{form}} to {high:{form}})"


if __name__ == "__main__":
    PAGE.write_text(filled(PAGE.read_text("utf-8"), pd.read_csv(PUBLISHED)), "utf-8")
