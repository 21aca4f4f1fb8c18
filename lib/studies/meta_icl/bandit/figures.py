"""The bandit's figures."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats

from lib.studies.meta_icl import drawing
from lib.studies.meta_icl.bandit import study
from lib.studies.meta_icl.bandit.game import TRUE_PAYOUTS

REGRET = "Mean regret (dollars a round)"
FEATURES = {
    "V": "Difference of the estimated means (V)",
    "RU": "Difference of their uncertainties (RU)",
    "V/TU": "V over the total uncertainty (V/TU)",
}


def plot_regrets(trials: pd.DataFrame, priors: pd.DataFrame) -> Figure:
    """Four panels for each model."""
    widths = {"Within the last task": 6, "From task to task": 3, "Effects": 2, "The model's prior": 3}
    figure, rows = drawing.model_rows(trials, widths)
    for agent, (within, across, effects, prior) in rows.items():
        own = trials[trials["agent"] == agent]
        drawing.by_trial(within, own, "regret", REGRET)
        drawing.baseline_curves(within, trials[trials["task"] == own["task"].max()], "trial", "regret")
        drawing.by_task(across, trials, agent, "regret", REGRET)
        fitted = study.effects(own).query("regression == 'trial + task'")
        drawing.effects(effects, fitted, "Change in regret (in SDs)\nper SD of the predictor")
        _draw_prior(prior, priors[priors["agent"] == agent])
    intervals = drawing.INTERVALS.replace("Bars", "Bars in A to C")
    return drawing.finish(figure, "Do earlier casinos help in a new one?", intervals)


def _draw_prior(axes: Axes, priors: pd.DataFrame) -> None:
    """Quartiles, since one outlier would swamp a mean."""
    low, high = stats.norm.interval(0.5, TRUE_PAYOUTS.mean, np.sqrt(TRUE_PAYOUTS.variance))
    axes.axhspan(low, high, color="0.85", zorder=0, label="true mean payouts, between quartiles")
    answers = priors.groupby("task")["expected_payout"]
    median = answers.median()
    axes.vlines(median.index, answers.quantile(0.25), answers.quantile(0.75), color=drawing.MODEL_COLOUR)
    axes.plot(median, "o", color=drawing.MODEL_COLOUR, label="model's guesses: median and quartiles")
    axes.set(xlabel="Before task", ylabel="Mean payout (dollars)", xticks=median.index)


def plot_strategies(trials: pd.DataFrame) -> Figure:
    weights = study.strategies(trials)
    is_change = weights["term"].str.endswith(" x task")
    weights["term"] = weights["term"].str.removesuffix(" x task")
    tables = {
        "Probit weight: right of zero, the feature draws the agent to a machine": weights[~is_change],
        "Change in that weight per SD of the task number": weights[is_change],
    }
    return drawing.plot_estimates("What do the choices depend on?", tables, "term", FEATURES)


def plot_gains(trials: pd.DataFrame) -> Figure:
    return drawing.plot_gains({"Fall in the last task's regret (dollars a round)": study.gains(trials)})
