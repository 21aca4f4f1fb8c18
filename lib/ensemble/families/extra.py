"""A user's own scikit-learn estimator. It has no saved form, so only `joblib.dump` can keep it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lib.ensemble.families.base import Parameters, Refused, Shape, Training

VERSION = 1
HYPERPARAMETERS = ["name"]
LOSSES = ("poisson", "tweedie", "quantile")  # it keeps its own loss, and the blend judges it
REFUSALS: tuple[str, ...] = ()
MODULE = "sklearn.base"
DISTRIBUTIONS: tuple[str, ...] = ()
SECONDS_PER_OPERATION: tuple[float, ...] = ()


def effective(values: Parameters) -> Parameters:
    return values


def operations(parameters: Parameters, shape: Shape) -> list[float]:
    return []


@dataclass(frozen=True)
class Fitted:
    estimator: Any
    n_classes: int

    def predict(self, features: np.ndarray) -> np.ndarray:
        try:
            if self.n_classes:
                return np.asarray(self.estimator.predict_proba(features)).reshape(
                    len(features), self.n_classes
                )
            return np.asarray(self.estimator.predict(features), float).reshape(len(features))
        except Exception as error:
            raise Refused(described(error)) from error

    def dump(self) -> bytes:
        raise TypeError("An extra model has no saved form.")


def fit(parameters: Parameters, training: Training) -> Fitted:
    from sklearn.base import clone

    rows = training.rows
    try:
        estimator = clone(parameters["estimator"])
        settings = estimator.get_params()
        unseeded = [name for name in settings if name.endswith("random_state") and settings[name] is None]
        estimator.set_params(**dict.fromkeys(unseeded, training.seed))
        name = weight_parameter(estimator) if rows.weights is not None else None
        # Copies, since other models share the arrays and this one may write to them.
        estimator.fit(rows.features.copy(), rows.target.copy(), **{name: rows.weights} if name else {})
    except Exception as error:  # whatever a user's code raises is its own failure
        raise Refused(described(error)) from error
    return Fitted(estimator, training.n_classes)


def load(saved: bytes) -> Fitted:
    raise ValueError("An extra model has no saved form.")


def weight_parameter(estimator: Any) -> str | None:
    """The name under which its `fit` takes sample weights, if it does."""
    from sklearn.pipeline import Pipeline
    from sklearn.utils.validation import has_fit_parameter

    if isinstance(estimator, Pipeline):
        step, last = estimator.steps[-1]
        return (name := weight_parameter(last)) and f"{step}__{name}"
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


def described(error: Exception) -> str:
    return f"{type(error).__name__}: {next(iter(str(error).strip().splitlines()), '')}"
