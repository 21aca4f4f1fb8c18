"""The paper's Figures 2 and 5, from the scored trials. Each model has its own panel."""

import math
from collections.abc import Sequence

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lib.studies.plots import MARKERS, PALETTE, panels
from lib.studies.ridge import regrets

BASELINES = {
    "Best constant": ("0.1", ":"),
    "Geometric mean": (PALETTE[1], "--s"),
    "Logistic regression": (PALETTE[4], "--^"),
    "Gaussian process": (PALETTE[2], "--v"),
}


def plot_regret(trials: pd.DataFrame) -> Figure:
    """Figure 2: a model's regret against k, beside the baselines on the same targets."""
    shown = [
        (model, own, regrets.by_k(own))
        for own in regrets.by_source(trials)
        for model in list(own["model"].dropna().unique()) or ["No language model"]
    ]
    figure, grid = _panels(len(shown))
    positions = _positions(trials)
    for axes, (model, own, summary) in zip(grid, shown, strict=True):
        line = summary[summary["label"] == model].sort_values("k")
        at = line["k"].map(positions)
        axes.plot(at, line["mean"], "-o", color=PALETTE[0], linewidth=2.2, zorder=3, label="Language model")
        axes.fill_between(at, line["low"].clip(0), line["high"], color=PALETTE[0], alpha=0.15, linewidth=0)
        for name, (colour, style) in BASELINES.items():
            if len(line := summary[summary["label"] == name].sort_values("k")):
                axes.plot(line["k"].map(positions), line["mean"], style, color=colour, ms=3.5, label=name)
        sizes = f"{own['support_set'].nunique()} support sets of {own['target'].nunique()} targets"
        _label(axes, positions, f"{model.split('/')[-1]}\n{sizes}")
    return _finish(figure, "Does regret fall with more solved tasks? The band is the model's 90% interval.")


def plot_temperatures(trials: pd.DataFrame) -> Figure:
    """Figure 5: at each k, a point and a bar for each temperature."""
    models = regrets.by_temperature(trials).groupby("label", sort=False)
    if len(varied := models.filter(lambda own: own["temperature"].nunique() > 1)):
        models = varied.groupby("label", sort=False)  # one temperature shows no more than Figure 2
    figure, grid = _panels(len(models) or 1)
    if not len(models):
        return _finish(figure, "No language model answered.")
    positions = _positions(trials)
    for axes, (model, summary) in zip(grid, models, strict=True):
        lines = summary.sort_values("k").groupby("temperature")
        colours = sns.color_palette("flare_r", len(lines))
        for index, (temperature, line) in enumerate(lines):
            at = line["k"].map(positions) + 0.7 * ((index + 0.5) / len(lines) - 0.5)
            style = {"color": colours[index], "linewidth": 0.9}
            marker = MARKERS[index % len(MARKERS)]
            axes.plot(at, line["mean"], marker, ms=3.5, label=f"Temperature {temperature:g}", **style)
            axes.vlines(at, line["low"].clip(0), line["high"], **style)
        _label(axes, positions, model.split("/")[-1])
        axes.grid(False, axis="x")
    return _finish(figure, "Does the temperature matter? Bars are 90% intervals over support sets.")


def _panels(count: int) -> tuple[Figure, Sequence[Axes]]:
    columns = 2 if count == 4 else min(count, 3)
    width = {1: 8.0, 2: 5.0, 3: 4.0}[columns]
    figure, grid = panels(math.ceil(count / columns), columns, size=(width, 3.8), sharey=True)
    for axes in grid[count:]:
        axes.remove()
    for axes in grid[:count:columns]:
        axes.set_ylabel("Mean regret (extra share of\ntest points misclassified)")
    return figure, grid[:count]


def _positions(trials: pd.DataFrame) -> dict[int, int]:
    """The values of k are spaced evenly, which leaves room for bars at each."""
    return {k: position for position, k in enumerate(sorted(trials["k"].unique()))}


def _label(axes: Axes, positions: dict[int, int], title: str) -> None:
    axes.set_xticks(list(positions.values()), labels=[str(k) for k in positions])
    axes.set_xlabel("Solved tasks in the prompt, k (not to scale)")
    axes.set_title(title, loc="left")


def _finish(figure: Figure, title: str) -> Figure:
    figure.suptitle(title, fontweight="bold")
    figure.axes[0].set_ylim(bottom=0)
    handles, labels = figure.axes[0].get_legend_handles_labels()
    if handles:
        figure.legend(handles, labels, loc="outside lower center", ncols=5, frameon=False)
    return figure
