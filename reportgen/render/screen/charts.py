"""Each picture of a chart, replaced by the chart itself and a table of its values."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from html import unescape
from itertools import count
from types import SimpleNamespace
from typing import Any

from jinja2 import Environment
from markupsafe import Markup

from reportgen.render.charts.drawings import Drawings
from reportgen.render.charts.specs import MOST_CATEGORIES, Chart, Legend, Plot
from reportgen.render.screen.inline import inline
from reportgen.render.screen.readings import Reading, readings, spots, writer
from reportgen.render.templating import numbers
from reportgen.render.templating.sandbox import Macros
from reportgen.render.templating.text import plain_text

# Users' text holds no bare angle bracket, so only templates can write these.
_LANDMARK = re.compile(
    r'(?P<edge></?(?:figure|section)\b)|<div class="panel\b'
    r'|<p class="(?P<kind>figure-head|panel-title)">(?P<text>.*?)</p>'
    r'|<img class="chart" src="assets/(?P<name>[\w.-]+)"[^>]* alt="(?P<alt>[^"]*)">',
    re.DOTALL,
)
_PIXELS = 800


class Charts:
    def __init__(self, env: Environment, specs: Mapping[str, Chart], drawings: Drawings) -> None:
        self._specs = specs
        self._drawings = drawings
        self._ids = count(1)
        self._macros = Macros(env, "explore/charts.html.j2")
        self._spell = env.filters["spell"]
        self._words: Any = env.globals["words"]
        task: Any = env.globals["task"]
        self._classes = set(map(self._spell, task.classes)) if task.kind == "multiclass" else set()

    def placed(self, html: str, *, explorable: bool) -> str:
        """The page with its charts inline. Their columns are named after the heads above them, and the key."""
        above: dict[str, Any] = {}
        if explorable:
            self._begin_drawing(html)

        def replaced(found: re.Match[str]) -> str:
            if found["kind"] == "panel-title":
                title, _, aside = found["text"].partition('<span class="quiet">')
                above.update(title=plain_text(title), aside=plain_text(aside).lstrip("· "))
            elif found["kind"]:
                above["head"] = plain_text(found["text"])
            elif found["edge"]:
                above.clear()
            elif not found["name"]:
                above.update(title=None, aside=None)
            elif not explorable:
                return self._svg(self._specs[found["name"]], unescape(found["alt"]), "chart")
            elif isinstance(chart := self._specs[found["name"]], Legend):
                above["key"] = _key_of(chart)
                return self._macros.key(above["key"], self._classes.issuperset(chart.labels))
            else:
                key = above.get("key") or self._key_after(html, found.end())
                return self._explorable(chart, unescape(found["alt"]), above | {"key": key})
            return found[0]

        return _LANDMARK.sub(replaced, html)

    def _begin_drawing(self, html: str) -> None:
        """Ask for every form of every chart at once, so that the second process can draw while this one places."""
        for found in _LANDMARK.finditer(html):
            if found["name"]:
                for form in _forms(self._specs[found["name"]]).values():
                    self._drawings.begin(form)

    def _key_after(self, html: str, start: int) -> dict[int, str]:
        """The labels of a key that stands below its charts; none if the figure or slide ends first."""
        for found in _LANDMARK.finditer(html, start):
            if found["edge"]:
                break
            if isinstance(chart := self._specs.get(found["name"]), Legend):
                return _key_of(chart)
        return {}

    def _svg(self, chart: Chart, alt: str, style: str, lines: Any = (), classes: Any = ()) -> Markup:
        drawing = self._drawings.of(chart)
        attributes: dict[str, object] = {"class": style, "aria-label": alt}
        # These hold only where a content policy blocks the style sheets.
        if "narrow" in style:
            attributes["display"] = "none"
        else:
            attributes["width"] = _PIXELS // chart.columns
        if lines:
            attributes["data-spots"] = spots(chart, drawing, lines)
        return inline(drawing.svg, f"chart{next(self._ids)}", attributes, classes)

    def _explorable(self, chart: Chart, alt: str, above: dict[str, Any]) -> str:
        lines = readings(chart)
        key = above["key"]
        classes = list(key.values()) if self._classes.issuperset(key.values()) else []
        forms = _forms(chart)
        pictures = Markup().join(self._svg(form, alt, style, lines, classes) for style, form in forms.items())
        about = SimpleNamespace(**{"head": None, "title": None, "aside": None, "classes": classes} | above)
        return self._macros.explorable(pictures, chart, about, *self._table(chart, lines))

    def _table(self, chart: Any, lines: list[Reading]) -> tuple[list[Any], list[list[str]]]:
        """The columns, and each line's texts."""
        columns = list(dict.fromkeys(column for line in lines for column in line.cells))
        y_unit = chart.y_unit if isinstance(chart, Plot) else chart.unit
        is_amount = isinstance(chart, Plot) and chart.kind == "number"
        across = [x for line in lines for x in line.at]
        write_x = writer(across, chart.x_unit, self._spell) if is_amount else self._spell
        heights = [y for line in lines for cell in line.cells.values() for y in cell]
        write_y = writer(heights, y_unit, self._spell)
        span = unescape(self._words.span("{0}", "{1}"))

        def text(ends: tuple[Any, ...], write: Callable[[Any], str]) -> str:
            if len(ends) == 2:
                return span.format(*map(write, ends))
            return write(ends[0])

        def cell(ends: tuple[Any, ...]) -> str:
            if ends and None not in ends:
                return text(ends, write_y)
            return numbers.UNDEFINED

        rows = []
        for line in lines:
            cells = [cell(line.cells.get(column, ())) for column in columns]
            rows.append([text(line.at, write_x), *cells])
        return columns, rows


def _key_of(legend: Legend) -> dict[int, str]:
    return dict(zip(legend.series, legend.labels, strict=True))


def _forms(chart: Chart) -> dict[str, Chart]:
    """The drawings that a page holds of a chart, by their classes: a wide one has a second for phones."""
    forms = {"chart": chart}
    if chart.columns == 1 and not _is_crowded(chart):
        forms = {"chart broad": chart, "chart narrow": replace(chart, columns=2, height=max(chart.height, 1.75))}
    return forms


def _is_crowded(chart: Chart) -> bool:
    """Whether drawing it narrower would leave categories out. It is then only scaled down."""
    if not isinstance(chart, Plot) or chart.kind in ("number", "date"):
        return False
    return len({x for layer in chart.layers for x in layer.x} - {None}) > MOST_CATEGORIES[2]
