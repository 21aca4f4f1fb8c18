"""What a sweep ends in: its points' tables as one, and paired differences between crossed values."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from lib.studies.stats import paired_test
from lib.studies.sweep_plan import Pairing, Plan, Point, SweepError, cell_of


def gather(tables: Sequence[tuple[Point, pd.DataFrame]]) -> pd.DataFrame:
    """The crossed parameters come first. A table's own column of the same name becomes NAME_in_table."""
    parts = []
    for point, table in tables:
        own = table.rename(columns={name: f"{name}_in_table" for name in (*point.crossed, "point")})
        parts.append(pd.DataFrame(point.crossed | {"point": point.name}, index=own.index).join(own))
    return pd.concat(parts, ignore_index=True)


def pair(table: pd.DataFrame, plan: Plan, pairing: Pairing) -> pd.DataFrame:
    """Each compared value minus its parameter's first, with the other crossed parameters held."""
    columns = {pairing.value, pairing.unit, *pairing.match, *pairing.by, *pairing.where}
    if unknown := columns - {*table}:
        raise SweepError(
            f"`paired` names the column {min(unknown)!r}, but there are only: {', '.join(table)}."
        )
    for column, value in pairing.where.items():
        table = table[table[column] == value]
    if table.empty:
        raise SweepError(f"No row is left to pair by `where: {pairing.where}`.")
    if table.duplicated([*plan.cross, *pairing.by, pairing.unit, *pairing.match]).any():
        raise SweepError("Several rows of a point share `unit`, `match` and `by`. Add what tells them apart.")
    rows = pd.DataFrame(row for name in pairing.compare for row in _differences(table, name, plan, pairing))
    first = ["compared", "reference", *plan.cross, *pairing.by]
    return rows[[*first, *rows.columns.drop(first)]]


def _differences(table: pd.DataFrame, name: str, plan: Plan, pairing: Pairing) -> Iterator[dict[str, Any]]:
    reference, *others = map(cell_of, plan.cross[name])
    held = [column for column in (*plan.cross, *pairing.by) if column != name]
    for key, group in table.groupby(held, sort=False, dropna=False) if held else [((), table)]:
        values = group.set_index([pairing.unit, *pairing.match])
        for other in others:
            sides = {
                side: values.loc[values[name] == value, pairing.value]
                for side, value in (("mean", other), ("reference_mean", reference))
            }
            both = pd.concat(sides, axis="columns")
            # A row without its partner goes before averaging, or the sides would cover different seeds.
            units = both.dropna().groupby(pairing.unit).mean()
            yield (
                dict(zip(held, key, strict=True))
                | {"compared": name, name: other, "reference": reference, "value": pairing.value}
                | units.mean().to_dict()
                | {"unpaired": int(both.isna().any(axis="columns").sum())}
                | paired_test(units["mean"], units["reference_mean"])
            )
