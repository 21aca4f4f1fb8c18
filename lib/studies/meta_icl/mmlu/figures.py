"""Figure 9 of the appendix."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lib.studies.meta_icl import drawing
from lib.studies.meta_icl.design import UNRELATED
from lib.studies.meta_icl.mmlu import study
from lib.studies.meta_icl.mmlu.game import MATCHED, META, PLAIN
from lib.studies.meta_icl.mmlu.questions import LETTERS
from lib.studies.meta_icl.mmlu.subjects import STEM


def plot_accuracy(answers: pd.DataFrame) -> Figure:
    """Panels for each model. If other subjects were asked too, a first panel shows STEM alone."""
    is_stem = answers["category"] == STEM
    scope = STEM if is_stem.all() else "All subjects"
    shown = [(scope, study.BY_CHARACTER), (scope, study.BY_PROBABILITY)]
    if is_stem.any() and scope != STEM:
        shown.insert(0, (STEM, study.BY_CHARACTER))
    titles = [f"{subjects}, by {scoring}" for subjects, scoring in shown]
    figure, rows = drawing.model_rows(answers, [*titles, "Effects on accuracy"])
    for agent, (*curves, effects) in rows.items():
        own = answers[answers["agent"] == agent]
        for panel, (subjects, scoring) in zip(curves, shown, strict=True):
            scored = study.scored(own[own["category"] == STEM] if subjects == STEM else own)
            _draw_accuracy(panel, scored[scored["scoring"] == scoring])
        drawing.estimates(effects, study.effects(own), "term", "standardised effect", series="scoring")
    return figure


def _draw_accuracy(axes: Axes, scored: pd.DataFrame) -> None:
    for series, context in enumerate((PLAIN, UNRELATED, META, MATCHED)):
        drawing.curve(axes, scored[scored["context"] == context], "shots", "accuracy", context, series)
    axes.axhline(100 / len(LETTERS), color="0.3", linestyle=":", linewidth=1, label="guessing")
    drawing.finish(
        axes, "solved examples of the subject (shots)", "accuracy in %" + drawing.INTERVAL, -3, 103
    )


def plot_gains(answers: pd.DataFrame) -> Figure:
    """With the fewest shots, where a model has the most to learn about the format."""
    fewest = answers["shots"].min()
    gains = study.gains(answers[answers["shots"] == fewest])
    return drawing.plot_gains(gains, f"percentage points, with {fewest} shots", by="scoring")
