import ast
import re

import papermill
import pytest

from lib.studies import notebook as notebooks
from lib.studies.notebook import NOTEBOOKS, ROOT, Notebook
from lib.studies.parameters import ParameterError, check, declared_types, read_parameters

NAMES = notebooks.names()
TYPES = {"profile": str, "seeds": int, "rate": float, "tasks": list[str] | None}


@pytest.mark.parametrize("profile", ["quick", "full", "paper"])
@pytest.mark.parametrize("notebook", NAMES)
def test_every_parameter_file_is_complete_and_passes_the_check(notebook, profile):
    values, types = read_parameters(ROOT / f"params/{profile}/{notebook}.yaml"), declared_types(notebook)
    check(values, types)
    assert values.keys() == types.keys() and values["profile"] == profile


@pytest.mark.parametrize("notebook", NAMES)
def test_a_notebook_opened_in_jupyterlab_runs_the_quick_profile(notebook):
    assert Notebook.read(notebook).defaults == read_parameters(ROOT / "params/quick" / f"{notebook}.yaml")


@pytest.mark.parametrize("notebook", NAMES)
def test_papermill_calls_no_parameter_unknown(notebook):
    """It cannot read a line with `|` in its annotation, or with a second `=`."""
    assert (
        papermill.inspect_notebook(NOTEBOOKS / f"{notebook}.ipynb").keys() == declared_types(notebook).keys()
    )


@pytest.mark.parametrize("notebook", NAMES)
def test_a_notebook_holds_no_logic_and_no_output_and_rebinds_no_parameter(notebook):
    assert '"output_type"' not in (NOTEBOOKS / f"{notebook}.ipynb").read_text("utf-8")
    code = "\n".join(Notebook.read(notebook).cells)
    assert not re.search(r"\bdef |sys\.path", code)
    targets = [
        ast.unparse(node.targets) for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Assign)
    ]
    assert not {*targets} & declared_types(notebook).keys()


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
        check(values, TYPES)
