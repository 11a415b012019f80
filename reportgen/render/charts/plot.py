"""Lines, bands, dots and bars over numbers, dates or categories, with a place apart for missing values."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from reportgen.render.charts import style
from reportgen.render.charts.log_ticks import log_ticks
from reportgen.render.charts.specs import INCHES, MOST_CATEGORIES, Layer, Plot
from reportgen.results.axes import LINEAR, AxisScale, scale_for
from reportgen.results.marks import LOG_SCALE, MISSING

_FLOOR = 0.13
_BARS = 24
_EPOCH = datetime(1970, 1, 1)


class _Across:
    """Where each x value goes, and the ticks that say so."""

    def __init__(self, plot: Plot, room: float) -> None:
        self.plot = plot
        self.style: dict[str, Any]
        self.is_ordered = plot.kind in ("number", "date")
        values = [x for layer in plot.layers for x in (*layer.x, *(layer.extra if layer.mark == "bars" else ()))]
        has_missing, present = None in values, [x for x in values if x is not None]
        words = dict(plot.marks)
        missing = words.get(MISSING, MISSING)
        is_free = plot.kind == plot.x_unit == "number" and not plot.x_limits
        is_histogram = any(layer.mark == "bars" for layer in plot.layers)
        self.scale = scale_for(present) if is_free and not is_histogram else LINEAR
        if self.is_ordered:
            numbers = [self._number(x) for x in present]
            low, high = style.padded(plot.x_limits or (min(numbers, default=0), max(numbers, default=1)), 0.03, 0.03)
            apart = (style.inches(missing) + 0.16) * has_missing
            self.ticks, self.labels = self._ticks((low, high), room - apart, all(x % 1 == 0 for x in numbers))
            self.slot = apart * (high - low) / (room - apart)
            self.missing, self.limits = high + 0.66 * self.slot, (low, high + self.slot)
            self.style, self.height = {}, style.LINE_INCHES + 0.14 * any("\n" in label for label in self.labels)
        else:
            self.levels = {level: place for place, level in enumerate(self._levels(present))}
            self.ticks, self.labels = list(self.levels.values()), [words.get(str(x), _code(x)) for x in self.levels]
            self.slot, self.missing = 1, len(self.levels)
            self.limits = -0.5, len(self.levels) + has_missing - 0.5
        if has_missing:
            self.ticks, self.labels = [*self.ticks, self.missing], [*self.labels, missing]
        if not self.is_ordered:
            self.labels, self.style, self.height = style.slanted(self.labels, room / max(len(self.labels), 1))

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
            return float(self.scale.forward(value)) if self.scale.is_log else value
        return (datetime.fromisoformat(value).replace(tzinfo=None) - _EPOCH) / timedelta(days=1)

    def _ticks(self, limits: tuple[float, float], room: float, whole: bool) -> tuple[list[float], list[str]]:
        if self.plot.kind == "date":
            return (style.date_ticks if whole or limits[1] - limits[0] > 3 else style.time_ticks)(limits, room)
        if self.scale.is_log:
            widest = style.inches(f"{self.scale.inverse(np.abs(limits).max()):,.0f}")
            return log_ticks(self.scale, limits, max(widest + 0.06, 0.3) * (limits[1] - limits[0]) / room)
        for most in (6, 5, 4, 3, 2):
            values, labels = style.ticks(limits, self.plot.x_unit, most, whole=whole and self.plot.x_unit == "number")
            if len(labels) * (style.widest(labels) + 0.12) <= room:
                break
        return values, labels

    def places(self, values: Sequence[Any]) -> np.ndarray:
        place = self._number if self.is_ordered else lambda level: self.levels.get(level, np.nan)
        return np.array([self.missing if value is None else place(value) for value in values], dtype=float)

    def joined(self, values: Sequence[Any]) -> np.ndarray:
        """Which values a line runs through; the others stand alone."""
        along = np.array([value is not None for value in values], dtype=bool) & self.is_ordered
        return along & (len({value for value in values if value is not None}) > 1)


def _code(category: Any) -> str:
    return str(category).removesuffix(".0") if isinstance(category, float) else str(category)


def draw(plot: Plot) -> Axes:
    heights = [y for layer in plot.layers for y in (*layer.y, *(layer.extra if layer.mark == "band" else ()))]
    heights = [y for y in heights if y is not None] + [0] * any(layer.mark == "bars" for layer in plot.layers)
    low, high = plot.y_scale.forward(plot.y_limits or (min(heights, default=0), max(heights, default=1)))
    limits = style.padded((low, high), 0.03, 0.05)
    if plot.y_scale.is_log:
        values, labels = log_ticks(plot.y_scale, limits, (high - low) / 7)
    else:
        values, labels = style.ticks(limits, plot.y_unit, 5)
    y_label = _noted(plot.y_label, plot.y_scale, plot)
    left = max(style.widest(labels), 0.26) + 0.08 + style.LINE_INCHES * bool(y_label)
    across = _Across(plot, INCHES[plot.columns] - left - 0.14)
    x_label = plot.x_label and _noted(plot.x_label, across.scale, plot)
    axes = style.frame(plot, left=left, bottom=across.height + style.LINE_INCHES * bool(x_label))
    axes.set(xlim=across.limits, ylim=style.padded(limits, _FLOOR * 1.2 * bool(plot.floor), 0))
    style.label_x(axes, across.ticks, across.labels, **across.style)
    style.label_y(axes, values, labels)
    _strokes(axes, [(across.limits, (y, y)) for y in values], color=style.RULE, linewidth=0.6, zorder=0)
    if plot.floor:
        _floor(axes, plot, across)
    series = sorted({layer.series for layer in plot.layers if layer.mark == "line"})
    for layer in plot.layers:
        # Side by side within a slot, so that no series hides another.
        shift = (series.index(layer.series) + 0.5) / len(series) - 0.5 if layer.series in series else 0
        _layer(axes, layer, across, 0.6 * shift * across.slot, marked=len(series) > 1)
    if across.scale.is_log and not x_label:
        # Inside the panel, so that its height stays that of its neighbours.
        place: dict[str, Any] = {"xycoords": "axes fraction", "xytext": (0, 2), "textcoords": "offset points"}
        axes.annotate(_noted("", across.scale, plot), (0.5, 0), **place, ha="center", color=style.INK, size=7.5)
    style.name_axes(axes, x_label, y_label)
    return axes


def places(plot: Plot, room: float, x: Sequence[Any], y: Sequence[Any]) -> np.ndarray:
    """(points, 2): where values lie on axes `room` inches wide; NaN for a category that is left out."""
    return np.column_stack([_Across(plot, room).places(x), plot.y_scale.forward(y)])


def _noted(label: str, scale: AxisScale, plot: Plot) -> str:
    """An axis's label, which says so if the scale is not linear."""
    note = dict(plot.marks).get(LOG_SCALE, LOG_SCALE) if scale.is_log else ""
    return " · ".join(filter(None, (label, note)))


def _strokes(axes: Axes, strokes: Sequence[tuple[Any, Any]], **look: Any) -> None:
    """Many lines as one path, which is much quicker to write and to lay out."""
    if strokes:
        x, y = (np.concatenate([[*stroke[axis], np.nan] for stroke in strokes]) for axis in (0, 1))
        axes.plot(x, y, **look)


def _boxes(axes: Axes, boxes: Sequence[tuple[float, float, float]], **look: Any) -> None:
    corners = [[(left, 0), (left, top), (right, top), (right, 0)] for left, right, top in boxes]
    axes.add_collection(PolyCollection(corners, linewidth=0, **look), autolim=False)


def _floor(axes: Axes, plot: Plot, across: _Across) -> None:
    boxes = []
    for level, start, end, share in plot.floor:
        if start is None:
            (middle,), reach = across.places([level]), (0.1 if across.is_ordered else 0.3) * across.slot
            start, end = middle - reach, middle + reach
        else:
            start, end = across.scale.forward([start, end])
            # Bars of whole numbers are uneven on a log scale, so there a bar's area shows its share.
            share /= (end - start) * _BARS / np.ptp(across.limits) if across.scale.is_log else 1
        if not np.isnan(start):
            boxes.append((start, end, share))
    tallest = max((share for *_, share in boxes), default=0) or 1
    boxes = [(start, end, _FLOOR * 0.85 * share / tallest) for start, end, share in boxes]
    _boxes(axes, boxes, facecolor=style.FLOOR, transform=axes.get_xaxis_transform())


def _layer(axes: Axes, layer: Layer, across: _Across, shift: float, *, marked: bool) -> None:
    colour, marker = style.SERIES[layer.series % len(style.SERIES)]
    x, y = across.places(layer.x), across.plot.y_scale.forward(layer.y)
    joined = across.joined(layer.x)
    alone = ~joined
    match layer.mark:
        case "guide":
            ends = (x, y) if len(x) else (across.limits, np.repeat(y, 2))
            axes.plot(*ends, color=style.MUTED, linewidth=0.8, dashes=(3, 2.5), zorder=1)
        case "bars":
            _boxes(axes, list(zip(x, across.places(layer.extra), y, strict=True)), facecolor=colour)
        case "band":
            top = across.plot.y_scale.forward(layer.extra)
            if joined.any():
                axes.fill_between(x[joined], y[joined], top[joined], color=colour, alpha=0.16, linewidth=0)
            stems = [((at, at), ends) for at, *ends in zip(x[alone] + shift, y[alone], top[alone], strict=True)]
            _strokes(axes, stems, color=colour, alpha=0.25, linewidth=5, solid_capstyle="butt")
        case "faint":
            curves = [np.array(layer.extra) == curve for curve in dict.fromkeys(layer.extra)]
            strokes = [(x[curve & joined], y[curve & joined]) for curve in curves]
            strokes += [
                (at + np.array([-0.22, 0.22]) * across.slot, (h, h)) for at, h in zip(x[alone], y[alone], strict=True)
            ]
            _strokes(axes, strokes, color=style.FAINT, linewidth=0.45, zorder=1)
        case "dots":
            scatter = (np.arange(len(x)) * 0.618 % 1 - 0.5) * 0.5 * across.slot * alone
            axes.scatter(x + scatter, y, s=6, color=colour, alpha=0.45, linewidth=0, rasterized=True)
        case "point":
            axes.plot(x, y, marker, color=colour, markersize=5, markeredgecolor="white", markeredgewidth=0.6, zorder=4)
        case "line":
            look: dict[str, Any] = {"color": colour, "markersize": 4, "markeredgewidth": 0, "zorder": 3}
            look["gid"] = f"series-{layer.series}" if marked else None
            if joined.any():
                every = max(int(joined.sum()) // 4, 1)
                axes.plot(x[joined], y[joined], linewidth=1.7, marker=marker if marked else "", markevery=every, **look)
            if alone.any():
                look["markersize"] = 4 if marked else 5.5
                axes.plot(x[alone] + shift, y[alone], marker, **look)
