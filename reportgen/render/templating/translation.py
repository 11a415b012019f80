"""The catalogues in templates/translations, and the spacing of Chinese text."""

import gettext
import re
from collections.abc import Callable
from functools import cache, wraps
from typing import Any

from reportgen.render.templating.loading import TEMPLATES

CATALOGUES = TEMPLATES / "translations"

_SOFT = "\x1f"
"""Stands for a translation's own spaces until its placeholders are filled, to tell them from spaces in users' text."""
_HAN, _STOPS = "\u3400-\u9fff", "。，、；：！？）"
_TAGS = r"(?:<[^<>]*>)*"
_NEEDLESS = re.compile(
    rf"(?<=[{_HAN}”])({_TAGS}){_SOFT}(?={_TAGS}[{_HAN}“])|{_SOFT}(?={_TAGS}“)|(?<=”)({_TAGS}){_SOFT}"
)
_AFTER_STOP = re.compile(rf"(<pre>.*?</pre>)|(?<=[{_STOPS}])((?:</(?:strong|span|a|em|code)>)*)\s+", re.DOTALL)


class Catalogue(gettext.NullTranslations):
    """Text that it lacks, such as a user's own, stays as written."""

    def __init__(self, messages: dict[str, str]) -> None:
        super().__init__()
        self._messages = messages

    def gettext(self, message: str) -> str:
        return self._messages.get(message, message)

    def ngettext(self, msgid1: str, msgid2: str, n: int) -> str:
        # Chinese has one form for every number.
        return self._messages.get(msgid1) or super().ngettext(msgid1, msgid2, n)


@cache
def catalogue(language: str) -> Catalogue:
    if language == "en":
        return Catalogue({})
    from babel.messages.pofile import read_po

    with (CATALOGUES / f"{language}.po").open("rb") as file:
        pairs = [(_first(entry.id), _first(entry.string)) for entry in read_po(file) if not entry.fuzzy]
    return Catalogue({english: text.replace(" ", _SOFT) for english, text in pairs if english and text})


def _first(forms: Any) -> str:
    return forms if isinstance(forms, str) else forms[0]


def spacing(translate: Callable[..., str]) -> Callable[..., str]:
    """A space beside a placeholder stays if Latin letters or digits fill it, and goes if Chinese does."""

    @wraps(translate)
    def spaced(*args: Any, **kwargs: Any) -> str:
        text = translate(*args, **kwargs)
        return type(text)(_NEEDLESS.sub(r"\1\2", str(text)).replace(_SOFT, " ")) if _SOFT in text else text

    return spaced


def closed_up(html: str) -> str:
    """Templates put a space between sentences, and Chinese punctuation brings its own."""
    return html if html.isascii() else _AFTER_STOP.sub(r"\1\2", html)
