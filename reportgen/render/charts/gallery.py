"""The `chart` object of templates. Each call notes a chart to draw and gives its <img>."""

from collections.abc import Callable, Iterable
from typing import Any

from markupsafe import Markup

from reportgen.render.charts.specs import INCHES, MOST_CATEGORIES, Bars, Chart, Heatmap, Layer, Legend, Plot, Swarm
from reportgen.render.templating import moments
from reportgen.render.templating.grid import Grid
from reportgen.render.templating.rows import Rows
from reportgen.render.templating.text import plain_text
from reportgen.results.marks import LOG_SCALE, MISSING, RARE, TEXT


class Gallery:
    """`alt` says in words what a chart shows. Other keywords are the fields in `specs`."""

    most_categories = MOST_CATEGORIES

    def __init__(self, spell: Callable[[Any], str], label: Callable[[str], str]) -> None:
        self._spell = spell
        self._label = label
        self.charts: dict[Chart, str] = {}
        """Each distinct chart, and its file's name."""
        self.on_picture: Callable[[Chart], object] | None = None
        """Told of each chart that will have to be drawn, as soon as a template asks for it."""

    def plot(self, layers: Iterable[Layer], *, alt: str, floor: Rows | None = None, **look: Any) -> Markup:
        bars = tuple((line.value, line.start, line.end, line.share) for line in floor or ())
        marks = tuple((mark, self._spell(mark)) for mark in (MISSING, RARE, TEXT, LOG_SCALE))
        return self._image(Plot(layers=tuple(layers), floor=bars, marks=marks, **_plain(look)), alt)

    def swarm(self, rows: Rows, features: Iterable[str], *, alt: str, **look: Any) -> Markup:
        """`rows` has a feature, a value and a level for each dot. `features` may map each to a label."""
        if isinstance(features, dict):
            labels = features
        else:
            labels = {name: self._label(name) for name in features}
        strips = []
        for name, label in labels.items():
            dots = rows.where(feature=name)
            strips.append((label, tuple(dots.column("value")), tuple(dots.column("level"))))
        return self._image(Swarm(strips=tuple(strips), height=0.5 + 0.22 * len(strips), **_plain(look)), alt)

    def heatmap(self, rows: Rows, x: str, y: str, value: str, *, alt: str, **look: Any) -> Markup:
        # An offset from UTC would not fit beside each cell; a chart's times are those of the column's own clock.
        def names(axis: str) -> list[str]:
            return [moments.spelt(str(at), offset=False) or self._spell(at) for at in rows.column(axis)]

        cells = zip(names(x), names(y), rows.column(value), strict=True)
        return self._image(Heatmap(cells=tuple(cells), **_plain(look)), alt)

    def legend(self, labels: Iterable[Any], *, alt: str, series: Iterable[int] = ()) -> Markup:
        """`series` numbers the labels' colours, where they are not the first ones."""
        names = tuple(map(self._spell, labels))
        return self._image(Legend(labels=names, series=tuple(series or range(len(names))), columns=1, height=0.2), alt)

    def crowded(self, points: Rows, x: str, features: Iterable[str], columns: int) -> list[str]:
        """The features that have more categories than a panel holds."""
        most = MOST_CATEGORIES[columns]
        return [name for name in features if len(points.where(feature=name).having(x).distinct(x)) > most]

    def bars(self, grid: Grid, limits: Any = None) -> Bars | None:
        """The chart in a table, if it has a column of bars. The page draws it, so that its labels wrap."""
        rows = []
        column = 0
        for _, name, cells in grid.printed:
            for column in (place for place, cell in enumerate(cells) if cell.bars):
                texts = (_words(cell.content) for cell in cells[column + 1 :])
                rows.append((_words(name.content), cells[column].bars, " · ".join(filter(None, texts))))
        if not rows:
            return None
        ends = limits or _ends_of_bars(grid)
        head = _words(grid.heads[column + 1].content) if grid.heads else ""
        return Bars(rows=tuple(rows), limits=(min(ends), max(ends)), x_label=head)

    def name(self, chart: Chart) -> str:
        """The chart's file name. Bars and other charts are numbered apart."""
        is_bars = isinstance(chart, Bars)
        stem = "bars" if is_bars else "chart"
        alike = [other for other in self.charts if isinstance(other, Bars) == is_bars]
        return self.charts.setdefault(chart, f"{stem}-{len(alike) + 1}.svg")

    def _image(self, chart: Chart, alt: str) -> Markup:
        if self.on_picture:
            self.on_picture(chart)
        size = round(96 * INCHES[chart.columns]), round(96 * chart.height)
        tag = Markup('<img class="chart" src="assets/{}" width="{}" height="{}" alt="{}">')
        return tag.format(self.name(chart), *size, _words(alt))


def _words(text: str) -> str:
    if isinstance(text, Markup):
        return plain_text(text)
    return str(text)


def _plain(look: dict[str, Any]) -> dict[str, Any]:
    """A chart's fields as hashable values. Translated labels arrive as HTML, and limits as lists."""
    fields = dict(look)
    for name, value in look.items():
        if isinstance(value, str):
            fields[name] = _words(value)
        elif isinstance(value, list):
            fields[name] = tuple(value)
    return fields


def _ends_of_bars(grid: Grid) -> list[float]:
    """Every number that a bar, whisker or rule in a table reaches."""
    ends: list[float | None] = []
    for _, _, cells in grid.rows:
        for cell in cells:
            for bar in cell.bars:
                ends += [bar.start, bar.end, *bar.rules, *(bar.whisker or ())]
    return [end for end in ends if end is not None]
