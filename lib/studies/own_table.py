"""The steps of notebook 00 that are not the product's own: an example file, and rows held back."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from lib.automl.model import Model
from lib.automl.scoring import evaluation
from lib.automl.table import Table
from lib.estimators import MetaBlendClassifier, MetaBlendRegressor
from lib.proposers import efforts, prompts
from lib.store import atomic
from lib.studies import suites
from lib.studies.run import ROOT, Run
from lib.tables.cells import Cells
from lib.tables.dates import as_times
from lib.tables.errors import InputError, counted, listed
from lib.tables.target import Target, TaskKind, unlabelled

EXAMPLE = "Computers"


def table_file(run: Run, path: str | None) -> Path:
    """The user's file, beside the notebook or in the repository. Without one, a table of the open suite."""
    if path is not None:
        beside = ROOT / "notebooks" / Path(path).expanduser()
        return beside if beside.exists() else ROOT / Path(path).expanduser()
    with atomic(file := run.destination(f"models/{run.notebook}/example.csv")) as scratch:
        suites.read_training_file(suites.suite("open")[EXAMPLE], run.data).to_csv(scratch, index=False)
    return file


def files(run: Run, table: Path, target: str) -> Path:
    """Where the model and its report go. Each table and target has a folder of its own."""
    run.watch(efforts.FILE)
    run.watch(prompts.TEMPLATES)
    name = re.sub(r"[^\w-]+", "_", f"{table.name.partition('.')[0]}-{target}")[:100]
    return run.destination(f"models/{run.notebook}/{name}")


def shown(run: Run, file: Path) -> Path:
    """Its path from the repository, or else from the folder of outputs."""
    return file.relative_to(ROOT if file.is_relative_to(ROOT) else run.outputs.parent)


def labelled(table: pd.DataFrame, target: str, task: TaskKind | None) -> pd.DataFrame:
    """The rows that have a target. The others are counted aloud."""
    if target not in table:
        raise InputError(f"The table has no column {target!r}. Set `target` to one of {listed(table, 20)}.")
    if (blank := unlabelled(table[target], task)).any():
        print(f"Left out {counted(blank.sum(), 'row')} with no target.")
    return table[~blank]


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
    # The cut that comes nearest to the share, of those that leave rows on both sides.
    levels, counts = np.unique(order[~np.isnan(order)], return_counts=True)
    if len(levels) < 2:
        raise InputError("No rows can be held back, since all have one group or one time.")
    new = order > levels[np.abs(counts.cumsum()[:-1] / len(table) - (1 - share)).argmin()]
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
