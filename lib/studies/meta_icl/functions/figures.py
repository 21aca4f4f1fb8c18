"""Figures 5 and 6 of the appendix."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.polynomial.polynomial import polyval

from lib.studies.meta_icl import drawing
from lib.studies.meta_icl.analysis import related
from lib.studies.meta_icl.functions import study
from lib.studies.meta_icl.functions.game import FAMILIES, NOISE_SD
from lib.studies.plots import panels

ERROR = "mean absolute error"


def plot_models(trials: pd.DataFrame) -> Figure:
    """Every agent's error by task, with a panel for each family (Figure 5)."""
    families = related(trials).groupby("family", sort=False)
    figure, axes = panels(1, len(families))
    for panel, (family, rows) in zip(axes, families, strict=True):
        for series, (agent, group) in enumerate(rows.groupby("agent", sort=False)):
            drawing.curve(panel, group, "task", "absolute_error", agent, series)
        drawing.finish(panel, "task", ERROR + drawing.INTERVAL, floor=0)
        panel.set_title(f"{family.capitalize()} functions", loc="left")
    return figure


def plot_family(trials: pd.DataFrame, priors: pd.DataFrame, family: str) -> Figure:
    """Four panels for each model (Figure 6, where the family is "quadratic")."""
    titles = ["The last task", "All tasks", "Effects on the error", "Prior before each task"]
    figure, rows = drawing.model_rows(trials, titles)
    figure.suptitle(f"{family.capitalize()} functions")
    trials, priors = trials[trials["family"] == family], priors[priors["family"] == family]
    if trials.empty:
        drawing.say(figure.axes[0], "this family was not run")
        return figure
    for agent, (*curves, effects, prior) in rows.items():
        drawing.learning_panels(curves, trials, agent, "absolute_error", ERROR)
        fitted = study.effects(trials[trials["agent"] == agent]).query("regression == 'trial + task'")
        drawing.estimates(effects, fitted, "term", "change in error per SD")
        _draw_prior(prior, priors[priors["agent"] == agent], family)
    return figure


def _draw_prior(axes: Axes, priors: pd.DataFrame, family: str) -> None:
    x, true = np.linspace(1, 100), FAMILIES[family]
    mean = polyval(x, true.mean)
    spread = 1.96 * np.sqrt(polyval(x**2, np.square(true.sd)) + NOISE_SD**2)
    axes.plot(x, mean, color="0.5", label="true mean, with 95% of tasks")
    axes.fill_between(x, mean - spread, mean + spread, color="0.5", alpha=0.15, linewidth=0)
    tasks = priors.groupby("task")
    for colour, (task, rows) in zip(sns.color_palette("Greens", len(tasks) + 1)[1:], tasks, strict=True):
        axes.plot(rows.groupby("x")["y"].median(), color=colour, marker=".", label=f"before task {task}")
    drawing.finish(axes, "x", "y (the model's median)")


def plot_gains(trials: pd.DataFrame) -> Figure:
    return drawing.plot_gains(study.gains(trials), "fall in absolute error", by="family")
