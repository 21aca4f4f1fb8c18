"""The paper's Figures 3 and 4, two that it lacks, and those of the worked examples."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from lib.studies.benchmark import methods, results, sentences
from lib.studies.benchmark.methods import ENTERED, PAPER_METHODS, REFERENCE, short_name
from lib.studies.benchmark.results import P_RANK, RELATIVE_LOSS, Measure
from lib.studies.plots import panels, style
from lib.tables.errors import counted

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
# Figure 3 leaves the other controls to `differences` and Table 3.
IN_FIGURE_3 = (REFERENCE, *PAPER_METHODS, *methods.PORTFOLIOS, methods.FIXED_LIST, methods.PROPOSER)
GREY: dict[str, Any] = {"color": "0.45", "marker": "o"}


def comparison(scores: pd.DataFrame) -> Figure:
    """Figure 3: the main methods, best first. Contestants with the same tasks share a panel."""
    looks, groups = _looks(scores), _by_tasks(scores)
    with_kaggle = P_RANK in results.measures(scores)
    heights = [1.3 + 0.27 * group["label"].nunique() for group in groups]
    size = (6.2 if with_kaggle else 8.4, float(np.mean(heights)))
    figure, axes = panels(len(groups), 1 + with_kaggle, size, sharey="row", height_ratios=heights)
    for row, group in zip(axes.reshape(len(groups), -1), groups, strict=True):
        entered = group[group["method"].isin(ENTERED)]
        own = {label: looks[model] for label, model in zip(entered["label"], entered["model"], strict=True)}
        summary = results.loss_over_tasks(group).sort_values("mean")
        tasks = counted(int(summary["n"].fillna(0).max()), "task")
        _dots(row[0], summary, own, "{:+z.1f}%")
        row[0].axvline(0, color="0.3", linewidth=0.8, zorder=1)
        row[0].set_xlabel(f"{RELATIVE_LOSS.label}\nMean of {tasks}, with its 90% interval over tasks")
        row[0].set_title(sentences.headline(group), loc="right", fontsize=11, fontweight="bold")
        if with_kaggle:
            ranks = results.over_tasks(group.assign(method=group["label"]), P_RANK).set_index("method")
            _dots(row[1], ranks.reindex(summary.index), own, "{:.1f}")
            row[1].set_xlabel(f"{P_RANK.label}\nMean, with its 90% interval over seeds")
    return figure


def published_comparison() -> Figure:
    rows = {method: (mean, mean - margin, mean + margin) for method, (mean, margin) in PUBLISHED.items()}
    summary = pd.DataFrame.from_dict(rows, orient="index", columns=["mean", "low", "high"])
    figure, (panel,) = panels(size=(6.4, 3.0))
    _dots(panel, summary, dict.fromkeys(methods.MODES, style(0)), "{:.1f}")
    panel.set_xlabel(f"{P_RANK.label}\nMean, with its 90% interval over seeds")
    panel.set_title("The authors' result, not ours: DeepSeek-R1, 22 challenges")
    return figure


def differences(scores: pd.DataFrame) -> Figure:
    """Each contestant's loss against that of the baselines and controls, paired by task."""
    looks, pairs = _looks(scores), results.for_each(results.paired_methods)(scores)
    pairs = pairs[pairs["measure"].eq(RELATIVE_LOSS.column) & pairs["second"].isin(methods.IN_WORDS)]
    rounds = results.at_equal_budget(scores).groupby("method")["rounds"].max()
    rows = list(pairs.groupby("second")["ratio"].min().sort_values().index)
    contestants = pairs.groupby("model", sort=False)
    figure, (panel,) = panels(size=(8.4, 1.6 + len(rows) * (0.14 + 0.1 * len(contestants))))
    for number, (name, own) in enumerate(contestants):
        places = own["second"].map(rows.index) + 0.8 * ((number + 0.5) / len(contestants) - 0.5)
        mean, low, high = (RELATIVE_LOSS.in_units(own[column]) for column in ("ratio", "low", "high"))
        panel.hlines(places, low, high, color=looks[name]["color"])
        panel.plot(
            mean, places, linestyle="", label=f"{short_name(name)}, {own['first'].iloc[0]}", **looks[name]
        )
    labels = {method: methods.label(method, rounds[method]) for method in rows}
    labels[methods.SWAPPED[methods.ZERO_SHOT]] = "Zero-Shot against its own reply for another table"
    _rows(panel, [labels[method] for method in rows])
    panel.axvline(0, color="0.3", linewidth=0.8)
    panel.set(
        xlabel="The contestant's held-out loss, % above that of the row's method\n"
        "Mean, with its 90% interval over tasks",
        title="Left of the line, the contestant is better",
    )
    _legend(figure, panel)
    return figure


def efficiency(scores: pd.DataFrame) -> Figure:
    """Figure 4: searches of growing length beside each contestant, by models trained and by CPU seconds."""
    looks, measure = _looks(scores), _main_measure(scores)
    scores = scores[scores["status"] == "scored"]
    searches = scores[scores["method"].isin(methods.LONGER)]
    stops = searches.groupby("task")["rounds"].nunique()
    tasks = stops.index[stops == stops.max()]
    series = {
        f"Search: {method}": (searches[searches["method"] == method], {"color": shade, "marker": marker})
        for method, shade, marker in zip(methods.LONGER, ("0.15", "0.55"), "^v", strict=True)
    }
    for name, own in scores.groupby("model", sort=False):
        lead = results.lead_method(own)
        series[f"{short_name(name)}, {lead}"] = own[own["method"] == lead], looks[name]
    figure, axes = panels(1, 2, (4.6, 4.0), sharey=True)
    for number, (label, (own, look)) in enumerate(series.items()):
        if (own := own[own["task"].isin(tasks)]).empty or own["task"].nunique() < len(tasks):
            continue  # a mean over other tasks does not belong on the same axes
        curve = pd.concat(
            results.over_tasks(stop, measure).assign(
                rounds=rounds * 1.035 ** (number - (len(series) - 1) / 2),  # so that no bar hides another
                seconds=(stop["fit_seconds"] + stop["proposer_seconds"]).mean(),
            )
            for rounds, stop in own.groupby("rounds")
        )
        mean, low, high = (measure.in_units(curve[column]) for column in ("mean", "low", "high"))
        for panel, x in zip(axes, ("rounds", "seconds"), strict=True):
            panel.plot(curve[x], mean, label=label, **look)
            panel.vlines(curve[x], low, high, color=look["color"], linewidth=0.7)
            if len(curve) == 1:
                panel.axhline(mean.iloc[0], color=look["color"], linestyle=":", linewidth=1)
    labels = "Models trained", "CPU seconds to propose and train\n(a reply read from a file counts as 0)"
    for panel, label in zip(axes, labels, strict=True):
        _log_x(panel, label)
    axes[0].set_ylabel(measure.label.replace(" (", "\n("))
    figure.suptitle(
        "A search has caught up where its curve meets a dotted line\n"
        f"Mean of {counted(len(tasks), 'task')}, with its 90% interval over seeds"
    )
    _legend(figure, axes[0])
    return figure


def gain_by_size(scores: pd.DataFrame, tasks: pd.DataFrame) -> Figure:
    """Appendix B.2: each contestant's gain on the mean of the three searches, task by task."""
    looks, measure, sizes = _looks(scores), _main_measure(scores), tasks.set_index("task")
    # Kaggle's scores come from models that were trained on the whole file.
    rows = sizes["train_rows" if measure is P_RANK else "rows_trained_on"]
    axes_of = {
        "Rows trained on": rows,
        "Features": sizes["features"],
        "Features per row": sizes["features"] / rows,
    }
    figure, axes = panels(1, 3, (3.2, 3.6), sharey=True)
    for name, own in results.by_contestant(results.at_equal_budget(scores)).items():
        lead = results.lead_method(own)
        means = results.task_means(own, measure).reindex(columns=[lead, *methods.SEARCHES])
        gains = means.pop(lead) - means.mean(axis=1)
        gains = -measure.in_units(np.exp(gains)) if measure.is_ratio else gains
        for panel, x in zip(axes, axes_of.values(), strict=True):
            label = f"{short_name(name)}, {lead}"
            panel.plot(
                x[gains.index], gains, linestyle="", fillstyle="none", mew=1.2, label=label, **looks[name]
            )
    for panel, label in zip(axes, axes_of, strict=True):
        panel.axhline(0, color="0.3", linewidth=0.8)
        _log_x(panel, label)
    axes[0].set_ylabel("Held-out loss saved, %" if measure.is_ratio else "p_rank gained, points")
    figure.suptitle("Each point is a task. Above the line, the contestant beats the 10-trial searches")
    _legend(figure, axes[0])
    return figure


def greedy_steps(steps: pd.DataFrame) -> Figure:
    """The loss along `worked.greedy_steps`, with the number of the model that each step adds."""
    figure, (panel,) = panels(size=(6.4, 3.0))
    kept = steps["loss"].round(12).idxmin()
    panel.plot(steps["loss"], markersize=4, **style(0))
    panel.axvline(kept, color="0.3", linestyle=":", zorder=1)
    above = panel.secondary_xaxis("top")
    above.set_xticks(steps.index, steps["model added"].astype(str), fontsize=7)
    above.set_xlabel("Model added")
    panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    panel.ticklabel_format(axis="y", useOffset=False)
    panel.set(
        xlabel="Step", ylabel="Out-of-fold loss of the blend", title=f"The blend of step {kept} is kept"
    )
    return figure


def search_trials(trials: pd.DataFrame) -> Figure:
    """Each loss in a `worked.trial_table`, by family, and the lowest so far."""
    losses = trials["out-of-fold loss"]
    above = RELATIVE_LOSS.in_units(losses / (losses.min() or np.nan))
    figure, (panel,) = panels(size=(7.0, 3.2))
    panel.step(above.index, above.cummin().ffill(), where="post", color="0.3", label="best so far")
    for series, (family, own) in enumerate(above.groupby(trials["family"])):
        panel.plot(own, linestyle="", label=family, **style(series))
    panel.set_yscale("symlog", linthresh=1, linscale=0.5)  # a diverged model would flatten all the others
    panel.yaxis.set_major_formatter("{x:g}")
    panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    panel.set(xlabel="Trial", ylabel="Out-of-fold loss,\n% above the best trial", ylim=(-0.2, None))
    figure.legend(loc="outside right center", frameon=False)
    return figure


def _looks(scores: pd.DataFrame) -> dict[Any, dict[str, Any]]:
    """A contestant has one colour and marker in every figure."""
    return {name: style(number) for number, name in enumerate(scores["model"].dropna().unique())}


def _main_measure(scores: pd.DataFrame) -> Measure:
    return P_RANK if P_RANK in results.measures(scores) else RELATIVE_LOSS


def _by_tasks(scores: pd.DataFrame) -> list[pd.DataFrame]:
    """Figure 3's rows for each set of tasks, so that no contestant changes another's means."""
    groups: dict[frozenset[str], list[pd.DataFrame]] = {}
    for own in results.by_contestant(results.labelled(results.at_equal_budget(scores))).values():
        shown = own[own["method"].isin([results.lead_method(own), *IN_FIGURE_3])]
        tasks = results.shared_tasks(shown, RELATIVE_LOSS)
        groups.setdefault(frozenset(tasks), []).append(
            shown[shown["task"].isin(tasks)] if len(tasks) else shown
        )
    return [pd.concat(each).drop_duplicates(["label", "model", "task", "seed"]) for each in groups.values()]


def _dots(panel: Axes, summary: pd.DataFrame, looks: dict[str, dict[str, Any]], form: str) -> None:
    """A row for each label, with its value at the right. Rows that have a look stand out from the grey."""
    _rows(panel, list(summary.index))
    for place, row in enumerate(summary.itertuples()):
        look, weight = looks.get(row.Index, GREY), "bold" if row.Index in looks else "normal"
        panel.hlines(place, row.low, row.high, color=look["color"])
        panel.plot(row.mean, place, markersize=7 if row.Index in looks else 5, **look)
        value = "incomplete" if np.isnan(row.mean) else form.format(row.mean).replace("-", "\N{MINUS SIGN}")
        panel.text(1.02, place, value, va="center", weight=weight, transform=panel.get_yaxis_transform())
    for text in panel.get_yticklabels():
        text.set_fontweight("bold" if text.get_text() in looks else "normal")


def _rows(panel: Axes, labels: Sequence[str]) -> None:
    panel.set_yticks(range(len(labels)), labels)
    panel.set_ylim(max(len(labels), 1) - 0.5, -0.5)
    panel.grid(visible=False, axis="y")
    panel.xaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
    for place in range(0, len(labels), 2):
        panel.axhspan(place - 0.5, place + 0.5, color="0.96", zorder=0)


def _legend(figure: Figure, panel: Axes) -> None:
    figure.legend(*panel.get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)


def _log_x(panel: Axes, label: str) -> None:
    panel.set(xscale="log", xlabel=label)
    low, high = panel.get_xlim()
    widen = max(1, (6 * low / high) ** 0.5)  # a narrower axis would have fewer than two ticks
    panel.set_xlim(low / widen, high * widen)
    panel.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    panel.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    panel.xaxis.set_minor_formatter(NullFormatter())
