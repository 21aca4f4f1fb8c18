"""docs/reference.md lists the real names, options and parameters: all of them, and no others."""

import inspect
import pkgutil
import re
from functools import partial

import pytest
from sklearn.base import BaseEstimator

import lib
from lib import MetaBlendClassifier, MetaBlendRegressor, cli
from lib.studies.notebook import ROOT
from tests import pages
from tests.automl.fixtures import CHEAP
from tests.problems import table

rows = partial(pages.rows, "docs/reference.md")
ESTIMATORS = MetaBlendRegressor, MetaBlendClassifier


def call(name, function):
    """As the page writes it: `predict(X, **reading)`."""
    found = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    return f"{name}({', '.join('**' * (each.kind == each.VAR_KEYWORD) + each.name for each in found)})"


def test_commands_and_options():
    commands = cli.parser()._subparsers._group_actions[0].choices
    assert rows("Commands").keys() == commands.keys()
    real = {(option, name) for name, each in commands.items() for option in each._option_string_actions}
    listed = {
        (row.split()[0], name) for row, cells in rows("Options").items() for name in cells[0].split(", ")
    }
    assert listed == {pair for pair in real if pair[0] not in ("-h", "--help")}


def test_python_names():
    listed = {row.partition("(")[0]: row for row in rows("Python names")}
    assert sorted(listed) == sorted(lib.__all__)
    assert all(row == call(name, getattr(lib, name)) for name, row in listed.items() if row != name)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_parameters_and_their_defaults(estimator):
    listed = {name: cells[0] for name, cells in rows("Estimator parameters").items()}
    assert listed == {name: f"`{value!r}`" for name, value in estimator().get_params().items()}


def test_methods():
    methods = (pair for each in ESTIMATORS for pair in inspect.getmembers(each, inspect.isfunction))
    ours = [
        pair for pair in methods if not re.match("_|set_", pair[0]) and not hasattr(BaseEstimator, pair[0])
    ]
    assert {*rows("Estimator methods")} == {call(*pair) for pair in ours}


def test_fitted_attributes():
    X = table("binary")
    model = MetaBlendClassifier(configs=[CHEAP["lgbm"]], use_portfolio=False, folds=2).fit(X, X.pop("y"))
    assert {*rows("Fitted attributes")} == {name for name in vars(model) if name.endswith("_")}


def test_make_targets():
    rules = "".join(each.read_text() for each in (ROOT / "Makefile", *ROOT.glob("make/*.mk")))
    assert {*rows("Make targets")} == {*re.findall(r"(?m)^([a-z-]+):", rules)}


def test_the_functions_that_read_results():
    names = [row.partition("(")[0] for row in rows("Reading results")]
    assert names and [*rows("Reading results")] == [call(name, pkgutil.resolve_name(name)) for name in names]
