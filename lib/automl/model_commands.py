"""The subcommands that use a saved model. Each imports only what it needs, to start quickly."""

from argparse import Namespace
from collections.abc import Iterator

import pandas as pd

from lib.automl import console
from lib.automl.model import Model
from lib.automl.model_file import load_model
from lib.automl.predicting import Request
from lib.automl.table import Table
from lib.process import collector_paused
from lib.tables.batches import typed_batches
from lib.tables.errors import InputError, listed
from lib.tables.reading import open_file
from lib.tables.writing import STANDARD_OUTPUT, separator_for, write_table


def predict(given: Namespace) -> None:
    console.check_output(given.out, given.table, given.model)
    separator_for(given.out)
    model, ids = _load(given), list(dict.fromkeys(given.id))
    request = Request(model, given.proba, given.interval, given.explain, given.threads)
    if clash := set(ids) & set(request.names()):
        raise InputError(f"--id {listed(clash)} is also the name of a predicted column.")
    if given.explain and model.classes:
        label = "the predicted class" if model.positive is None else listed([model.positive])
        console.say(f"The contributions are to the probability of {label}.")
    file = open_file(given.table, ids, model.schema, **console.reading_options(given))
    console.say_notes(file.notes)
    batches, count = typed_batches(file, model.schema, notes := list[str]()), 0
    console.say_notes(notes)

    def answers() -> Iterator[pd.DataFrame]:
        nonlocal count
        for frame, table in batches:
            count += len(frame)
            yield pd.concat([frame[ids].reset_index(drop=True), request.answer(table)], axis=1)

    write_table(answers(), given.out)
    if given.out != STANDARD_OUTPUT:
        console.show(f"Saved {count:,} predictions in {given.out}.")


def score(given: Namespace) -> None:
    from lib.automl import scoring, wording

    model = _load(given)
    found = scoring.evaluation(model, _labelled(given, model, given.by), given.threads)
    console.say_notes(found["notes"])
    if given.json:
        console.show_json(found)
    else:
        console.show(wording.evaluation_text(found, given.by))


def show(given: Namespace) -> None:
    from lib.automl import description, wording

    model = _load(given)
    if given.json:
        console.show_json(description.description(model))
    else:
        console.show(wording.description_text(model))


def report(given: Namespace) -> None:
    from lib.automl.report import page, write_report

    console.check_output(given.out, given.model, given.table)
    if given.out.suffix.lower() not in (".html", ".htm", ""):
        raise InputError(
            f"The report is a web page, so {given.out} cannot hold it. Name a file such as report.html."
        )
    model = _load(given)
    table = _labelled(given, model) if given.table else None
    if given.out == STANDARD_OUTPUT:
        return console.show(page(model, table))
    write_report(model, given.out, table)
    console.show(f"Saved {given.out}.")


def _load(given: Namespace) -> Model:
    with collector_paused():  # loading imports the model's learners
        return load_model(given.model)


def _labelled(given: Namespace, model: Model, by: str | None = None) -> Table:
    roles = given.target or model.target, given.weight, by
    file = console.read(given, [name for name in roles if name is not None], schema=model.schema)
    target, weights, groups = map(file.frame.get, roles)
    return Table(file.frame, target, weights, groups, dialect=file.dialect)
