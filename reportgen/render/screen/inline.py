"""A chart's SVG as an element of the page, whose style sheet and fonts then reach it."""

import re
from collections.abc import Mapping, Sequence

from markupsafe import Markup, escape

from reportgen.render import palette
from reportgen.render.charts import style

PALETTE = [palette.INK, palette.MUTED, palette.RULE, palette.FAINT, palette.DISTRIBUTION, palette.WHITE]
PALETTE += palette.SERIES
"""The colours that follow the theme. Those of a scale do not, so that "darker is higher" stays true."""

_DROPPED = re.compile(r"<!--.*?-->", re.DOTALL)
_ROOT = re.compile(r'<svg[^>]*( viewBox="[^"]*")[^>]*>')


def inline(svg: str, prefix: str, attributes: Mapping[str, object], classes: Sequence[str] = ()) -> Markup:
    """`prefix` keeps its ids apart from other charts'. `classes` names the class that each series stands for."""

    def tag(found: re.Match[str]) -> str:
        text = found[0].replace("xlink:href", "href")
        text = re.sub(r'(?<= id=")|(?<=href="#)|(?<=url\(#)', f"{prefix}-", text)
        text = re.sub(r"(?<=base64,)[^\"]*", lambda data: "".join(data[0].split()), text)
        return re.sub(r'class="series-(\d+)"', lambda match: _of_class(classes, int(match[1])), text)

    root = _ROOT.match(svg)
    assert root
    # Elsewhere in a page, too, only templates can write a quotation mark.
    body = re.sub(r"(?<=>)[^<]+", lambda text: text[0].replace('"', "&#34;"), _DROPPED.sub("", svg[root.end() :]))
    own = "".join(f' {name}="{escape(value)}"' for name, value in attributes.items())
    body = re.sub("<[^>]*>", tag, body)
    return Markup(f'<svg{own}{root[1]} role="img" stroke-linejoin="round">{body}')


def _of_class(classes: Sequence[str], series: int) -> str:
    if series < len(classes):
        return f'data-class="{escape(classes[series])}"'
    return ""


def palette_rules() -> str:
    """CSS that restates the palette, for the theme to act on."""
    rules = (
        f'.chart [{paint}="{colour}"] {{ {paint}: {colour}; }}' for colour in PALETTE for paint in ("fill", "stroke")
    )
    swatches = (f".swatch-{series} {{ color: {colour}; }}" for series, (colour, _) in enumerate(style.SERIES))
    return "\n".join([*rules, *swatches])
