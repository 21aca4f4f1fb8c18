"""The geometry of a small chart. charts.html draws them as SVG, so a report needs no script."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

Points = Sequence[Sequence[float]]


@dataclass(frozen=True)
class Axis:
    label: str
    low: float = 0
    high: float = 1
    grouping: str = ","  # of a tick's digits

    @classmethod
    def round(cls, label: str, values: Sequence[float] | np.ndarray, grouping: str = ",") -> Self:
        """With a margin on either side of the values."""
        low, high = float(np.min(values)), float(np.max(values))
        margin = max((high - low) / 20, abs(high) * 1e-12) if high > low else abs(high) / 20 or 1
        return cls(label, low - margin, high + margin, grouping)

    def share(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """Up to seven round values, with as many digits as tell them apart."""
        least = (self.high - self.low) / 6
        if not 1e-300 < least < math.inf:
            return []
        power = math.floor(math.log10(least))
        step = next(size * 10.0**power for size in (1, 2, 5, 10) if size * 10.0**power >= least)
        values = step * np.arange(math.ceil(self.low / step), math.floor(self.high / step + 1e-9) + 1)
        digits = math.floor(math.log10(max(abs(self.low), abs(self.high)))) - power + 1
        form = f"{self.grouping}.{max(digits, 6)}g" if -4 <= power <= 4 else f".{digits}g"
        return [(value, format(value, form)) for value in values]


@dataclass(frozen=True)
class Chart:
    caption: str
    x: Axis
    y: Axis
    lines: dict[str, Points] = field(default_factory=dict)  # by name, which shows if there are several
    dots: Points = ()
    bars: Points = ()  # evenly spaced middles, each with its height
    levels: Sequence[tuple[str, float]] = ()  # a row for each, in place of the y axis
    diagonal: bool = False


def histogram(caption: str, bins: Points, x_label: str, y_label: str) -> Chart:
    middles, heights = np.transpose(bins)
    return Chart(
        caption, Axis.round(x_label, middles), Axis(y_label, 0, 1.05 * heights.max() or 1), bars=bins
    )
