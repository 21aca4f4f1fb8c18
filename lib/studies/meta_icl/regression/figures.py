"""Figure 8 of the appendix."""

import pandas as pd
from matplotlib.figure import Figure

from lib.studies.meta_icl import drawing
from lib.studies.meta_icl.regression import study
from lib.studies.meta_icl.regression.game import ERROR_CAP


def plot_errors(trials: pd.DataFrame) -> Figure:
    """A row of three panels for each model."""
    figure, rows = drawing.model_rows(
        trials, ["Error", "Extreme predictions", "Effects on the squared error"]
    )
    for agent, (errors, extremes, effects) in rows.items():
        own = trials[trials["agent"] == agent]
        drawing.context_curves(errors, own, "capped_error")
        drawing.baseline_curves(errors, trials, "trial", "capped_error")
        drawing.finish(errors, "trial", "mean capped absolute error" + drawing.INTERVAL, 0, ERROR_CAP)
        drawing.context_curves(extremes, study.with_extremes(own), "extreme_percent")
        drawing.finish(extremes, "trial", "% at or beyond ±1" + drawing.INTERVAL, -3, 103)
        drawing.estimates(effects, study.effects(own), "term", "standardised effect")
    return figure


def plot_gains(trials: pd.DataFrame) -> Figure:
    return drawing.plot_gains(study.gains(trials), "fall in capped absolute error")
