"""Every contestant's scores, with Kaggle's p_rank wherever one has been collected."""

import pandas as pd

from lib.studies.benchmark import results
from lib.studies.benchmark.methods import SHUFFLES
from lib.studies.kaggle import ranks
from lib.studies.record import PUBLISHED
from lib.studies.run import MissingInput, Run


def published(longer_searches: bool = False) -> pd.DataFrame:
    """The scores in outputs/full: a row for each contestant, method, task and seed.

    Group by `label`. Searches stop at ten trials, like the methods that they are compared with, unless
    `longer_searches` adds their other lengths, which only some tasks have.
    """
    table = scores(Run("scratch", "full", PUBLISHED, PUBLISHED))
    return results.labelled(table if longer_searches else results.at_equal_budget(table)).reset_index(
        drop=True
    )


def scores(run: Run, needed: str = "04_context_blends") -> pd.DataFrame:
    """Every row. A search has one for each length, so take `results.at_equal_budget` before any mean."""
    table = results.gather(run, needed)
    if table["model"].isna().all():
        raise MissingInput(f"No contestant has been scored yet. Run {run.how_to_make('06_blending')}.")
    ranked = ranks.current(run, results.scored_by(run))
    return table.merge(ranked[["task", "blend", "p_rank"]], how="left", on=["task", "blend"])


def with_baselines(run: Run) -> pd.DataFrame:
    return scores(run, "07_baselines")


def shuffles(run: Run) -> pd.DataFrame:
    table = scores(run)
    if (table := table[table["method"].isin(SHUFFLES)]).empty:
        raise MissingInput(
            f"No prompt has been shuffled yet. Run {run.how_to_make('08_shuffle_robustness')}."
        )
    return table
