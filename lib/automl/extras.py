"""A user's own scikit-learn estimators, as candidates for the blend."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from lib.automl.model import with_cells
from lib.automl.preparation import Prepared
from lib.automl.proposals import Proposals
from lib.ensemble.families.extra import described, weight_parameter
from lib.ensemble.recipes.one_hot import OneHot
from lib.ensemble.space import Config
from lib.tables.errors import InputError
from lib.tables.numbers import as_numbers

ROWS_TRIED = 200


@dataclass(frozen=True)
class ExtraConfig(Config):
    estimator: Any

    @property
    def parameters(self) -> dict[str, Any]:
        return {"estimator": self.estimator}


def with_extras(prepared: Prepared, models: Sequence[Any], has_names: bool) -> tuple[Prepared, Proposals]:
    """The table with the user's cells kept, and a configuration for each of their `models`."""
    if not isinstance(models, list | tuple) or not all(map(_is_estimator, models)):
        raise InputError("extra_models must be a list of scikit-learn estimators, such as [Ridge()].")
    problem, frame = prepared.problem, prepared.features
    table = with_cells(problem.table, frame, prepared.columns)
    restore = FunctionTransformer(partial(_restored, frame.dtypes, has_names))
    rows = _rows_to_try(frame, problem.target, bool(problem.classes))
    sample, target = table.take(rows), problem.target[rows]
    numbers = OneHot.of(sample.values, sample.categorical)(sample)
    configs, notes, seen = list[Config](), [], Counter[str]()
    for model in models:
        seen[name := _name_of(model)] += 1
        name += f" {seen[name]}" if seen[name] > 1 else ""
        if problem.classes and hasattr(model, "decision_function") and not hasattr(model, "predict_proba"):
            model = CalibratedClassifierCV(model, cv=3)
            notes.append(f"{name} gives no probabilities, so its scores are calibrated.")
        recipe, estimator = "as_given", make_pipeline(restore, model)
        on_numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), model)
        if (fault := _fault(estimator, sample.cells, target)) and not _fault(on_numbers, numbers, target):
            recipe, estimator = "one_hot", on_numbers
            notes.append(f"{name} cannot take X as it is ({fault}), so it gets it as scaled numbers.")
        if problem.weights is not None and not weight_parameter(model):
            notes.append(f"{name} takes no sample weights, so it is trained without them.")
        configs.append(ExtraConfig("extra", {"name": name, "recipe": recipe}, estimator))
    return replace(prepared, problem=replace(problem, table=table)), Proposals(
        "extra_models", configs, "", notes
    )


def _is_estimator(model: Any) -> bool:
    return hasattr(model, "fit") and hasattr(model, "get_params") and not isinstance(model, type)


def _name_of(model: Any) -> str:
    return _name_of(model[-1]) if isinstance(model, Pipeline) else type(model).__name__


def _restored(dtypes: pd.Series, has_names: bool, cells: np.ndarray) -> pd.DataFrame | np.ndarray:
    """Cells in the form that `fit` was given them. A file to predict holds its numbers and dates as text."""
    frame = pd.DataFrame(cells, columns=dtypes.index).infer_objects()
    for name, dtype in dtypes.items():
        if dtype.kind in "biuf" and frame[name].dtype.kind not in "biuf":
            frame[name] = as_numbers(frame[name])
        elif dtype.kind not in "biuf" or (dtype.kind == "f" and frame[name].dtype != dtype):
            known = frame[name].isin(dtype.categories) if dtype == "category" else frame[name].notna()
            frame[name] = frame[name].where(known).astype(dtype)
    return frame if has_names else frame.to_numpy(copy=True)


def _rows_to_try(frame: pd.DataFrame, target: np.ndarray, classifies: bool) -> np.ndarray:
    """A few rows that include each column's first missing value, and some of each class."""
    rows = [np.linspace(0, len(frame) - 1, ROWS_TRIED).astype(int), frame.isna().to_numpy().argmax(axis=0)]
    rows += [np.flatnonzero(target == label)[:5] for label in np.unique(target)] if classifies else []
    return np.unique(np.concatenate(rows))


def _fault(estimator: Any, features: np.ndarray, target: np.ndarray) -> str:
    try:
        with warnings.catch_warnings(action="ignore"):
            clone(estimator).fit(features.copy(), target.copy())
    except Exception as error:  # a user's code may raise anything
        return described(error).partition(":")[0]  # the rest may quote a cell, and notes are saved
    return ""
