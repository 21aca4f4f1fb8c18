"""Feature recipes: how a fold's typed columns become the matrix that a learner sees."""

from lib.ensemble.recipes import as_given, native, one_hot
from lib.ensemble.recipes.base import Recipe

RECIPES: dict[str, Recipe] = {"one_hot": one_hot, "native": native}
RECIPES["as_given"] = as_given  # for a user's own estimators
