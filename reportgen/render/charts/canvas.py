"""The axes that charts are drawn on."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import offset_copy

from reportgen.render.charts.labels import fitted
from reportgen.render.charts.specs import INCHES, Chart
from reportgen.render.charts.style import TEXT_POINTS
from reportgen.render.palette import FAINT, INK, MUTED

_RASTER_DPI = 200
_LABEL_GAP = 3.5  # points

SETTINGS = {
    "font.family": "Source Sans Pro",
    "font.size": TEXT_POINTS,
    "text.color": INK,
    "text.parse_math": False,
    "text.hinting": "none",
    "svg.fonttype": "none",
    "svg.hashsalt": "reportgen",
    "lines.solid_capstyle": "round",
}


@cache
def _only_axes() -> Axes:
    """The axes that every chart is drawn on in turn. New ones, and matplotlib's ticks, cost more than the rest."""
    axes = Figure(frameon=False).add_axes((0, 0, 1, 1), autoscale_on=False)
    axes.set_axis_off()
    return axes


def frame(chart: Chart, *, left: float, bottom: float, right: float = 0.14, top: float = 0.07) -> Axes:
    """Empty axes within margins given in inches. Measuring labels beforehand is far quicker than automatic layout."""
    across = INCHES[chart.columns]
    down = chart.height
    axes = _only_axes()
    for artist in [*axes.lines, *axes.collections, *axes.texts, *axes.figure.texts]:
        artist.remove()
    axes.figure.set(size_inches=(across, down), dpi=_RASTER_DPI)
    axes.set_position((left / across, bottom / down, 1 - (left + right) / across, 1 - (bottom + top) / down))
    return axes


def label_x(axes: Axes, places: Iterable[float], labels: Iterable[str], **look: Any) -> None:
    """Draw the horizontal axis, with labels below it."""
    axes.plot((0, 1), (0, 0), transform=axes.transAxes, color=FAINT, linewidth=0.7, clip_on=False, zorder=2.5)
    below = offset_copy(axes.get_xaxis_transform(), axes.figure, y=-_LABEL_GAP, units="points")  # type: ignore[arg-type]
    look = {"color": MUTED, "ha": "center", "va": "top"} | look
    for place, label in zip(places, labels, strict=True):
        axes.text(place, 0, label, transform=below, **look)


def label_y(axes: Axes, places: Iterable[float], labels: Iterable[str], color: str = MUTED) -> None:
    left = offset_copy(axes.get_yaxis_transform(), axes.figure, x=-_LABEL_GAP, units="points")  # type: ignore[arg-type]
    for place, label in zip(places, labels, strict=True):
        axes.text(0, place, label, transform=left, color=color, ha="right", va="center_baseline")


def name_axes(axes: Axes, x_label: str, y_label: str) -> None:
    figure = axes.figure
    box = axes.get_position()
    across, down = axes.get_figure(root=True).get_size_inches()  # type: ignore[union-attr]
    if x_label:
        text = fitted(x_label, 2 * min(box.x0 + box.width / 2, 1 - box.x0 - box.width / 2) * across)
        figure.text(box.x0 + box.width / 2, 0.04 / down, text, ha="center", color=MUTED)
    if y_label:
        text = fitted(y_label, (box.height + 2 * (1 - box.y1)) * down)
        middle = box.y0 + box.height / 2
        figure.text(0.11 / across, middle, text, color=MUTED, ha="center", rotation=90, rotation_mode="anchor")
