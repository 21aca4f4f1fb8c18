"""Kalman beliefs about two arms, and three classic ways of choosing from them (Gershman 2018)."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import pandas as pd
from scipy.special import ndtr

from lib.studies.meta_icl.bandit.game import TRUE_PAYOUTS, Plan
from lib.studies.meta_icl.design import RELATED, Row, generator

VERSION = 1


class Features(NamedTuple):
    value: float  # V, the difference of the believed means
    uncertainty: float  # RU, the difference of their standard deviations
    scaled_value: float  # V / TU, where TU is the standard deviation of the difference


class Beliefs:
    """A normal belief about each arm's mean, which starts at the true distribution of means."""

    def __init__(self) -> None:
        self.mean = [TRUE_PAYOUTS.mean] * 2
        self.variance = [TRUE_PAYOUTS.variance] * 2

    def update(self, arm: int, reward: float) -> None:
        gain = self.variance[arm] / (self.variance[arm] + TRUE_PAYOUTS.noise_variance)
        self.mean[arm] += gain * (reward - self.mean[arm])
        self.variance[arm] *= 1 - gain

    def features(self) -> Features:
        value = self.mean[0] - self.mean[1]
        uncertainty = math.sqrt(self.variance[0]) - math.sqrt(self.variance[1])
        return Features(value, uncertainty, value / math.sqrt(sum(self.variance)))


Policy = Callable[[Features], float]  # the probability of playing arm 0
POLICIES: dict[str, Policy] = {
    "greedy": lambda features: 0.5 if features.value == 0 else float(features.value > 0),
    "UCB": lambda features: ndtr(features.value + features.uncertainty),
    "Thompson": lambda features: ndtr(features.scaled_value),
}


def choices(policy: Policy, plan: Plan) -> Iterator[Row]:
    rng = generator(plan.seed, plan.episode, 1)
    for position, casino in enumerate(plan.casinos):
        beliefs = Beliefs()
        for trial, rewards in enumerate(casino.rewards):
            arm = int(rng.random() >= policy(beliefs.features()))
            beliefs.update(arm, rewards[arm])
            yield plan.row(position, trial, arm)


def play_baselines(plans: Sequence[Plan]) -> pd.DataFrame:
    """They start afresh in each casino, so only the related context is played."""
    return pd.DataFrame(
        row | {"chosen_by": "rule", "agent": agent, "model": None}
        for agent, policy in POLICIES.items()
        for plan in plans
        if plan.context == RELATED
        for row in choices(policy, plan)
    )
