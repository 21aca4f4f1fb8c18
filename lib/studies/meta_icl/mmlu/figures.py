"""Figure 9 of the appendix."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lib.studies.meta_icl import drawing
from lib.studies.meta_icl.design import NONE, RELATED, UNRELATED
from lib.studies.meta_icl.mmlu import study
from lib.studies.meta_icl.mmlu.game import MATCHED, META, PLAIN
from lib.studies.meta_icl.mmlu.questions import LETTERS
from lib.studies.meta_icl.mmlu.subjects import STEM
from lib.studies.plots import PALETTE

STYLES: dict[str, drawing.Style] = {
    PLAIN: ("no earlier quiz (plain)", *drawing.CONTEXT_STYLES[NONE][1:]),
    UNRELATED: ("after unrelated subjects", *drawing.CONTEXT_STYLES[UNRELATED][1:]),
    META: ("after related subjects (meta)", *drawing.CONTEXT_STYLES[RELATED][1:]),
    MATCHED: ("after more of the same subject (matched)", PALETTE[4], "^"),
}
EFFECTS = {"trial": "more\nshots", "similarity": "more similar\nearlier subjects"}


def plot_accuracy(answers: pd.DataFrame) -> Figure:
    """Panels for each model. If other subjects were asked too, a first panel shows STEM alone."""
    is_stem = answers["category"] == STEM
    scope = STEM if is_stem.all() else "All subjects"
    shown = [(scope, study.BY_CHARACTER), (scope, study.BY_PROBABILITY)]
    if is_stem.any() and scope != STEM:
        shown.insert(0, (STEM, study.BY_CHARACTER))
    widths = {f"{subjects}, scored by {scoring}": 3 for subjects, scoring in shown}
    figure, rows = drawing.model_rows(answers, widths | {f"Effects, by {study.BY_CHARACTER}": 2})
    for agent, (*curves, effects) in rows.items():
        own = answers[answers["agent"] == agent]
        for panel, (subjects, scoring) in zip(curves, shown, strict=True):
            scored = study.scored(own[own["category"] == STEM] if subjects == STEM else own)
            _draw_accuracy(panel, scored[scored["scoring"] == scoring])
        fitted = study.effects(own).query(f"scoring == '{study.BY_CHARACTER}'")
        drawing.effects(effects, fitted, "Change in accuracy (in SDs)\nper SD of the predictor", EFFECTS)
    curves = [axes for row in rows.values() for axes in row[:-1]]
    ends = [end for axes in curves for end in axes.get_ylim()]
    for axes in curves:
        axes.set_ylim(min(ends), max(ends))
    intervals = drawing.INTERVALS.replace("episodes", "questions")
    return drawing.finish(figure, "Do quizzes on other subjects help?", intervals)


def _draw_accuracy(axes: Axes, scored: pd.DataFrame) -> None:
    drawing.model_curves(axes, scored, "shots", "accuracy", (0, 100), STYLES)
    axes.axhline(100 / len(LETTERS), color=drawing.BASELINE_COLOUR, linestyle=":", label="random guessing")
    drawing.label(axes, "Shots: solved examples of the subject", "Accuracy (%)")


def plot_gains(answers: pd.DataFrame) -> Figure:
    """With the fewest shots, where a model has the most to learn about the format."""
    fewest = answers["shots"].min()
    gains = study.gains(answers[answers["shots"] == fewest]).groupby("scoring", sort=False)
    return drawing.plot_gains(
        {f"Rise in accuracy by {name}, with {fewest} shots (percentage points)": own for name, own in gains}
    )
