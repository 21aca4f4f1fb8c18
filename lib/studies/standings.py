"""Every contestant's scores, with Kaggle's p_rank wherever one has been collected."""

import pandas as pd

from lib.studies.benchmark import results
from lib.studies.benchmark.methods import SHUFFLES
from lib.studies.kaggle import ranks
from lib.studies.run import MissingInput, Run


def scores(run: Run, needed: str = "04_context_blends") -> pd.DataFrame:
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
