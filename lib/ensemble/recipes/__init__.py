"""Feature recipes: how a fold's typed columns become the matrix that a learner sees."""

from lib.ensemble.recipes import as_given, compact, generated, native, one_hot
from lib.ensemble.recipes.base import Recipe

RECIPES: dict[str, Recipe] = {
    "one_hot": one_hot,
    "native": native,
    "compact": compact,
    "generated": generated.Recipe(paired=10, formulas=40, crossed=9, crosses=40, grouped=3),
    "generated_wide": generated.Recipe(paired=24, formulas=150, crossed=14, crosses=130, grouped=5),
    "as_given": as_given,  # for a user's own estimators
}
