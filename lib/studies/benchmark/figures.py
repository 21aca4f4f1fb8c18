"""The paper's Figures 3 and 4, and two that it lacks."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from lib.studies.benchmark import results
from lib.studies.benchmark.results import PAPER_METHODS, REFERENCE, Measure
from lib.studies.plots import MARKERS, PALETTE, panels

# The means of the paper's Tables 1 and 4, and the margins of their 90% intervals.
PUBLISHED = {
    REFERENCE: (77.72, 0.2),
    "Meta-Informed": (72.69, 0.2),
    "Zero-Shot": (70.39, 0.2),
    "Context-Random": (70.02, 0.3),
    "Random-Hyperopt": (65.7, 1.1),
    "MaxUCB-Hyperopt": (62.86, 1.2),
    "LGBM-Hyperopt": (61.8, 1.1),
}
EFFICIENCY_METHODS = ("Meta-Informed", "Zero-Shot", "Random-Hyperopt", "MaxUCB-Hyperopt")


def comparison(scores: pd.DataFrame) -> Figure:
    """Figure 3: each method's mean over tasks."""
    scores = results.at_equal_budget(scores)
    measures, height = results.measures(scores), 1.2 + 0.27 * scores["method"].nunique()
    figure, axes = panels(1, len(measures), (4.8, height))
    for panel, measure in zip(axes, measures, strict=True):
        summary = results.over_tasks(scores, measure)
        _dots(panel, summary, "method", "mean")
        panel.set(
            xlabel=measure.label, title=f"Mean of {summary['tasks'].max()} tasks, 90% interval over seeds"
        )
        if measure.is_ratio:
            panel.axvline(1, color="0.5", linewidth=0.8)
        else:
            panel.set_xlim(-2, 102)
    return figure


def published_comparison() -> Figure:
    rows = [(method, mean, mean - margin, mean + margin) for method, (mean, margin) in PUBLISHED.items()]
    figure, (panel,) = panels(size=(5.4, 3.0))
    _dots(panel, pd.DataFrame(rows, columns=["method", "mean", "low", "high"]), "method", "mean")
    panel.set(xlabel=results.P_RANK.label, title="The authors' result, not ours: DeepSeek-R1, 22 challenges")
    return figure


def differences(scores: pd.DataFrame) -> Figure:
    """The first method against each other one, paired by task."""
    pairs, measures = results.paired_methods(scores), results.measures(scores)
    figure, axes = panels(1, len(measures), (4.8, 1.2 + 0.27 * pairs["second"].nunique()))
    for panel, measure in zip(axes, measures, strict=True):
        _dots(panel, pairs[pairs["measure"] == measure.column], "second", "difference")
        panel.axvline(int(measure.is_ratio), color="0.3", linewidth=0.8)
        how = "loss, divided by the method's" if measure.is_ratio else f"{measure.column}, less the method's"
        side = "Left" if measure.is_ratio else "Right"
        panel.set(
            xlabel=f"{pairs['first'].iloc[0]}'s {how}",
            title=f"{side} of the line, it wins. 90% interval over tasks",
        )
    return figure


def efficiency(scores: pd.DataFrame) -> Figure:
    """Figure 4: a row for each task that has longer searches, by rounds and by CPU seconds."""
    scores = scores[scores["method"].isin(EFFICIENCY_METHODS) & (scores["status"] == "scored")]
    stops = scores.groupby("task", sort=False)["rounds"].nunique()
    tasks = stops.index[stops == stops.max()]
    scores = scores[scores["task"].isin(tasks)].assign(
        seconds=lambda s: s["fit_seconds"] + s["proposer_seconds"]
    )
    columns = [(measure, x) for measure in results.measures(scores) for x in ("rounds", "seconds")]
    figure, axes = panels(len(tasks), len(columns), (3.1, 2.7))
    for task, row in zip(tasks, axes.reshape(len(tasks), -1), strict=True):
        for panel, (measure, x) in zip(row, columns, strict=True):
            _curves(panel, scores[scores["task"] == task], measure, x)
            label = "Rounds" if x == "rounds" else "CPU seconds, proposing included"
            panel.set(title=task, xlabel=label, ylabel=measure.column.replace("_r", " r").replace("_l", " l"))
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
    return figure


def gain_by_size(scores: pd.DataFrame, tasks: pd.DataFrame) -> Figure:
    """Appendix B.2: where the language model gains on the mean of the three searches."""
    scores = results.at_equal_budget(scores)
    measure = results.measures(scores)[0]
    means = results.task_means(scores, measure)
    gains = means.sub(means.filter(like="-Hyperopt").mean(axis=1), axis=0)
    sizes = tasks.set_index("task").loc[gains.index]
    # Kaggle's scores come from models that were trained on the whole file.
    rows = sizes["train_rows" if measure is results.P_RANK else "rows_trained_on"]
    axes_of = {
        "Rows trained on": rows,
        "Features": sizes["features"],
        "Features per row": sizes["features"] / rows,
    }
    figure, axes = panels(1, 3, (3.6, 3.3), sharey=True)
    for panel, (label, x) in zip(axes, axes_of.items(), strict=True):
        for method in gains.columns.intersection(PAPER_METHODS[:2]):
            panel.plot(x, gains[method], linestyle="", label=method, **_style(method))
        panel.axhline(0, color="0.3", linewidth=0.8)
        _log_x(panel)
        panel.set_xlabel(label)
    axes[0].set_ylabel(f"Gain in {measure.column} over the searches")
    axes[0].legend()
    return figure


def _style(method: str) -> dict[str, Any]:
    """The paper's methods keep one colour and marker in every figure. The others are grey."""
    if method not in PAPER_METHODS:
        return {"color": "0.1" if method == REFERENCE else "0.5", "marker": "o"}
    series = PAPER_METHODS.index(method)
    return {"color": PALETTE[series], "marker": MARKERS[series]}


def _dots(panel: Axes, summary: pd.DataFrame, name: str, value: str) -> None:
    for place, row in enumerate(summary.to_dict("records")):
        style = _style(row[name])
        panel.hlines(place, row["low"], row["high"], color=style["color"])
        panel.plot(row[value], place, **style)
        if np.isnan(row[value]):
            panel.text(
                0.02, place, "missing on some tasks", va="center", transform=panel.get_yaxis_transform()
            )
    panel.set_yticks(range(len(summary)), summary[name])
    panel.set_ylim(len(summary) - 0.5, -0.5)


def _curves(panel: Axes, scores: pd.DataFrame, measure: Measure, x: str) -> None:
    summary = results.by_task(scores, measure, ["method", "rounds"])
    summary = summary.join(scores.groupby(["method", "rounds"])["seconds"].mean(), on=["method", "rounds"])
    for method in EFFICIENCY_METHODS:
        own = summary[summary["method"] == method].sort_values("rounds")
        errors = np.abs([own["mean"] - own["low"], own["high"] - own["mean"]])
        panel.errorbar(own[x], own["mean"], errors, label=method, elinewidth=0.6, capsize=2, **_style(method))
    _log_x(panel)
    if not measure.is_ratio:
        panel.set_ylim(-2, 102)


def _log_x(panel: Axes) -> None:
    panel.set_xscale("log")
    low, high = panel.get_xlim()
    widen = max(1, (6 * low / high) ** 0.5)  # a narrower axis would have no two of these ticks
    panel.set_xlim(low / widen, high * widen)
    panel.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    panel.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    panel.xaxis.set_minor_formatter(NullFormatter())
