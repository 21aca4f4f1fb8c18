"""Figures 5 and 6 of the appendix."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.polynomial.polynomial import polyval

from lib.studies.meta_icl import drawing
from lib.studies.meta_icl.functions import study
from lib.studies.meta_icl.functions.game import FAMILIES, NOISE_SD
from lib.studies.plots import panels

ERROR = "Mean absolute error in y"


def plot_models(trials: pd.DataFrame) -> Figure:
    """Figure 5: the error by task, with a row of panels for each model and a column for each family."""
    agents, families = drawing.model_names(trials), trials.groupby("family", sort=False)
    figure, grid = panels(len(agents), len(families), (9.5 / len(families), 3.2), sharey="col")
    for agent, row in zip(agents, grid.reshape(len(agents), -1), strict=True):
        for axes, (family, rows) in zip(row, families, strict=True):
            _draw_tasks(axes, rows, agent)
            axes.set_title(f"{agent}, {family} functions", loc="left")
    return drawing.finish(figure, "Does the error fall from task to task?")


def plot_family(trials: pd.DataFrame, priors: pd.DataFrame, family: str) -> Figure:
    """Four panels for each model (Figure 6, where the family is "quadratic")."""
    widths = {"Within the last task": 3, "From task to task": 3, "Effects": 2, "The model's prior": 3}
    figure, rows = drawing.model_rows(trials, widths)
    trials, priors = trials[trials["family"] == family], priors[priors["family"] == family]
    if trials.empty:
        return drawing.finish(figure, f"The {family} functions were not run.", "")
    for agent, (within, across, effects, prior) in rows.items():
        own = trials[trials["agent"] == agent]
        drawing.by_trial(within, own, "absolute_error", ERROR)
        _draw_tasks(across, trials, agent)
        fitted = study.effects(own).query("regression == 'trial + task'")
        drawing.effects(effects, fitted, "Change in error\nper SD of the predictor")
        _draw_prior(prior, priors[priors["agent"] == agent], family)
    return drawing.finish(figure, f"Do earlier {family} functions help with a new one?")


def _draw_tasks(axes: Axes, trials: pd.DataFrame, agent: str) -> None:
    """The scale is logarithmic, since the baselines' errors differ a hundredfold."""
    drawing.by_task(axes, trials, agent, "absolute_error", f"{ERROR}\n(log scale)")
    axes.set_yscale("log", subs=[])
    axes.set_yticks([tick for power in range(7) for tick in (10**power, 3 * 10**power)], minor=False)
    axes.yaxis.set_major_formatter("{x:g}")
    errors = trials.groupby(["agent", "context", "task"])["absolute_error"].mean()
    axes.set_ylim(errors.min() / 1.5, errors.max() * 2)


def _draw_prior(axes: Axes, priors: pd.DataFrame, family: str) -> None:
    x, true = np.linspace(1, 100), FAMILIES[family]
    mean = polyval(x, true.mean)
    spread = 1.96 * np.sqrt(polyval(x**2, np.square(true.sd)) + NOISE_SD**2)
    axes.fill_between(x, mean - spread, mean + spread, color="0.85", label="95% of true functions")
    ends = priors[priors["task"].isin([1, priors["task"].max()])].groupby("task")
    for line, (task, rows) in zip((":", "-"), ends, strict=False):
        median = rows.groupby("x")["y"].median()
        axes.plot(median, line, color=drawing.MODEL_COLOUR, lw=1.8, label=f"invented before task {task}")
    axes.set(xlabel="x", ylabel="y (median over episodes)")


def plot_gains(trials: pd.DataFrame) -> Figure:
    families = study.gains(trials).groupby("family", sort=False)
    return drawing.plot_gains(
        {
            f"{name.capitalize()} functions: fall in the last task's absolute error": own
            for name, own in families
        }
    )
