"""Users' text on its way into a page."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from reportgen.render.templating.media import for_paper
from reportgen.render.templating.translation import closed_up

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

# Control characters break XML, and direction overrides can make a number read backwards.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_OFF = "allow_version_mismatch", "export", "fixed", "interval"


def isolated(name: str) -> str:
    """A name, and after an Arabic or Hebrew one a mark that keeps the numbers which follow from being turned round."""
    return name + "\u200e" if RIGHT_TO_LEFT.search(name) else name


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(" ", text)


def shortened(text: str, most: int) -> str:
    """A text of at most `most` letters, cut in the middle: long names that differ often do so at the end."""
    if len(text) <= most:
        return text
    return f"{text[: most - most // 3 - 1]}…{text[len(text) - most // 3 :]}"


def shortened_apart(names: Sequence[str], shorten: Callable[[str], str]) -> dict[str, str]:
    """Each name's short form. Names that `shorten` would make alike keep the part in which they differ."""
    alike: dict[str, list[str]] = defaultdict(list)
    for name in dict.fromkeys(names):
        alike[shorten(name)].append(name)
    short: dict[str, str] = {}
    for cut, group in alike.items():
        forms = _where_they_differ(group, len(cut)) if len(group) > 1 else [cut]
        short |= dict(zip(group, forms, strict=True))
    return short


def _where_they_differ(names: list[str], most: int) -> list[str]:
    """The names' start and the stretch around their first difference; the whole of any that are alike even so."""
    head = most // 3
    shared = len(list(takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))))
    start = max(shared - most // 4, head)
    end = start + most - head - 2
    gap = "…" if start > head else ""
    forms = []
    for name in names:
        tail = "…" if len(name) > end else ""
        forms.append(name[:head] + gap + name[start:end] + tail)
    counts = Counter(forms)
    return [form if counts[form] == 1 else name for name, form in zip(names, forms, strict=True)]


def plain_text(html: Any) -> str:
    """A rendered fragment, as it is printed, as one line of text."""
    return closed_up(printable(Markup(for_paper(str(Markup(html)))).striptags()))


def setting(value: Any, *, nested: bool = False) -> str:
    """A setting on one line, as it would be typed, less what is empty or off by default."""
    if isinstance(value, dict):
        pairs = [f"{key}: {setting(item, nested=True)}" for key, item in value.items() if _is_set(key, item)]
        text = ", ".join(pairs)
        return f"{{{text}}}" if nested else text
    if isinstance(value, list):
        return f"[{', '.join(setting(item, nested=True) for item in value)}]"
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, bool):
        return str(value).lower()
    return str(value)


def _is_set(key: str, value: Any) -> bool:
    if key in _OFF and not value:
        return False
    return value not in (None, [], {})


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")
    # The author's headings must not enter the document's outline.
    parser.add_render_rule("heading_open", lambda *_: '<p class="subhead">')
    parser.add_render_rule("heading_close", lambda *_: "</p>\n")
    return parser


def markdown(text: str, *, inline: bool = False) -> Markup:
    """Raw HTML stays text, and images are not fetched."""
    return Markup(_parser().renderInline(text) if inline else _parser().render(text))
