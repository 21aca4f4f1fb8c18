"""Race the proposed configurations on a prepared table, and keep the blend as a model."""

import math
import platform
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from importlib import metadata

import numpy as np

from lib.automl import effort, leaks
from lib.automl.curves import curves
from lib.automl.effects import worst_segments
from lib.automl.importance import permutation_importance
from lib.automl.intervals import Spread
from lib.automl.metric_choice import can_score, smooth_metric
from lib.automl.model import Candidate, Importance, Model, Summary
from lib.automl.options import Options
from lib.automl.preparation import Prepared
from lib.automl.proposals import Proposals
from lib.automl.scoring import constant_score, metrics_of, score_of
from lib.automl.threshold import as_judged, tuned_threshold
from lib.automl.typical import typical_rows
from lib.ensemble.blending import Blend
from lib.ensemble.ensemble import Ensemble
from lib.ensemble.families import FAMILIES
from lib.ensemble.folds import enough_rows
from lib.ensemble.problem import Problem
from lib.ensemble.space import distinct
from lib.ensemble.trainer import Trainer
from lib.ensemble.trial import Trial
from lib.ensemble.workers import Threads, open_workers
from lib.tables.errors import InputError
from lib.tables.metrics import Metric

BLEND_STEPS = 20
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
    warnings, ends = leaks.giveaways(problem), time.time() + started + RACE_SHARE * limit - time.monotonic()
    notes = [*prepared.notes, *(note for each in proposals for note in each.notes)]
    with (
        _progress_bar(progress) as on_fit,
        closing(open_workers(options.scheduler, Threads(options.threads))) as workers,
    ):
        trainer = Trainer(
            workers,
            options.store,
            seed=options.seed,
            keep_models=True,
            race_steps=BLEND_STEPS,
            ends=ends,
            on_fit=on_fit,
        )
        spent = effort.run(trainer, problem, configs, [c for each in proposals for c in each.later], options)
        trials, notes = spent.trials, [*notes, *spent.notes]
        if (blended := spent.blend) is None:
            raise InputError(f"No model could be fitted. The first said: {trials[0].reason}")
        validated = Ensemble.of(trials, blended.weights)
        ensemble = _on_all_periods(prepared, trainer, trials, blended) if problem.in_time_order else validated

    folds = len(validated.members[0][1])
    if ensemble is None:
        ensemble = validated
        notes.append("Training on all periods did not finish, so the model has not learned from the latest.")
    target = problem.target[blended.rows]
    weights = None if problem.weights is None else problem.weights[blended.rows]
    metric = prepared.metric
    if not can_score(metric, prepared.target, blended.rows):
        metric = problem.metric
        notes.append(
            f"The validation rows are too uniform for {prepared.metric.name}, so the score is {metric.name}."
        )
    notes += _absences(trials)
    kind, classes, floor = prepared.target.kind, prepared.target.classes, _floor(problem)
    outputs = blended.out_of_fold if floor is None else np.maximum(blended.out_of_fold, floor)
    threshold, positive = tuned_threshold(metric, target, outputs, weights), prepared.positive
    spread = None
    if not classes:
        spread = Spread.of(
            problem,
            blended.rows,
            outputs,
            prepared.units,
            options.seed,
            time.time() + started + limit - time.monotonic(),
        )
    summary = Summary(
        metric=metric.name,
        higher_is_better=metric.higher_is_better,
        score=metric.score(metric.weighted(weights).loss(target, as_judged(outputs, threshold))),
        rows=len(problem.target),
        scored_rows=len(target),
        folds=folds,
        split=prepared.split,
        proposers=" and ".join(_NAMES.get(each.source, each.source) for each in proposals),
        reasoning="\n\n".join(each.reasoning for each in proposals if each.reasoning),
        blend_metric=problem.metric.name,
        leaderboard=_leaderboard(trials, blended, proposals, problem.metric),
        notes=notes,
        warnings=warnings,
        curves=curves(target, outputs, weights, threshold, positive),
        constant_score=constant_score(metric, target, len(classes), weights),
        scores={
            each.name: score_of(each, target, outputs, weights, threshold)
            for each in metrics_of(kind, metric, positive)
        },
        segments=worst_segments(prepared.schema, problem.table, blended.rows, target, outputs, weights),
        versions=_versions(ensemble),
        importance=_importance(prepared, validated, options.threads, started + limit),
        seconds=time.monotonic() - started,
        positive=positive,
    )
    typical = typical_rows(problem.table, prepared.schema, problem.weights, options.seed)
    what = prepared.name, kind, classes, threshold, prepared.columns, prepared.schema
    return Model(*what, ensemble, summary, floor, spread, typical)


def _floor(problem: Problem) -> float | None:
    """A target that was never negative is not predicted so, and a deviance needs a mean above 0."""
    if problem.classes or problem.target.min() < 0:
        return None
    return 1e-6 * float(problem.target.mean()) if problem.objective.log_link else 0.0


def _absences(trials: list[Trial]) -> list[str]:
    notes = (
        f"{trial.config.values.get('name', trial.config.family)} "
        + ": ".join(filter(None, [trial.status.replace("out of", "ran out of"), trial.reason.rstrip(".")]))
        + "."
        for trial in trials
        if trial.status == "sat out"
        or (trial.status in ("failed", "out of time") and trial.config.family == "extra")
    )
    return list(dict.fromkeys(notes))


def _versions(ensemble: Ensemble) -> dict[str, str]:
    learners = {name for _, models in ensemble.members for name in FAMILIES[models[0].family].DISTRIBUTIONS}
    names = ["metablend", *sorted(learners), "numpy", "pandas", "pyarrow"]
    found = {name: each.version for name in names for each in metadata.distributions(name=name)}
    return found | {"python": platform.python_version()}


def _on_all_periods(
    prepared: Prepared, trainer: Trainer, trials: list[Trial], blended: Blend
) -> Ensemble | None:
    """The blend's members trained anew on random folds. None if time runs out, or a member fails."""
    if time.time() > trainer.ends or prepared.final_folds is None:
        return None
    problem = replace(prepared.problem, folds=prepared.final_folds, in_time_order=False)
    members = [trial.config for trial, weight in zip(trials, blended.weights, strict=True) if weight]
    again = replace(trainer, race_steps=0).train(
        problem, members, problem.folds_needed(enough_rows(len(problem.classes)))
    )
    if time.time() > trainer.ends or not all(trial.trained for trial in again):
        return None
    return Ensemble.of(again, blended.weights[blended.weights > 0])


_NAMES = {
    "portfolio": "the portfolio",
    "reply": "the given reply",
    "given": "the given list",
    "extra_models": "your extra_models",
}


def _leaderboard(
    trials: list[Trial], blended: Blend, proposals: Sequence[Proposals], metric: Metric
) -> list[Candidate]:
    sources = {config.identity: each.source for each in reversed(proposals) for config in each.configs}
    order = ["trained", "dropped", "out of time", "failed", "sat out"]
    ranked = sorted(
        zip(trials, blended.weights.tolist(), strict=True),
        key=lambda pair: (order.index(pair[0].status), -pair[1], pair[0].loss),
    )
    return [
        {
            "family": trial.config.family,
            "proposer": sources.get(trial.config.identity, "portfolio"),
            "weight": weight,
            "score": None if math.isnan(trial.loss) else metric.score(trial.loss),
            "folds": len(trial.models),
            "seconds": trial.seconds,
            "status": "blended" if weight else "no weight" if trial.trained else trial.status,
            "reason": trial.reason,
            "values": dict(trial.config.values),
        }
        for trial, weight in ranked
    ]


def _importance(
    prepared: Prepared, ensemble: Ensemble, threads: int | None, ends: float
) -> Importance | None:
    """Of the first fold's models, on rows that they were not trained on."""
    problem, columns = prepared.problem, len(prepared.schema.names)
    if columns > IMPORTANCE_COLUMNS:
        return None
    first, rows = (
        Ensemble([(weight, models[:1]) for weight, models in ensemble.members]),
        problem.predicted_rows(0),
    )
    return permutation_importance(
        lambda table: first.predict(table, threads),
        problem.table.take(rows),
        problem.target[rows],
        None if problem.weights is None else problem.weights[rows],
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
