"""Where a plot's x values go: numbers, dates or categories, with places apart for infinite and missing values."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

import numpy as np

from reportgen.render.charts import style
from reportgen.render.charts.specs import MOST_CATEGORIES, Plot
from reportgen.results.axes import LINEAR, scale_for
from reportgen.results.marks import INFINITE, MISSING, OFF_AXIS

_EPOCH = datetime(1970, 1, 1)


class Across:
    """The horizontal axis of a plot whose axes are `room` inches wide."""

    def __init__(self, plot: Plot, room: float) -> None:
        self.plot = plot
        self.room = room
        self.is_ordered = plot.kind in ("number", "date")
        values = [x for layer in plot.layers for x in (*layer.x, *(layer.extra if layer.mark == "bars" else ()))]
        self._off_axis = OFF_AXIS if self.is_ordered else (None,)
        present = [x for x in values if x not in self._off_axis]
        self.labels = {x: x or dict(plot.marks).get(MISSING, MISSING) for x in self._off_axis if x in values}
        """Those of the values that stand apart."""
        is_free = plot.kind == plot.x_unit == "number" and not plot.x_limits
        is_histogram = any(layer.mark == "bars" for layer in plot.layers)
        self.scale = scale_for(present) if is_free and not is_histogram else LINEAR
        if self.is_ordered:
            numbers = [self._number(x) for x in present]
            self.is_whole = all(x % 1 == 0 for x in numbers)
            low, high = style.padded(plot.x_limits or (min(numbers, default=0), max(numbers, default=1)), 0.03, 0.03)
            inches = max((style.inches(label) + 0.16 for label in self.labels.values()), default=0)
            self.span = (low, high)
            self.room = room - inches * len(self.labels)
            self.slot = inches * (high - low) / self.room
            on_left = [x for x in self.labels if x == INFINITE[0]]
            on_right = [x for x in self.labels if x != INFINITE[0]]
            self.apart: dict[Any, float] = dict.fromkeys(on_left, low - 0.66 * self.slot)
            self.apart |= {x: high + (place + 0.66) * self.slot for place, x in enumerate(on_right)}
            self.limits = low - len(on_left) * self.slot, high + len(on_right) * self.slot
        else:
            self.levels = {level: place for place, level in enumerate(self._levels(present))}
            self.slot = 1
            self.apart = dict.fromkeys(self.labels, len(self.levels))
            self.limits = -0.5, len(self.levels) + len(self.labels) - 0.5

    def _levels(self, present: list[Any]) -> list[Any]:
        """Where there are too many: the highest and the lowest, and then the commonest."""
        levels = list(dict.fromkeys(present))
        shares = {level: share for level, _, _, share in self.plot.floor}
        for line in [layer for layer in self.plot.layers if layer.mark == "line"][:3]:
            heights = {x: y for x, y in zip(line.x, line.y, strict=True) if None not in (x, y)}
            shares |= {pick(heights, key=heights.__getitem__): 1 for pick in (min, max) if heights}
        kept = sorted(levels, key=lambda level: -shares.get(level, 0))[: MOST_CATEGORIES[self.plot.columns]]
        return [level for level in levels if level in kept]

    def _number(self, value: Any) -> float:
        """Dates are days since 1970 on the column's own clock, as are the bars that show where the data lies."""
        if not isinstance(value, str):
            if not self.scale.is_log:
                return value
            return float(self.scale.forward(value))
        return (datetime.fromisoformat(value).replace(tzinfo=None) - _EPOCH) / timedelta(days=1)

    def places(self, values: Sequence[Any]) -> np.ndarray:
        place = self._number if self.is_ordered else lambda level: self.levels.get(level, np.nan)
        return np.array([self.apart.get(x, np.nan) if x in self._off_axis else place(x) for x in values], dtype=float)

    def joined(self, values: Sequence[Any]) -> np.ndarray:
        """Which values a line runs through; the others stand alone."""
        along = np.array([value not in self._off_axis for value in values], dtype=bool) & self.is_ordered
        return along & (len({value for value in values if value not in self._off_axis}) > 1)
