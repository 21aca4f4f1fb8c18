"""The paper's Tables 1 to 5, from our scores."""

from collections.abc import Sequence

import pandas as pd

from lib.studies.benchmark import results
from lib.studies.benchmark.methods import ENTERED, PAPER_METHODS, SHUFFLES


def main_table(scores: pd.DataFrame) -> pd.DataFrame:
    """Table 1: a contestant's methods and the paper's baselines, by task."""
    return _by_task(results.at_equal_budget(scores), [*ENTERED, *PAPER_METHODS])


def task_table(tasks: pd.DataFrame) -> pd.DataFrame:
    """Table 2: the tasks' whole files."""
    return tasks.drop(columns=["suite", "profile"]).dropna(axis=1, how="all").convert_dtypes()


def full_table(scores: pd.DataFrame) -> pd.DataFrame:
    """Table 3. The paper repeats its Table 1 here; ours adds the controls."""
    scores = results.at_equal_budget(scores)
    return _by_task(scores, [method for method in scores["method"].unique() if method != results.REFERENCE])


def context_table(scores: pd.DataFrame) -> pd.DataFrame:
    """Table 4: the Context Blends."""
    blends = scores[scores["method"] == results.REFERENCE]
    columns = ["task", "metric", "score", "p_rank", "holdout_rank", "rounds", "members", "refused", "failed"]
    return blends[columns].dropna(axis=1, how="all").convert_dtypes()


def shuffle_table(scores: pd.DataFrame) -> pd.DataFrame:
    """Table 5: the two shuffles by task, with the difference of their ranks and the ratio of their losses."""
    scores, tables = scores[scores["method"].isin(SHUFFLES)], []
    for measure in results.measures(scores):
        means = results.task_means(scores, measure).reindex(columns=list(SHUFFLES))
        means.loc["Mean"] = means.dropna().mean()
        means["ratio" if measure.is_ratio else "difference"] = means[SHUFFLES[0]] - means[SHUFFLES[1]]
        means = measure.back(means, list(means))
        tables.append(means.round(3).reset_index().assign(measure=measure.column))
    return _stacked(tables)


def _by_task(scores: pd.DataFrame, methods: Sequence[str]) -> pd.DataFrame:
    """Each cell is a mean, with half the width of its 90% interval over seeds."""
    scores, tables = scores[scores["method"].isin(methods)], []
    for measure in results.measures(scores):
        cells = pd.concat(
            [results.by_task(scores, measure), results.over_tasks(scores, measure).assign(task="Mean")]
        )
        cells = cells.dropna(subset="mean")
        digits = 3 if measure.is_ratio else 1
        cells["text"] = [
            f"{cell.mean:.{digits}f}" + (f" ± {(cell.high - cell.low) / 2:.{digits}f}" if cell.n > 1 else "")
            for cell in cells.itertuples()
        ]
        table = cells.pivot_table("text", "task", "method", aggfunc="first", sort=False)
        tables.append(table.reset_index().assign(measure=measure.column))
    return _stacked(tables)


def _stacked(tables: list[pd.DataFrame]) -> pd.DataFrame:
    table = pd.concat(tables, ignore_index=True).rename_axis(columns=None)
    return table[["measure", *table.columns.drop("measure")]]
