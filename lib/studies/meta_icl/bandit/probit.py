"""Which way of exploring explains an agent's choices? The probit regression of appendix A.3."""

import warnings

import numpy as np
import pandas as pd
from statsmodels.discrete.discrete_model import Probit
from statsmodels.tools.sm_exceptions import ModelWarning

from lib.studies.meta_icl.analysis import TOO_FEW, by_episode, can_fit, coefficients, z_scored
from lib.studies.meta_icl.bandit.agents import Beliefs
from lib.studies.meta_icl.design import Row

FEATURES = ["V", "RU", "V/TU"]
SEPARATED = "no finite weights: the features all but decide these choices"


def belief_features(trials: pd.DataFrame) -> pd.DataFrame:
    """What an ideal observer believes before each of one agent's choices."""
    ordered = trials.sort_values(["episode", "task", "trial"])
    features = []
    for trial, arm, reward in zip(ordered["trial"], ordered["arm"], ordered["reward"], strict=True):
        if trial == 1:
            beliefs = Beliefs()
        features.append(beliefs.features())
        beliefs.update(arm, reward)
    return pd.DataFrame(features, index=ordered.index, columns=FEATURES)


def probit(trials: pd.DataFrame) -> list[Row]:
    """Weights of the three features, and of their products with the z-scored task number."""
    rows = trials[trials["chosen_by"] != "coin"]  # a coin's payout is seen, but its choice is not the agent's
    features = belief_features(trials).loc[rows.index]
    design = features.join(features.mul(z_scored(rows["task"]), axis=0).add_suffix(" x task"))
    terms, first_arm = list(design), (rows["arm"] == 0).astype(float)
    if not can_fit(rows, first_arm, design):
        return coefficients(None, terms, rows, TOO_FEW)
    with warnings.catch_warnings(action="error", category=ModelWarning), np.errstate(all="ignore"):
        try:
            fit = Probit(first_arm, design).fit(disp=False, **by_episode(rows))
        except (ModelWarning, np.linalg.LinAlgError):
            return coefficients(None, terms, rows, SEPARATED)
    if not np.isfinite(fit.bse).all():
        return coefficients(None, terms, rows, SEPARATED)
    return coefficients(fit, terms, rows)
