"""Lines, bands, dots and bars over numbers, dates or categories."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from reportgen.render import palette
from reportgen.render.charts import canvas, style
from reportgen.render.charts.across import Across
from reportgen.render.charts.labels import slanted, upright_height, widest
from reportgen.render.charts.specs import INCHES, Layer, Plot
from reportgen.render.charts.ticks import date_ticks, log_ticks, number_ticks, time_ticks
from reportgen.results.axes import AxisScale
from reportgen.results.marks import LOG_SCALE

_FLOOR = 0.13
"""The share of the height that goes to the bars which show where the data lies."""
_BARS = 24
"""How many such bars of even width would fill the axis."""


def _x_ticks(across: Across) -> tuple[list[float], list[str], dict[str, Any], float]:
    """The ticks' places and labels, the labels' style, and their height in inches."""
    places: list[float]
    if across.is_ordered:
        places, texts = _ordered_ticks(across)
    else:
        words = dict(across.plot.marks)
        places = list(across.levels.values())
        texts = [words.get(str(x), _code(x)) for x in across.levels]
    places = [*places, *(across.apart[x] for x in across.labels)]
    texts = [*texts, *across.labels.values()]
    if across.is_ordered:
        return places, texts, {}, upright_height(texts)
    return places, *slanted(texts, across.room / max(len(texts), 1))


def _ordered_ticks(across: Across) -> tuple[list[float], list[str]]:
    plot = across.plot
    low, high = across.span
    room = across.room
    if plot.kind == "date":
        if across.is_whole or high - low > 3:
            return date_ticks(across.span, room)
        return time_ticks(across.span, room)
    if across.scale.is_log:
        longest = style.inches(f"{across.scale.inverse(max(-low, high)):,.0f}")
        return log_ticks(across.scale, across.span, max(longest + 0.06, 0.3) * (high - low) / room)
    for most in (6, 5, 4, 3, 2):
        values, labels = number_ticks(across.span, plot.x_unit, most, whole=across.is_whole and plot.x_unit == "number")
        if len(labels) * (widest(labels) + 0.12) <= room:
            break
    return values, labels


def _code(category: Any) -> str:
    if isinstance(category, float):
        return str(category).removesuffix(".0")
    return str(category)


def draw(plot: Plot) -> Axes:
    heights = plot.y_values
    low, high = plot.y_scale.forward(plot.y_limits or (min(heights, default=0), max(heights, default=1)))
    limits = style.padded((low, high), 0.03, 0.05)
    if plot.y_scale.is_log:
        values, labels = log_ticks(plot.y_scale, limits, (high - low) / 7)
    else:
        values, labels = number_ticks(limits, plot.y_unit, 5)
    y_label = _noted(plot.y_label, plot.y_scale, plot)
    left = max(widest(labels), 0.26) + 0.08 + _room_for(y_label)
    across = Across(plot, INCHES[plot.columns] - left - 0.14)
    x_label = plot.x_label and _noted(plot.x_label, across.scale, plot)
    x_places, x_labels, slant, height = _x_ticks(across)
    axes = canvas.frame(plot, left=left, bottom=height + _room_for(x_label))
    below = 1.2 * _FLOOR if plot.floor else 0
    axes.set(xlim=across.limits, ylim=style.padded(limits, below, 0))
    canvas.label_x(axes, x_places, x_labels, **slant)
    canvas.label_y(axes, values, labels)
    _strokes(axes, [(across.limits, (y, y)) for y in values], color=palette.RULE, linewidth=0.6, zorder=0)
    if plot.floor:
        _floor(axes, plot, across)
    series = sorted({layer.series for layer in plot.layers if layer.mark == "line"})
    for layer in plot.layers:
        # Side by side within a slot, so that no series hides another.
        if layer.series in series:
            shift = (series.index(layer.series) + 0.5) / len(series) - 0.5
        else:
            shift = 0
        _layer(axes, layer, across, 0.6 * shift * across.slot, marked=len(series) > 1)
    if across.scale.is_log and not x_label:
        # Inside the panel, so that its height stays that of its neighbours.
        place: dict[str, Any] = {"xycoords": "axes fraction", "xytext": (0, 2), "textcoords": "offset points"}
        axes.annotate(_noted("", across.scale, plot), (0.5, 0), **place, ha="center", color=palette.INK, size=7.5)
    canvas.name_axes(axes, x_label, y_label)
    return axes


def _room_for(label: str) -> float:
    """The inches that an axis's name takes."""
    return style.LINE_INCHES if label else 0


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


def _floor(axes: Axes, plot: Plot, across: Across) -> None:
    boxes = []
    for level, start, end, share in plot.floor:
        if start is None:
            (middle,) = across.places([level])
            reach = (0.1 if across.is_ordered else 0.3) * across.slot
            start, end = middle - reach, middle + reach
        else:
            start, end = across.scale.forward([start, end])
            if across.scale.is_log:
                # Bars of whole numbers are uneven on a log scale, so there a bar's area shows its share.
                share /= (end - start) * _BARS / np.ptp(across.limits)
        if not np.isnan(start):
            boxes.append((start, end, share))
    tallest = max((share for *_, share in boxes), default=0) or 1
    boxes = [(start, end, _FLOOR * 0.85 * share / tallest) for start, end, share in boxes]
    _boxes(axes, boxes, facecolor=palette.DISTRIBUTION, transform=axes.get_xaxis_transform())


def _layer(axes: Axes, layer: Layer, across: Across, shift: float, *, marked: bool) -> None:
    colour, marker = style.SERIES[layer.series % len(style.SERIES)]
    x = across.places(layer.x)
    y = across.plot.y_scale.forward(layer.y)
    joined = across.joined(layer.x)
    alone = ~joined
    match layer.mark:
        case "guide":
            ends = (x, y) if len(x) else (across.limits, np.repeat(y, 2))
            axes.plot(*ends, color=palette.MUTED, linewidth=0.8, dashes=(3, 2.5), zorder=1)
        case "bars":
            _boxes(axes, list(zip(x, across.places(layer.extra), y, strict=True)), facecolor=colour)
        case "band":
            top = across.plot.y_scale.forward(layer.extra)
            if joined.any():
                axes.fill_between(x[joined], y[joined], top[joined], color=colour, alpha=0.16, linewidth=0)
            stems = [((at, at), ends) for at, *ends in zip(x[alone] + shift, y[alone], top[alone], strict=True)]
            _strokes(axes, stems, color=colour, alpha=0.25, linewidth=5, solid_capstyle="butt")
        case "faint":
            if marked:
                tint = {"color": colour, "alpha": 0.25, "gid": f"series-{layer.series}"}
            else:
                tint = {"color": palette.FAINT}
            _strokes(axes, _individual_curves(layer, across, x, y), linewidth=0.45, zorder=1, **tint)
        case "dots":
            # Steps of the golden ratio spread a category's dots evenly, and alike in every run.
            jitter = (np.arange(len(x)) * 0.618 % 1 - 0.5) * 0.5 * across.slot
            scatter = np.where(alone, jitter, 0)
            axes.scatter(x + scatter, y, s=6, color=colour, alpha=0.45, linewidth=0, rasterized=True)
        case "point":
            rim: dict[str, Any] = {"markeredgecolor": palette.WHITE, "markeredgewidth": 0.6}
            axes.plot(x, y, marker, color=colour, markersize=5, zorder=4, **rim)
        case "line":
            look: dict[str, Any] = {"color": colour, "markersize": 4, "markeredgewidth": 0, "zorder": 3}
            look["gid"] = f"series-{layer.series}" if marked else None
            if joined.any():
                every = max(int(joined.sum()) // 4, 1)
                axes.plot(x[joined], y[joined], linewidth=1.7, marker=marker if marked else "", markevery=every, **look)
            if alone.any():
                look["markersize"] = 4 if marked else 5.5
                axes.plot(x[alone] + shift, y[alone], marker, **look)


def _individual_curves(layer: Layer, across: Across, x: np.ndarray, y: np.ndarray) -> list[tuple[Any, Any]]:
    """A stroke for each curve of a faint layer, and a short dash for each of its points that stands apart."""
    # Across categories too, a line shows that its points are one row's.
    along = across.joined(layer.x) if across.is_ordered else np.isfinite(x)
    order = np.argsort(x, kind="stable")
    curves = np.array(layer.extra)[order]
    strokes: list[tuple[Any, Any]] = []
    for curve in dict.fromkeys(layer.extra):
        points = order[(curves == curve) & along[order]]
        strokes.append((x[points], y[points]))
    dash = np.array([-0.22, 0.22]) * across.slot
    for place, height in zip(x[~along], y[~along], strict=True):
        strokes.append((place + dash, (height, height)))
    return strokes
