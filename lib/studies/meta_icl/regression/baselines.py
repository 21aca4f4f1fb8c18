"""Two learners from scikit-learn, refitted before each trial on the same task's earlier rows."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import pandas as pd
import sklearn
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import BayesianRidge

from lib.studies.meta_icl.design import NONE
from lib.studies.meta_icl.episodes import Records, in_parts
from lib.studies.meta_icl.regression.game import Plan
from lib.studies.record import version
from lib.studies.run import Run

VERSION = 1
LEARNERS: dict[str, Callable[[int], Any]] = {
    "Bayesian ridge": lambda seed: BayesianRidge(),
    "random forest": lambda seed: RandomForestRegressor(random_state=seed),
}


def predict(agent: str, plan: Plan, trial: int) -> float:
    """With no row to learn from, they predict the middle of the range."""
    if trial == 0:
        return 0.0
    x, y = plan.rows[:, :-1], plan.rows[:, -1]
    return LEARNERS[agent](plan.episode).fit(x[:trial], y[:trial]).predict(x[[trial]])[0]


def _play(agent: str, plans: Sequence[Plan]) -> Iterator[Records]:
    for plan in plans:
        yield {"trials": [plan.row(trial, predict(agent, plan, trial)) for trial in range(len(plan.rows))]}


def play_baselines(run: Run, plans: Sequence[Plan]) -> pd.DataFrame:
    alone = [plan for plan in plans if plan.context == NONE]
    stamp = [sklearn.__version__, version(__name__, Plan.__module__)]
    return pd.concat(
        in_parts(run, agent, alone, partial(_play, agent), stamp)["trials"].assign(agent=agent, model=None)
        for agent in LEARNERS
    )
