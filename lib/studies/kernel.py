"""Follow a running notebook: its parameters as they are now, and whether it has run only its own cells."""

import ast
import sys
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from IPython import get_ipython

from lib.studies import notebook as notebooks
from lib.studies.notebook import Notebook, code_of, statements
from lib.studies.parameters import ParameterError, check, check_names, declared_types

LITERALS = (str, int, float, list, dict, type(None))


class Kernel:
    """Outside IPython there are no cells, so nothing counts as the notebook's own."""

    def __init__(self, notebook: str) -> None:
        self.notebook, self.shell = notebook, get_ipython()
        self.parameters: dict[str, Any] = {}
        self.given: list[str] | None = None  # the names that the parameters cell set when it last ran
        self.error: ParameterError | None = None  # what was wrong with them
        self.ran: list[str] = []  # the cells since `start`
        self.waiting: list[str] = []  # the notebook's cells that have yet to run, in order
        self.own_cells: set[str] = set()
        self.own = False
        self.on_finish: Callable[[], None] = lambda: None
        if self.shell:
            self.shell.events.register("pre_run_cell", lambda info: self._before_cell(info.raw_cell))
            self.shell.events.register("post_run_cell", self._after_cell)

    def start(self, namespace: Mapping[str, Any]) -> dict[str, Any]:
        """The checked parameters, in a dict that follows the parameters cell from now on."""
        self.namespace, self.ran, self.waiting, self.error = namespace, [], [], None
        self.on_finish = lambda: None
        if self.shell:
            self._before_cell(self.shell.history_manager.input_hist_raw[-1])
        cells = self._saved_cells()
        if self.given is None and self.own:  # all that has run is the parameters cell, and papermill's
            values = [name for name, value in namespace.items() if isinstance(value, LITERALS)]
            later = _assigned("\n".join(cells))
            self.given = [name for name in values if name[0].islower() and name not in later]
        self.parameters = self._read()
        if self.own:
            self.waiting = cells[cells.index(self.ran[0]) :]
        return self.parameters

    def is_own(self, notebook: str) -> bool:
        """Whether each cell since `start` is in that notebook's file, or only sets parameters."""
        if self.error:
            raise self.error
        return self.own and notebook == self.notebook

    def _before_cell(self, cell: str) -> None:
        self.own_cells.update(self._saved_cells())  # the file may be edited, or saved, during a run
        if not self._sets_parameters(cell):
            self.ran.append(code_of(cell))
        self.own = bool(self.ran) and self.own_cells.issuperset(self.ran)

    def _after_cell(self, result: Any) -> None:
        if not (result and result.success):
            return
        if self._sets_parameters(cell := result.info.raw_cell):
            if "profile" in (names := _assigned(cell)):
                self.given = names
            if names and self.parameters:
                self._follow_parameters()
        if self.waiting[:1] == [code_of(cell)]:
            del self.waiting[0]
            if not self.waiting:
                self.on_finish()

    def _follow_parameters(self) -> None:
        earlier, self.error = dict(self.parameters), None
        try:
            if (values := self._read())["profile"] != earlier["profile"]:
                raise ParameterError("`profile` has changed. Run the cell with `start` again.")
            self.parameters.update(values)
        except ParameterError as error:  # raised from here, it would be shown as a fault of IPython's
            print(error, file=sys.stderr)
            self.error = error
        if self.error or self.parameters != earlier:  # the cells so far ran with other values
            self.waiting = []

    def _read(self) -> dict[str, Any]:
        if types := declared_types(self.notebook) if notebooks.exists(self.notebook) else {}:
            check_names(self.given or (), types)
        types = {"profile": str} | (types or self.namespace.get("__annotations__", {}))
        if unset := [name for name in types if name not in self.namespace]:
            raise ParameterError(f"Parameter {unset[0]!r} is not set. Set it in the parameters cell.")
        values = {name: self.namespace[name] for name in types}
        check(values, types)
        return values

    def _saved_cells(self) -> list[str]:
        return Notebook.read(self.notebook).cells if notebooks.exists(self.notebook) else []

    def _sets_parameters(self, cell: str) -> bool:
        """Whether a cell only sets known parameters, or is the parameters cell, perhaps with a typo."""
        lines, names = statements(cell), _assigned(cell)
        calls = any(isinstance(node, ast.Call) for line in lines for node in ast.walk(line))
        only_sets = all(isinstance(line, ast.Assign | ast.AnnAssign | ast.ImportFrom) for line in lines)
        return only_sets and ({*names} <= {*self.parameters} or ("profile" in names and not calls))


def _assigned(cell: str) -> list[str]:
    nodes = [node for line in statements(cell) for node in ast.walk(line)]
    return [ast.unparse(node) for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store)]


kernel_of = cache(Kernel)
