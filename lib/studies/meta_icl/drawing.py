"""Panels that the experiments' figures share."""

import textwrap
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from lib.studies.meta_icl.analysis import LEVEL, means, related
from lib.studies.meta_icl.design import NONE, RELATED, UNRELATED
from lib.studies.plots import MARKERS, PALETTE, panels

CONTEXT_LABELS = {NONE: "no earlier task", UNRELATED: "after unrelated tasks", RELATED: "after related tasks"}
INTERVAL = f"\n(bars: {LEVEL:.0%} intervals)"
MODEL_SERIES = 2  # a model after related tasks has this colour in every panel
PANEL = (3.9, 3.6)


def _colour_and_marker(series: int) -> tuple[tuple[float, ...], str]:
    return PALETTE[series % len(PALETTE)], MARKERS[series % len(MARKERS)]


def model_rows(table: pd.DataFrame, titles: Sequence[str]) -> tuple[Figure, dict[str, Sequence[Axes]]]:
    """A figure with titled panels for each language model. Four in a line would be too small to read."""
    agents = table.loc[table["model"].notna(), "agent"].unique()
    lines = 2 if len(titles) == 4 else 1
    figure, axes = panels(len(agents) * lines, len(titles) // lines, PANEL if lines == 1 else (4.8, 3.8))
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
        summary = means(rows, value, [x]).sort_values(x)
        place = summary[x] + 0.07 * (series - MODEL_SERIES)  # side by side, so that equal curves stay apart
        colour, marker = _colour_and_marker(series)
        axes.plot(place, summary["mean"], marker + style, color=colour, markersize=4, label=label + unscored)
        axes.vlines(place, summary["low"], summary["high"], color=colour, alpha=0.5, linewidth=1)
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


def learning_panels(axes: Sequence[Axes], trials: pd.DataFrame, agent: str, value: str, label: str) -> None:
    """A model and the baselines, in two panels: the last task by trial, and then all tasks."""
    own = trials[trials["agent"] == agent]
    context_curves(axes[0], own, value)
    baseline_curves(axes[0], related(trials[trials["task"] == own["task"].max()]), "trial", value)
    curve(axes[1], related(own), "task", value, "the model", MODEL_SERIES)
    baseline_curves(axes[1], related(trials), "task", value)
    for panel, x in zip(axes, ("trial", "task"), strict=False):
        finish(panel, x, label + INTERVAL, floor=0)


def finish(axes: Axes, x: str, y: str, floor: float = -np.inf, ceiling: float = np.inf) -> None:
    """Label a panel of curves over whole numbers, whose measure lies between `floor` and `ceiling`."""
    axes.set(xlabel=x, ylabel=y, ylim=np.clip(axes.get_ylim(), floor, ceiling))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    _legend_below(axes)


def _legend_below(axes: Axes) -> None:
    axes.legend(fontsize=7, loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=2, frameon=False)


def estimates(axes: Axes, table: pd.DataFrame, term: str, label: str, series: str = "agent") -> None:
    """Each `term`'s estimate with its interval, and a colour for each value of `series`."""
    terms = list(table[term].unique())
    groups = table.groupby(series, sort=False)
    for index, (name, group) in enumerate(groups):
        x = group[term].map(terms.index) + 0.6 * ((index + 0.5) / len(groups) - 0.5)
        colour, marker = _colour_and_marker(index if len(groups) > 1 else MODEL_SERIES)
        axes.vlines(x, group["low"], group["high"], color=colour)
        suffix = "" if group["estimate"].notna().any() else " (no estimate)"
        axes.plot(x, group["estimate"], marker, color=colour, markersize=5, label=f"{name}{suffix}")
    axes.axhline(0, color="0.3", linewidth=0.8)
    axes.set_xticks(np.arange(len(terms)), [textwrap.fill(name, 10) for name in terms])
    axes.set(xlim=(-0.5, len(terms) - 0.5), ylabel=label + INTERVAL)
    if len(groups) > 1:
        _legend_below(axes)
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
