"""What each subcommand does. lib/cli.py parses the arguments, and imports this only when there is work."""

import os
import shutil
import sys
from argparse import Namespace
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from lib.automl import proposals, wording
from lib.automl.model_file import load_model, save_model
from lib.automl.options import Options, Table
from lib.automl.preparation import Prepared, prepare
from lib.automl.report import write_report
from lib.automl.training import train
from lib.store import atomic
from lib.tables.errors import InputError, listed
from lib.tables.reading import read_table
from lib.tables.target import Unlabelled


def fit(given: Namespace) -> None:
    _check_output(given.out, given.table, given.configs)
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
    if given.out.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError("Predictions are written as CSV, TSV or Parquet. Give --out such a name.")
    model = load_model(given.model)
    if given.proba and not model.classes:
        raise InputError(
            f"--proba needs classes, but {given.model} predicts the number {listed([model.target])}."
        )
    names = list(map(str, model.classes)) if given.proba else [model.target]
    if clash := set(given.id) & set(names):
        raise InputError(f"--id {listed(clash)} is also the name of a predicted column.")
    frame = _read(given, given.id, schema=model.schema)
    notes: list[str] = []
    values = (model.outputs if given.proba else model.predict)(frame, given.threads, notes)
    ids = frame[list(dict.fromkeys(given.id))].reset_index(drop=True)
    table = pd.concat([ids, pd.DataFrame(values, columns=names)], axis=1)
    with atomic(given.out) as scratch:
        _write(table, scratch, given.out.name)
    _say_notes(notes)
    _show(f"Saved {len(table):,} predictions in {given.out}.")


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
    if given.out:
        with atomic(given.out) as scratch:
            scratch.write_text(f"{text}\n", "utf-8")
    _show(shown)


def report(given: Namespace) -> None:
    _check_output(given.out, given.model, given.table)
    model, table = load_model(given.model), None
    if given.table:
        frame = _read(given, [model.target], schema=model.schema)
        table = Table(frame, frame[model.target])
    write_report(model, given.out, table)
    _show(f"Saved {given.out}.")


def _options(given: Namespace, **more: Any) -> Options:
    return Options(given.task, given.metric, seed=given.seed, drop_unlabelled=given.drop_unlabelled, **more)


def _read(given: Namespace, as_written: list[str], **more: Any) -> pd.DataFrame:
    return read_table(
        given.table, as_written, encoding=given.encoding, decimal=given.decimal, sheet=given.sheet, **more
    )


def _prepare(given: Namespace, options: Options) -> Prepared:
    roles = [name for name in (given.target, given.weight, given.group) if name is not None]
    if given.target in (given.weight, given.group, *given.drop):
        raise InputError(
            f"{listed([given.target])} is the target, so it cannot also be dropped, a weight or a group."
        )
    frame = _read(given, [*roles, *given.drop, *filter(None, [given.time])])
    others = (None if name is None else frame[name] for name in (given.weight, given.group, given.time))
    table = Table(frame.drop(columns=[*roles, *given.drop]), frame[given.target], *others)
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
        spec |= {"backend": "server", "base_url": given.base_url, "api_key_env": given.api_key_env}
    _say(f"Asking {given.llm}, which sees aggregate figures alone.")
    return proposals.from_llm(prepared, spec, given.zero_shot, given.max_tokens, options.seed, options.store)


def _write(table: pd.DataFrame, path: Path, name: str) -> None:
    suffixes = Path(name.lower()).suffixes
    if ".parquet" in suffixes[-1:]:
        table.to_parquet(path, index=False)
        return
    inner = {"method": "zip", "archive_name": Path(name).stem} if ".zip" in suffixes[-1:] else "infer"
    table.to_csv(path, index=False, sep="\t" if ".tsv" in suffixes[-2:] else ",", compression=inner)


def _check_output(out: Path, *inputs: Path | None) -> None:
    """Before the work, so that none is lost."""
    if out.exists() and not out.is_file():
        raise InputError(f"--out must name a file, and {out} is not one.")
    if out.exists() and any(each and each.exists() and out.samefile(each) for each in inputs):
        raise InputError(f"--out would overwrite {out}, which this command reads. Choose another name.")
    folder = next(parent for parent in out.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"{out} cannot be written, since {folder} is no folder that you can write to.")


def _forget(resume: Path) -> None:
    """Remove what the store wrote, and nothing else."""
    for section in ("models", "replies"):
        shutil.rmtree(resume / section, ignore_errors=True)
    if resume.is_dir() and not any(resume.iterdir()):
        resume.rmdir()


def _show(text: str) -> None:
    print(wording.printable(text), flush=True)


def _say(text: str) -> None:
    print(wording.printable(text), file=sys.stderr, flush=True)


def _say_notes(notes: Iterable[str], label: str = "Note") -> None:
    for note in notes:
        _say(f"{label}: {note}")
