import ast
import re

import nbformat
import pytest

from lib.studies.execute import NOTEBOOKS, parameters_cell, read_parameters
from lib.studies.parameters import ParameterError, check, declared_types, from_kernel
from lib.studies.run import ROOT

NAMES = sorted(file.stem for file in NOTEBOOKS.glob("[0-9]*.ipynb"))
CELL = 'profile: str = "quick"\nseeds: int = 2\nrate: float = 0.1\ntasks: list[str] | None = None'


@pytest.mark.parametrize("profile", ["quick", "full", "paper"])
@pytest.mark.parametrize("notebook", NAMES)
def test_every_parameter_file_is_complete_and_passes_the_check(notebook, profile):
    values, types = (
        read_parameters(ROOT / "params" / profile / f"{notebook}.yaml"),
        declared_types(parameters_cell(notebook)),
    )
    check(values, types)
    assert values.keys() == types.keys() and values["profile"] == profile


@pytest.mark.parametrize("notebook", NAMES)
def test_a_notebook_opened_in_jupyterlab_runs_the_quick_profile(notebook):
    lines = ast.parse(parameters_cell(notebook)).body
    defaults = {line.target.id: ast.literal_eval(line.value) for line in lines}
    assert defaults == read_parameters(ROOT / "params/quick" / f"{notebook}.yaml")


@pytest.mark.parametrize("notebook", NAMES)
def test_a_notebook_holds_no_logic_and_no_output(notebook):
    code = [
        cell for cell in nbformat.read(NOTEBOOKS / f"{notebook}.ipynb", 4).cells if cell.cell_type == "code"
    ]
    assert not any(cell.outputs or re.search(r"\bdef |sys\.path", cell.source) for cell in code)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"seed": 3}, "Unknown parameter 'seed'. Did you mean 'seeds'"),
        ({"rate": "1e-3"}, "'rate' has the wrong type.*1.0e-3"),
        ({"seeds": True}, "'seeds' has the wrong type"),
        ({"tasks": "abalone"}, "'tasks' has the wrong type"),
        ({"tasks": ["abalone", False]}, "'tasks' has the wrong type"),
    ],
)
def test_a_misspelt_or_mistyped_parameter_is_named(values, message):
    with pytest.raises(ParameterError, match=message):
        check(values, declared_types(CELL))


def test_plain_papermill_cannot_slip_a_misspelt_parameter_in():
    namespace, injected = {}, "# Parameters\nseed = 3\n"
    exec(f"{CELL}\n{injected}", namespace)
    assert from_kernel(namespace | {"In": ["", CELL]})["seeds"] == 2
    with pytest.raises(ParameterError, match="'seed'"):
        from_kernel(namespace | {"In": ["", CELL, injected]})
