"""The model families."""

from lib.ensemble.families import catboost, extra, forest, kernel, lgbm, linear, realmlp, skmlp, xgboost
from lib.ensemble.families.base import Family

FAMILIES: dict[str, Family] = {"catboost": catboost, "lgbm": lgbm, "xgboost": xgboost, "skmlp": skmlp}
FAMILIES |= {"linear": linear, "kernel": kernel, "forest": forest, "realmlp": realmlp}
FAMILIES["extra"] = extra  # no proposer names it
