"""Feature recipes: how a fold's typed columns become the matrix that a learner sees."""

from lib.ensemble.recipes import native, one_hot
from lib.ensemble.recipes.base import Recipe

RECIPES: dict[str, Recipe] = {"one_hot": one_hot, "native": native}
