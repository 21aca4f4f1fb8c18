"""Race the proposed configurations on a prepared table, and keep the blend as a model."""

import math
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from lib.automl import leaks
from lib.automl.curves import curves
from lib.automl.importance import permutation_importance
from lib.automl.metric_choice import can_score, smooth_metric
from lib.automl.model import Model, Summary
from lib.automl.options import Options
from lib.automl.preparation import Prepared
from lib.automl.proposals import Proposals
from lib.automl.threshold import as_judged, best_threshold
from lib.ensemble.racing import Ensemble, NothingFitted, Outcome, Race, folds_needed
from lib.ensemble.space import distinct
from lib.tables.errors import InputError
from lib.tables.metrics import LABEL_METRICS, Metric

RACE_SHARE = 0.85  # of a time limit. The rest is for the last predictions, the blend and the file
# Importance must cost a small share of a fit, so it gets few rows, and none on a very wide table.
IMPORTANCE_ROWS = (200, 2000)  # bounds on a 25th of the table
IMPORTANCE_PREDICTIONS = 20_000
IMPORTANCE_COLUMNS = 400


def train(
    prepared: Prepared,
    proposals: Sequence[Proposals],
    options: Options,
    started: float,
    progress: bool = False,
) -> Model:
    """`started` is the reading of `time.monotonic` from which the time limit runs."""
    problem, limit = prepared.problem, options.time_limit or math.inf
    if not (configs := distinct(config for each in proposals for config in each.configs)):
        raise InputError("Without the portfolio there is nothing to fit. Give a language model or its reply.")
    warnings = leaks.giveaways(problem, prepared.schema.sources) + leaks.copies(problem)
    with _progress_bar(progress) as on_fit:
        seconds = started + RACE_SHARE * limit - time.monotonic()
        race = Race(problem, options.threads, seconds, options.store, options.seed, on_fit)
        try:
            outcome = race.run(configs)
        except NothingFitted as error:
            raise InputError(str(error)) from error
        ensemble = race.on_random_folds(outcome) if problem.in_time_order else outcome.ensemble

    notes = [*prepared.notes, *(note for each in proposals for note in each.notes)]
    folds = len(outcome.ensemble.members[0][1])
    if time.monotonic() > started + RACE_SHARE * limit:
        notes.append(f"The time limit ended training, with {folds} of {folds_needed(problem)} folds done.")
    if ensemble is None:
        ensemble = outcome.ensemble
        notes.append("Training on all periods did not finish, so the model has not learned from the latest.")
    target = problem.target[outcome.rows]
    weights = None if problem.weights is None else problem.weights[outcome.rows]
    metric = prepared.metric
    if not can_score(metric, prepared.target, outcome.rows):
        metric = problem.metric
        notes.append(
            f"The left-out rows are too uniform for {prepared.metric.name}, so the score is {metric.name}."
        )
    threshold = None
    if metric.name in LABEL_METRICS and prepared.target.kind == "binary" and np.ptp(target):
        threshold = best_threshold(metric.name, target, outcome.out_of_fold[:, 1], weights)
    summary = Summary(
        metric=metric.name,
        higher_is_better=metric.higher_is_better,
        score=metric.score(metric.weighted(weights).loss(target, as_judged(outcome.out_of_fold, threshold))),
        rows=len(problem.target),
        scored_rows=len(target),
        folds=folds,
        split=prepared.split,
        proposers=" and ".join(_NAMES.get(each.source, each.source) for each in proposals),
        reasoning="\n\n".join(each.reasoning for each in proposals if each.reasoning),
        blend_metric=problem.metric.name,
        leaderboard=_leaderboard(outcome, proposals, problem.metric),
        notes=notes,
        warnings=warnings,
        curves=curves(target, outcome.out_of_fold, weights, threshold),
        importance=_importance(prepared, outcome.ensemble, options.threads, started + limit),
        seconds=time.monotonic() - started,
    )
    kind, classes = prepared.target.kind, prepared.target.classes
    return Model(
        prepared.name, kind, classes, threshold, prepared.columns, prepared.schema, ensemble, summary
    )


_NAMES = {"portfolio": "the portfolio", "reply": "the given reply", "given": "the given list"}


def _leaderboard(outcome: Outcome, proposals: Sequence[Proposals], metric: Metric) -> list[dict[str, Any]]:
    sources = {config.identity: each.source for each in reversed(proposals) for config in each.configs}
    order = ["blended", "no weight", "dropped", "out of time", "failed"]
    return [
        {
            "family": runner.config.family,
            "proposer": sources[runner.config.identity],
            "weight": runner.weight,
            "score": None if math.isnan(runner.loss) else metric.score(runner.loss),
            "folds": len(runner.fits),
            "seconds": runner.seconds,
            "status": runner.status,
            "reason": runner.reason,
            "values": dict(runner.config.values),
        }
        for runner in sorted(
            outcome.runners, key=lambda each: (order.index(each.status), -each.weight, each.loss)
        )
    ]


def _importance(
    prepared: Prepared, ensemble: Ensemble, threads: int | None, ends: float
) -> dict[str, Any] | None:
    """Of the first fold's models, on rows that they were not trained on."""
    problem, columns = prepared.problem, len(prepared.schema.names)
    if columns > IMPORTANCE_COLUMNS:
        return None
    first, rows = (
        Ensemble([(weight, models[:1]) for weight, models in ensemble.members]),
        problem.predicted_rows(0),
    )
    return permutation_importance(
        lambda features: first.predict(features, threads),
        problem.features[rows],
        problem.target[rows],
        None if problem.weights is None else problem.weights[rows],
        prepared.schema.sources,
        smooth_metric(prepared.metric.name, bool(problem.classes)),
        min(int(np.clip(len(problem.target) // 25, *IMPORTANCE_ROWS)), IMPORTANCE_PREDICTIONS // columns),
        ends,
    )


@contextmanager
def _progress_bar(shown: bool) -> Iterator[Callable[[int, int], None]]:
    if not shown:
        yield lambda done, expected: None
        return
    from tqdm import tqdm

    layout = "Fitting {percentage:3.0f}%|{bar:24}| {n}/{total} fits, {elapsed} gone, about {remaining} left"
    pause = 0.1 if sys.stderr.isatty() else 5  # a log needs few lines
    with tqdm(total=1, bar_format=layout, mininterval=pause, miniters=1, smoothing=0, delay=pause) as bar:

        def advance(done: int, expected: int) -> None:
            bar.total = expected
            bar.update(done - bar.n)

        yield advance
