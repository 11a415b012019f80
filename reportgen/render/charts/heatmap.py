"""A grid of shaded cells with its scale."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from reportgen.render.charts import style
from reportgen.render.charts.specs import INCHES, Heatmap

_COLOURS = LinearSegmentedColormap.from_list("depth", ["#f1f6fb", "#6ea3d6", "#123f6e"])


def draw(heatmap: Heatmap) -> Axes:
    across = list(dict.fromkeys(x for x, _, _ in heatmap.cells))
    down = list(dict.fromkeys(y for _, y, _ in heatmap.cells))
    grid = np.full((len(down), len(across)), np.nan)
    for x, y, value in heatmap.cells:
        grid[down.index(y), across.index(x)] = value
    low, high = style.padded((np.nanmin(grid), np.nanmax(grid)), 0, 0)
    values, labels = style.ticks((low, high), heatmap.unit, 4)

    rows = [style.fitted(label, 1) for label in down]
    left, right = style.widest(rows) + 0.08 + style.LINE_INCHES, style.widest(labels) + 0.3
    room = INCHES[heatmap.columns] - left - right
    columns, slant, height = style.slanted(across, room / len(across))
    axes = style.frame(heatmap, left=left, right=right, bottom=height + style.LINE_INCHES)
    look: dict[str, Any] = {"cmap": _COLOURS, "vmin": low, "vmax": high}
    axes.pcolormesh(np.arange(len(across) + 1), np.arange(len(down) + 1), grid, edgecolor="face", linewidth=0.2, **look)
    axes.set_xticks(np.arange(len(across)) + 0.5, columns, **slant)
    axes.set_yticks(np.arange(len(down)) + 0.5, rows)

    scale = axes.inset_axes((1 + 0.08 / room, 0, 0.09 / room, 1), xticks=[])
    steps = np.linspace(low, high, 21)
    scale.pcolormesh([0, 1], steps, (steps[1:, None] + steps[:-1, None]) / 2, edgecolor="face", linewidth=0.2, **look)
    scale.yaxis.tick_right()
    scale.set_yticks(values, labels)
    style.name_axes(axes, heatmap.x_label, heatmap.y_label)
    return axes
