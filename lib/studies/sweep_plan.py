"""A sweep's file: the notebooks to run, the values to cross, and the table to collect."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Self

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from lib.store import digest
from lib.studies.notebook import ROOT, names
from lib.studies.parameters import check, declared_types, read_parameters


class SweepError(ValueError):
    """The sweep's file asks for something that cannot be done."""


def cell_of(value: Any) -> Any:
    """A parameter's value as one cell of a table."""
    return value if isinstance(value, str | int | float) else json.dumps(value)


@dataclass(frozen=True)
class Point:
    crossed: dict[str, Any]  # its value of each crossed parameter, as a cell
    parameters: dict[str, dict[str, Any]]  # all of them, by notebook

    @property
    def name(self) -> str:
        return digest(self.parameters)[:12]


class Pairing(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    value: str  # the column to compare
    compare: list[str] = Field(min_length=1)  # crossed parameters; each one's first value is its reference
    unit: str  # the column of independent units, such as tasks
    match: list[str] = []  # further columns that a pair shares, averaged within a unit
    by: list[str] = []  # columns that each get a row of their own
    where: dict[str, Any] = {}  # keeps the rows that have these values


class Plan(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    notebooks: list[str] = Field(min_length=1)
    needs: list[str] = []
    fixed: dict[str, Any] = {}
    cross: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(min_length=1)
    collect: str
    paired: Pairing | None = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        known = names()
        if unknown := {*self.notebooks, *self.needs} - {*known}:
            raise ValueError(f"there is no notebook {min(unknown)!r}. There are: {', '.join(known)}")
        if self.notebooks != sorted(set(self.notebooks)):
            raise ValueError("list each notebook once, in the order of their numbers")
        if self.collect.rpartition("/")[0] not in self.notebooks:
            raise ValueError("`collect` must be NOTEBOOK/TABLE, for one of `notebooks`")
        if both := self.fixed.keys() & self.cross.keys():
            raise ValueError(f"{min(both)!r} is both fixed and crossed")
        if "profile" in self.fixed | self.cross:
            raise ValueError("choose the profile with `make sweep PROFILE=...`")
        for name, values in self.cross.items():
            if any(value in values[:index] for index, value in enumerate(values)):
                raise ValueError(f"{name!r} lists a value twice")
        for name in self.paired.compare if self.paired else ():
            if len(self.cross.get(name, ())) < 2:
                raise ValueError(f"to compare {name!r}, cross at least two values of it")
        return self

    def points(self, profile: str) -> list[Point]:
        """Every combination, over the profile's files. A value goes to each notebook that declares it."""
        types = {notebook: declared_types(notebook) for notebook in self.notebooks}
        declared = {name: kind for each in types.values() for name, kind in each.items()}
        files = {
            notebook: read_parameters(ROOT / "params" / profile / f"{notebook}.yaml") for notebook in types
        }
        points = []
        for values in product(*self.cross.values()):
            crossed = dict(zip(self.cross, values, strict=True))
            changes = self.fixed | crossed
            check(changes, declared)
            parameters = {notebook: files[notebook] | _among(changes, types[notebook]) for notebook in types}
            points.append(Point({name: cell_of(value) for name, value in crossed.items()}, parameters))
        return points


def read_plan(path: Path) -> Plan:
    try:
        return Plan.model_validate(yaml.safe_load(path.read_text("utf-8-sig")))
    except ValidationError as error:
        faults = [
            ": ".join([*map(str, fault["loc"]), fault["msg"].removeprefix("Value error, ")])
            for fault in error.errors()
        ]
        raise SweepError(f"{'; '.join(faults)}. See docs/sweeps.md.") from None


def _among(values: Mapping[str, Any], known: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name in known}
