"""Pinned outputs. If one changes on purpose, raise the module's VERSION, and pin the new value under it."""

import numpy as np
import pytest

from lib.ensemble.blending import greedy_weights
from lib.ensemble.fitting import encoded_fold, fit_fold
from lib.ensemble.recipes.means import _hashes
from lib.ensemble.recipes.terms import KINDS, terms_of
from lib.ensemble.space import Config
from lib.studies.record import version
from lib.tables.cells import Cells
from lib.tables.metrics import METRICS
from lib.tables.typed import TypedTable
from tests.automl.fixtures import CHEAP
from tests.ensemble.test_recipes import RECIPES, comments, problem_of, shops
from tests.pins import checksum
from tests.problems import config, problem

FAMILY_PINS = {"catboost": {1: 11.9998}, "lgbm": {1: 11.9706}, "xgboost": {1: 12.0454}, "skmlp": {1: 12.139}}
FAMILY_PINS |= {"linear": {1: 6.2389}, "kernel": {1: 6.195}, "forest": {1: 6.2037}, "realmlp": {1: 6.2316}}
RECIPE_PINS = {
    "one_hot": {1: 6.6317},
    "native": {1: 4.6748},
    "compact": {1: -17.0079},
    "generated": {1: 2.2203},
}
BLEND_PINS = {1: -0.0652}


def assert_pinned(pins, steps, found):
    """A learner's last digits differ between CPUs, so the tolerance is wider than that of the studies."""
    now = version(*(f"lib.ensemble.{step}" for step in steps))
    assert pins.get(now) == pytest.approx(found, abs=2e-3), (
        f"{steps} give {{{now}: {found:.4f}}}. Raise a VERSION."
    )


@pytest.mark.parametrize("family", FAMILY_PINS)
def test_a_familys_fits(family):
    models = (config(family), CHEAP[family]) if family in CHEAP else [Config(family, {})]
    results = [
        fit_fold(problem(kind), model, 0)["queries"]
        for kind in ("regression", "multiclass")
        for model in models
    ]
    assert_pinned(FAMILY_PINS[family], [f"families.{family}", "fitting"], checksum(*results))


@pytest.mark.parametrize("recipe", RECIPE_PINS)
def test_a_recipes_matrix(recipe):
    frame = shops(600, 40).assign(text=comments("abcdefgh", " ", 600)["text"], z=np.arange(600) % 13)
    fold = encoded_fold(problem_of(frame) if recipe in RECIPES else problem("regression"), recipe, 0, 0)
    assert_pinned(RECIPE_PINS[recipe], [f"recipes.{recipe}"], checksum(fold.encoded.matrix, fold.to_predict))


def test_the_hashes_that_saved_models_hold_never_change():
    texts = ("Red wine, 红酒",)
    terms = [int(terms_of(texts, kind, 99).hashes.sum()) for kind in KINDS]
    table = TypedTable(
        np.array([[1.5, np.nan]], np.float32),
        np.array([False, True]),
        ["a", "b"],
        {"b": Cells(list(texts), np.zeros(1, int))},
    )
    assert [*terms, int(_hashes(table, np.arange(2)).sum())] == [
        3577025186,
        13729423168,
        54987645489,
        4530246870,
    ]


def test_the_blends_weights():
    target, *noise = np.random.default_rng(0).normal(size=(6, 50))
    weights = greedy_weights([target + each for each in noise], target, METRICS["rmse"], 20)
    assert_pinned(BLEND_PINS, ["blending"], checksum(weights))
