"""From a chart's description to SVG."""

import io
import re
import threading
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

import matplotlib.style
from matplotlib import font_manager, patheffects
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.text import Text

from reportgen.render import fonts
from reportgen.render.charts import canvas, heatmap, legend, plot, style, swarm
from reportgen.render.charts.labels import OUTLINE_FONT
from reportgen.render.charts.specs import Chart, Drawing, Heatmap, Legend, Plot, Swarm
from reportgen.render.templating.text import RIGHT_TO_LEFT

_DRAWERS: dict[type, Callable[[Any], Any]] = {
    Plot: plot.draw,
    Swarm: swarm.draw,
    Heatmap: heatmap.draw,
    Legend: legend.draw,
}
_ONE_AT_A_TIME = threading.Lock()
"""Charts share one pair of axes, and matplotlib's settings belong to the process."""


@cache
def _register_font() -> None:
    font_manager.fontManager.addfont(fonts.FILES["regular"])


def draw(chart: Chart) -> Drawing:
    """A chart as SVG. The user's own matplotlib settings are neither used nor changed."""
    with _ONE_AT_A_TIME, matplotlib.style.context(["default", canvas.SETTINGS]), warnings.catch_warnings():
        _register_font()
        # Text stays text, and whoever shows it finds a font for other scripts.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        return _drawn(chart)


def _drawn(chart: Chart) -> Drawing:
    axes = _DRAWERS[type(chart)](chart)
    figure = axes.figure
    for label in [*axes.texts, *figure.texts]:
        if RIGHT_TO_LEFT.search(label.get_text()):
            _outline(label)
    text = io.StringIO()
    FigureCanvasSVG(figure).print_svg(text, metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    svg = text.getvalue()
    svg = re.sub(r"<defs>\s*<style.*?</defs>", "", svg[svg.index("<svg") :], count=1, flags=re.DOTALL)
    svg = _ungrouped(re.sub(r"<[^>]*>\s*", lambda tag: _tidied(tag[0].rstrip()), svg))
    to_shares = (axes.transData + figure.transFigure.inverted()).get_matrix().tolist()
    return Drawing(svg, to_shares, axes.get_position().width * figure.get_figwidth())


def _ungrouped(svg: str) -> str:
    """The SVG without the groups that set nothing. They are most of its elements, and each costs WeasyPrint time."""
    open_groups: list[bool] = []

    def kept(found: re.Match[str]) -> str:
        tag = found[0]
        if tag == "</g>":
            is_bare = open_groups.pop()
        else:
            is_bare = tag in ("<g>", "<g/>")
            if not tag.endswith("/>"):
                open_groups.append(is_bare)
        return "" if is_bare else tag

    return re.sub(r"</?g\b[^>]*>", kept, svg)


def _outline(label: Text) -> None:
    """WeasyPrint sets a chart's text letter by letter from the left, so Arabic and Hebrew are drawn as shapes."""
    properties = font_manager.FontProperties(fname=OUTLINE_FONT, size=0.9 * style.TEXT_POINTS)
    label.set(fontproperties=properties, path_effects=[patheffects.Normal()])


def _tidied(tag: str) -> str:
    """A tag that is quicker to parse: no group's name, no spare digits, and the page's typeface said once."""
    if tag.startswith("<svg"):
        return f'{tag[:-1]} font-family="{fonts.STACK}" stroke-linejoin="round">'
    tag = re.sub(r'^<g id="(series-\d+)"', r'<g class="\1"', tag)
    tag = re.sub(r'^<g id="[^"]*"', "<g", tag)
    tag = re.sub(r'style="([^"]*)"', _as_attributes, re.sub(r' transform="rotate\(-0 [^"]*"', "", tag))
    if not tag.startswith(("<path", "<use", "<text")):
        return tag
    return re.sub(r"(\.\d\d)\d+", r"\1", " ".join(tag.split()))


def _as_attributes(style: re.Match[str]) -> str:
    """A style as attributes, which no content policy forbids and WeasyPrint reads faster."""
    pairs = (part.strip().partition(": ") for part in style[1].split(";"))
    return " ".join(f'{name}="{value}"' for name, _, value in pairs if value and name != "font-family")
