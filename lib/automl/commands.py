"""The subcommands that learn from a table. lib/cli.py imports this only when there is such work."""

import shutil
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

from lib.automl import proposals, wording
from lib.automl.console import check_output, reading_options, say, say_notes, show, show_json
from lib.automl.description import description
from lib.automl.model_file import save_model
from lib.automl.options import Options
from lib.automl.preparation import Prepared, prepare
from lib.automl.table import Table
from lib.automl.training import train
from lib.store import atomic
from lib.tables.errors import InputError, listed
from lib.tables.reading import read_file
from lib.tables.target import Unlabelled
from lib.tables.writing import STANDARD_OUTPUT


def fit(given: Namespace) -> None:
    check_output(given.out, given.table, given.configs)
    if given.out == STANDARD_OUTPUT or given.out.suffix.lower() in (
        ".csv",
        ".tsv",
        ".parquet",
        ".xlsx",
        ".html",
    ):
        raise InputError(f"--out {given.out} cannot hold a model. Name a file such as model.mb.")
    if given.no_portfolio and not (given.llm or given.configs):
        raise InputError("--no-portfolio leaves nothing to fit. Add --llm or --configs.")
    chosen = [proposals.from_user(given.configs)] if given.configs else []
    resume = given.out.with_name(f"{given.out.name}.resume")
    options = _options(
        given,
        folds=given.folds,
        time_limit=given.time_limit,
        threads=given.threads,
        cache=given.cache or resume,
        scheduler=given.scheduler,
        effort=given.effort,
    )
    prepared = _prepare(given, options)
    if resume.is_dir() and not given.cache:
        say(f"Resuming with whichever fits in {resume} still apply.")
    if given.llm:
        chosen.append(_ask(given, prepared, options))
    if not given.no_portfolio:
        chosen.insert(0, proposals.from_portfolio(prepared))

    model = train(prepared, chosen, options, given.started, progress=not given.quiet)
    save_model(model, given.out)
    if not given.cache:
        _forget(resume)
    say_notes(model.summary.notes[len(prepared.notes) :])
    tell = say if given.json else show
    if model.summary.reasoning:
        tell(f"The language model's reasoning:\n{model.summary.reasoning}\n")
    tell(f"{wording.closing_text(model)}\nSaved {given.out}.")
    say_notes(model.summary.warnings, "Warning")
    if given.json:
        notes = [*prepared.reading_notes, *model.summary.notes]
        show_json({"model": str(given.out)} | description(model) | {"notes": notes})


def recommend(given: Namespace) -> None:
    if given.out:
        check_output(given.out, given.table)
    options = _options(given, cache=given.cache)
    prepared = _prepare(given, options)
    if given.prompt_only:
        text = shown = proposals.prompt(prepared, given.zero_shot)
    else:
        advice = _ask(given, prepared, options) if given.llm else proposals.from_portfolio(prepared)
        say_notes(advice.notes if given.llm else ["No --llm was given, so this is the portfolio."])
        text = advice.as_reply()
        shown = f"{advice.reasoning}\n\n{replace(advice, reasoning='').as_reply()}".strip()
    if given.out and given.out != STANDARD_OUTPUT:
        with atomic(given.out) as scratch:
            scratch.write_text(f"{text}\n", "utf-8")
    show(text if given.out == STANDARD_OUTPUT else shown)


def _options(given: Namespace, **more: Any) -> Options:
    return Options(
        given.task,
        given.metric,
        seed=given.seed,
        drop_unlabelled=given.drop_unlabelled,
        positive=given.positive,
        **more,
    )


def _prepare(given: Namespace, options: Options) -> Prepared:
    roles = [name for name in (given.target, given.weight, given.group, given.fold) if name is not None]
    if given.target in (given.weight, given.group, given.fold, *given.drop):
        raise InputError(
            f"{listed([given.target])} is the target, so it cannot also be dropped, a weight or a group."
        )
    file = read_file(
        given.table, [*roles, *given.drop, *filter(None, [given.time])], **reading_options(given)
    )
    target, weights, groups, times, fold_ids = map(
        file.frame.get, (given.target, given.weight, given.group, given.time, given.fold)
    )
    table = Table(
        file.frame.drop(columns=[*roles, *given.drop]), target, weights, groups, times, fold_ids, file.dialect
    )
    try:
        prepared = prepare(table, options)
    except InputError as error:
        say_notes(file.notes)
        remedy = " --drop-unlabelled drops them." if isinstance(error, Unlabelled) else ""
        raise InputError(f"{error}{remedy}") from None
    prepared = replace(prepared, file_notes=tuple(file.notes))
    say(wording.task_line(prepared))
    if not (given.task and given.metric):
        say("Use --task or --metric to choose otherwise.")
    say_notes([*prepared.reading_notes, *prepared.notes])
    return prepared


def _ask(given: Namespace, prepared: Prepared, options: Options) -> proposals.Proposals:
    spec = {"model": given.llm, "schema": not given.no_schema, "context_tokens": given.context_tokens}
    if given.base_url:
        spec |= {"backend": "server", "base_url": given.base_url}
    if given.api_key_env:
        spec |= {"api_key_env": given.api_key_env}
    say(f"Asking {given.llm}, which sees aggregate figures alone.")
    return proposals.from_llm(prepared, spec, given.zero_shot, given.max_tokens, options)


def _forget(resume: Path) -> None:
    """Remove what the store wrote, and nothing else."""
    for section in ("models", "replies"):
        shutil.rmtree(resume / section, ignore_errors=True)
    if resume.is_dir() and not any(resume.iterdir()):
        resume.rmdir()
