"""The steps of notebook 00 that are not the product's own: an example file, and rows held back."""

from pathlib import Path

import numpy as np
import pandas as pd

from lib.automl.model import Model
from lib.automl.scoring import evaluation
from lib.automl.table import Table
from lib.estimators import MetaBlendClassifier, MetaBlendRegressor
from lib.proposers import portfolio, prompts
from lib.store import atomic
from lib.studies import suites
from lib.studies.run import ROOT, Run
from lib.tables.cells import Cells
from lib.tables.dates import as_times
from lib.tables.target import Target, TaskKind

EXAMPLE = "Computers"


def table_file(run: Run, path: str | None) -> Path:
    """The user's file, or else a table of the open suite saved as one."""
    if path is not None:
        return ROOT / Path(path).expanduser()
    with atomic(file := files(run) / "example.csv") as scratch:
        suites.read_training_file(suites.suite("open")[EXAMPLE], run.data).to_csv(scratch, index=False)
    return file


def files(run: Run) -> Path:
    """Where the model, its predictions and its report go."""
    run.watch(portfolio.FILE)
    run.watch(prompts.TEMPLATES)
    return run.destination(f"models/{run.notebook}")


def hold_back(
    table: pd.DataFrame, share: float, group: str | None, time: str | None, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Rows to train on, and rows that stand for new ones: the latest, whole groups, or any."""
    if not 0 < share < 1:
        raise ValueError(f"held_back must be a share between 0 and 1, not {share}.")
    if time:
        order = as_times(table[time])
    else:
        units = Cells.of(table[group]).codes if group else np.arange(len(table))
        order = np.random.default_rng(seed).random(units.max() + 1)[units]
    new = order > np.nanquantile(order, 1 - share)
    return table[~new], table[new]


def estimator_for(target: pd.Series, task: TaskKind | None) -> MetaBlendClassifier | MetaBlendRegressor:
    """Guessed as the command guesses it."""
    return MetaBlendClassifier() if Target.of(target, task).classes else MetaBlendRegressor()


def scores(model: Model, new: pd.DataFrame, weight: str | None) -> pd.DataFrame:
    """The score that the fit reported, beside the score on rows that it never saw."""
    summary = model.summary
    return pd.DataFrame(
        {
            "rows": ["out of fold", "held back"],
            "count": [summary.scored_rows, len(new)],
            "metric": summary.metric,
            "score": [
                summary.score,
                evaluation(model, Table(new, new[model.target], new.get(weight)))["score"],
            ],
            "model": summary.proposers,
        }
    )
