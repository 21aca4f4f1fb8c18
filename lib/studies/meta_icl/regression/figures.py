"""Figure 8 of the appendix."""

import pandas as pd
from matplotlib.figure import Figure

from lib.studies.meta_icl import drawing
from lib.studies.meta_icl.regression import study
from lib.studies.meta_icl.regression.game import ERROR_CAP


def plot_errors(trials: pd.DataFrame) -> Figure:
    """A row of three panels for each model."""
    widths = {"Error": 4, "Extreme predictions": 3, "Effects": 2}
    figure, rows = drawing.model_rows(trials, widths)
    for agent, (errors, extremes, effects) in rows.items():
        own = study.with_extremes(trials[trials["agent"] == agent])
        drawing.by_trial(
            errors, own, "capped_error", "Mean absolute error\n(each capped at 2)", (0, ERROR_CAP)
        )
        drawing.baseline_curves(errors, trials, "trial", "capped_error")
        drawing.by_trial(extremes, own, "extreme_percent", "Share at or beyond ±1 (%)", (0, 100))
        drawing.effects(
            effects, study.effects(own), "Change in squared error (in SDs)\nper SD of the predictor"
        )
    return drawing.finish(figure, "Do other tables help to predict a new one?")


def plot_gains(trials: pd.DataFrame) -> Figure:
    return drawing.plot_gains({"Fall in the capped absolute error": study.gains(trials)})
