"""Summaries of the scores. Figures and tables are drawn from these."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lib.proposers.base import ENSEMBLE_SIZE
from lib.studies.benchmark import methods
from lib.studies.benchmark.methods import ENTERED, PAPER_METHODS, REFERENCE, SHUFFLES, SWAPPED, ZERO_SHOT
from lib.studies.run import MissingInput, Run
from lib.studies.stats import mean_interval, paired_test

SCORED_BY = ("04_context_blends", "06_blending", "07_baselines", "08_shuffle_robustness", "09_portfolio")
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


P_RANK = Measure("p_rank", "p_rank on Kaggle's private leaderboard (higher is better)")
HOLDOUT_RANK = Measure("holdout_rank", "Holdout rank (higher is better)")
RELATIVE_LOSS = Measure("relative_loss", "Loss relative to the Context Blend (lower is better)", True)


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
    present = scores["method"].unique()
    return next(method for method in (*ENTERED, *present) if method in present)


def at_equal_budget(scores: pd.DataFrame) -> pd.DataFrame:
    """Searches after ten rounds and the other methods, in the paper's order, without the shuffles."""
    searched = scores["method"].isin([*methods.SEARCHES, methods.PROPOSER])
    scores = scores[(scores["rounds"].eq(ENSEMBLE_SIZE) | ~searched) & ~scores["method"].isin(SHUFFLES)]
    order = dict.fromkeys((REFERENCE, *ENTERED, *PAPER_METHODS))
    place = {method: position for position, method in enumerate(order)}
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


def paired(scores: pd.DataFrame, pairs: Sequence[Sequence[str]]) -> pd.DataFrame:
    """Each pair's first method less its second, with the task as the unit. For losses, it is their ratio."""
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
        tables.append(measure.back(pd.DataFrame(rows), ("difference", "low", "high")))
    return pd.concat(tables, ignore_index=True).query("pairs > 0") if tables else pd.DataFrame()


def paired_methods(scores: pd.DataFrame) -> pd.DataFrame:
    """One contestant's lead against every other method, and its Zero-Shot against that mode's control."""
    scores = at_equal_budget(scores)
    lead, control = lead_method(scores), SWAPPED[ZERO_SHOT]
    others = [method for method in scores["method"].unique() if method not in (lead, control)]
    return paired(scores, [*((lead, other) for other in others), (ZERO_SHOT, control)])


def paired_shuffles(scores: pd.DataFrame) -> pd.DataFrame:
    return paired(scores, [SHUFFLES])


def in_words(scores: pd.DataFrame, others: Sequence[str]) -> str:
    """A sentence for each contestant and each of `others`, on the ratio of their losses."""
    pairs, lines = for_each(paired_methods)(scores), []
    for pair in pairs[pairs["measure"].eq(RELATIVE_LOSS.column) & pairs["second"].isin(others)].itertuples():
        winner = pair.first if pair.high < 1 else pair.second if pair.low > 1 else "neither"
        verdict = f"The 90% interval is {pair.low:.3f} to {pair.high:.3f}, so {winner} is clearly better."
        lines.append(
            f"{pair.model}: {pair.first} has {pair.difference:.3f} of the loss of {pair.second}, "
            f"and wins {pair.wins} of {pair.pairs} tasks. "
            + (verdict if pair.low < pair.high else "That gives no interval.")
        )
    return "\n".join(lines)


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
