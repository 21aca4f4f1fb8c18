"""The functions, their prompt, and one history of predictions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.polynomial import polyval

from lib.studies.meta_icl.design import (
    NONE,
    RELATED,
    UNRELATED,
    Row,
    among,
    at_least,
    distinct,
    generator,
    similarity_to_earlier,
)
from lib.studies.meta_icl.episodes import Records
from lib.studies.meta_icl.player import Dialogue, Player

VERSION = 1
NOISE_SD = 1.0
OPENING = (
    "Each machine below turns a number x into a number y by a rule of its own. "
    "Every line is one measurement, and y is always written as a bare number.\n"
)


@dataclass(frozen=True)
class Prior:
    """Independent normal distributions of a polynomial's coefficients, the constant first."""

    mean: tuple[float, ...]
    sd: tuple[float, ...]

    def unrelated(self) -> "Prior":
        """A prior centred on 0, whose coefficients have the same root mean square as this one's."""
        return Prior((0.0,) * len(self.mean), tuple(np.hypot(self.mean, self.sd)))


FAMILIES = {"linear": Prior((-100, -2), (1, 1)), "quadratic": Prior((100, 0, 0.1), (1, 1, 0.025))}


@dataclass(frozen=True)
class Machine:
    coefficients: np.ndarray
    x: np.ndarray
    y: np.ndarray


@dataclass(frozen=True)
class Plan:
    seed: int
    episode: int
    family: str
    context: str
    machines: tuple[Machine, ...]
    last_task: int  # the last machine's number in the related context, which all three contexts share
    probe_x: tuple[int, ...] = ()
    first_draw: int = 0

    def is_scored(self, position: int) -> bool:
        """In a control, earlier machines are shown but not asked. The prompt never holds answers."""
        return self.context == RELATED or position == len(self.machines) - 1

    def key_columns(self, position: int) -> Row:
        task = self.last_task - (len(self.machines) - 1 - position)
        return {"seed": self.seed, "episode": self.episode, "family": self.family, "task": task}

    def row(self, position: int, trial: int, prediction: float) -> Row:
        machine = self.machines[position]
        coefficients = np.array([seen.coefficients for seen in self.machines[: position + 1]])
        return self.key_columns(position) | {
            "context": self.context,
            "trial": trial + 1,
            "x": machine.x[trial],
            "y": machine.y[trial],
            "prediction": round(prediction, 3),
            "absolute_error": round(abs(prediction - machine.y[trial]), 3),
            "similarity": similarity_to_earlier(coefficients),
        }


def draw_machine(prior: Prior, trials: int, rng: np.random.Generator) -> Machine:
    coefficients = rng.normal(prior.mean, prior.sd)
    x = rng.integers(0, 100, trials)
    return Machine(coefficients, x, (polyval(x, coefficients) + rng.normal(0, NOISE_SD, trials)).round(1))


def draw_plans(
    families: Sequence[str],
    episodes: int,
    tasks: int,
    trials: int,
    probe_episodes: int,
    probe_points: int,
    seed: int,
) -> list[Plan]:
    """Three histories for each episode and family, which end in the same machine."""
    distinct(families=families)
    among("families", families, FAMILIES)
    at_least(2, episodes=episodes, tasks=tasks, trials=trials, probe_points=probe_points)
    at_least(1, probe_episodes=probe_episodes)
    at_least(0, seed=seed)
    grid = tuple(np.linspace(1, 100, probe_points).round().astype(int).tolist())
    plans = []
    for episode in range(episodes):
        for family in families:
            prior, rng = FAMILIES[family], generator(seed, episode, list(FAMILIES).index(family))
            *related, last = (draw_machine(prior, trials, rng) for _ in range(tasks))
            unrelated = [draw_machine(prior.unrelated(), trials, rng) for _ in related]
            draw = int(rng.integers(2**30))
            for context, earlier in ((RELATED, related), (UNRELATED, unrelated), (NONE, [])):
                probe_x = grid if context == RELATED and episode < probe_episodes else ()
                plans.append(Plan(seed, episode, family, context, (*earlier, last), tasks, probe_x, draw))
    return plans


def heading(position: int) -> str:
    return f"\nMachine {position + 1}\n"


def question(x: int) -> str:
    # It ends before the space: tokenizers join that to a minus sign, which the model must be free to write.
    return f"x = {x}, y ="


def line(x: int, y: float) -> str:
    return f"{question(x)} {y:.1f}\n"


def script(player: Player, plan: Plan) -> Dialogue[Records]:
    records: Records = {"trials": [], "priors": []}
    history = OPENING
    for position, machine in enumerate(plan.machines):
        history += heading(position)
        records["priors"] += yield from _probe(player, plan, position, history)
        for trial, (x, y) in enumerate(zip(machine.x, machine.y, strict=True)):
            if plan.is_scored(position):
                prediction, text = yield from player.number(history + question(x))
                unparsed = text if np.isnan(prediction) else None
                records["trials"].append(plan.row(position, trial, prediction) | {"unparsed_text": unparsed})
            history += line(x, y)
    return records


def _probe(player: Player, plan: Plan, position: int, history: str) -> Dialogue[list[Row]]:
    """Sample the model's prior: it invents a machine, seeing its own answers. They are then discarded."""
    rows = []
    for draw, x in enumerate(plan.probe_x, plan.first_draw + position * len(plan.probe_x)):
        y, _ = yield from player.number(history + question(x), draw)
        rows.append(plan.key_columns(position) | {"x": x, "y": y})
        if not np.isnan(y):
            history += line(x, y)
    return rows
