"""The model families."""

from lib.ensemble.families import catboost, extra, lgbm, skmlp, xgboost
from lib.ensemble.families.base import Family

FAMILIES: dict[str, Family] = {"catboost": catboost, "lgbm": lgbm, "xgboost": xgboost, "skmlp": skmlp}
FAMILIES["extra"] = extra  # no proposer names it
