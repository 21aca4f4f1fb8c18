"""The paper's Figures 2 and 5, from the scored trials."""

import math

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lib.studies.plots import band, panels
from lib.studies.ridge import regrets


def plot_regret(trials: pd.DataFrame) -> Figure:
    """Figure 2: regret against k. A panel holds the methods that had the same targets."""
    sources = regrets.by_source(trials)
    columns = min(len(sources), 2)
    figure, grid = panels(math.ceil(len(sources) / columns), columns, size=(5.6, 4.8), sharey=True)
    baselines = list(trials.loc[trials["model"].isna(), "method"].unique())
    models = list(trials["model"].dropna().unique())
    for axes, own in zip(grid, sources, strict=False):
        for label, summary in regrets.by_k(own).groupby("label", sort=False):
            series = [*models, *baselines].index(label)
            if label in baselines:  # with bands of their own they would hide the models'
                summary = summary.assign(low=summary["mean"], high=summary["mean"])
            band(axes, summary, "k", label.split("/")[-1], series, linestyle="-" if label in models else "--")
        sizes = f"{own['support_set'].nunique()} support sets of {own['target'].nunique()} targets"
        _label(axes, own, f"{sizes}; a band is a model's 90% interval")
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.15), ncols=2, frameon=False)
    grid[0].set_ylim(0, max(axes.dataLim.y1 for axes in grid[: len(sources)]) * 1.05 or None)
    for axes in grid[len(sources) :]:
        axes.set_axis_off()
    return figure


def plot_temperatures(trials: pd.DataFrame) -> Figure:
    """Figure 5: a panel for each model, and a line for each temperature."""
    models = regrets.by_temperature(trials).groupby("label", sort=False)
    if len(varied := models.filter(lambda own: own["temperature"].nunique() > 1)):
        models = varied.groupby("label", sort=False)  # one temperature shows no more than Figure 2
    columns = 2 if len(models) == 4 else min(max(len(models), 1), 3)
    figure, grid = panels(math.ceil(len(models) / columns) or 1, columns, size=(6.0, 3.4), sharey=True)
    for axes, (model, summary) in zip(grid, models, strict=False):
        for series, (temperature, line) in enumerate(summary.groupby("temperature")):
            band(axes, line, "k", f"{temperature:g}", series)
        _label(axes, trials, model.split("/")[-1])
    for axes in grid[len(models) :]:
        axes.set_axis_off()
    if len(models):
        figure.suptitle("Mean and 90% interval over support sets")
        figure.legend(
            *grid[0].get_legend_handles_labels(),
            title="Temperature",
            loc="outside right center",
            frameon=False,
        )
    else:
        grid[0].set_title("No language model answered.")
    return figure


def _label(axes: Axes, trials: pd.DataFrame, title: str) -> None:
    ks = sorted(trials["k"].unique())
    axes.set_xscale("symlog", linthresh=1, linscale=0.3)
    axes.set_xticks(ks, labels=[str(k) for k in ks], fontsize=7.5)
    axes.minorticks_off()
    axes.set_ylim(bottom=0, auto=None)
    axes.set(xlabel="Solved tasks shown, k", ylabel="Regret in test error", title=title)
