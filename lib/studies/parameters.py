"""Check values against a notebook's parameters cell. papermill itself only warns."""

import ast
import difflib
import typing
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import TypeAdapter, ValidationError


class ParameterError(ValueError):
    """A parameter is unknown or has the wrong type."""


def declared_types(cell: str) -> dict[str, Any]:
    """The names and types that a cell of `name: type = literal` lines declares."""
    return {
        ast.unparse(line.target): eval(ast.unparse(line.annotation), {"Literal": typing.Literal})
        for line in ast.parse(cell).body
        if isinstance(line, ast.AnnAssign)
    }


def check(values: Mapping[str, Any], types: Mapping[str, Any]) -> None:
    for name, value in values.items():
        if name not in types:
            close = difflib.get_close_matches(str(name), types, n=1)
            hint = f"Did you mean {close[0]!r}?" if close else f"The notebook has: {', '.join(types)}."
            raise ParameterError(f"Unknown parameter {name!r}. {hint}")
        try:
            TypeAdapter(types[name]).validate_python(value, strict=True)
        except ValidationError as error:
            fault = error.errors()[0]
            raise ParameterError(
                f"Parameter {name!r} has the wrong type: {fault['msg'].lower()}, not {fault['input']!r}. "
                "In YAML, write 1.0e-3 for 1e-3, and quote words such as No."
            ) from None


def from_kernel(namespace: Mapping[str, Any]) -> dict[str, Any]:
    """The checked parameters of a running notebook, found through IPython's history of cells."""
    cells: Sequence[str] = namespace["In"]
    # The latest one, since a reader in JupyterLab may have edited the cell and run it again.
    declaration = next(cell for cell in reversed(cells) if "profile" in _declared_or_none(cell))
    types = declared_types(declaration)
    injected = [
        ast.unparse(line.targets[0])
        for cell in cells
        if cell.startswith("# Parameters\n")  # how papermill opens the cell that it adds
        for line in ast.parse(cell).body
        if isinstance(line, ast.Assign)
    ]
    values = {name: namespace[name] for name in (*types, *injected)}
    check(values, types)
    return values


def _declared_or_none(cell: str) -> dict[str, Any]:
    try:
        return declared_types(cell)
    except (SyntaxError, NameError):  # the history also holds cells that failed
        return {}
