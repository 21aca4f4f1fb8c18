"""The real-world regression experiment, and the tables made from its trials."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from lib.studies.meta_icl import analysis
from lib.studies.meta_icl.episodes import play
from lib.studies.meta_icl.regression.baselines import play_baselines
from lib.studies.meta_icl.regression.game import Plan, script
from lib.studies.published_answers import published_answers
from lib.studies.run import Run


def run_episodes(
    run: Run, models: Sequence[Mapping[str, Any]], plans: Sequence[Plan], suite: str
) -> pd.DataFrame:
    """Save and return every prediction of the models and the baselines."""
    if published := published_answers(run, "trials"):
        return run.save_table("trials", published["trials"])
    tables = [play(run, models, script, plans)["trials"], play_baselines(run, plans)]
    return run.save_table("trials", pd.concat(tables, ignore_index=True).assign(suite=suite))


def errors(trials: pd.DataFrame) -> pd.DataFrame:
    return analysis.error_summary(trials, ["context", "trial"], mean_capped_error=("capped_error", "mean"))


def with_extremes(trials: pd.DataFrame) -> pd.DataFrame:
    """A prediction is extreme at or beyond an end of the target's range. An unparsed one is neither."""
    prediction = trials["prediction"]
    return trials.assign(extreme_percent=(100.0 * (prediction.abs() >= 1)).where(prediction.notna()))


def extremes(trials: pd.DataFrame) -> pd.DataFrame:
    return analysis.summary(with_extremes(trials), "extreme_percent", ["context", "trial"])


def effects(trials: pd.DataFrame) -> pd.DataFrame:
    related = analysis.related(trials.assign(square=trials["capped_error"] ** 2))
    return analysis.per_agent(
        related, lambda group: analysis.effects(group, "square", ["trial", "similarity"], standardise=True)
    )


def gains(trials: pd.DataFrame) -> pd.DataFrame:
    return analysis.last_task_gains(trials, "capped_error")
