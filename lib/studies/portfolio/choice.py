"""Choose, one by one, the configurations whose blend is best for its cost on past tasks."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from lib.ensemble.problem import Problem
from lib.ensemble.trial import Trial
from lib.proposers.base import ENSEMBLE_SIZE

VERSION = 1
SHARES = (1.0, 0.5, 0.3, 0.15)  # of the blend, which a newcomer may take
Chosen = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class PastTask:
    """Every candidate's trial on one task. Only their out-of-fold predictions are looked at."""

    problem: Problem
    trials: Sequence[Trial]
    say: float = 1.0  # its weight among the tasks
    _next: dict[Chosen, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)

    def losses_after(self, chosen: Chosen) -> np.ndarray:
        """The blend's loss if each candidate joined those chosen. A whole new blend for each is too slow."""
        return self._step(chosen)[0]

    def _step(self, chosen: Chosen) -> tuple[np.ndarray, np.ndarray]:
        if chosen not in self._next:
            blended, loss = self._blend(chosen), self.problem.metric.loss_of_part
            losses = np.full((len(self.trials), 1 + len(SHARES)), np.inf)
            losses[:, 0] = (
                self._loss_of_a_constant() if blended is None else loss(self.problem.target, blended)
            )
            for number, trial in enumerate(self.trials):
                if trial.trained and blended is None:
                    losses[number, :2] = np.inf, trial.loss
                elif trial.trained:
                    step = self._part(number) - blended
                    losses[number, 1:] = [
                        loss(self.problem.target, blended + share * step) for share in SHARES
                    ]
            self._next[chosen] = losses.min(axis=1), np.array([0, *SHARES])[losses.argmin(axis=1)]
        return self._next[chosen]

    def _blend(self, chosen: Chosen) -> np.ndarray | None:
        blended = None
        for count, number in enumerate(chosen):
            if share := self._step(chosen[:count])[1][number]:
                part = self._part(number)
                blended = part if blended is None else blended + share * (part - blended)
        return blended

    def _loss_of_a_constant(self) -> float:
        """What a task scores while none of the chosen has trained on it."""
        target = self.problem.target
        constant = np.bincount(target) / len(target) if self.problem.classes else target.mean()
        return self.problem.metric.loss(target, np.full((len(target), *np.shape(constant)), constant))

    def _part(self, number: int) -> np.ndarray:
        return self.problem.metric.part(self.problem.target, self.trials[number].out_of_fold.astype(float))


def choose(
    tasks: Sequence[PastTask],
    allowed: Sequence[int],
    price: float = 0.0,
    length: int = ENSEMBLE_SIZE,
    opening: int = ENSEMBLE_SIZE,
) -> list[int]:
    """An ordered list, of which the `opening` is always trained whole.

    `price` is the share by which the loss must fall to be worth twice the CPU time.
    """
    if not tasks:
        raise ValueError("A portfolio needs past tasks, and one of its groups has none.")
    # Against each task's typical fit, so that a fast table has as much say as a slow one.
    costs = np.array([[trial.seconds for trial in task.trials] for task in tasks], float)
    costs /= np.median(costs, axis=1, keepdims=True).clip(1e-6)
    chosen: Chosen = ()
    while len(chosen) < min(length, len(allowed)):
        value = np.mean([task.say * np.log(task.losses_after(chosen) + 1e-9) for task in tasks], axis=0)
        # The places that are still open will be filled too, with fits of about the typical cost.
        total = costs + costs[:, list(chosen)].sum(axis=1, keepdims=True) + max(opening - len(chosen) - 1, 0)
        value += price * np.log2(total.clip(1e-6)).mean(axis=0)
        chosen += (min((number for number in allowed if number not in chosen), key=value.__getitem__),)
    return list(chosen)
