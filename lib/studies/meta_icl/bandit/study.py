"""The bandit experiment, and the tables made from its trials."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from lib.studies.meta_icl import analysis
from lib.studies.meta_icl.bandit.agents import play_baselines
from lib.studies.meta_icl.bandit.game import Plan, script
from lib.studies.meta_icl.bandit.probit import probit
from lib.studies.meta_icl.episodes import play
from lib.studies.published_answers import published_answers
from lib.studies.run import Run


def run_episodes(
    run: Run, models: Sequence[Mapping[str, Any]], plans: Sequence[Plan]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Save and return every choice of the models and the baselines, and the probes of the priors."""
    if not (tables := published_answers(run, "trials", "priors")):
        tables = play(run, models, script, plans)
        tables["trials"] = pd.concat([tables["trials"], play_baselines(plans)], ignore_index=True)
    return run.save_table("trials", tables["trials"]), run.save_table("priors", tables["priors"])


def regrets(trials: pd.DataFrame, by: str) -> pd.DataFrame:
    """Mean regret by "task" or by "trial" in the paper's setting, where all tasks are related."""
    by_probability = ("chosen_by", lambda ways: (ways == "probability").sum())
    return analysis.summary(analysis.related(trials), "regret", [by], chosen_by_probability=by_probability)


def effects(trials: pd.DataFrame) -> pd.DataFrame:
    return analysis.task_effects(trials, "regret", standardise=True)


def strategies(trials: pd.DataFrame) -> pd.DataFrame:
    return analysis.per_agent(analysis.related(trials), probit)


def gains(trials: pd.DataFrame) -> pd.DataFrame:
    return analysis.last_task_gains(trials, "regret")


def expectations(priors: pd.DataFrame) -> pd.DataFrame:
    value = "expected_payout"
    return analysis.summary(priors, value, ["task"], median=(value, "median"), sd=(value, "std"))
