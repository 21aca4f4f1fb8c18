"""The paper's Figures 3 and 4, and two that it lacks."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from lib.studies.benchmark import methods, results
from lib.studies.benchmark.methods import ENTERED, PAPER_METHODS, REFERENCE
from lib.studies.benchmark.results import RELATIVE_LOSS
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
COLOURED = tuple(dict.fromkeys((*PAPER_METHODS, *ENTERED)))
# The rows of the figure of differences, in order.
COMPARED_WITH = {
    "Random-Hyperopt": "10 rounds of Random-Hyperopt",
    "MaxUCB-Hyperopt": "10 rounds of MaxUCB-Hyperopt",
    "LGBM-Hyperopt": "10 rounds of LGBM-Hyperopt",
    REFERENCE: "the long search (Context Blends)",
    methods.CONTEXT_RANDOM: "random draws from the examples",
    methods.PAPER_PORTFOLIO: "a fixed list on the same grid",
    methods.TUNED_PORTFOLIO: "a fixed list in a wider space",
    methods.ZERO_SHOT: "its own Zero-Shot",
    methods.NAMES_HIDDEN: "itself, with the tasks' names hidden",
    methods.WRONG_METADATA: "itself, told of another table",
    methods.SWAPPED[methods.META_INFORMED]: "its reply for another table (leaky)",
    methods.SWAPPED[methods.ZERO_SHOT]: "Zero-Shot over its reply for another table",
}


def comparison(scores: pd.DataFrame) -> Figure:
    """Figure 3: for each contestant, every method's mean over tasks, the best first."""
    contestants = results.by_contestant(results.at_equal_budget(scores))
    measures = results.measures(scores)
    height = 1.2 + 0.22 * max(own["method"].nunique() for own in contestants.values())
    figure, axes = panels(len(contestants), len(measures), (5.0, height), sharex="col")
    for row, (name, own) in zip(axes.reshape(len(contestants), -1), contestants.items(), strict=True):
        for panel, measure in zip(row, measures, strict=True):
            summary = results.over_tasks(own, measure).sort_values("mean", ascending=measure.is_ratio)
            _dots(panel, summary)
            title = f"{_short(name)}\nMean of {summary['tasks'].max()} tasks, 90% interval over seeds"
            panel.set(xlabel=measure.label, title=title)
            panel.tick_params(labelbottom=True)
            if measure.is_ratio:
                panel.axvline(1, color="0.5", linewidth=0.8)
            else:
                panel.set_xlim(-2, 102)
    return figure


def published_comparison() -> Figure:
    rows = [(method, mean, mean - margin, mean + margin) for method, (mean, margin) in PUBLISHED.items()]
    figure, (panel,) = panels(size=(5.4, 3.0))
    _dots(panel, pd.DataFrame(rows, columns=["method", "mean", "low", "high"]))
    panel.set(xlabel=results.P_RANK.label, title="The authors' result, not ours: DeepSeek-R1, 22 challenges")
    return figure


def differences(scores: pd.DataFrame) -> Figure:
    """The contestants side by side: each one's loss over that of the other methods, paired by task."""
    pairs = results.for_each(results.paired_methods)(scores)
    pairs = pairs[pairs["measure"].eq(RELATIVE_LOSS.column) & pairs["second"].isin(COMPARED_WITH)]
    rows = [method for method in COMPARED_WITH if method in set(pairs["second"])]
    contestants = pairs.groupby("model", sort=False)
    figure, (panel,) = panels(size=(7.6, 1.6 + len(rows) * (0.16 + 0.1 * len(contestants))))
    for series, (name, own) in enumerate(contestants):
        places = own["second"].map(rows.index) + 0.8 * ((series + 0.5) / len(contestants) - 0.5)
        panel.hlines(places, own["low"], own["high"], color=_series(series)["color"])
        label = f"{_short(name)}, {own['first'].iloc[0]}"
        panel.plot(own["difference"], places, linestyle="", label=label, **_series(series))
    panel.set_yticks(range(len(rows)), [COMPARED_WITH[method] for method in rows])
    panel.set_ylim(max(len(rows), 1) - 0.5, -0.5)
    panel.grid(visible=False, axis="y")
    for place in range(0, len(rows), 2):
        panel.axhspan(place - 0.5, place + 0.5, color="0.95", zorder=0)
    panel.axvline(1, color="0.3", linewidth=0.8)
    panel.set(
        xlabel="The contestant's held-out loss over that of the row's method\n"
        "(geometric mean, 90% interval over tasks)",
        title="Left of the line, the contestant is better",
    )
    figure.legend(*panel.get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False)
    return figure


def efficiency(scores: pd.DataFrame) -> Figure:
    """Figure 4: the mean over the tasks that have longer searches, by rounds and by CPU seconds."""
    measures = results.measures(scores)
    scores = scores[scores["method"].isin([*ENTERED, *methods.LONGER]) & (scores["status"] == "scored")]
    stops = scores[scores["model"].isna()].groupby("task")["rounds"].nunique()
    tasks = stops.index[stops == stops.max()]
    scores = scores[scores["task"].isin(tasks)].assign(
        seconds=lambda table: table["fit_seconds"] + table["proposer_seconds"],
        label=lambda table: [
            method if pd.isna(model) else f"{_short(model)}, {method}"
            for model, method in zip(table["model"], table["method"], strict=True)
        ],
    )
    figure, axes = panels(len(measures), 2, (5.2, 3.2), sharey="row")
    for series, (label, own) in enumerate(scores.groupby("label", sort=False)):
        if own["task"].nunique() < len(tasks):
            continue  # a mean over other tasks does not belong on the same axes
        for row, measure in zip(axes.reshape(-1, 2), measures, strict=True):
            curve = pd.concat(
                results.over_tasks(stop, measure).assign(rounds=rounds, seconds=stop["seconds"].mean())
                for rounds, stop in own.groupby("rounds")
            )
            errors = np.abs([curve["mean"] - curve["low"], curve["high"] - curve["mean"]])
            for panel, x in zip(row, ("rounds", "seconds"), strict=True):
                panel.errorbar(
                    curve[x], curve["mean"], errors, label=label, elinewidth=0.6, **_series(series)
                )
            row[0].set_ylabel(measure.label.replace(" (", "\n("))
    for panel, label in zip(axes, ["Models trained", "CPU seconds"] * len(measures), strict=True):
        _log_x(panel)
        panel.set_xlabel(label)
    figure.suptitle(f"Mean of {len(tasks)} tasks, 90% interval over seeds")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    return figure


def gain_by_size(scores: pd.DataFrame, tasks: pd.DataFrame) -> Figure:
    """Appendix B.2: where each contestant gains on the mean of the three searches."""
    scores = results.at_equal_budget(scores)
    measure, sizes = results.measures(scores)[0], tasks.set_index("task")
    # Kaggle's scores come from models that were trained on the whole file.
    rows = sizes["train_rows" if measure is results.P_RANK else "rows_trained_on"]
    axes_of = {
        "Rows trained on": rows,
        "Features": sizes["features"],
        "Features per row": sizes["features"] / rows,
    }
    figure, axes = panels(1, 3, (3.6, 3.6), sharey=True)
    for series, (name, own) in enumerate(results.by_contestant(scores).items()):
        lead = results.lead_method(own)
        means = results.task_means(own, measure).reindex(columns=[lead, *methods.SEARCHES])
        gains = means.pop(lead) - means.mean(axis=1)
        for panel, x in zip(axes, axes_of.values(), strict=True):
            panel.plot(
                x[gains.index], gains, linestyle="", label=f"{_short(name)}, {lead}", **_series(series)
            )
    for panel, label in zip(axes, axes_of, strict=True):
        panel.axhline(0, color="0.3", linewidth=0.8)
        _log_x(panel)
        panel.set_xlabel(label)
    axes[0].set_ylabel(f"Gain in {measure.column} over the searches")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    return figure


def _short(model: str) -> str:
    return model.split("/")[-1]


def _series(number: int) -> dict[str, Any]:
    return {"color": PALETTE[number % len(PALETTE)], "marker": MARKERS[number % len(MARKERS)]}


def _dots(panel: Axes, summary: pd.DataFrame) -> None:
    """The paper's methods and the contestant's keep one colour and marker. The controls are grey."""
    for place, row in enumerate(summary.itertuples()):
        plain = {"color": "0.1" if row.method == REFERENCE else "0.5", "marker": "o"}
        style = _series(COLOURED.index(row.method)) if row.method in COLOURED else plain
        panel.hlines(place, row.low, row.high, color=style["color"])
        panel.plot(row.mean, place, **style)
        if np.isnan(row.mean):
            across = panel.get_yaxis_transform()
            panel.text(
                0.02, place, "missing on some tasks", va="center", transform=across, backgroundcolor="w"
            )
    panel.set_yticks(range(len(summary)), summary["method"])
    panel.set_ylim(max(len(summary), 1) - 0.5, -0.5)


def _log_x(panel: Axes) -> None:
    panel.set_xscale("log")
    low, high = panel.get_xlim()
    widen = max(1, (6 * low / high) ** 0.5)  # a narrower axis would have no two of these ticks
    panel.set_xlim(low / widen, high * widen)
    panel.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    panel.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    panel.xaxis.set_minor_formatter(NullFormatter())
