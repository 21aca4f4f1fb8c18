"""Statistics that the experiments share. In all of them the episode is the independent unit."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.regression.linear_model import OLS

from lib.studies.meta_icl.design import NONE, RELATED, UNRELATED, Row
from lib.studies.stats import mean_interval, paired_test

VERSION = 1  # of every summary table, those of each study.py included
LEVEL = 0.95  # as in the paper
FEWEST_CLUSTERS = 3  # with two episodes, clustered standard errors can collapse to 0
TOO_FEW = "too few answers, or no variation in them"
# Each gain is the loss after the first context minus the loss after the second.
GAINS = {"total": (NONE, RELATED), "format": (NONE, UNRELATED), "learning": (UNRELATED, RELATED)}


def related(trials: pd.DataFrame) -> pd.DataFrame:
    """The paper's setting, where all tasks are related."""
    return trials[trials["context"] == RELATED]


def per_agent(
    table: pd.DataFrame, analyse: Callable[[pd.DataFrame], list[Row]], by: Sequence[str] = ()
) -> pd.DataFrame:
    """The rows that `analyse` makes of each agent's group. A baseline's `model` is empty."""
    keys = ["agent", *by]
    return pd.DataFrame(
        dict(zip(keys, key, strict=True)) | row | {"model": group["model"].iloc[0]}
        for key, group in table.groupby(keys, sort=False)
        for row in analyse(group)
    )


def means(table: pd.DataFrame, value: str, by: Sequence[str]) -> pd.DataFrame:
    """Each agent's mean of `value`, with its interval over `n` episodes."""
    return mean_interval(table, value, ["agent", *by], "episode", LEVEL)


def summary(table: pd.DataFrame, value: str, by: Sequence[str], **extra: Any) -> pd.DataFrame:
    """`means`, with `value` as the mean's name, beside the count of answers that have no `value`.

    `extra` holds further named aggregations of pandas.
    """
    keys = ["agent", *by]
    counted = {"answers": (value, "size"), "unparsed": (value, lambda values: values.isna().sum())}
    counts = table.groupby(keys, sort=False).agg(**counted | extra, model=("model", "first"))
    intervals = means(table, value, by).rename(columns={"mean": value, "n": "episodes"})
    return intervals[[*keys, value, "low", "high", "episodes"]].merge(counts.reset_index(), on=keys)


def error_summary(trials: pd.DataFrame, by: Sequence[str], **extra: Any) -> pd.DataFrame:
    """The mean absolute error, which the paper calls MSE or RMSE, and those two as they are defined."""
    errors = trials.assign(mean_absolute_error=trials["absolute_error"], square=trials["absolute_error"] ** 2)
    return summary(
        errors,
        "mean_absolute_error",
        by,
        median_absolute_error=("absolute_error", "median"),
        mean_squared_error=("square", "mean"),
        root_mean_squared_error=("square", lambda squares: np.sqrt(squares.mean())),
        **extra,
    )


def gains(last_task: pd.DataFrame, loss: str, pairs_on: Sequence[str] = ("trial",)) -> list[Row]:
    """How much each kind of earlier task lowers the `loss` on the same trials of the same last task.

    A trial counts only if it was answered in every context, so that the total is the sum of the other two.
    """
    losses = last_task.pivot(index=["episode", *pairs_on], columns="context", values=loss)
    episodes = losses[[NONE, UNRELATED, RELATED]].dropna().groupby("episode").mean()
    tests = {name: paired_test(episodes[a], episodes[b], LEVEL) for name, (a, b) in GAINS.items()}
    return [
        {"gain": name, "estimate": test["difference"]}
        | {key: test[key] for key in ("low", "high", "p")}
        | {"episodes": test["pairs"]}
        for name, test in tests.items()
    ]


def last_task_gains(trials: pd.DataFrame, loss: str, by: Sequence[str] = ()) -> pd.DataFrame:
    """`gains` for each agent that met all three contexts."""
    last = trials[trials["task"] == trials["task"].max()]
    compared = last[last.groupby("agent")["context"].transform("nunique") > 1]
    return per_agent(compared, lambda group: gains(group, loss), by)


def shown_intervals(table: pd.DataFrame, count: str = "episodes") -> pd.DataFrame:
    """Drop the intervals of two episodes, which are far wider than the range of any measure."""
    enough = table[count] >= FEWEST_CLUSTERS
    return table.assign(low=table["low"].where(enough), high=table["high"].where(enough))


def z_scored(values: Any) -> Any:
    return (values - values.mean()) / values.std(ddof=0)


def effects(table: pd.DataFrame, outcome: str, predictors: Sequence[str], standardise: bool) -> list[Row]:
    """Least squares of `outcome` (z-scored if `standardise`) on z-scored predictors and an intercept."""
    rows = table.dropna(subset=[outcome, *predictors])
    design = z_scored(rows[list(predictors)].astype(float)).assign(intercept=1.0)
    response = rows[outcome].astype(float)
    if not can_fit(rows, response, design):
        return coefficients(None, predictors, rows, TOO_FEW)
    fit = OLS(z_scored(response) if standardise else response, design).fit(**by_episode(rows))
    return coefficients(fit, predictors, rows)


def task_effects(
    trials: pd.DataFrame, outcome: str, standardise: bool, by: Sequence[str] = ()
) -> pd.DataFrame:
    """Each agent's regression on trial and task, and a second with similarity, which omits task 1."""

    def regressions(group: pd.DataFrame) -> list[Row]:
        return [
            {"regression": " + ".join(predictors)} | row
            for predictors in (["trial", "task"], ["trial", "task", "similarity"])
            for row in effects(group, outcome, predictors, standardise)
        ]

    return per_agent(related(trials), regressions, by)


def can_fit(rows: pd.DataFrame, response: pd.Series, design: pd.DataFrame) -> bool:
    return bool(
        rows["episode"].nunique() > 1
        and response.nunique() > 1
        and len(design) > design.shape[1]
        and np.isfinite(design).all(axis=None)
        and np.linalg.matrix_rank(design) == design.shape[1]
    )


def by_episode(rows: pd.DataFrame) -> dict[str, Any]:
    """Arguments of a statsmodels fit with standard errors clustered by episode."""
    return {"cov_type": "cluster", "cov_kwds": {"groups": rows["episode"].to_numpy()}, "use_t": True}


def coefficients(fit: Any, terms: Sequence[str], rows: pd.DataFrame, note: str = "") -> list[Row]:
    """A row for each term. With no `fit` they are empty, and the note says why."""
    columns = ["estimate", "low", "high", "p"]
    if fit is None:
        found = pd.DataFrame(np.nan, index=terms, columns=columns)
    else:
        found = pd.concat([fit.params, fit.conf_int(1 - LEVEL), fit.pvalues], axis=1)
        found.columns = columns
    if rows["episode"].nunique() < FEWEST_CLUSTERS:
        found[["low", "high", "p"]] = np.nan
    size = {"episodes": rows["episode"].nunique(), "answers": len(rows), "note": note}
    return [{"term": term, **found.loc[term], **size} for term in terms]
