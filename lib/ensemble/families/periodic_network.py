"""The forward and backward passes of a network that embeds its numbers in waves, and scales each input."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

WAVES, EMBEDDING = 16, 4  # so many cosines of a number are mixed into so many inputs
Backward = Callable[[np.ndarray], list[np.ndarray]]  # from the scores' gradients to the weights'


@dataclass(frozen=True)
class PeriodicNetwork:
    embedded: np.ndarray  # the positions of the inputs that are embedded
    # Frequencies, phases, the mixing of the waves and the inputs' scales; then each layer's matrix and bias.
    weights: list[np.ndarray]

    @classmethod
    def drawn(
        cls, embedded: np.ndarray, widths: Sequence[int], frequency: float, rng: np.random.Generator
    ) -> Self:
        """`widths` runs from the inputs to the outputs. The last layer starts at 0."""
        count = len(embedded)
        widths = [widths[0] + count * EMBEDDING, *widths[1:]]
        weights = [
            rng.normal(0, 2 * np.pi * frequency, (count, WAVES, 1)),
            rng.uniform(-np.pi, np.pi, (count, WAVES, 1)),
            rng.normal(0, 0.5 / WAVES**0.5, (count, EMBEDDING, WAVES)),
            np.ones(widths[0]),
        ]
        for inputs, outputs in pairwise(widths):
            weights += [rng.normal(0, (1.5 / inputs) ** 0.5, (inputs, outputs)), np.zeros(outputs)]
        weights[-2] *= 0
        return cls(embedded, [each.astype(np.float32) for each in weights])

    def forward(
        self, values: np.ndarray, dropout: Callable[[np.ndarray], np.ndarray] | None = None
    ) -> tuple[np.ndarray, Backward]:
        """The scores, and the function that backpropagates. `dropout` gives a mask for a layer's outputs."""
        frequencies, phases, mixing, scales, *layers = self.weights
        numbers = values.T[self.embedded, None]
        waves = np.cos(angles := frequencies * numbers + phases)
        joined = np.vstack([values.T, (mixing @ waves).reshape(-1, len(values))]).T
        hidden, gates, masks = [joined * scales], [], []
        for matrix, bias in zip(layers[:-2:2], layers[1:-2:2], strict=True):
            sums = hidden[-1] @ matrix + bias
            gates.append(0.5 + 0.5 * np.tanh(sums / 2))  # SiLU is the sum times this
            masks.append(dropout(sums) if dropout else 1)
            hidden.append(sums * gates[-1] * masks[-1])

        def backward(errors: np.ndarray) -> list[np.ndarray]:
            of_layers: list[np.ndarray] = []
            for depth in reversed(range(len(hidden))):
                of_layers[:0] = hidden[depth].T @ errors, errors.sum(axis=0)
                errors = np.dot(errors, layers[2 * depth].T)
                if depth:
                    errors *= gates[depth - 1] * (masks[depth - 1] - hidden[depth]) + hidden[depth]
            of_embeddings = (errors * scales).T[values.shape[1] :].reshape(-1, EMBEDDING, len(values)).copy()
            of_angles = (-mixing.swapaxes(1, 2) @ of_embeddings) * np.sin(angles)
            return [
                of_angles @ numbers.swapaxes(1, 2),
                of_angles.sum(axis=2, keepdims=True),
                of_embeddings @ waves.swapaxes(1, 2),
                np.einsum("ij,ij->j", errors, joined),
                *of_layers,
            ]

        return hidden[-1] @ layers[-2] + layers[-1], backward
