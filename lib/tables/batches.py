"""Read a file to predict in batches. The values, notes and errors are those of reading it whole."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import pandas as pd

from lib.tables.features import Date, Number
from lib.tables.reading import TableParts
from lib.tables.schema import Schema
from lib.tables.tally import Tally, marking_last
from lib.tables.typed import TypedTable

MOST_ROWS, MOST_CELLS = 50_000, 4_000_000  # of a batch


def typed_batches(
    file: TableParts, schema: Schema, notes: list[str]
) -> Iterator[tuple[pd.DataFrame, TypedTable]]:
    """Each batch with its typed columns. All notes and errors come before the first batch."""
    size = min(MOST_ROWS, MOST_CELLS // len(schema.sources) + 1)

    def frames() -> Iterator[pd.DataFrame]:
        return (frame[start : start + size] for frame in file.frames for start in range(0, len(frame), size))

    if len(first := list(islice(frames(), 2))) == 1:
        return iter([(first[0], schema.read(first[0], notes, file.dialect))])
    schema.places_in(first[0])
    del first
    # The first pass finds the formats of numbers and dates, and the second the cells that do not parse.
    survey = Tally(is_last=False)
    if written := [feature for feature in schema.features if isinstance(feature, Number | Date)]:
        part = replace(schema, features=list(written))
        for frame in frames():
            part.read(frame, None, file.dialect, survey)
    check = Tally(surveyed=survey.totals)
    for frame, check.is_last in marking_last(frames()):
        schema.read(frame, notes if check.is_last else None, file.dialect, check)

    def typed(frame: pd.DataFrame) -> tuple[pd.DataFrame, TypedTable]:
        table = schema.read(frame, None, file.dialect, tally := Tally(False, survey.totals))
        for fault in tally.faults.values():  # the file has changed since it was checked
            raise fault
        return frame, table

    return map(typed, frames())
