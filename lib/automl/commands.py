"""What each subcommand does. lib/cli.py parses the arguments, and imports this only when there is work."""

import os
import shutil
import sys
from argparse import Namespace
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TextIO

import pandas as pd

from lib.automl import proposals, wording
from lib.automl.model_file import load_model, save_model
from lib.automl.options import Options
from lib.automl.preparation import Prepared, prepare
from lib.automl.report import page, write_report
from lib.automl.table import Table
from lib.automl.training import train
from lib.store import atomic
from lib.tables.errors import InputError, listed, printable
from lib.tables.reading import TableFile, read_file
from lib.tables.target import Unlabelled
from lib.tables.writing import STANDARD_OUTPUT, separator_for, write_table


def fit(given: Namespace) -> None:
    _check_output(given.out, given.table, given.configs)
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
        _say(f"Resuming with whichever fits in {resume} still apply.")
    if given.llm:
        chosen.append(_ask(given, prepared, options))
    if not given.no_portfolio:
        chosen.insert(0, proposals.from_portfolio(prepared))

    model = train(prepared, chosen, options, given.started, progress=not given.quiet)
    save_model(model, given.out)
    if not given.cache:
        _forget(resume)
    _say_notes(model.summary.notes[len(prepared.notes) :])
    if model.summary.reasoning:
        _show(f"The language model's reasoning:\n{model.summary.reasoning}\n")
    _show(f"{wording.closing_text(model)}\nSaved {given.out}.")
    _say_notes(model.summary.warnings, "Warning")


def predict(given: Namespace) -> None:
    _check_output(given.out, given.table, given.model)
    separator_for(given.out)
    model = load_model(given.model)
    if given.proba and not model.classes:
        raise InputError(
            f"--proba needs classes, but {given.model} predicts the number {listed([model.target])}."
        )
    names = list(map(str, model.classes)) if given.proba else [model.target]
    if clash := set(given.id) & set(names):
        raise InputError(f"--id {listed(clash)} is also the name of a predicted column.")
    file, notes = _read(given, given.id, schema=model.schema), list[str]()
    values = (model.outputs if given.proba else model.predict)(file.frame, given.threads, notes, file.dialect)
    ids = file.frame[list(dict.fromkeys(given.id))].reset_index(drop=True)
    _say_notes(notes)
    write_table([pd.concat([ids, pd.DataFrame(values, columns=names)], axis=1)], given.out)
    if given.out != STANDARD_OUTPUT:
        _show(f"Saved {len(values):,} predictions in {given.out}.")


def recommend(given: Namespace) -> None:
    if given.out:
        _check_output(given.out, given.table)
    options = _options(given, cache=given.cache)
    prepared = _prepare(given, options)
    if given.prompt_only:
        text = shown = proposals.prompt(prepared, given.zero_shot)
    else:
        advice = _ask(given, prepared, options) if given.llm else proposals.from_portfolio(prepared)
        _say_notes(advice.notes if given.llm else ["No --llm was given, so this is the portfolio."])
        text = advice.as_reply()
        shown = f"{advice.reasoning}\n\n{replace(advice, reasoning='').as_reply()}".strip()
    if given.out and given.out != STANDARD_OUTPUT:
        with atomic(given.out) as scratch:
            scratch.write_text(f"{text}\n", "utf-8")
    _show(text if given.out == STANDARD_OUTPUT else shown)


def report(given: Namespace) -> None:
    _check_output(given.out, given.model, given.table)
    if given.out.suffix.lower() not in (".html", ".htm", ""):
        raise InputError(
            f"The report is a web page, so {given.out} cannot hold it. Name a file such as report.html."
        )
    model, table = load_model(given.model), None
    if given.table:
        file = _read(given, [model.target], schema=model.schema)
        table = Table(file.frame, file.frame[model.target], dialect=file.dialect)
    if given.out == STANDARD_OUTPUT:
        return _show(page(model, table))
    write_report(model, given.out, table)
    _show(f"Saved {given.out}.")


def _options(given: Namespace, **more: Any) -> Options:
    return Options(
        given.task,
        given.metric,
        seed=given.seed,
        drop_unlabelled=given.drop_unlabelled,
        positive=given.positive,
        **more,
    )


def _read(given: Namespace, as_written: list[str], **more: Any) -> TableFile:
    file = read_file(
        given.table, as_written, encoding=given.encoding, decimal=given.decimal, sheet=given.sheet, **more
    )
    _say_notes(file.notes)
    return file


def _prepare(given: Namespace, options: Options) -> Prepared:
    roles = [name for name in (given.target, given.weight, given.group, given.fold) if name is not None]
    if given.target in (given.weight, given.group, given.fold, *given.drop):
        raise InputError(
            f"{listed([given.target])} is the target, so it cannot also be dropped, a weight or a group."
        )
    file = _read(given, [*roles, *given.drop, *filter(None, [given.time])])
    target, weights, groups, times, fold_ids = map(
        file.frame.get, (given.target, given.weight, given.group, given.time, given.fold)
    )
    table = Table(
        file.frame.drop(columns=[*roles, *given.drop]), target, weights, groups, times, fold_ids, file.dialect
    )
    try:
        prepared = prepare(table, options)
    except Unlabelled as error:
        raise InputError(f"{error} --drop-unlabelled drops them.") from None
    _say(wording.task_line(prepared))
    if not (given.task and given.metric):
        _say("Use --task or --metric to choose otherwise.")
    _say_notes([*prepared.reading_notes, *prepared.notes])
    return prepared


def _ask(given: Namespace, prepared: Prepared, options: Options) -> proposals.Proposals:
    spec = {"model": given.llm, "schema": not given.no_schema, "context_tokens": given.context_tokens}
    if given.base_url:
        spec |= {"backend": "server", "base_url": given.base_url}
    if given.api_key_env:
        spec |= {"api_key_env": given.api_key_env}
    _say(f"Asking {given.llm}, which sees aggregate figures alone.")
    return proposals.from_llm(prepared, spec, given.zero_shot, given.max_tokens, options)


def _check_output(out: Path, *inputs: Path | None) -> None:
    """Before the work, so that none is lost."""
    if out == STANDARD_OUTPUT:
        return
    if out.exists() and not out.is_file():
        raise InputError(f"--out must name a file, and {out} is not one.")
    if out.exists() and any(each and each.exists() and out.samefile(each) for each in inputs):
        raise InputError(f"--out would overwrite {out}, which this command reads. Choose another name.")
    folder = next(parent for parent in out.resolve().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"{out} cannot be written, since {folder} is no folder that you can write to.")


def _forget(resume: Path) -> None:
    """Remove what the store wrote, and nothing else."""
    for section in ("models", "replies"):
        shutil.rmtree(resume / section, ignore_errors=True)
    if resume.is_dir() and not any(resume.iterdir()):
        resume.rmdir()


def _show(text: str) -> None:
    _print(text, sys.stdout)


def _say(text: str) -> None:
    _print(text, sys.stderr)


def _print(text: str, stream: TextIO) -> None:
    with suppress(BrokenPipeError):  # a reader that has gone must not cost the model
        print(printable(text), file=stream, flush=True)


def _say_notes(notes: Iterable[str], label: str = "Note") -> None:
    for note in notes:
        _say(f"{label}: {note}")
