"""Panels that the experiments' figures share."""

import textwrap
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from lib.studies.meta_icl.analysis import means
from lib.studies.meta_icl.design import NONE, RELATED, UNRELATED
from lib.studies.plots import MARKERS, PALETTE, band, panels

CONTEXT_LABELS = {NONE: "no earlier task", UNRELATED: "after unrelated tasks", RELATED: "after related tasks"}
PANEL = (3.9, 3.1)


def model_agents(table: pd.DataFrame) -> list[str]:
    return list(table.loc[table["model"].notna(), "agent"].unique())


def model_rows(table: pd.DataFrame, titles: Sequence[str]) -> tuple[Figure, dict[str, Sequence[Axes]]]:
    """A figure with titled panels for each language model. Four in a line would be too small to read."""
    agents = model_agents(table)
    lines = 2 if len(titles) == 4 else 1
    figure, axes = panels(len(agents) * lines, len(titles) // lines, PANEL if lines == 1 else (4.8, 3.4))
    rows = dict(zip(agents, axes.reshape(len(agents), -1), strict=True))
    for agent, row in rows.items():
        for letter, panel, title in zip("ABCDE", row, titles, strict=False):
            panel.set_title(f"{letter}. {title}\n{agent}", loc="left")
    return figure, rows


def curve(axes: Axes, rows: pd.DataFrame, x: str, value: str, label: str, series: int) -> None:
    """One agent's mean along `x`. A baseline is dashed, and the label counts the answers left out."""
    if rows[value].notna().any():
        style = "-" if rows["model"].notna().all() else "--"
        unscored = f" ({missing} of {len(rows)} unscored)" if (missing := rows[value].isna().sum()) else ""
        band(axes, means(rows, value, [x]), x, label + unscored, series, linestyle=style)
    elif not rows.empty:
        axes.plot([], [], " ", label=f"{label} (none of {len(rows)} scored)")


def context_curves(axes: Axes, rows: pd.DataFrame, value: str) -> None:
    """One agent's last task by trial, after each context."""
    last = rows[rows["task"] == rows["task"].max()]
    for series, (context, label) in enumerate(CONTEXT_LABELS.items()):
        curve(axes, last[last["context"] == context], "trial", value, label, series)


def baseline_curves(axes: Axes, rows: pd.DataFrame, x: str, value: str) -> None:
    baselines = rows[rows["model"].isna()].groupby("agent", sort=False)
    for series, (agent, group) in enumerate(baselines, len(CONTEXT_LABELS)):
        curve(axes, group, x, value, agent, series)


def finish(axes: Axes, x: str, y: str, floor: float | None = None) -> None:
    """Label a panel of curves over whole numbers. `floor` is the least value that its measure can take."""
    axes.set(xlabel=x, ylabel=y)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if floor is not None:
        axes.set_ylim(bottom=max(floor, axes.get_ylim()[0]))
    axes.legend(fontsize=7)


def estimates(axes: Axes, table: pd.DataFrame, term: str, label: str, series: str = "agent") -> None:
    """Each `term`'s estimate with its interval, and a colour for each value of `series`."""
    terms = list(table[term].unique())
    groups = table.groupby(series, sort=False)
    for index, (name, group) in enumerate(groups):
        x = group[term].map(terms.index) + 0.6 * ((index + 0.5) / len(groups) - 0.5)
        colour, marker = PALETTE[index % len(PALETTE)], MARKERS[index % len(MARKERS)]
        axes.vlines(x, group["low"], group["high"], color=colour)
        suffix = "" if group["estimate"].notna().any() else " (no estimate)"
        axes.plot(x, group["estimate"], marker, color=colour, markersize=5, label=f"{name}{suffix}")
    axes.axhline(0, color="0.3", linewidth=0.8)
    axes.set_xticks(np.arange(len(terms)), [textwrap.fill(name, 10) for name in terms])
    axes.set(xlim=(-0.5, len(terms) - 0.5), ylabel=label)
    if len(groups) > 1:
        axes.margins(y=0.25)  # room for the legend, which does not avoid the intervals
        axes.legend(fontsize=7, loc="upper center", ncols=2)
    if table["estimate"].isna().all():
        say(axes, "these answers give no estimate")


def say(axes: Axes, message: str) -> None:
    axes.text(0.5, 0.6, message, transform=axes.transAxes, ha="center", color="0.35")


def plot_gains(gains: pd.DataFrame, measure: str, by: str | None = None) -> Figure:
    """A table of `analysis.gains`, with a panel for each value of `by`."""
    groups = dict(list(gains.groupby(by, sort=False))) if by else {"": gains}
    figure, axes = panels(1, len(groups))
    for panel, (name, group) in zip(axes, groups.items(), strict=True):
        estimates(panel, group, "gain", measure)
        panel.set_title(f"Gain from earlier tasks{f': {name}' if by else ''}", loc="left")
    return figure
