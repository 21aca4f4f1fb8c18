"""The paper's Figures 2 and 5, from the table 02_qwen_sweep/trials."""

import math

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lib.studies.plots import band, panels
from lib.studies.ridge import regrets


def plot_regret(trials: pd.DataFrame) -> Figure:
    """Figure 2: every method's regret against k. Models are solid lines, and baselines dashed."""
    figure, (axes,) = panels(size=(8.0, 4.2))
    models = set(trials["model"].dropna())
    for series, (label, summary) in enumerate(regrets.by_k(trials).groupby("label", sort=False)):
        band(axes, summary, "k", label.split("/")[-1], series, linestyle="-" if label in models else "--")
    _label(axes, trials, f"Mean and 90% interval over {trials['support_set'].nunique()} support sets")
    figure.legend(loc="outside right center", frameon=False)
    return figure


def plot_temperatures(trials: pd.DataFrame) -> Figure:
    """Figure 5: a panel for each model, and a line for each temperature."""
    models = regrets.by_temperature(trials).groupby("label", sort=False)
    columns = 2 if len(models) == 4 else min(max(len(models), 1), 3)
    figure, grid = panels(math.ceil(len(models) / columns) or 1, columns, size=(6.0, 3.4), sharey=True)
    for axes, (model, summary) in zip(grid, models, strict=False):
        for series, (temperature, line) in enumerate(summary.groupby("temperature")):
            band(axes, line, "k", f"{temperature:g}", series)
        _label(axes, trials, model.split("/")[-1])
    for axes in grid[len(models) :]:
        axes.set_axis_off()
    if len(models):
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
