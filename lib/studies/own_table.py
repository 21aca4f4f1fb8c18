"""What notebook 00 adds to the estimators: an example file, a test set, and views of the fitted blend."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from lib.automl.model import Model
from lib.automl.scoring import constant_score, evaluation, labelled_rows, score_of
from lib.automl.table import Table
from lib.ensemble.ensemble import Ensemble
from lib.estimators import MetaBlendClassifier, MetaBlendRegressor
from lib.proposers import efforts, prompts
from lib.store import atomic
from lib.studies import suites
from lib.studies.notebook import NOTEBOOKS
from lib.studies.run import ROOT, Run
from lib.tables.cells import Cells
from lib.tables.dates import as_times
from lib.tables.errors import InputError, counted, listed
from lib.tables.metrics import metric_named
from lib.tables.target import Target, TaskKind, unlabelled

EXAMPLE = "Computers"
RESAMPLES, FEWEST_UNITS = 500, 10  # the bootstrap's draws, and the fewest rows or groups that it needs


def table_file(run: Run, path: str | None) -> Path:
    """The user's file, beside the notebook or in the repository. Without one, a table of the open suite."""
    if path is not None:
        beside = NOTEBOOKS / Path(path).expanduser()
        return beside if beside.exists() else ROOT / Path(path).expanduser()
    with atomic(file := run.destination(f"models/{run.notebook}/example.csv")) as scratch:
        suites.read_training_file(suites.suite("open")[EXAMPLE], run.data).to_csv(scratch, index=False)
    return file


def files(run: Run, table: Path, target: str) -> Path:
    """Where the model and its report go. Each table and target has a folder of its own."""
    run.watch(efforts.FILE)
    run.watch(prompts.TEMPLATES)
    # Many tables are called train.csv, so the name of the file's folder counts too.
    elsewhere = table.parent not in (ROOT, NOTEBOOKS) and not table.is_relative_to(run.outputs)
    stem = re.sub(r"(\.[A-Za-z]\w*){1,2}$", "", table.name)
    name = re.sub(r"[^\w-]+", "_", f"{table.parent.name}_" * elsewhere + f"{stem}-{target}")[-100:]
    return run.destination(f"models/{run.notebook}/{name}")


def shown(run: Run, file: Path) -> Path:
    """Its path from the repository, or else from the folder of outputs."""
    return file.relative_to(ROOT if file.is_relative_to(ROOT) else run.outputs.parent)


def labelled(table: pd.DataFrame, target: str, task: TaskKind | None) -> pd.DataFrame:
    """The rows that have a target. It prints how many others there were."""
    if target not in table:
        raise InputError(f"The table has no column {target!r}. Set `target` to one of {listed(table, 20)}.")
    if (blank := unlabelled(table[target], task)).any():
        print(f"Left out {counted(blank.sum(), 'row')} with no target.")
    return table[~blank]


def hold_back(
    table: pd.DataFrame, share: float, group: str | None, time: str | None, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A training set, and a test set of the latest rows, of whole groups, or of rows at random."""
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


def members(model: Model, row: pd.DataFrame) -> pd.DataFrame:
    """How the blend predicts one row. For classes, the values are the likeliest class's probability."""
    table = model.read(row)
    outputs = np.array([Ensemble([(1.0, folds)]).predict(table)[0] for _, folds in model.ensemble.members])
    weights, what = np.array([weight for weight, _ in model.ensemble.members]), "prediction"
    if model.classes:
        likeliest = (weights @ outputs).argmax()
        outputs, what = outputs[:, likeliest], f"probability of {model.classes[likeliest]}"
    names = [f"{folds[0].family}, on {folds[0].recipe} features" for _, folds in model.ensemble.members]
    steps = pd.DataFrame({"weight": weights, what: outputs, "product": weights * outputs}, names)
    steps = steps.sort_values("weight", ascending=False)
    steps.loc["the blend"] = weights.sum(), weights @ outputs, weights @ outputs
    return steps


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


def conclusion(model: Model, new: pd.DataFrame, weight: str | None, group: str | None, seed: int) -> str:
    """The test score beside a constant prediction's, with 90% bootstrap intervals over rows or groups."""
    table, target = labelled_rows(model, Table(new, new[model.target], new.get(weight), new.get(group)), [])
    outputs, name = model.outputs(table.features), model.summary.metric
    if (metric := metric_named(name)) is None:
        return f"The metric {name} is a function that the model does not keep, so it has no test score here."
    judge = metric if metric.positive is None else metric.scoring(model.summary.positive)

    def both_scores(rows: np.ndarray) -> np.ndarray:
        weights = None if table.weights is None else np.asarray(table.weights)[rows]
        own = score_of(judge, target[rows], outputs[rows], weights, model.threshold)
        return np.array([own, constant_score(judge, target[rows], len(model.classes), weights)], float)

    if np.isnan(whole := both_scores(np.arange(len(target)))).any():
        return f"The test rows are too few or too alike to be scored by {name}."
    text = (
        f"On {counted(len(target), 'test row')}, the blend's {name} is {whole[0]:.4g}, and the best constant "
        f"prediction's is {whole[1]:.4g} ({'higher' if judge.higher_is_better else 'lower'} is better)."
    )
    codes, unit = (Cells.of(table.groups).codes, "group") if group else (np.arange(len(target)), "row")
    units = list(pd.Series(codes).groupby(codes).indices.values())
    if len(units) < FEWEST_UNITS:
        return (
            f"{text}\nWith only {counted(len(units), 'test ' + unit)}, there is no telling how sure that is."
        )
    rng = np.random.default_rng(seed)
    draws = (rng.integers(len(units), size=len(units)) for _ in range(RESAMPLES))
    samples = (np.concatenate([units[n] for n in draw]) if group else draw for draw in draws)
    own, constant = np.transpose(list(map(both_scores, samples)))
    low, high = np.nanquantile(own, [0.05, 0.95])
    beats = np.nanquantile((own - constant) * (1 if judge.higher_is_better else -1), 0.05) > 0
    return (
        f"{text}\nResampling the test {unit}s gives the blend a 90% interval of {low:.4g} to {high:.4g}, and "
        f"{'shows' if beats else 'does not show'} that it beats the constant."
    )
