"""The look that all charts share: palette, ticks and margins."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import offset_copy

from reportgen.render.charts.specs import INCHES, Chart, Limits, Unit
from reportgen.render.fonts import FILES, lacking, width
from reportgen.render.templating.text import RIGHT_TO_LEFT, printable, shortened

INK, MUTED, RULE, FAINT = "#1b2433", "#586273", "#e1e5eb", "#b7c0cc"
FLOOR = "#cfd5de"
BLUE, ORANGE = "#1f63a8", "#c4571a"
SERIES = ((BLUE, "o"), (ORANGE, "s"), ("#14866d", "^"), ("#9a5ba1", "D"), ("#b08900", "v"), (INK, "X"))
"""Each colour has a marker too, for readers who cannot tell them apart."""

OUTLINE_FONT = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
"""For Arabic and Hebrew labels, which are drawn as shapes and so can borrow no letter from another font."""

_RASTER_DPI = 200
TEXT_POINTS = 8.5
LINE_INCHES = 0.19
_LABEL_GAP = 3.5  # points

_BETWEEN_WORDS = re.compile(r" |(?<=[^\W\d])[_-](?=[^\W\d])")
"""Where a label may break. A hyphen beside a digit may be a minus sign or part of a date."""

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


def inches(text: str) -> float:
    return width(text) * TEXT_POINTS / 72


def fitted(text: str, room: float) -> str:
    """Text on one line, cut to fit a width in inches."""
    whole = " ".join(printable(text).split())
    if RIGHT_TO_LEFT.search(whole):
        whole = whole.translate(dict.fromkeys(map(ord, lacking(OUTLINE_FONT, whole)), "?"))
    cuts = (shortened(whole, letters) for letters in range(min(len(whole), 80), 3, -1))
    return next((cut for cut in cuts if inches(cut) <= room), whole[:3])


def padded(limits: Limits, below: float = 0.05, above: float = 0.05) -> Limits:
    low, high = limits
    # A range that is only rounding error would be drawn as a shape.
    if high - low <= 1e-9 * max(abs(low), abs(high)):
        reach = 0.1 * abs(low) or 0.01
        low, high = low - reach, high + reach
    return low - below * (high - low), high + above * (high - low)


def ticks(limits: Limits, unit: Unit, most: int, *, whole: bool = False) -> tuple[list[float], list[str]]:
    """Round numbers within the limits, and their labels."""
    low, high = limits
    candidates = MaxNLocator(most, steps=[1, 2, 2.5, 5, 10], integer=whole).tick_values(low, high)
    values = [float(value) for value in candidates if low - 1e-9 * abs(low) <= value <= high + 1e-9 * abs(high)]
    shown = np.array(values) * (1 if unit == "number" else 100)
    step = (candidates[1] - candidates[0]) * (1 if unit == "number" else 100)
    decimals = next((places for places in range(10) if abs(round(step, places) - step) < 1e-6 * step), None)
    separator = "," if np.abs(shown).max(initial=0) >= 10_000 else ""
    spec = ".3g" if decimals is None or step >= 1e10 else f"z{separator}.{decimals}f"
    return values, [format(value, spec).replace("-", "−") + "%" * (unit == "percent") for value in shown]


def date_ticks(limits: Limits, room: float) -> tuple[list[float], list[str]]:
    """The first days of years or months where two or more fit, else days. Limits are in days since 1970."""
    days = np.ceil(padded(limits, -0.06, -0.06)).astype("datetime64[D]")
    for unit in "YMD":
        first, last = days.astype(f"datetime64[{unit}]")
        starts = np.arange(first + (first < days[0]), last + 1)
        if len(starts) > 1:
            break
    most = max(int(room / (inches(str(starts[0])) + 0.2)), 2)
    starts = starts[:: -(-len(starts) // min(most, 7))]
    return starts.astype("datetime64[D]").astype(float).tolist(), list(map(str, starts))


def time_ticks(limits: Limits, room: float) -> tuple[list[float], list[str]]:
    """Round times of day. The first of each day also has its date."""
    low, high = 86_400 * np.array(padded(limits, -0.06, -0.06))
    steps = [unit * step for unit in (1, 60) for step in (1, 5, 15, 30)] + [3600 * step for step in (1, 3, 6, 12, 24)]
    step = next((step for step in steps if (high - low) / step <= max(room / 0.75, 2)), steps[-1])
    seconds = step * np.arange(np.ceil(low / step), high // step + 1)
    texts = np.datetime_as_string(seconds.astype("datetime64[s]"), "s" if step < 60 else "m")
    first = {text[:10]: text for text in reversed(texts)}
    return (seconds / 86_400).tolist(), [text[11:] + f"\n{text[:10]}" * (text in first.values()) for text in texts]


@cache
def _only_axes() -> Axes:
    """The axes that every chart is drawn on in turn. New ones, and matplotlib's ticks, cost more than the rest."""
    axes = Figure(frameon=False).add_axes((0, 0, 1, 1), autoscale_on=False)
    axes.set_axis_off()
    return axes


def frame(chart: Chart, *, left: float, bottom: float, right: float = 0.14, top: float = 0.07) -> Axes:
    """Empty axes within margins given in inches. Measuring labels beforehand is far quicker than automatic layout."""
    across, down = INCHES[chart.columns], chart.height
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
    figure, box = axes.figure, axes.get_position()
    across, down = axes.get_figure(root=True).get_size_inches()  # type: ignore[union-attr]
    if x_label:
        text = fitted(x_label, 2 * min(box.x0 + box.width / 2, 1 - box.x0 - box.width / 2) * across)
        figure.text(box.x0 + box.width / 2, 0.04 / down, text, ha="center", color=MUTED)
    if y_label:
        text = fitted(y_label, (box.height + 2 * (1 - box.y1)) * down)
        middle = box.y0 + box.height / 2
        figure.text(0.11 / across, middle, text, color=MUTED, ha="center", rotation=90, rotation_mode="anchor")


def widest(labels: Sequence[str]) -> float:
    return max(map(inches, labels), default=0)


def folded(text: str, room: float) -> list[str] | None:
    """Text as one or two whole lines that fit a width in inches, if it can be."""
    if inches(text) <= room:
        return [text]
    # matplotlib centres two lines by its own measure, which is wrong for letters that its font lacks.
    if lacking(FILES["regular"], text):
        return None
    pairs = [[text[: gap.end()].rstrip(), text[gap.end() :]] for gap in _BETWEEN_WORDS.finditer(text)]
    return min((pair for pair in pairs if widest(pair) <= room), key=widest, default=None)


def slanted(labels: Sequence[str], room: float) -> tuple[list[str], dict, float]:
    """Labels for slots of `room` inches: upright if they fit, else at a slant. With their style and height."""
    upright = [lines for label in labels if (lines := folded(label, room - 0.03))]
    if len(upright) == len(labels):
        height = LINE_INCHES + 0.14 * any(len(lines) > 1 for lines in upright)
        return ["\n".join(fitted(line, room) for line in lines) for lines in upright], {}, height
    short = [fitted(label, 0.8) for label in labels]
    return short, {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}, 0.65 * widest(short) + LINE_INCHES
