"""Descriptions of charts, in plain values. Every word in one comes from the template that asks for it."""

from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from markupsafe import escape

from reportgen.render.templating.rows import Rows
from reportgen.render.templating.text import plain_text
from reportgen.results.axes import LINEAR, AxisScale

Unit = Literal["number", "percent", "points"]
Limits = tuple[float, float]

INCHES = {1: 6.85, 2: 3.35, 3: 2.2}
"""A chart's width, by how many stand side by side."""
MOST_CATEGORIES = {1: 24, 2: 10, 3: 8}
"""How many categories fit across it."""


@dataclass(frozen=True)
class Layer:
    mark: Literal["line", "band", "faint", "dots", "bars", "guide", "point"]
    x: tuple[Any, ...]
    y: tuple[Any, ...]
    extra: tuple[Any, ...] = ()
    """A band's upper edge, a bar's right edge, or the curve that each faint point is on."""
    series: int = 0
    """Which colour and marker."""
    name: str = ""
    """What a table of the chart's values calls it, where the figure has no key."""


@dataclass(frozen=True)
class Bar:
    """It runs from `start` to `end`, if that is defined. `rules` are upright lines to compare it with."""

    end: float | None
    tone: str = ""
    """Blue, but "up" for what raises a prediction and "faint" for what is less sure."""
    whisker: Limits | None = None
    rules: tuple[float, ...] = (0,)
    start: float = 0


class Marks:
    """Layers from the columns of a table. An x of None is the missing value."""

    MODEL = 0
    BASELINE = 1
    OBSERVED = 5
    """The series that these have in every chart where they meet."""

    def line(self, rows: Rows, x: str, y: str, series: int = 0, name: str = "") -> Layer:
        return replace(_layer("line", rows, x, y, series=series), name=plain_text(escape(name)))

    def band(self, rows: Rows, x: str, low: str, high: str, series: int = 0) -> Layer:
        return _layer("band", rows, x, low, high, series=series)

    def faint(self, rows: Rows, x: str, y: str, curve: str, series: int = 0) -> Layer:
        return _layer("faint", rows, x, y, curve, series=series)

    def dots(self, rows: Rows, x: str, y: str) -> Layer:
        return _layer("dots", rows, x, y)

    def points(self, rows: Rows, x: str, y: str, series: int = 0) -> Layer:
        return _layer("point", rows, x, y, series=series)

    def bars(self, rows: Rows, start: str, end: str, height: str) -> Layer:
        return _layer("bars", rows, start, height, end)

    def bar(self, end: float | None, tone: str = "", whisker: Any = None, rules: Any = (0,), start: float = 0) -> Bar:
        """A cell for `parts.table`."""
        if not whisker or None in whisker:
            whisker = None
        return Bar(end, tone or "", whisker, tuple(rules), start)

    def rule(self, at: float) -> Bar:
        return Bar(None, rules=(at,), start=at)

    def guide(self, x: list[float], y: list[float]) -> Layer:
        """A dashed line to compare with."""
        return Layer("guide", tuple(x), tuple(y))

    def level(self, y: float) -> Layer:
        """A dashed line right across."""
        return Layer("guide", (), (y,))


def _layer(mark: Any, rows: Rows, *names: str, series: int = 0) -> Layer:
    x, y, *extra = (tuple(rows.column(name)) for name in names)
    return Layer(mark, x, y, extra[0] if extra else (), series)


@dataclass(frozen=True, kw_only=True)
class Chart:
    columns: int = 2
    height: float = 1.75
    """In inches."""


@dataclass(frozen=True, kw_only=True)
class Plot(Chart):
    """Layers over one pair of axes."""

    layers: tuple[Layer, ...]
    kind: str = "number"
    """Of the x values: "number", "date" or "category"."""
    x_unit: Unit = "number"
    y_unit: Unit = "number"
    x_label: str = ""
    y_label: str = ""
    x_limits: Limits | None = None
    y_limits: Limits | None = None
    y_scale: AxisScale = LINEAR
    """Given, since panels share it. That of x follows from the points."""
    floor: tuple[tuple[Any, ...], ...] = ()
    """Where the data lies: (category, start, end, share)."""
    marks: tuple[tuple[str, str], ...] = ()
    """The translations of saved marks such as "(missing)"."""

    @property
    def is_histogram(self) -> bool:
        return any(layer.mark == "bars" for layer in self.layers)

    @property
    def x_values(self) -> list[Any]:
        """Every x that the horizontal axis must hold."""
        values: list[Any] = []
        for layer in self.layers:
            values += layer.x
            if layer.mark == "bars":
                values += layer.extra
        return values

    @property
    def y_values(self) -> list[float]:
        """Every height that the vertical axis must hold."""
        values: list[Any] = [0] if self.is_histogram else []
        for layer in self.layers:
            values += layer.y
            if layer.mark == "band":
                values += layer.extra
        return [value for value in values if value is not None]


@dataclass(frozen=True, kw_only=True)
class Bars(Chart):
    """A bar chart or a waterfall."""

    rows: tuple[tuple[str, tuple[Bar, ...], str], ...]
    """(label, bars, the numbers in words)"""
    limits: Limits
    x_label: str = ""


@dataclass(frozen=True, kw_only=True)
class Swarm(Chart):
    """A row of dots for each feature, coloured by the feature's level from 0 to 1."""

    strips: tuple[tuple[str, tuple[float, ...], tuple[float | None, ...]], ...]
    unit: Unit = "number"
    x_label: str = ""
    x_limits: Limits | None = None


@dataclass(frozen=True, kw_only=True)
class Heatmap(Chart):
    cells: tuple[tuple[str, str, float], ...]
    """(x, y, value)"""
    unit: Unit = "number"
    x_label: str = ""
    y_label: str = ""


@dataclass(frozen=True, kw_only=True)
class Legend(Chart):
    """The key to numbered series."""

    labels: tuple[str, ...]
    series: tuple[int, ...]
    """Each label's colour and marker."""


class Drawing(NamedTuple):
    svg: str
    to_shares: list[list[float]]
    """The affine matrix from places on the axes to shares of the picture's size, from its lower left corner."""
    room: float
    """The width of the axes, in inches."""
