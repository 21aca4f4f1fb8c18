"""The casinos, their prompt, and one history of choices."""

from dataclasses import dataclass

import numpy as np

from lib.studies.meta_icl.design import (
    NONE,
    RELATED,
    UNRELATED,
    Row,
    at_least,
    generator,
    similarity_to_earlier,
)
from lib.studies.meta_icl.episodes import Records
from lib.studies.meta_icl.player import Dialogue, Player
from lib.studies.parameters import ParameterError

VERSION = 1
LETTERS = "ABCDEFGHJKLMNOPQRSTVWXYZ"  # I and U read as words
OPENING = (
    "I visit several casinos and want to win as many dollars as I can. Each has two slot machines. "
    "A machine's payouts vary around its own average, and can be losses. I play one machine a round.\n"
)


@dataclass(frozen=True)
class Payouts:
    """A machine's mean is normal around `mean` with `variance`. Each payout adds `noise_variance`."""

    mean: float
    variance: float
    noise_variance: float


TRUE_PAYOUTS = Payouts(0, 64, 32)
UNRELATED_PAYOUTS = Payouts(50, 2500, 1)


@dataclass(frozen=True)
class Casino:
    letters: tuple[str, ...]
    means: np.ndarray
    rewards: np.ndarray  # [trial, arm], drawn beforehand so that every agent gets the same payouts
    named_first: np.ndarray  # the arm that each round's question names first
    coin: np.ndarray  # a random arm, played if the reply names none and has no probabilities


@dataclass(frozen=True)
class Plan:
    seed: int
    episode: int
    context: str
    casinos: tuple[Casino, ...]
    last_task: int  # the last casino's number in the related context, which all three contexts share
    probe_draws: tuple[int, ...] = ()

    def key_columns(self, position: int) -> Row:
        task = self.last_task - (len(self.casinos) - 1 - position)
        return {"seed": self.seed, "episode": self.episode, "task": task}

    def row(self, position: int, trial: int, arm: int) -> Row:
        casino = self.casinos[position]
        mean_rewards = np.array([[seen.means.mean()] for seen in self.casinos[: position + 1]])
        return self.key_columns(position) | {
            "context": self.context,
            "trial": trial + 1,
            "arm": arm,
            "reward": casino.rewards[trial, arm],
            "regret": round(casino.means.max() - casino.means[arm], 3),
            "similarity": similarity_to_earlier(mean_rewards),
        }


def draw_casino(payouts: Payouts, letters: tuple[str, ...], trials: int, rng: np.random.Generator) -> Casino:
    means = rng.normal(payouts.mean, np.sqrt(payouts.variance), 2)
    rewards = rng.normal(means, np.sqrt(payouts.noise_variance), (trials, 2)).round(1)
    return Casino(letters, means, rewards, *rng.integers(2, size=(2, trials)))


def draw_plans(
    episodes: int, tasks: int, trials: int, probe_episodes: int, probe_samples: int, seed: int
) -> list[Plan]:
    """Three histories for each episode, which end in the same casino."""
    at_least(2, episodes=episodes, tasks=tasks, trials=trials)
    at_least(1, probe_episodes=probe_episodes, probe_samples=probe_samples)
    at_least(0, seed=seed)
    if 2 * tasks > len(LETTERS):
        raise ParameterError(
            f"Parameter 'tasks' is at most {len(LETTERS) // 2}: each machine needs a letter."
        )
    plans = []
    for episode in range(episodes):
        rng = generator(seed, episode)
        names = [tuple(pair) for pair in rng.choice(list(LETTERS), (tasks, 2), replace=False).tolist()]
        *related, last = (draw_casino(TRUE_PAYOUTS, letters, trials, rng) for letters in names)
        unrelated = [draw_casino(UNRELATED_PAYOUTS, letters, trials, rng) for letters in names[:-1]]
        draws = tuple(rng.integers(2**30, size=probe_samples).tolist()) if episode < probe_episodes else ()
        plans += [
            Plan(seed, episode, RELATED, (*related, last), tasks, draws),
            Plan(seed, episode, UNRELATED, (*unrelated, last), tasks),
            Plan(seed, episode, NONE, (last,), tasks),
        ]
    return plans


def heading(position: int, casino: Casino) -> str:
    machines = " and ".join(casino.letters)
    return f"\nCasino {position + 1} has machines {machines}. I stay {len(casino.rewards)} rounds.\n"


def question(casino: Casino, trial: int) -> str:
    first = casino.named_first[trial]
    return f"Round {trial + 1}: {casino.letters[first]} or {casino.letters[1 - first]}? I play machine"


def line(casino: Casino, trial: int, arm: int) -> str:
    return f"{question(casino, trial)} {casino.letters[arm]} and get {casino.rewards[trial, arm]:.1f}\n"


def script(player: Player, plan: Plan) -> Dialogue[Records]:
    records: Records = {"trials": [], "priors": []}
    history = OPENING
    for position, casino in enumerate(plan.casinos):
        history += heading(position, casino)
        probe = f"My guess at machine {casino.letters[0]}'s average payout, in dollars:"
        for draw in plan.probe_draws:
            expected, _ = yield from player.number(history + probe, draw + position)
            records["priors"].append(plan.key_columns(position) | {"expected_payout": expected})
        total = 0.0
        for trial in range(len(casino.rewards)):
            arm, chosen_by = yield from _choose(player, history + question(casino, trial), casino, trial)
            row = plan.row(position, trial, arm) | {"chosen_by": chosen_by}
            records["trials"].append(row | {"regret": np.nan} if chosen_by == "coin" else row)
            history += line(casino, trial, arm)
            total += casino.rewards[trial, arm]
        history += f"I leave with {total:.1f} dollars.\n"
    return records


def _choose(player: Player, prompt: str, casino: Casino, trial: int) -> Dialogue[tuple[int, str]]:
    """The arm, and how it was chosen. A coin toss keeps the game going, and its round is not scored."""
    choice = yield from player.choose(prompt, casino.letters)
    if choice.written is not None:
        return choice.written, "text"
    if choice.likeliest is not None:
        return choice.likeliest, "probability"
    return int(casino.coin[trial]), "coin"
