"""The rows that an episode draws, their prompt, and one history of predictions."""

import re
from dataclasses import dataclass

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

from lib.studies.meta_icl.design import NONE, RELATED, UNRELATED, Row, at_least, generator
from lib.studies.meta_icl.episodes import Records
from lib.studies.meta_icl.player import Dialogue, Player
from lib.studies.meta_icl.regression.tables import FEATURES, OPEN, ScaledTables
from lib.studies.parameters import ParameterError

VERSION = 1
OPENING = "In each task below, a number y depends on a list of numbers x. Every line is one observation.\n"
ERROR_CAP = 2.0  # the paper's: no prediction within the target's range can miss by more


@dataclass(frozen=True)
class Plan:
    seed: int
    episode: int
    context: str
    table: str
    row_numbers: np.ndarray
    rows: np.ndarray  # [trial, column] of the table to predict
    earlier: np.ndarray  # [task, trial, column]
    last_task: int

    def row(self, trial: int, prediction: float) -> Row:
        """It names the table's row by number, since the data may not be ours to publish."""
        error = round(abs(prediction - self.rows[trial, -1]), 3)
        return {
            "seed": self.seed,
            "episode": self.episode,
            "task": self.last_task,
            "context": self.context,
            "trial": trial + 1,
            "table": self.table,
            "row": self.row_numbers[trial],
            "prediction": round(prediction, 3),
            "absolute_error": error,
            "capped_error": np.minimum(error, ERROR_CAP),
            "similarity": self.similarity(trial),
        }

    def similarity(self, trial: int) -> float:
        """The mean RBF kernel between this trial's x and each x of the earlier tasks."""
        if not self.earlier.size:
            return np.nan
        seen = self.earlier[..., :-1].reshape(-1, FEATURES)
        return round(rbf_kernel(self.rows[[trial], :-1], seen, gamma=1 / FEATURES).mean(), 4)


def draw_plans(tables: ScaledTables, episodes: int, tasks: int, trials: int, seed: int) -> list[Plan]:
    """Three histories for each episode, which end in the same rows. The tables take turns to be predicted."""
    at_least(2, episodes=episodes, tasks=tasks, trials=trials)
    at_least(0, seed=seed)
    if len(tables) < tasks:
        raise ParameterError(f"{tasks} tasks need as many tables, and there are {len(tables)}.")
    if short := [name for name, table in tables.items() if len(table) < trials]:
        raise ParameterError(f"{trials} trials need as many complete rows, and {short[0]} has fewer.")
    names, plans = sorted(tables), []
    for episode in range(episodes):
        rng, name = generator(seed, episode), names[episode % len(names)]
        numbers = rng.choice(len(tables[name]), trials, replace=False)
        others = rng.choice([other for other in names if other != name], tasks - 1, replace=False)
        related = np.array([rng.choice(tables[other], trials, replace=False) for other in others])
        noise = rng.uniform(-1, 1, related.shape).round(2)
        for context, earlier in ((RELATED, related), (UNRELATED, noise), (NONE, related[:0])):
            plans.append(Plan(seed, episode, context, name, numbers, tables[name][numbers], earlier, tasks))
    return plans


def heading(position: int) -> str:
    return f"\nTask {position + 1}\n"


def question(row: np.ndarray) -> str:
    return f"x = [{', '.join(f'{x:z.2f}' for x in row[:-1])}], y ="


def line(row: np.ndarray) -> str:
    return f"{question(row)} {row[-1]:z.2f}\n"


def earlier_tasks(plan: Plan) -> str:
    shown = (heading(position) + "".join(map(line, rows)) for position, rows in enumerate(plan.earlier))
    return OPENING + "".join(shown)


def redacted(text: str, suite: str) -> str:
    """A prompt without its features, unless they are open data. The authors' tables state no licence."""
    if suite == OPEN:
        return text
    return re.sub(r"(?m)^x = \[.*?\], (y =[^<\n]*?) *(?=<-|$)", lambda row: f"x = [...], {row[1]:11}", text)


def script(player: Player, plan: Plan) -> Dialogue[Records]:
    history, rows = earlier_tasks(plan) + heading(len(plan.earlier)), []
    for trial, row in enumerate(plan.rows):
        prediction, _ = yield from player.number(history + question(row))
        rows.append(plan.row(trial, prediction))
        history += line(row)
    return {"trials": rows}
