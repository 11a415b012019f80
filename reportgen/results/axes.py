"""The scale of an axis, which a chart and the histogram saved for it must agree on."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

_FEWEST_POINTS = 8
_CRAMPED = 0.2
"""The middle half of the points is hard to read within this share of an axis."""
_GAIN = 1.5
"""A log scale is used only if it gives that half so many times the room."""


@dataclass(frozen=True)
class AxisScale:
    """Linear, or logarithmic both ways from a short linear stretch that makes room for zero (the inverse sinh)."""

    linear_within: float | None = None

    @property
    def is_log(self) -> bool:
        return self.linear_within is not None

    def forward(self, values: Any) -> np.ndarray:
        """Where values lie along the axis."""
        values = np.asarray(values, dtype=float)
        if self.linear_within is None:
            return values
        return np.arcsinh(values / self.linear_within)

    def inverse(self, places: Any) -> np.ndarray:
        """The values at places along the axis."""
        places = np.asarray(places, dtype=float)
        if self.linear_within is None:
            return places
        return np.sinh(places) * self.linear_within


LINEAR = AxisScale()


def scale_for(points: Iterable[float]) -> AxisScale:
    """The scale on which the bulk of the points can be read: linear, unless they are skewed and a log scale helps."""
    distinct = np.unique(np.fromiter(points, float))
    if len(distinct) < _FEWEST_POINTS:
        return LINEAR
    log = AxisScale(float(np.quantile(np.abs(distinct[distinct != 0]), 0.1)))
    quartiles = np.quantile(distinct, [0, 0.25, 0.75, 1])
    before = _share_of_middle_half(quartiles)
    after = _share_of_middle_half(log.forward(quartiles))
    if before < _CRAMPED and after > _GAIN * before:
        return log
    return LINEAR


def _share_of_middle_half(quartiles: np.ndarray) -> float:
    """The share of an axis that lies between the lower and the upper quartile."""
    first, lower, upper, last = quartiles
    return (upper - lower) / (last - first)
