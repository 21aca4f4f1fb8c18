"""scikit-learn's multilayer perceptron."""

import itertools
import warnings
from typing import Any

import numpy as np

from lib.ensemble.families.base import Parameters, Predictor, Shape, Training

DISTRIBUTIONS: tuple[str, ...] = ("scikit-learn",)
SECONDS_PER_OPERATION: tuple[float, ...] = (1.2e-06, 6.6e-11)
VALIDATION_SHARE = 0.1


def effective(values: Parameters) -> Parameters:
    if "layers" in values:
        layers = [int(width) for width in values.pop("layers").split("-")]
        values |= {"hidden_layer_sizes": layers, "early_stopping": True}
    return values


def operations(parameters: Parameters, shape: Shape) -> list[float]:
    splines = (parameters.get("n_knots", -1) + 1) * int((shape.distinct > 2).sum())
    widths = [shape.columns + splines, *parameters.get("hidden_layer_sizes", [100]), shape.trees_per_round]
    weights = sum(inputs * outputs for inputs, outputs in itertools.pairwise(widths))
    # Early stopping usually ends a fit after a few times its patience.
    epochs = 10 + 2 * parameters["n_iter_no_change"] if "n_iter_no_change" in parameters else 200
    return [epochs * shape.rows, epochs * shape.rows * weights]


def fit(parameters: Parameters, training: Training) -> Predictor:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier, MLPRegressor
    from sklearn.pipeline import make_pipeline

    class Watched(MLPClassifier if training.n_classes else MLPRegressor):  # type: ignore[misc]
        # The one method that runs after each epoch: the library offers no callback.
        def _update_no_improvement_count(self, *arguments: Any) -> None:
            training.deadline.check()
            super()._update_no_improvement_count(*arguments)

    settings = dict(parameters)
    inputs = _inputs(training.features, settings.pop("n_knots", None))
    if not _can_hold_out(training):
        settings["early_stopping"] = False  # it then stops on the training loss
    model = make_pipeline(*inputs, Watched(**settings, random_state=training.seed))
    target = training.target
    centre, spread = target.mean(), target.std()
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore", ConvergenceWarning)
        # scikit-learn would swallow Ctrl-C and hand back a half-trained network.
        warnings.filterwarnings("error", "Training interrupted", UserWarning)
        model.fit(
            training.features,
            target if training.n_classes else ((target - centre) / spread).astype(np.float32),
        )
    if training.n_classes:
        return model.predict_proba
    return lambda features: model.predict(features).astype(np.float64) * spread + centre


def _inputs(features: np.ndarray, knots: int | None) -> list[Any]:
    """Fill the gaps, then expand each many-valued column into splines, or just standardise."""
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.preprocessing import MinMaxScaler, SplineTransformer, StandardScaler

    fill = SimpleImputer(strategy="median", add_indicator=True)
    if knots is None:
        return [fill, StandardScaler()]
    smooth = [
        position
        for position, column in enumerate(features.T)
        if len(np.unique(column[~np.isnan(column)])) > 2
    ]
    splines = make_column_transformer((SplineTransformer(n_knots=knots), smooth), remainder="passthrough")
    return [fill, MinMaxScaler(clip=True), splines]


def _can_hold_out(training: Training) -> bool:
    """Early stopping needs two validation rows, and for two classes a stratified split."""
    enough_rows = len(training.target) * VALIDATION_SHARE > 2
    return enough_rows and (training.n_classes != 2 or np.bincount(training.target).min() > 1)
