"""The bandit's figures."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats

from lib.studies.meta_icl import drawing
from lib.studies.meta_icl.bandit import study
from lib.studies.meta_icl.bandit.game import TRUE_PAYOUTS
from lib.studies.plots import PALETTE, panels


def plot_regrets(trials: pd.DataFrame, priors: pd.DataFrame) -> Figure:
    """Four panels for each model."""
    titles = ["The last task", "All tasks", "Effects on regret", "Prior before each task"]
    figure, rows = drawing.model_rows(trials, titles)
    for agent, (*curves, effects, prior) in rows.items():
        drawing.learning_panels(curves, trials, agent, "regret", "mean regret")
        fitted = study.effects(trials[trials["agent"] == agent]).query("regression == 'trial + task'")
        drawing.estimates(effects, fitted, "term", "standardised effect")
        _draw_prior(prior, priors[priors["agent"] == agent])
    return figure


def _draw_prior(axes: Axes, priors: pd.DataFrame) -> None:
    """Quartiles, since one wild answer would swamp a mean."""
    low, high = stats.norm.interval(0.5, TRUE_PAYOUTS.mean, np.sqrt(TRUE_PAYOUTS.variance))
    axes.axhspan(low, high, color="0.5", alpha=0.2, linewidth=0, label="true means, middle half")
    answers = priors.groupby("task")["expected_payout"]
    median = answers.median()
    axes.vlines(
        median.index, answers.quantile(0.25), answers.quantile(0.75), color=PALETTE[drawing.MODEL_SERIES]
    )
    axes.plot(median, "o", color=PALETTE[drawing.MODEL_SERIES], label="the model: median, middle half")
    drawing.finish(axes, "task", "expected average payout")


def plot_strategies(trials: pd.DataFrame) -> Figure:
    figure, (axes,) = panels(size=(7.5, 4.2))
    drawing.estimates(axes, study.strategies(trials), "term", "probit weight")
    terms = "V: difference of the means. RU: of the uncertainties. V/TU: V over the total uncertainty"
    axes.set_title(f"What the choices depend on\n{terms}", loc="left")
    return figure


def plot_gains(trials: pd.DataFrame) -> Figure:
    return drawing.plot_gains(study.gains(trials), "fall in regret")
