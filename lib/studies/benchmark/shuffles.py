"""Notebook 08: the Meta-Informed prompt in two random orders."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from lib.store import generator
from lib.studies.benchmark.methods import SHUFFLES
from lib.studies.benchmark.prompting import Cell

VERSION = 1


def shuffled(cells: Sequence[Cell], tasks: Sequence[str], seeds: int) -> list[Cell]:
    """The space orders the prompt, the schema and the reading of a reply, so one shuffle serves all three."""

    def shuffle(cell: Cell, method: str) -> Cell:
        question = cell.question
        rng = generator(method, cell.task, question.seed)
        supports = [question.supports[position] for position in rng.permutation(len(question.supports))]
        return Cell(
            cell.task, method, replace(question, supports=supports, space=question.space.shuffled(rng))
        )

    if not (chosen := [cell for cell in cells if cell.task in tasks and cell.question.seed < seeds]):
        raise ValueError("None of these tasks and seeds has a Meta-Informed proposal to shuffle.")
    return [shuffle(cell, method) for cell in chosen for method in SHUFFLES]


def order_table(cells: Sequence[Cell]) -> pd.DataFrame:
    """The order in which each prompt lists its examples, its families and one family's hyperparameters."""
    family = min(cells[0].question.space.grids)
    orders = {
        cell.method: {
            "examples": ", ".join(support.name for support in cell.question.supports),
            "families": ", ".join(cell.question.space.grids),
            f"{family}'s hyperparameters": ", ".join(cell.question.space.grid(family)),
        }
        for cell in cells
    }
    return pd.DataFrame(orders)
