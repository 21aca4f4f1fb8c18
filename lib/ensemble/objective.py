"""What a fit aims at: the learners' loss, the measure that stops them, and the measure of the blend."""

from dataclasses import dataclass

import numpy as np

from lib.tables.metrics import Metric

# Each row's loss. A family has its library's name for each in `LOSSES`, and stops on the same loss.
ROW_LOSSES = {
    "squared_error": lambda target, predictions: np.abs(predictions - target) ** 2,
    "absolute_error": lambda target, predictions: np.abs(predictions - target),
    "binary": lambda target, chances: -np.log(np.where(target, chances, 1 - chances) + 1e-7),
    "multiclass": lambda target, chances: -np.log(chances[np.arange(len(chances)), target] + 1e-7),
}


@dataclass(frozen=True)
class Objective:
    metric: Metric  # chooses the blend's weights
    n_classes: int  # 0 for a number

    @property
    def loss(self) -> str:
        """What the learners minimise: a key of `ROW_LOSSES`, "poisson", "tweedie" or "quantile"."""
        return (
            "multiclass" if self.n_classes > 2 else "binary" if self.n_classes else self.metric.training_loss
        )

    @property
    def log_link(self) -> bool:
        """Whether learners predict a mean above 0 through its logarithm."""
        return self.loss in ("poisson", "tweedie")

    def suits(self, family: object) -> bool:
        """Every family takes part under the losses of `ROW_LOSSES`. Any other must be in its `LOSSES`."""
        return self.loss in ROW_LOSSES or self.loss in getattr(family, "LOSSES", ())

    def settings(self, **names: str) -> dict[str, float | None]:
        """The loss's level or power, under the library's name that is given for this loss."""
        return {names[self.loss]: self.metric.parameter} if self.loss in names else {}

    def least_loss(self, target: np.ndarray, weights: np.ndarray | None) -> float:
        """What LightGBM and CatBoost report of perfect predictions. Patience needs that to be 0."""
        if not self.log_link:
            return 0.0
        power = self.metric.parameter or 1
        if power == 1:
            return float(np.average(target - target * np.log(np.where(target, target, 1)), weights=weights))
        return float(np.average(target ** (2 - power), weights=weights) / ((power - 1) * (2 - power)))

    def stopping_loss(self, target: np.ndarray, predictions: np.ndarray, weights: np.ndarray | None) -> float:
        """For a learner whose library does not measure validation rows itself."""
        if self.loss not in ROW_LOSSES:
            return self.metric.weighted(weights).loss(target, predictions)
        return float(np.average(ROW_LOSSES[self.loss](target, predictions), weights=weights))
