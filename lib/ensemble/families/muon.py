"""The Muon optimiser (Jordan et al. 2024), with Adam for all weights but the hidden layers' matrices."""

import math
from collections.abc import Sequence

import numpy as np

MOMENTUM, SQUARES_MOMENTUM = 0.9, 0.98
NEWTON_SCHULZ = ((4.08, -6.89, 2.93), (3.95, -6.30, 2.64), (3.44, -4.78, 2.03))


class Muon:
    """Keeps all weights in one vector, `flat`, since NumPy's cost is mostly that of each call."""

    def __init__(
        self,
        weights: Sequence[np.ndarray],
        matrices: Sequence[int],
        speeds: Sequence[float],
        decays: Sequence[float],
    ) -> None:
        """`matrices` are places among the `weights`, each of which has a factor on the rate, and a decay."""
        self._shapes, self._matrices, self._steps = [each.shape for each in weights], matrices, 0
        sizes = [each.size for each in weights]
        self._cuts, self.flat = np.cumsum(sizes)[:-1], np.concatenate(weights, axis=None)
        self._speeds, self._decays = np.repeat(np.array([speeds, decays], np.float32), sizes, axis=1)
        self._means, self._squares, self._change = np.zeros((3, len(self.flat)), np.float32)
        self._mean_parts, self._change_parts = self.parts(self._means), self.parts(self._change)

    def parts(self, flat: np.ndarray) -> list[np.ndarray]:
        """Views, in the weights' shapes."""
        return list(map(np.reshape, np.split(flat, self._cuts), self._shapes))

    def step(self, gradients: Sequence[np.ndarray], rate: float) -> None:
        self._steps += 1
        gradient, change = np.concatenate(gradients, axis=None), self._change
        self._means += (1 - MOMENTUM) * (gradient - self._means)
        self._squares += (1 - SQUARES_MOMENTUM) * (gradient * gradient - self._squares)
        np.divide(self._means, np.sqrt(self._squares) + 1e-8, out=change)
        change *= math.sqrt(1 - SQUARES_MOMENTUM**self._steps) / (1 - MOMENTUM**self._steps)
        for place in self._matrices:
            mean = self._mean_parts[place]
            # The factor makes the step about as large as Adam's.
            self._change_parts[place][:] = orthogonalised(mean) * (0.3 * math.sqrt(max(mean.shape)))
        change += self._decays * self.flat
        change *= self._speeds
        self.flat -= rate * change


def orthogonalised(matrix: np.ndarray) -> np.ndarray:
    """The same singular vectors, with singular values near 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    matrix = matrix / (np.linalg.norm(matrix) + 1e-12)
    for linear, cubic, quintic in NEWTON_SCHULZ:
        square = matrix @ matrix.T
        matrix = linear * matrix + (cubic * square + quintic * (square @ square)) @ matrix
    return matrix
