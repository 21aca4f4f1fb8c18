"""Bayesian linear regression on powers of x, with three kinds of prior."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from numpy.polynomial.polynomial import polyvander

from lib.studies.meta_icl.design import RELATED, Row, generator
from lib.studies.meta_icl.functions.game import FAMILIES, NOISE_SD, Plan, Prior

VERSION = 1
TRUE, DEFAULT, POOLED = "Bayes, true prior", "Bayes, default prior", "Bayes, pooled prior"
VAGUE_SD = 1000.0  # lets one machine's own measurements decide its coefficients


def posterior(prior: Prior, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients' mean, and a matrix R such that their covariance is R R'."""
    # The prior enters least squares as extra rows. The normal equations would lose a vague one to rounding.
    precision = 1 / np.array(prior.sd, float)
    design = np.vstack([polyvander(x, len(prior.mean) - 1) / NOISE_SD, np.diag(precision)])
    root = np.linalg.pinv(design)
    return root @ np.concatenate([y / NOISE_SD, precision * prior.mean]), root


def prior_of(agent: str, plan: Plan, position: int) -> Prior:
    """The pooled prior is the default one, moved to the mean of the earlier machines' fitted coefficients."""
    true = FAMILIES[plan.family]
    zeros, ones = (0.0,) * len(true.mean), (1.0,) * len(true.mean)
    if agent == TRUE:
        return true
    if agent == DEFAULT or position == 0:
        return Prior(zeros, ones)
    vague = Prior(zeros, (VAGUE_SD,) * len(zeros))
    fitted = [posterior(vague, machine.x, machine.y)[0] for machine in plan.machines[:position]]
    return Prior(tuple(np.mean(fitted, axis=0)), ones)


def predictions(agent: str, plan: Plan, sample: bool) -> Iterator[Row]:
    rng = generator(plan.seed, plan.episode, len(FAMILIES))
    for position, machine in enumerate(plan.machines):
        if not plan.is_scored(position):
            continue
        prior = prior_of(agent, plan, position)
        for trial, powers in enumerate(polyvander(machine.x, len(prior.mean) - 1)):
            mean, root = posterior(prior, machine.x[:trial], machine.y[:trial])
            spread = np.hypot(np.linalg.norm(powers @ root), NOISE_SD) if sample else 0.0
            yield plan.row(position, trial, rng.normal(powers @ mean, spread))


def play_baselines(plans: Sequence[Plan], sample: bool = False) -> pd.DataFrame:
    """`sample` draws from the predictive distribution, as the paper does, in place of taking its mean."""
    return pd.DataFrame(
        row | {"agent": agent, "model": None}
        for agent in (TRUE, DEFAULT, POOLED)
        for plan in plans
        if agent == POOLED or plan.context == RELATED  # the other two ignore earlier machines
        for row in predictions(agent, plan, sample)
    )
