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
        self._off_axis = OFF_AXIS if self.is_ordered else (None,)
        values = plot.x_values
        present = [x for x in values if x not in self._off_axis]
        missing = dict(plot.marks).get(MISSING, MISSING)
        self.labels = {x: x or missing for x in self._off_axis if x in values}
        """Those of the values that stand apart."""
        self.apart: dict[Any, float] = {}
        """Their places."""
        self.slot = 1.0
        """The width that one of them, or one category, takes on the axis."""
        is_free = plot.kind == plot.x_unit == "number" and not plot.x_limits
        self.scale = scale_for(present) if is_free and not plot.is_histogram else LINEAR
        if self.is_ordered:
            self._lay_out_numbers([self._number(x) for x in present])
        else:
            self._lay_out_categories(present)

    def _lay_out_numbers(self, numbers: list[float]) -> None:
        """Minus infinity gets a slot on the left of the numbers; infinity and the missing value, on their right."""
        self.is_whole = all(x % 1 == 0 for x in numbers)
        extent = self.plot.x_limits or (min(numbers, default=0), max(numbers, default=1))
        low, high = style.padded(extent, 0.03, 0.03)
        self.span = (low, high)
        slot_inches = max((style.inches(label) + 0.16 for label in self.labels.values()), default=0)
        self.room -= slot_inches * len(self.labels)
        self.slot = slot_inches * (high - low) / self.room
        on_left = [x for x in self.labels if x == INFINITE[0]]
        on_right = [x for x in self.labels if x != INFINITE[0]]
        self.apart = dict.fromkeys(on_left, low - 0.66 * self.slot)
        self.apart |= {x: high + (place + 0.66) * self.slot for place, x in enumerate(on_right)}
        self.limits = low - len(on_left) * self.slot, high + len(on_right) * self.slot

    def _lay_out_categories(self, present: list[Any]) -> None:
        self.levels = {level: place for place, level in enumerate(self._levels(present))}
        self.apart = dict.fromkeys(self.labels, len(self.levels))
        self.limits = -0.5, len(self.levels) + len(self.labels) - 0.5

    def _levels(self, present: list[Any]) -> list[Any]:
        """The categories that are drawn. Of too many: the highest and the lowest, and then the commonest."""
        levels = list(dict.fromkeys(present))
        shares = {level: share for level, _, _, share in self.plot.floor}
        for line in [layer for layer in self.plot.layers if layer.mark == "line"][:3]:
            heights = {x: y for x, y in zip(line.x, line.y, strict=True) if None not in (x, y)}
            shares |= {pick(heights, key=heights.__getitem__): 1 for pick in (min, max) if heights}
        kept = sorted(levels, key=lambda level: -shares.get(level, 0))[: MOST_CATEGORIES[self.plot.columns]]
        return [level for level in levels if level in kept]

    def _number(self, value: Any) -> float:
        """A value's place. Dates are days since 1970 on the column's own clock, as are the bars under the curve."""
        if isinstance(value, str):
            return (datetime.fromisoformat(value).replace(tzinfo=None) - _EPOCH) / timedelta(days=1)
        if self.scale.is_log:
            return float(self.scale.forward(value))
        return value

    def places(self, values: Sequence[Any]) -> np.ndarray:
        """Each value's place on the axis; NaN for one that is not drawn."""
        return np.array([self._place(value) for value in values], dtype=float)

    def _place(self, value: Any) -> float:
        if value in self._off_axis:
            return self.apart.get(value, np.nan)
        if self.is_ordered:
            return self._number(value)
        return self.levels.get(value, np.nan)

    def joined(self, values: Sequence[Any]) -> np.ndarray:
        """Which values a line runs through; the others stand alone."""
        on_axis = {value for value in values if value not in self._off_axis}
        has_line = self.is_ordered and len(on_axis) > 1
        return np.array([has_line and value in on_axis for value in values], dtype=bool)
