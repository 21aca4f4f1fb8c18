"""Figure 7 of the appendix, which joins two experiments."""

import pandas as pd
from matplotlib.figure import Figure

from lib.studies.meta_icl.drawing import plot_estimates

TITLES = {"trial": "A later trial", "task": "A later task", "similarity": "More similar earlier tasks"}


def plot_similarity(*effects: pd.DataFrame) -> Figure:
    """The models' regressions with similarity, from `effects` tables of function learning or the bandit."""
    shown = {}
    for table in effects:
        rows = table[table["model"].notna() & table["regression"].str.contains("similarity")]
        if "family" in rows:
            for family, own in rows.groupby("family", sort=False):
                shown[f"{family.capitalize()} functions: change in error per SD of the predictor"] = own
        else:
            shown["Two-armed bandit: change in regret (in SDs) per SD of the predictor"] = rows
    return plot_estimates("What improves the answers? Left of zero is better.", shown, "term", TITLES)
