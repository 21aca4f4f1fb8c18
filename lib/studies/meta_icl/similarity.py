"""Figure 7 of the appendix, which joins two experiments."""

import pandas as pd
from matplotlib.figure import Figure

from lib.studies.meta_icl.drawing import estimates
from lib.studies.plots import panels


def plot_similarity(*effects: pd.DataFrame) -> Figure:
    """The models' regressions with similarity, from `effects` tables of function learning or the bandit."""
    shown = []
    for table in effects:
        rows = table[table["model"].notna() & table["regression"].str.contains("similarity")]
        if "family" in rows:
            families = rows.groupby("family", sort=False)
            shown += [
                (f"{name.capitalize()} functions", "change in error per SD", of) for name, of in families
            ]
        else:
            shown.append(("Two-armed bandit", "standardised effect on regret", rows))
    figure, axes = panels(1, len(shown))
    for panel, (title, label, rows) in zip(axes, shown, strict=True):
        estimates(panel, rows, "term", label)
        panel.set_title(title, loc="left")
    return figure
