"""The function-learning experiment, and the tables made from its trials."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from numpy.polynomial.polynomial import polyval

from lib.studies.meta_icl import analysis
from lib.studies.meta_icl.episodes import play
from lib.studies.meta_icl.functions.baselines import play_baselines
from lib.studies.meta_icl.functions.game import FAMILIES, Plan, script
from lib.studies.published_answers import published_answers
from lib.studies.run import Run


def run_episodes(
    run: Run, models: Sequence[Mapping[str, Any]], plans: Sequence[Plan], sample_baselines: bool
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Save and return every prediction of the models and the baselines, and the probes of the priors."""
    if not (tables := published_answers(run, "trials", "priors")):
        tables = play(run, models, script, plans)
        tables["trials"] = pd.concat(
            [tables["trials"], play_baselines(plans, sample_baselines)], ignore_index=True
        )
    return run.save_table("trials", tables["trials"]), run.save_table("priors", tables["priors"])


def errors(trials: pd.DataFrame, by: str) -> pd.DataFrame:
    """Errors by "task" or by "trial" in the paper's setting, where all tasks are related."""
    return analysis.error_summary(analysis.related(trials), ["family", by])


def effects(trials: pd.DataFrame) -> pd.DataFrame:
    return analysis.task_effects(trials, "absolute_error", standardise=False, by=["family"])


def gains(trials: pd.DataFrame) -> pd.DataFrame:
    return analysis.last_task_gains(trials, "absolute_error", ["family"])


def with_distances(priors: pd.DataFrame) -> pd.DataFrame:
    """How far each invented value lies from the family's mean function."""
    truth = [
        polyval(x, FAMILIES[family].mean) for x, family in zip(priors["x"], priors["family"], strict=True)
    ]
    return priors.assign(mean_distance=(priors["y"] - truth).abs())


def prior_distances(priors: pd.DataFrame) -> pd.DataFrame:
    return analysis.summary(
        with_distances(priors),
        "mean_distance",
        ["family", "task"],
        median_distance=("mean_distance", "median"),
    )
