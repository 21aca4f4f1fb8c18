"""What a network sees of a table: no gaps, and every column on a small scale."""

from dataclasses import dataclass
from typing import Self

import numpy as np

Line = tuple[int, list[float], list[float]]  # a column, and the points of a map that is flat past its ends
FURTHEST = 5.0  # standard deviations from the mean
QUANTILES = np.linspace(0, 1, 33)


@dataclass(frozen=True)
class Inputs:
    medians: list[float]  # they fill the gaps
    with_gaps: list[int]  # these columns also get an indicator
    scaled: list[Line]
    splined: list[Line]  # maps onto [0, 1], which are then expanded into cubic splines
    knots: int

    @classmethod
    def of(cls, features: np.ndarray, scaling: str | None, knots: int | None) -> Self:
        """With knots and no scaling, splines over a column's range replace it, as in the paper."""
        medians: list[float] = []
        scaled, splined = [], []
        for position, column in enumerate(np.sort(features.T).astype(np.float64)):
            known = column[~np.isnan(column)]
            medians.append(known[len(known) // 2])
            ends = (position, [known[0], known[-1]], [0.0, 1.0])
            if np.count_nonzero(np.diff(known)) < 2:
                scaled.append(ends)
                continue
            if knots:
                splined.append((position, *_ranks(known)) if scaling else ends)
            if scaling == "quantile":
                stops, ranks = _ranks(known)
                scaled.append((position, stops, [(rank - 0.5) * 12**0.5 for rank in ranks]))
            elif scaling or not knots:
                mean, reach = known.mean(), FURTHEST * known.std()
                scaled.append((position, [mean - reach, mean + reach], [-FURTHEST, FURTHEST]))
        return cls(
            medians, np.flatnonzero(np.isnan(features).any(axis=0)).tolist(), scaled, splined, knots or 0
        )

    def __call__(self, features: np.ndarray) -> np.ndarray:
        gaps = np.isnan(features)
        filled = np.where(gaps, np.array(self.medians, np.float32), features)
        parts = [_mapped(filled, self.scaled), gaps[:, self.with_gaps]]
        if self.splined:
            parts.append(splines(_mapped(filled, self.splined), self.knots))
        return np.hstack(parts, dtype=np.float32)


def splines(values: np.ndarray, knots: int) -> np.ndarray:
    """scikit-learn's SplineTransformer for values in [0, 1], in closed form: it is many times faster."""
    distance = np.abs(values[:, :, None] * (knots - 1) - np.arange(-1, knots + 1, dtype=np.float32))
    far, near = np.maximum(2 - distance, 0), np.maximum(1 - distance, 0)
    return ((far * far * far - 4 * near * near * near) / 6).reshape(
        len(values), values.shape[1] * (knots + 2)
    )


def _ranks(ordered: np.ndarray) -> tuple[list[float], list[float]]:
    """Quantiles, and the share of rows below each. Tied rows count as half below."""
    stops = np.unique(ordered[np.round(QUANTILES * (len(ordered) - 1)).astype(int)])
    below = np.searchsorted(ordered, stops, "left") + np.searchsorted(ordered, stops, "right")
    return stops.tolist(), (below / (2 * len(ordered))).tolist()


def _mapped(features: np.ndarray, lines: list[Line]) -> np.ndarray:
    mapped = np.empty((len(features), len(lines)), np.float32)
    for place, (position, stops, heights) in enumerate(lines):
        mapped[:, place] = np.interp(features[:, position], stops, heights)
    return mapped
