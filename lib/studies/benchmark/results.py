"""Summaries of the scores. Figures and tables are drawn from these."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lib.proposers.base import ENSEMBLE_SIZE
from lib.studies.benchmark import methods
from lib.studies.benchmark.methods import ENTERED, PAPER_METHODS, REFERENCE, SHUFFLES, SWAPPED, ZERO_SHOT
from lib.studies.run import MissingInput, Run
from lib.studies.stats import mean_interval, paired_test

SCORED_BY = ("04_context_blends", "06_blending", "07_baselines", "08_shuffle_robustness", "09_portfolio")
PAIRED_COLUMNS = [
    *("measure", "first", "second", "pairs", "difference", "ratio", "low", "high"),
    *("t", "p", "cohens_d", "wilcoxon_p", "wins"),
]
Summary = Callable[[pd.DataFrame], pd.DataFrame]


@dataclass(frozen=True)
class Measure:
    column: str
    label: str
    is_ratio: bool = False  # ratios are averaged, and compared, on the log scale

    def forward(self, values: pd.Series) -> pd.Series:
        return np.log(values.where(values > 0)) if self.is_ratio else values

    def back(self, table: pd.DataFrame, columns: Sequence[str] = ("mean", "low", "high")) -> pd.DataFrame:
        return table.assign(**{name: np.exp(table[name]) for name in columns}) if self.is_ratio else table

    def in_units(self, values: Any) -> Any:
        """A ratio as a percentage above 1, which is how figures and sentences give it."""
        return 100 * (values - 1) if self.is_ratio else values


P_RANK = Measure("p_rank", "p_rank, % of Kaggle teams beaten (higher is better)")
HOLDOUT_RANK = Measure("holdout_rank", "Holdout rank, % of random blends beaten (higher is better)")
RELATIVE_LOSS = Measure("relative_loss", "Held-out loss, % above the long search (lower is better)", True)


def measures(scores: pd.DataFrame) -> list[Measure]:
    return [
        each
        for each in (P_RANK, HOLDOUT_RANK, RELATIVE_LOSS)
        if each.column in scores.dropna(axis=1, how="all")
    ]


def scored_by(run: Run) -> list[str]:
    """The notebooks and the entered contestants that have saved scores."""
    entered = [name.removesuffix("/scores") for name in run.find_tables("contestants/*/scores")]
    return [*(name for name in SCORED_BY if run.has_table(f"{name}/scores")), *entered]


def gather(run: Run, needed: str = "04_context_blends") -> pd.DataFrame:
    """All scores against the present Context Blends. `model` names a row's contestant, if it has one."""
    current, tables = run.table("04_context_blends/scores")["reference"], []
    for name in dict.fromkeys([*scored_by(run), needed]):
        if (table := run.table(f"{name}/scores"))["reference"].isin(current).all():
            tables.append(table)
            continue
        remedy = f"Run {run.how_to_make(name)}" if name in SCORED_BY else "Enter it again"
        message = f"{name}'s scores are older than the Context Blends. {remedy}."
        if name == needed:
            raise MissingInput(message)
        print(f"Left out: {message}")
    return pd.concat(tables, ignore_index=True)


def by_contestant(scores: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Each contestant's rows and the shared baselines on its tasks. Its own control replaces a shared one."""
    shared = scores[scores["model"].isna()]
    return {
        str(name): pd.concat(
            [own, shared[shared["task"].isin(own["task"]) & ~shared["method"].isin(own["method"])]]
        )
        for name, own in scores.groupby("model", sort=False)
    }


def for_each(summary: Summary) -> Summary:
    """Apply a summary to one contestant at a time, so that none can change another's figures."""

    def stacked(scores: pd.DataFrame) -> pd.DataFrame:
        tables = {name: summary(own) for name, own in by_contestant(scores).items()}
        return pd.concat(tables, names=["model"]).reset_index("model").reset_index(drop=True)

    return stacked


def lead_method(scores: pd.DataFrame) -> str:
    """A contestant's main method: Meta-Informed, if it has that."""
    present = scores["method"].unique()
    return next(method for method in (*ENTERED, *present) if method in present)


def at_equal_budget(scores: pd.DataFrame) -> pd.DataFrame:
    """Searches after ten rounds and the other methods, in the paper's order, without the shuffles."""
    searched = scores["method"].isin([*methods.SEARCHES, methods.PROPOSER])
    scores = scores[(scores["rounds"].eq(ENSEMBLE_SIZE) | ~searched) & ~scores["method"].isin(SHUFFLES)]
    order = dict.fromkeys((REFERENCE, *ENTERED, *PAPER_METHODS))
    place = {method: position for position, method in enumerate(order)}
    return scores.sort_values("method", key=lambda names: names.map(place), kind="stable")


def labelled(scores: pd.DataFrame) -> pd.DataFrame:
    """With a column `label`, which names each row's contestant, method and length of search in words."""
    names = {model: methods.short_name(model) for model in scores["model"].dropna().unique()}
    if len(set(names.values())) < len(names):  # two contestants must not share a label
        names = {model: model for model in names}
    contestants = [names.get(model, "") for model in scores["model"]]
    return scores.assign(label=list(map(methods.label, scores["method"], scores["rounds"], contestants)))


def shared_tasks(scores: pd.DataFrame, measure: Measure) -> pd.Index:
    """The tasks that all of the paper's methods have, so that none gains by missing a hard one."""
    values = _values(scores, measure)
    has = pd.crosstab(values["task"], values["method"]) > 0
    deciding = [method for method in PAPER_METHODS if method in has] or list(has)
    return has.index[has[deciding].all(axis=1)]


def loss_over_tasks(scores: pd.DataFrame) -> pd.DataFrame:
    """Each label's loss in percent above the Context Blend's, with an interval over tasks.

    A label that lacks one of the tasks gets no mean.
    """
    summary = RELATIVE_LOSS.back(mean_interval(_values(scores, RELATIVE_LOSS), "value", ["label"], "task"))
    summary = summary.set_index("label").reindex(scores["label"].unique())
    whole = summary.loc[summary["n"] == summary["n"].max(), ["mean", "low", "high"]]
    return summary[["n"]].join(RELATIVE_LOSS.in_units(whole))


def over_tasks(scores: pd.DataFrame, measure: Measure) -> pd.DataFrame:
    """Each method's mean over the `shared_tasks`, with the paper's interval over seeds.

    A method that lacks one of them gets no mean.
    """
    values, tasks = _values(scores, measure), shared_tasks(scores, measure)
    values = values[values["task"].isin(tasks)]
    task_means = values.groupby(["method", "task"], sort=False)["value"].mean()
    means = task_means.groupby("method", sort=False).mean()
    means = means.where(task_means.groupby("method").size() == len(tasks))
    # Centring each task first keeps a missing score from looking like a difference between seeds.
    centred = values["value"] - values.groupby(["method", "task"])["value"].transform("mean")
    summary = mean_interval(values.assign(value=centred), "value", ["method"], "seed")
    margin, mean = summary["high"] - summary["mean"], summary["method"].map(means)
    return measure.back(summary.assign(mean=mean, low=mean - margin, high=mean + margin, tasks=len(tasks)))


def by_task(scores: pd.DataFrame, measure: Measure, by: Sequence[str] = ("task", "method")) -> pd.DataFrame:
    return measure.back(mean_interval(_values(scores, measure), "value", by, "seed"))


def task_means(scores: pd.DataFrame, measure: Measure) -> pd.DataFrame:
    """A row for each task and a column for each method, on the scale on which they are compared."""
    return _values(scores, measure).pivot_table("value", "task", "method", sort=False)


def paired(scores: pd.DataFrame, pairs: Sequence[Sequence[str]]) -> pd.DataFrame:
    """Each pair's first method against its second, with the task as the unit.

    Ranks get a `difference` and losses a `ratio`. `low` and `high` bound whichever the row has, and `wins`
    counts the tasks on which the first is better.
    """
    tables = []
    for measure in measures(scores):
        means = task_means(scores, measure).reindex(columns=list({name for pair in pairs for name in pair}))
        better = -means if measure.is_ratio else means
        rows = [
            {"measure": measure.column, "first": first, "second": second}
            | paired_test(means[first], means[second])
            | {"wins": (better[first] > better[second]).sum()}
            for first, second in pairs
        ]
        table = measure.back(pd.DataFrame(rows), ("difference", "low", "high"))
        tables.append(table.rename(columns={"difference": "ratio"}) if measure.is_ratio else table)
    table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
    return table.reindex(columns=PAIRED_COLUMNS).query("pairs > 0")


def loss_ratios(scores: pd.DataFrame, pairs: Sequence[Sequence[str]]) -> pd.DataFrame:
    tests = paired(scores, pairs)
    return tests[tests["measure"] == RELATIVE_LOSS.column].drop(columns=["measure", "difference"])


def paired_methods(scores: pd.DataFrame) -> pd.DataFrame:
    """A contestant's main method against every other, and its Zero-Shot against that mode's control."""
    scores = at_equal_budget(scores)
    lead, control = lead_method(scores), SWAPPED[ZERO_SHOT]
    others = [method for method in scores["method"].unique() if method not in (lead, control)]
    return paired(scores, [*((lead, other) for other in others), (ZERO_SHOT, control)])


def paired_shuffles(scores: pd.DataFrame) -> pd.DataFrame:
    return paired(scores, [SHUFFLES])


def in_words(scores: pd.DataFrame, others: Sequence[str]) -> str:
    """A sentence on each contestant's main method against each of `others`."""
    contestants = by_contestant(at_equal_budget(scores)).values()
    return "\n".join(
        pairs_in_words(own, [(lead_method(own), other) for other in others]) for own in contestants
    )


def pairs_in_words(scores: pd.DataFrame, pairs: Sequence[Sequence[str]]) -> str:
    """For each contestant and each pair of methods that it has: which has the lower loss, and how surely."""
    lines = []
    for pair in for_each(lambda own: loss_ratios(own, pairs))(scores).itertuples():
        better = pair.first if pair.high < 1 else pair.second if pair.low > 1 else None
        lines.append(
            f"{methods.short_name(pair.model)}: {pair.first} has {change_in_words(pair.ratio)} held-out loss "
            f"than {pair.second} ({interval_in_words(pair.low, pair.high)}), and wins on {pair.wins} of "
            f"{pair.pairs} tasks. " + (f"So {better} is better." if better else "Neither is clearly better.")
        )
    return "\n".join(lines)


def change_in_words(ratio: float) -> str:
    return f"{abs(RELATIVE_LOSS.in_units(ratio)):.1f}% {'less' if ratio < 1 else 'more'}"


def interval_in_words(low: float, high: float) -> str:
    return f"90% interval: {change_in_words(low)} to {change_in_words(high)}" if low < high else "no interval"


def coverage(scores: pd.DataFrame) -> pd.DataFrame:
    """For each method, how many of its blends have no score, and its shares of refused and failed models."""
    longest = scores.sort_values("rounds", kind="stable").drop_duplicates(
        ["task", "method", "seed"], keep="last"
    )
    groups = longest.sort_index().assign(missing=longest["status"] != "scored").groupby("method", sort=False)
    table = groups.agg(blends=("task", "size"), unscored_blends=("missing", "sum"), models=("rounds", "sum"))
    shares = groups[["refused", "failed"]].sum().div(table["models"], axis=0).add_suffix("_share")
    return table.astype(int).join(shares).reset_index()


def _values(scores: pd.DataFrame, measure: Measure) -> pd.DataFrame:
    return scores.assign(value=measure.forward(scores[measure.column])).dropna(subset="value")
