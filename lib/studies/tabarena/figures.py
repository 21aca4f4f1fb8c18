"""Elo against training time."""

import pandas as pd
from matplotlib.figure import Figure

from lib.studies import plots
from lib.studies.tabarena.ratings import ANCHOR, OURS, RIVAL

NAMED = {
    ANCHOR: "random forest",
    RIVAL: "AutoGluon 1.4 best",
    "CAT (default)": "CatBoost, default",
    "CAT (tuned + ensemble)": "CatBoost, tuned ensemble",
    "REALMLP_GPU (tuned + ensemble)": "RealMLP, tuned ensemble (GPU)",
    "TA-TABPFN-3 (default)": "TabPFN-3, pretrained (GPU)",
}


def elo_against_time(table: pd.DataFrame) -> Figure:
    figure, [axes] = plots.panels(size=(7.5, 4.4))
    pool = table.drop_duplicates("method").set_index("method")[["median_seconds", "elo"]].dropna()
    ours = pool[pool.index.str.startswith(OURS)]
    theirs = pool.drop(ours.index).query("elo >= 900")
    axes.scatter(*theirs.T.to_numpy(), s=12, color="0.7", label="published methods")
    axes.scatter(*theirs[theirs.index.isin(list(NAMED))].T.to_numpy(), s=22, color="0.2")
    axes.plot(*ours.T.to_numpy(), "o-", color=plots.PALETTE[3], label="metablend's efforts")
    names = NAMED | {name: name.removeprefix(OURS) for name in ours.index}
    for name, (seconds, points) in pool[pool.index.isin(list(names))].iterrows():
        below = {"xytext": (0, -12), "ha": "center", "color": plots.PALETTE[3], "weight": "bold"}
        beside = {"xytext": (6, 0), "va": "center", "size": 8}
        style = below if name in ours.index else beside
        axes.annotate(names[str(name)], (seconds, points), textcoords="offset points", **style)
    axes.set(xscale="log", ylabel="Elo (higher is better)")
    axes.set_title(f"Accuracy against training time, on {table['tables'].max()} of TabArena's tables")
    axes.margins(0.1)
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.set_xlabel("median seconds to train (ours: CPU time; the others: wall time on their own machines)")
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure
