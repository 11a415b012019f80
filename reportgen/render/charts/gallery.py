"""The `chart` object of templates. Each call notes a chart to draw and gives its <img>."""

from collections.abc import Callable, Iterable
from typing import Any

from markupsafe import Markup

from reportgen.render.charts.specs import INCHES, MOST_CATEGORIES, Chart, Heatmap, Layer, Legend, Plot, Swarm
from reportgen.render.templating.rows import Rows
from reportgen.render.templating.text import plain_text
from reportgen.results.marks import MISSING, RARE, TEXT


class Gallery:
    """`alt` says in words what a chart shows. Other keywords are the fields in `specs`."""

    most_categories = MOST_CATEGORIES

    def __init__(self, spell: Callable[[Any], str]) -> None:
        self._spell = spell
        self.charts: dict[Chart, str] = {}
        """Each distinct chart, and its file's name."""

    def plot(self, layers: Iterable[Layer], *, alt: str, floor: Rows | None = None, **look: Any) -> Markup:
        bars = tuple((line.value, line.start, line.end, line.share) for line in floor or ())
        marks = tuple((mark, self._spell(mark)) for mark in (MISSING, RARE, TEXT))
        return self._image(Plot(layers=tuple(layers), floor=bars, marks=marks, **_plain(look)), alt)

    def swarm(self, rows: Rows, labels: dict[str, str], *, alt: str, **look: Any) -> Markup:
        """`rows` has a feature, a value and a level for each dot; `labels` names the features to draw."""
        strips = tuple(
            (label, tuple((dots := rows.where(feature=name)).column("value")), tuple(dots.column("level")))
            for name, label in labels.items()
        )
        return self._image(Swarm(strips=strips, height=0.5 + 0.24 * len(strips), **_plain(look)), alt)

    def heatmap(self, rows: Rows, x: str, y: str, value: str, *, alt: str, **look: Any) -> Markup:
        cells = zip(map(self._spell, rows.column(x)), map(self._spell, rows.column(y)), rows.column(value), strict=True)
        return self._image(Heatmap(cells=tuple(cells), **_plain(look)), alt)

    def legend(self, labels: Iterable[Any], *, alt: str) -> Markup:
        return self._image(Legend(labels=tuple(map(self._spell, labels)), columns=1, height=0.2), alt)

    def _image(self, chart: Chart, alt: str) -> Markup:
        name = self.charts.setdefault(chart, f"chart-{len(self.charts) + 1}.svg")
        size = round(96 * INCHES[chart.columns]), round(96 * chart.height)
        tag = Markup('<img class="chart" src="assets/{}" width="{}" height="{}" alt="{}">')
        return tag.format(name, *size, _words(alt))


def _words(text: str) -> str:
    return plain_text(text) if isinstance(text, Markup) else text


def _plain(look: dict[str, Any]) -> dict[str, Any]:
    """Translated labels arrive as HTML, and limits as lists."""
    return {
        name: _words(value) if isinstance(value, str) else tuple(value) if isinstance(value, list) else value
        for name, value in look.items()
    }
