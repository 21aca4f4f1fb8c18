"""List what each notebook depends on, for make: `sources.py PARAMS_FOLDER STAMPS_FOLDER`.

A list is written only when it differs, so an edit reruns just the notebooks that can see it.
"""

import ast
import json
import os
import re
import sys
import zlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

DATA = Path(os.environ["DATA_DIR"]).expanduser()
UNNAMED_INPUTS = {
    "03_kaggle_metadata": DATA / "kaggle",
    "12_real_world_regression": DATA / "regression42",
    "13_mmlu": DATA / "mmlu",
    "14_figures": Path(os.environ["OUTPUT_DIR"], "tables", "kaggle"),
}


def modules(name: str) -> set[Path]:
    """The project's files that importing `name` runs."""
    parts = name.split(".")
    stems = [Path(*parts[:length]) for length in range(1, len(parts) + 1)]
    return {file for stem in stems for file in (Path(f"{stem}.py"), stem / "__init__.py") if file.is_file()}


@cache
def imported_by(source: str) -> set[Path]:
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names += [prefix + alias.name for alias in node.names]
    return {file for name in names for file in modules(name)}


def code(files: set[Path]) -> set[Path]:
    """`files`, all that they import, and the package data that those name."""
    found: set[Path] = set()
    while files:
        found.add(file := files.pop())
        if file.suffix == ".py":
            source = file.read_text("utf-8")
            data = [file.with_name(name) for name in re.findall(r'with_name\("([^"]+)"\)', source)]
            files |= (imported_by(source) | {each for path in data for each in files_at(path)}) - found
    return found


def files_at(path: Path) -> list[Path]:
    return sorted(file for file in (path, *path.rglob("*")) if file.is_file() and file.suffix != ".pyc")


def signature(notebook: Path, parameters: str) -> Iterator[str]:
    cells = json.loads(notebook.read_text("utf-8"))["cells"]
    sources = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    # IPython's % and ! lines are not Python.
    files = {file for source in sources for file in imported_by(re.sub(r"(?m)^[%!].*", "", source))}
    values = re.sub(r"(?m)(^|\s)#.*", "", parameters)
    files |= {file for name in re.findall(r"([\w.]+):\w", values) for file in modules(name)}
    yield from (f"{file} {zlib.crc32(file.read_bytes())}" for file in sorted(code(files)))
    named = [
        Path(value).expanduser() for value in re.findall(r""":\s+["']?([\w~./][^"',}\n]*[^"',}\s])""", values)
    ]
    for path in filter(None, [UNNAMED_INPUTS.get(notebook.stem), *named]):
        yield from (f"{file} {file.stat().st_size} {file.stat().st_mtime_ns}" for file in files_at(path))


def main(parameters: Path, stamps: Path) -> None:
    stamps.mkdir(parents=True, exist_ok=True)
    for notebook in Path("notebooks").glob("[0-9]*.ipynb"):
        if (file := parameters / f"{notebook.stem}.yaml").exists():
            text = "\n".join([str(file), *signature(notebook, file.read_text("utf-8-sig"))])
            stamp = stamps / f"{notebook.stem}.sources"
            if not stamp.exists() or stamp.read_text("utf-8") != text:
                stamp.write_text(text, "utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
