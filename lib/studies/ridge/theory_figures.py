"""The figures of 01_ridge_theory. Lines are the formula, and points or bars are simulation."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lib.studies.plots import MARKERS, PALETTE, panels

CLASSES = {1: (PALETTE[0], "o"), 2: (PALETTE[1], "s")}
ERROR = "Test error\n(mean share of a class misclassified)"


def plot_classifier(points: Sequence[np.ndarray], weights: np.ndarray, threshold: float) -> Figure:
    """A two-dimensional training set, and the line on which the score equals the threshold."""
    figure, (axes,) = panels(size=(5.0, 4.2))
    for (label, (colour, marker)), own in zip(CLASSES.items(), points, strict=True):
        axes.plot(*own.T, marker, color=colour, markersize=4, label=f"Class {label}")
    nearest = weights * threshold / (weights @ weights)
    axes.axline(nearest, nearest + weights[::-1] * [1, -1], color="0.1", label="Decision boundary")
    axes.set(xlabel="First feature", ylabel="Second feature")
    return _finish(figure, "One training set, and its ridge classifier", 3)


def plot_moments(moments: pd.DataFrame) -> Figure:
    figure, grid = panels(1, 2, size=(4.6, 4.0))
    for axes, moment in zip(grid, ("mean", "variance"), strict=True):
        for label, rows in moments[moments["moment"] == moment].groupby("class"):
            colour, marker = CLASSES[label]
            forms = {"simulated": marker, "theory": "-", "as_printed": ":"}
            names = ("simulated", "our formula", "formula as printed")
            for (column, style), name in zip(forms.items(), names, strict=True):
                axes.plot(rows["penalty"], rows[column], style, color=colour, label=f"Class {label}, {name}")
        _along_penalty(axes, ylabel=f"{moment.capitalize()} of the score")
    return _finish(figure, "Which form of the formula follows the simulation?", 2)


def plot_shapes(shapes: pd.DataFrame) -> Figure:
    figure, (axes,) = panels(size=(6.4, 4.0))
    for label, rows in shapes.groupby("class"):
        first, colour = rows.iloc[0], CLASSES[label][0]
        name = f"Class {label}: skewness {first['skewness']:z.2f}, excess kurtosis {first['kurtosis']:z.2f}"
        width = rows["score"].diff().mean()
        axes.bar(rows["score"], rows["simulated"], width, color=colour, alpha=0.35, linewidth=0, label=name)
        axes.plot(rows["score"], rows["theory"], color=colour)
    axes.set(xlabel="Score of a test point", ylabel="Density")
    return _finish(figure, "Are the scores (bars) the formula's Gaussians (lines)?", 1)


def plot_thresholds(thresholds: pd.DataFrame) -> Figure:
    figure, (axes,) = panels(size=(6.4, 4.0))
    curve = thresholds.sort_values("threshold")
    axes.plot("threshold", "theory", data=curve, color="0.1", label="Formula")
    axes.plot("threshold", "simulated", "o", data=curve, color="0.1", markersize=3, label="Simulated")
    rules = thresholds.dropna(subset="rule").itertuples()
    for colour, style, row in zip((PALETTE[2], PALETTE[4]), ("--", ":"), rules, strict=True):
        name = f"{row.rule}: error {row.simulated:.4f}"
        axes.axvline(row.threshold, color=colour, linestyle=style, linewidth=1.8, label=name)
    axes.set(xlabel="Threshold on the score", ylabel=ERROR)
    return _finish(figure, "Which threshold has the least error?", 2)


def plot_errors(errors: pd.DataFrame) -> Figure:
    balances = errors.groupby(["n1", "n2"], sort=False)
    figure, grid = panels(1, len(balances), size=(max(3.6, 8 / len(balances)), 4.0), sharey=True)
    colours = sns.color_palette("flare", errors["dimension"].nunique())
    for axes, ((n1, n2), table) in zip(grid, balances, strict=True):
        for index, (dimension, rows) in enumerate(table.groupby("dimension")):
            style, marker = {"color": colours[index], "markersize": 4}, MARKERS[index % len(MARKERS)]
            axes.plot(rows["penalty"], rows["theory"], **style)
            axes.plot(rows["penalty"], rows["simulated"], marker, label=f"{dimension} dimensions", **style)
        _along_penalty(axes, title=f"Classes of {n1} and {n2} points")
    grid[0].set_ylabel(ERROR)
    return _finish(figure, "Does the formula (lines) match trained classifiers (points)?", 5)


def plot_best_penalties(penalties: pd.DataFrame) -> Figure:
    figure, (shares, regrets) = panels(1, 2)
    names = [f"{penalty:g}" for penalty in penalties["penalty"]]
    shares.bar(names, 100 * penalties["best_share"], color="0.45")
    shares.set(xlabel="Penalty λ", ylabel="Tasks on which it is the best (%)")
    regrets.bar(names, penalties["regret"], color="0.45")
    regrets.set(xlabel="Penalty λ", ylabel="Mean regret of always choosing it")
    figure.suptitle("Does one penalty suit every task?", fontweight="bold")
    return figure


def _along_penalty(axes: Axes, **labels: str) -> None:
    axes.set(xscale="log", xlabel="Penalty λ (log scale)", **labels)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.minorticks_off()
    axes.tick_params("x", labelrotation=45)


def _finish(figure: Figure, title: str, columns: int) -> Figure:
    figure.suptitle(title, fontweight="bold")
    entries = figure.axes[0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside lower center", ncols=columns, frameon=False)
    return figure
