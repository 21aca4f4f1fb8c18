"""The figures of 01_ridge_theory. Lines are the formula, and points or bars are simulation."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lib.studies.plots import MARKERS, PALETTE, panels


def plot_moments(moments: pd.DataFrame) -> Figure:
    figure, (left, right) = panels(1, 2)
    for axes, moment in ((left, "mean"), (right, "variance")):
        for colour, (label, rows) in zip(
            PALETTE, moments[moments["moment"] == moment].groupby("class"), strict=False
        ):
            axes.plot("penalty", "simulated", "o", data=rows, color=colour, label=f"Class {label}, simulated")
            axes.plot("penalty", "theory", data=rows, color=colour, label=f"Class {label}, formula")
            axes.plot(
                "penalty", "as_printed", ":", data=rows, color=colour, label=f"Class {label}, K_j as printed"
            )
        _along_penalty(axes, ylabel=f"Score {moment}")
    figure.legend(*left.get_legend_handles_labels(), loc="outside right center", frameon=False)
    return figure


def plot_shapes(shapes: pd.DataFrame) -> Figure:
    figure, (axes,) = panels(size=(6.4, 3.6))
    for colour, (label, rows) in zip(PALETTE, shapes.groupby("class"), strict=False):
        first = rows.iloc[0]
        name = f"Class {label}: skewness {first['skewness']:.2f}, excess kurtosis {first['kurtosis']:.2f}"
        width = rows["score"].diff().mean()
        axes.bar(rows["score"], rows["simulated"], width, color=colour, alpha=0.35, linewidth=0, label=name)
        axes.plot(rows["score"], rows["theory"], color=colour)
    axes.set(xlabel="Score of a test point", ylabel="Density")
    figure.legend(loc="outside upper center", frameon=False)
    return figure


def plot_thresholds(thresholds: pd.DataFrame) -> Figure:
    figure, (axes,) = panels(size=(6.4, 3.6))
    curve = thresholds.sort_values("threshold")
    axes.plot("threshold", "theory", data=curve, color=PALETTE[0], label="Formula")
    axes.plot("threshold", "simulated", "o", data=curve, color=PALETTE[0], markersize=3, label="Simulated")
    for colour, row in zip(PALETTE[1:], thresholds.dropna().itertuples(), strict=False):
        axes.axvline(
            row.threshold, color=colour, linestyle="--", label=f"{row.rule}: error {row.simulated:.4f}"
        )
    axes.set(xlabel="Threshold", ylabel="Balanced test error")
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    return figure


def plot_errors(errors: pd.DataFrame) -> Figure:
    balances = errors.groupby(["n1", "n2"], sort=False)
    figure, grid = panels(1, len(balances), size=(3.8, 3.4), sharey=True)
    for axes, ((n1, n2), table) in zip(grid, balances, strict=True):
        for series, (dimension, rows) in enumerate(table.groupby("dimension")):
            colour, marker = PALETTE[series % len(PALETTE)], MARKERS[series % len(MARKERS)]
            axes.plot(rows["penalty"], rows["theory"], color=colour)
            axes.plot(
                rows["penalty"],
                rows["simulated"],
                marker,
                color=colour,
                markersize=4,
                label=f"d = {dimension}",
            )
        _along_penalty(axes, title=f"Classes of {n1} and {n2}")
    grid[0].set_ylabel("Balanced test error")
    figure.legend(*grid[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    return figure


def plot_best_penalties(penalties: pd.DataFrame) -> Figure:
    figure, grid = panels(1, 2)
    titles = {"best_share": "Share of tasks where it is best", "regret": "Mean regret of always choosing it"}
    for axes, (column, title) in zip(grid, titles.items(), strict=True):
        axes.bar([f"{penalty:g}" for penalty in penalties["penalty"]], penalties[column])
        axes.set(xlabel="Penalty", ylabel=title)
    return figure


def _along_penalty(axes: Axes, **labels: str) -> None:
    axes.set(xscale="log", xlabel="Penalty", **labels)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.minorticks_off()
    axes.tick_params("x", labelrotation=45)
