"""Panels that the figures share. A language model has one colour for each context, and baselines are grey."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from lib.studies.meta_icl.analysis import LEVEL, means, related, shown_intervals
from lib.studies.meta_icl.design import NONE, RELATED, UNRELATED
from lib.studies.plots import PALETTE, panels

Range = tuple[float, float]
Style = tuple[str, tuple[float, ...], str]  # label, colour, marker

INTERVALS = f"Bars are {LEVEL:.0%} intervals over episodes."
MODEL_COLOUR, BASELINE_COLOUR = PALETTE[2], "0.35"
CONTEXT_STYLES: dict[str, Style] = {
    NONE: ("model, with no earlier task", PALETTE[0], "o"),
    UNRELATED: ("model, after unrelated tasks", PALETTE[1], "s"),
    RELATED: ("model, after related tasks", MODEL_COLOUR, "D"),
}
BASELINE_LINES = ("--^", ":x", "-.v")
NOTE: dict[str, Any] = {"color": "0.35", "size": 8, "va": "center", "backgroundcolor": "white", "zorder": 1.9}
NOT_NEGATIVE = (0.0, np.inf)
EFFECTS = {"trial": "a later\ntrial", "task": "a later\ntask", "similarity": "more similar\nearlier tasks"}
GAINS = {
    "total": "Total: related tasks against none",
    "format": "Format: unrelated against none",
    "learning": "Learning: related against unrelated",
}


def model_names(table: pd.DataFrame) -> list[str]:
    return list(table.loc[table["model"].notna(), "agent"].unique())


def model_rows(table: pd.DataFrame, widths: Mapping[str, float]) -> tuple[Figure, dict[str, Sequence[Axes]]]:
    """A row of panels for each language model. `widths` holds each panel's title and relative width."""
    agents = model_names(table)
    size = 11.5 / len(widths), 3.0 + 0.9 / len(agents)  # the title and the legend take 0.9 inches
    figure, axes = panels(len(agents), len(widths), size, sharey="col", width_ratios=[*widths.values()])
    rows = dict(zip(agents, axes.reshape(len(agents), -1), strict=True))
    for agent, row in rows.items():
        for letter, panel, title in zip("ABCD", row, widths, strict=False):
            panel.set_title(f"{agent if letter == 'A' else ''}\n{letter}. {title}", loc="left")
    return figure, rows


def finish(figure: Figure, question: str, intervals: str = INTERVALS) -> Figure:
    """Add the title, and one legend below all the panels."""
    figure.suptitle(f"{question} {intervals}", fontweight="bold")
    entries = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if entries:
        columns = min(len(entries), 4 if figure.get_figwidth() > 9 else 2)
        figure.legend(entries.values(), entries, loc="outside lower center", ncols=columns, frameon=False)
    return figure


def model_curves(
    axes: Axes, rows: pd.DataFrame, x: str, value: str, limits: Range, styles: Mapping[str, Style]
) -> None:
    """One model's mean along `x` in each context, with intervals cut to the `limits` of the measure."""
    contexts = [context for context in styles if context in set(rows["context"])]
    for index, context in enumerate(contexts):
        own, (label, colour, marker) = rows[rows["context"] == context], styles[context]
        summary = shown_intervals(means(own, value, [x]), "n").sort_values(x)
        # Side by side, so that the bars do not overlap.
        at = summary[x] + (0.12 if len(summary) < 7 else 0.2) * (index - (len(contexts) - 1) / 2)
        # A mean of the few replies that could be read says little, so the line does not pass through it.
        sparse = summary[x].map(own[value].isna().groupby(own[x]).mean()) > 0.5
        axes.plot(at, summary["mean"].mask(sparse), marker=marker, color=colour, markersize=4, label=label)
        axes.vlines(at, summary["low"].clip(*limits), summary["high"].clip(*limits), color=colour, lw=1)
        if (few := summary["mean"].where(sparse)).notna().any():
            axes.plot(at, few, marker, color=colour, markerfacecolor="white", markeredgewidth=1)
            axes.plot([], [], "o", color="0.5", mfc="white", mew=1, label="most replies here are unscored")
    unscored = rows[value].isna().sum()
    axes.set_xlabel(f"\n({unscored} of {len(rows)} replies are unscored)" if unscored else "")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def baseline_curves(axes: Axes, rows: pd.DataFrame, x: str, value: str) -> None:
    baselines = rows[rows["model"].isna()].groupby("agent", sort=False)
    for line, (agent, own) in zip(BASELINE_LINES, baselines, strict=False):
        mean = own.groupby(x)[value].mean()
        axes.plot(mean, line, color=BASELINE_COLOUR, lw=0.9, markersize=3.5, markeredgewidth=0.9, label=agent)


def label(axes: Axes, x: str, y: str) -> None:
    """Name the axes, keeping any count of unscored replies below them."""
    axes.set(xlabel=x + axes.get_xlabel(), ylabel=y)


def by_trial(axes: Axes, own: pd.DataFrame, value: str, measure: str, limits: Range = NOT_NEGATIVE) -> None:
    """One model's last task, trial by trial, in each context."""
    last = own[own["task"] == own["task"].max()]
    model_curves(axes, last, "trial", value, limits, CONTEXT_STYLES)
    label(axes, "Trial of the last task", measure)


def by_task(axes: Axes, trials: pd.DataFrame, agent: str, value: str, measure: str) -> None:
    """One model and the baselines, task by task."""
    rows = related(trials)
    model_curves(axes, rows[rows["agent"] == agent], "task", value, NOT_NEGATIVE, CONTEXT_STYLES)
    baseline_curves(axes, rows, "task", value)
    label(axes, "Task of the episode", measure)


def effects(axes: Axes, table: pd.DataFrame, measure: str, names: Mapping[str, str] = EFFECTS) -> None:
    """One model's regression coefficients."""
    at = np.arange(len(table))
    axes.vlines(at, table["low"], table["high"], color=MODEL_COLOUR)
    axes.plot(at, table["estimate"], "D", color=MODEL_COLOUR, markersize=5)
    axes.axhline(0, color="0.2", linewidth=0.8)
    axes.set_xticks(at, table["term"].map(names))
    axes.set(xlim=(-0.5, len(table) - 0.5), ylabel=measure)
    if table["low"].isna().all():
        axes.set_xlabel("(no interval: too few\ndistinct answers)")


def plot_estimates(
    question: str, tables: Mapping[str, pd.DataFrame], column: str, titles: Mapping[str, str]
) -> Figure:
    """Every agent's estimate, with a row of panels for each table and a panel for each value of `column`.

    A table's key says what its estimates measure.
    """
    height = 1.2 + 0.25 * max(table["agent"].nunique() for table in tables.values())
    figure, grid = panels(len(tables), len(titles), (10.5 / len(titles), height + 0.4 / len(tables)))
    for row, (measure, table) in zip(grid.reshape(len(tables), -1), tables.items(), strict=True):
        for axes, (value, title) in zip(row, titles.items(), strict=True):
            _draw_estimates(axes, table[table[column] == value])
            axes.set_title(title if axes in grid[: len(titles)] else "", loc="left")
            axes.tick_params(labelleft=axes is row[0])
        row[len(row) // 2].set_xlabel(measure)
    return finish(figure, question)


def _draw_estimates(axes: Axes, table: pd.DataFrame) -> None:
    for at, row in enumerate(shown_intervals(table).itertuples()):
        colour, marker = (MODEL_COLOUR, "D") if pd.notna(row.model) else (BASELINE_COLOUR, "o")
        axes.hlines(at, row.low, row.high, color=colour)
        axes.plot(row.estimate, at, marker, color=colour, markersize=5)
        if np.isnan(row.low):
            lack = "no estimate" if np.isnan(row.estimate) else "no interval"
            axes.annotate(lack, (0.04, at), xycoords=axes.get_yaxis_transform(), **NOTE)
    axes.axvline(0, color="0.2", linewidth=0.8, zorder=1.8)
    axes.set_yticks(np.arange(len(table)), table["agent"])
    axes.set_ylim(max(len(table), 1) - 0.5, -0.5)
    axes.xaxis.set_major_locator(MaxNLocator(5))


def plot_gains(gains: Mapping[str, pd.DataFrame]) -> Figure:
    """Tables of `analysis.gains`, each under the name of what it measures."""
    figure = plot_estimates("Do earlier tasks help? Right of zero, they do.", gains, "gain", GAINS)
    for row in np.array(figure.axes).reshape(len(gains), -1):  # the parts add up, so they share a scale
        ends = [end for axes in row for end in axes.get_xlim()]
        for axes in row:
            axes.set_xlim(min(ends), max(ends))
    return figure
