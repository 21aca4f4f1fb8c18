"""Small charts as inline SVG, so that a report needs no plotting library and no script."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

WIDTH, HEIGHT = 420, 320
LEFT, RIGHT, TOP, BOTTOM = 72, 400, 10, 274  # the edges of the plotting area
Points = Sequence[Sequence[float]]


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float

    def share(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """Up to seven round values, with as many digits as tell them apart."""
        least = (self.high - self.low) / 6
        power = math.floor(math.log10(least))
        step = next(size * 10.0**power for size in (1, 2, 5, 10) if size * 10.0**power >= least)
        values = step * np.arange(math.ceil(self.low / step), math.floor(self.high / step + 1e-9) + 1)
        digits = math.floor(math.log10(max(abs(self.low), abs(self.high)))) - power + 1
        form = f",.{max(digits, 6)}g" if -4 <= power <= 4 else f".{digits}g"
        return [(value, format(value, form)) for value in values]


def against_diagonal(points: Points, x_label: str, y_label: str, joined: bool, unit: bool) -> str:
    """Points or a line, with the line y = x for comparison. `unit` makes both axes run from 0 to 1."""
    low, high = (0.0, 1.0) if unit else (float(np.min(points)), float(np.max(points)))
    margin = 0 if unit else (high - low) / 20 or abs(high) / 20 or 1
    x, y = (Axis(label, low - margin, high + margin) for label in (x_label, y_label))
    places = [(_across(x, first), _up(y, second)) for first, second in points]
    if joined:
        marks = f'<polyline points="{" ".join(f"{a:.1f},{b:.1f}" for a, b in places)}"/>'
    else:
        marks = "".join(f'<circle cx="{a:.1f}" cy="{b:.1f}" r="3.5"/>' for a, b in places)
    return _frame(x, y, f'<path class="guide" d="M{LEFT} {BOTTOM}L{RIGHT} {TOP}"/>{marks}')


def histogram(bins: Points, x_label: str, y_label: str) -> str:
    """`bins` are evenly spaced middles, each with its height."""
    half = (bins[1][0] - bins[0][0]) / 2
    x = Axis(x_label, bins[0][0] - half, bins[-1][0] + half)
    y = Axis(y_label, 0, 1.05 * max(height for _, height in bins))
    bars = (
        f'<rect x="{_across(x, middle - half):.1f}" y="{_up(y, height):.1f}" '
        f'width="{(RIGHT - LEFT) / len(bins) - 1:.1f}" height="{BOTTOM - _up(y, height):.1f}"/>'
        for middle, height in bins
    )
    return _frame(x, y, "".join(bars))


def _across(axis: Axis, value: float) -> float:
    return LEFT + axis.share(value) * (RIGHT - LEFT)


def _up(axis: Axis, value: float) -> float:
    return BOTTOM - axis.share(value) * (BOTTOM - TOP)


def _frame(x: Axis, y: Axis, marks: str) -> str:
    parts = [f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="{y.label} against {x.label}">']
    for value, text in x.ticks:
        at = f"{_across(x, value):.1f}"
        parts.append(f'<path d="M{at} {TOP}V{BOTTOM}"/><text x="{at}" y="{BOTTOM + 17}">{text}</text>')
    for value, text in y.ticks:
        at = f"{_up(y, value):.1f}"
        parts.append(
            f'<path d="M{LEFT} {at}H{RIGHT}"/><text class="end" x="{LEFT - 6}" y="{at}" dy="4">{text}</text>'
        )
    parts += [
        f'<text x="{(LEFT + RIGHT) / 2}" y="{HEIGHT - 6}">{x.label}</text>',
        f'<text transform="translate(12 {(TOP + BOTTOM) / 2}) rotate(-90)">{y.label}</text>',
    ]
    return "".join([*parts, marks, "</svg>"])
