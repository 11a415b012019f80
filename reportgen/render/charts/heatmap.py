"""A grid of shaded cells with its scale."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from reportgen.render import palette
from reportgen.render.charts import canvas, style
from reportgen.render.charts.labels import fitted, slanted, widest
from reportgen.render.charts.specs import INCHES, Heatmap
from reportgen.render.charts.ticks import number_ticks

_SHADES = 20
_COLOURS = LinearSegmentedColormap.from_list("depth", palette.HEATMAP)


def draw(heatmap: Heatmap) -> Axes:
    across = list(dict.fromkeys(x for x, _, _ in heatmap.cells))
    down = list(dict.fromkeys(y for _, y, _ in heatmap.cells))
    grid = np.full((len(down), len(across)), np.nan)
    for x, y, value in heatmap.cells:
        grid[down.index(y), across.index(x)] = value
    low, high = style.padded((np.nanmin(grid), np.nanmax(grid)), 0, 0)
    values, labels = number_ticks((low, high), heatmap.unit, 4)

    rows = [fitted(label, 1) for label in down]
    left = widest(rows) + 0.08 + style.LINE_INCHES
    right = widest(labels) + 0.3
    room = INCHES[heatmap.columns] - left - right
    columns, slant, height = slanted(across, room / len(across))
    axes = canvas.frame(heatmap, left=left, right=right, bottom=height + style.LINE_INCHES)
    axes.set(xlim=(0, len(across)), ylim=(0, len(down)))
    look: dict[str, Any] = {"cmap": _COLOURS, "vmin": low, "vmax": high, "edgecolor": "face", "linewidth": 0.2}
    axes.pcolormesh(np.arange(len(across) + 1), np.arange(len(down) + 1), grid, **look)
    canvas.label_x(axes, np.arange(len(across)) + 0.5, columns, **slant)
    canvas.label_y(axes, np.arange(len(down)) + 0.5, rows)

    beside: dict[str, Any] = {"transform": axes.transAxes, "clip_on": False}
    shades = low + (high - low) * (np.arange(_SHADES)[:, None] + 0.5) / _SHADES
    axes.pcolormesh(1 + np.array([0.08, 0.17]) / room, np.linspace(0, 1, _SHADES + 1), shades, **look, **beside)
    for value, label in zip(values, labels, strict=True):
        height = (value - low) / (high - low)
        axes.text(1 + 0.22 / room, height, label, color=palette.MUTED, va="center_baseline", **beside)
    canvas.name_axes(axes, heatmap.x_label, heatmap.y_label)
    return axes
