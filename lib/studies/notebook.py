"""A notebook's file, read without Jupyter: its code, and the cell that declares its parameters."""

import ast
import json
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

ROOT = Path(__file__).parents[2]
NOTEBOOKS = ROOT / "notebooks"
FIGURES = "14_figures"


def names() -> list[str]:
    """The notebooks that have parameter files. That leaves out a user's copies and scratch notebooks."""
    return sorted({file.stem for file in ROOT.glob("params/*/*.yaml") if exists(file.stem)})


def exists(name: str) -> bool:
    return (NOTEBOOKS / f"{name}.ipynb").exists()


def statements(cell: str) -> list[ast.stmt]:
    """Without IPython's % and ! lines. A cell that is not Python has none."""
    try:
        return ast.parse(re.sub(r"(?m)^[%!].*", "", cell)).body
    except SyntaxError:
        return []


def code_of(cell: str) -> str:
    """The same text, whatever the cell's comments and layout."""
    return "\n".join(map(ast.unparse, statements(cell)))


@dataclass(frozen=True)
class Notebook:
    declaration: list[ast.AnnAssign]  # the `name: type = literal` lines of the cell tagged "parameters"
    cells: list[str]  # the code of the other cells

    @classmethod
    def read(cls, name: str) -> Self:
        declaration, cells = [], []
        for cell in json.loads((NOTEBOOKS / f"{name}.ipynb").read_text("utf-8"))["cells"]:
            source = "".join(cell["source"])
            if "parameters" in cell["metadata"].get("tags", ()):
                declaration += [line for line in statements(source) if isinstance(line, ast.AnnAssign)]
            elif cell["cell_type"] == "code" and (code := code_of(source)):
                cells.append(code)
        return cls(declaration, cells)

    @property
    def defaults(self) -> dict[str, Any]:
        values = {}
        for line in self.declaration:
            with suppress(ValueError):  # it is not a literal
                values[ast.unparse(line.target)] = ast.literal_eval(line.value or "None")
        return values
