"""Check values against the types that a notebook's parameters cell declares. papermill itself only warns."""

import ast
import difflib
import typing
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

from lib.studies.notebook import ROOT, Notebook


class ParameterError(ValueError):
    """A parameter is unknown or has the wrong type."""


def read_parameters(path: Path) -> dict[str, Any]:
    try:
        values = yaml.safe_load(path.read_text("utf-8-sig"))
    except (yaml.YAMLError, UnicodeError, OSError) as error:
        raise ParameterError(f"{path} cannot be read: {error}") from None
    if not isinstance(values, dict) or "profile" not in values:
        raise ParameterError(f"{path} must hold `name: value` lines, `profile` among them.")
    return values


def declared_types(notebook: str) -> dict[str, Any]:
    """Each parameter's type. Its name must also be in params/quick, which catches a typo in the cell."""
    types = {
        ast.unparse(line.target): eval(ast.unparse(line.annotation), dict(vars(typing)))
        for line in Notebook.read(notebook).declaration
    }
    if (ROOT / (file := f"params/quick/{notebook}.yaml")).exists():
        check_names(types, read_parameters(ROOT / file), f" A new parameter also needs a line in {file}.")
    return types


def check_names(names: Iterable[str], known: Collection[str], remedy: str = "") -> None:
    for name in names:
        if name not in known:
            close = difflib.get_close_matches(str(name), known, n=1)
            hint = f"Did you mean {close[0]!r}?" if close else f"The notebook has: {', '.join(known)}."
            raise ParameterError(f"Unknown parameter {name!r}. {hint}{remedy}")


def check(values: Mapping[str, Any], types: Mapping[str, Any]) -> None:
    from pydantic import TypeAdapter, ValidationError  # a make that has nothing to do never loads it

    check_names(values, types)
    for name, value in values.items():
        try:
            TypeAdapter(types[name]).validate_python(value, strict=True)
        except ValidationError as error:
            fault = error.errors()[0]
            raise ParameterError(
                f"Parameter {name!r} has the wrong type: {fault['msg'].lower()}, not {fault['input']!r}. "
                "In YAML, write 1.0e-3 for 1e-3, and quote words such as No."
            ) from None


def values_in(value: Any) -> Iterable[Any]:
    """`value`, and everything in its lists and mappings."""
    yield value
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from values_in(item)


def models_in(value: Any) -> list[dict[str, Any]]:
    """The language models that parameters name."""
    return [each for each in values_in(value) if isinstance(each, dict) and "model" in each]
