"""What a chart shows, as the lines of a table, and where in the picture each line is."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from reportgen.render.charts.across import Across
from reportgen.render.charts.specs import Chart, Drawing, Heatmap, Layer, Plot, Swarm, Unit
from reportgen.render.templating import numbers
from reportgen.results.marks import OFF_AXIS
from reportgen.results.rounding import significant

_BANDS_OF_DOTS = 10


class Column(NamedTuple):
    kind: str
    """A layer's mark, "middle" for the median of dots, or "y" for a heatmap's second feature."""
    series: int = 0
    name: str = ""


class Reading(NamedTuple):
    at: tuple[Any, ...]
    """One value, or the two ends of a range; so is each cell, which is empty where it is undefined."""
    cells: dict[Column, tuple[Any, ...]]
    spot: tuple[Any, Any]


def readings(chart: Chart) -> list[Reading]:
    """A line for each x value, feature or cell. Dots and faint lines are given by their range."""
    match chart:
        case Plot():
            return _of_plot(chart)
        case Swarm():
            return [
                Reading((name,), _spread(dots), (0, row)) for row, (name, dots, _) in enumerate(chart.strips) if dots
            ]
        case Heatmap():
            return _of_heatmap(chart)
    return []


def _of_heatmap(chart: Heatmap) -> list[Reading]:
    across = list(dict.fromkeys(x for x, _, _ in chart.cells))
    down = list(dict.fromkeys(y for _, y, _ in chart.cells))
    lines = []
    for x, y, value in chart.cells:
        middle = across.index(x) + 0.5, down.index(y) + 0.5
        lines.append(Reading((x,), {Column("y"): (y,), Column("line"): (value,)}, middle))
    return lines


def _spread(values: Sequence[float], series: int = 0) -> dict[Column, tuple[Any, ...]]:
    return {Column("middle", series): (median(values),), Column("dots", series): (min(values), max(values))}


def _of_plot(chart: Plot) -> list[Reading]:
    is_ordered = chart.kind in ("number", "date")
    lines: dict[tuple[Any, int], Reading] = {}
    on_lines = {point for layer in chart.layers if layer.mark == "line" for point in _points(layer)}
    layers = [layer for layer in chart.layers if layer.mark != "point" or not on_lines.issuperset(_points(layer))]
    for layer in sorted(layers, key=lambda layer: (layer.mark != "line", layer.series)):
        # A curve may pass one x several times, as a ROC curve does.
        passes: Counter = Counter()
        for at, cells, spot in _of_layer(layer, is_ordered):
            passes[at] += 1
            lines.setdefault((at, passes[at]), Reading(at, {}, spot)).cells.update(cells)
    found = list(lines.values())
    if not is_ordered:
        return found
    along = sorted((line for line in found if line.at[0] not in OFF_AXIS), key=lambda line: line.at[0])
    return along + [line for apart in OFF_AXIS for line in found if line.at[0] == apart]


def _points(layer: Layer) -> Iterator[tuple[Any, Any, int]]:
    return ((x, y, layer.series) for x, y in zip(layer.x, layer.y, strict=True))


def _of_layer(layer: Layer, is_ordered: bool) -> Iterator[Reading]:
    if layer.mark == "guide":
        return
    column = Column(layer.mark, layer.series, layer.name)
    points = [point for point in zip(layer.x, layer.y, layer.extra or layer.y, strict=True) if point[1] is not None]
    if layer.mark == "bars":
        yield from (Reading((x, end), {column: (y,)}, (_between(x, end), y)) for x, y, end in points)
    elif layer.mark in ("faint", "dots"):
        heights: dict[Any, list[float]] = {}
        for x, y, _ in points:
            heights.setdefault(x, []).append(y)
        bands = [[x] for x in heights]
        if layer.mark == "dots" and is_ordered and len(heights) > _BANDS_OF_DOTS:
            present = np.array(sorted(heights.keys() - OFF_AXIS), dtype=object)
            bands = [list(band) for band in np.array_split(present, _BANDS_OF_DOTS) if len(band)]
            bands += [[apart] for apart in OFF_AXIS if apart in heights]
        for band in bands:
            ys = [y for x in band for y in heights[x]]
            cells = _spread(ys, layer.series) if layer.mark == "dots" else {column: (min(ys), max(ys))}
            yield Reading(tuple(dict.fromkeys([band[0], band[-1]])), cells, (band[len(band) // 2], median(ys)))
    elif layer.mark == "band":
        yield from (Reading((x,), {column: (y, top)}, (x, y)) for x, y, top in points)
    else:
        yield from (Reading((x,), {column: (y,)}, (x, y)) for x, y, _ in points)


def _between(start: Any, end: Any) -> Any:
    if isinstance(start, str) or None in (start, end):
        return start
    return (start + end) / 2


def spots(chart: Chart, drawing: Drawing, lines: Sequence[Reading]) -> str:
    """Each line's "x,y" in percent of the picture, from its upper left corner; "-" for one that is not drawn."""
    x, y = zip(*(line.spot for line in lines), strict=True)
    if isinstance(chart, Plot):
        on_axes = np.column_stack([Across(chart, drawing.room).places(x), chart.y_scale.forward(y)])
    else:
        on_axes = np.column_stack([x, y])
    matrix = np.array(drawing.to_shares)[:2]
    shares = 100 * (on_axes @ matrix[:, :2].T + matrix[:, 2]).clip(0, 1)
    return " ".join("-" if np.isnan(left + up) else f"{left:.1f},{100 - up:.1f}" for left, up in shares)


def writer(values: Sequence[Any], unit: Unit, spell: Callable[[Any], str]) -> Callable[[Any], str]:
    """A function that writes any of an axis's values, with digits enough to tell them apart."""
    scale = 1 if unit == "number" else 100
    sizes = [scale * value for value in values if isinstance(value, int | float)]
    low = min(sizes, default=0)
    high = max(sizes, default=0)
    like = max(-low, high)
    step = (high - low) / 20
    is_round = unit == "number" and all(size == significant(size, 6) for size in sizes)

    def write(value: Any) -> str:
        if is_round or isinstance(value, bool) or not isinstance(value, int | float):
            return spell(value)
        if unit == "percent":
            return numbers.percent(value, 1 if like >= 10 else 2)
        # Values that span several powers of ten each keep their own three figures.
        is_wide = 0 < 100 * low < high
        return numbers.number(scale * value, None if is_wide else like, beside=scale * value + step)

    return write
