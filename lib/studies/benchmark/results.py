"""Summaries of the scores. Figures and tables are drawn from these."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lib.proposers.base import ENSEMBLE_SIZE
from lib.studies.benchmark.context import REFERENCE
from lib.studies.kaggle import ranks
from lib.studies.run import MissingInput, Run
from lib.studies.stats import mean_interval, paired_test

PAPER_METHODS = (
    "Meta-Informed",
    "Zero-Shot",
    "Context-Random",
    "Random-Hyperopt",
    "MaxUCB-Hyperopt",
    "LGBM-Hyperopt",
)
SHUFFLES = ("Shuffle 1", "Shuffle 2")
SCORED_BY = ("04_context_blends", "06_blending", "07_baselines", "08_shuffle_robustness", "09_portfolio")


@dataclass(frozen=True)
class Measure:
    column: str
    label: str
    is_ratio: bool = False  # ratios are averaged, and compared, on the log scale

    def forward(self, values: pd.Series) -> pd.Series:
        return np.log(values.where(values > 0)) if self.is_ratio else values

    def back(self, table: pd.DataFrame, columns: Sequence[str] = ("mean", "low", "high")) -> pd.DataFrame:
        return table.assign(**{name: np.exp(table[name]) for name in columns}) if self.is_ratio else table


P_RANK = Measure("p_rank", "p_rank on Kaggle's private leaderboard (higher is better)")
HOLDOUT_RANK = Measure("holdout_rank", "Holdout rank (higher is better)")
RELATIVE_LOSS = Measure("relative_loss", "Loss relative to the Context Blend (lower is better)", True)


def measures(scores: pd.DataFrame) -> list[Measure]:
    return [
        each
        for each in (P_RANK, HOLDOUT_RANK, RELATIVE_LOSS)
        if each.column in scores.dropna(axis=1, how="all")
    ]


def gather(run: Run, needed: str = "06_blending") -> pd.DataFrame:
    """Every notebook's scores against the present Context Blends, with Kaggle's p_rank where there is one."""
    tables = {
        name: run.table(f"{name}/scores")
        for name in SCORED_BY
        if name == needed or run.has_table(f"{name}/scores")
    }
    current = run.table("04_context_blends/scores")["reference"]
    for name, table in list(tables.items()):
        if not table["reference"].isin(current).all():
            message = f"{name}'s scores are older than the Context Blends. Run {run.how_to_make(name)}."
            if name == needed:
                raise MissingInput(message)
            print(f"Left out: {message}")
            del tables[name]
    scores = pd.concat(tables.values(), ignore_index=True)
    return scores.merge(
        ranks.current(run, SCORED_BY)[["task", "blend", "p_rank"]], how="left", on=["task", "blend"]
    )


def with_baselines(run: Run) -> pd.DataFrame:
    return gather(run, "07_baselines")


def with_shuffles(run: Run) -> pd.DataFrame:
    return gather(run, "08_shuffle_robustness")


def at_equal_budget(scores: pd.DataFrame) -> pd.DataFrame:
    """Searches after ten rounds and the other methods, in the paper's order, without the shuffles."""
    kept = scores["rounds"].eq(ENSEMBLE_SIZE) | ~scores["method"].str.endswith("-Hyperopt")
    scores = scores[kept & ~scores["method"].isin(SHUFFLES)]
    place = {method: position for position, method in enumerate((REFERENCE, *PAPER_METHODS))}
    return scores.sort_values("method", key=lambda names: names.map(place), kind="stable")


def over_tasks(scores: pd.DataFrame, measure: Measure) -> pd.DataFrame:
    """Each method's mean over one set of tasks, with the paper's interval over seeds.

    The tasks are those that all the paper's methods have. Another method that lacks one gets no mean.
    """
    values = _values(scores, measure)
    has = pd.crosstab(values["task"], values["method"]) > 0
    deciding = [method for method in PAPER_METHODS if method in has] or list(has)
    tasks = has.index[has[deciding].all(axis=1)]
    values = values[values["task"].isin(tasks)]
    task_means = values.groupby(["method", "task"], sort=False)["value"].mean()
    means = task_means.groupby("method", sort=False).mean().where(has.loc[tasks].all())
    # Centring each task first keeps a missing cell from passing for a difference between seeds.
    centred = values["value"] - values.groupby(["method", "task"])["value"].transform("mean")
    summary = mean_interval(values.assign(value=centred), "value", ["method"], "seed")
    margin, mean = summary["high"] - summary["mean"], summary["method"].map(means)
    return measure.back(summary.assign(mean=mean, low=mean - margin, high=mean + margin, tasks=len(tasks)))


def by_task(scores: pd.DataFrame, measure: Measure, by: Sequence[str] = ("task", "method")) -> pd.DataFrame:
    return measure.back(mean_interval(_values(scores, measure), "value", by, "seed"))


def task_means(scores: pd.DataFrame, measure: Measure) -> pd.DataFrame:
    """A row for each task and a column for each method, on the scale on which they are compared."""
    return _values(scores, measure).pivot_table("value", "task", "method", sort=False)


def paired(scores: pd.DataFrame, first: str, others: Sequence[str]) -> pd.DataFrame:
    """`first` less each other method, with the task as the unit. For losses, it is their ratio."""
    tables = []
    for measure in measures(scores):
        means = task_means(scores, measure).reindex(columns=[first, *others])
        rows = [
            {"measure": measure.column, "first": first, "second": other}
            | paired_test(means[first], means[other])
            for other in others
        ]
        tables.append(measure.back(pd.DataFrame(rows), ("difference", "low", "high")))
    return pd.concat(tables, ignore_index=True)


def paired_methods(scores: pd.DataFrame) -> pd.DataFrame:
    scores = at_equal_budget(scores)
    first, *others = scores.loc[scores["method"] != REFERENCE, "method"].unique()
    return paired(scores, first, [*others, REFERENCE])


def paired_shuffles(scores: pd.DataFrame) -> pd.DataFrame:
    return paired(scores[scores["method"].isin(SHUFFLES)], SHUFFLES[0], SHUFFLES[1:])


def coverage(scores: pd.DataFrame) -> pd.DataFrame:
    """For each method, its cells with no score and its shares of refused and failed models."""
    longest = scores.sort_values("rounds", kind="stable").drop_duplicates(
        ["task", "method", "seed"], keep="last"
    )
    groups = longest.sort_index().assign(missing=longest["status"] != "scored").groupby("method", sort=False)
    table = groups.agg(cells=("task", "size"), missing_cells=("missing", "sum"), models=("rounds", "sum"))
    shares = groups[["refused", "failed"]].sum().div(table["models"], axis=0).add_suffix("_share")
    return table.astype(int).join(shares).reset_index()


def _values(scores: pd.DataFrame, measure: Measure) -> pd.DataFrame:
    return scores.assign(value=measure.forward(scores[measure.column])).dropna(subset="value")
