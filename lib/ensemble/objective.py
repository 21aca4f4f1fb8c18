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
        """What the learners minimise: a key of `ROW_LOSSES`."""
        return (
            "multiclass" if self.n_classes > 2 else "binary" if self.n_classes else self.metric.training_loss
        )

    def stopping_loss(self, target: np.ndarray, predictions: np.ndarray, weights: np.ndarray | None) -> float:
        """For a learner whose library does not measure validation rows itself."""
        return float(np.average(ROW_LOSSES[self.loss](target, predictions), weights=weights))
