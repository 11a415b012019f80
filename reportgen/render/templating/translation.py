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
_HAN = "\u3400-\u9fff"
_STOPS = "。，、；：！？）"
_TAGS = r"(?:<[^<>]*>)*"
_NEEDLESS = re.compile(
    rf"(?<=[{_HAN}”])({_TAGS}){_SOFT}(?={_TAGS}[{_HAN}“])|{_SOFT}(?={_TAGS}“)|(?<=”)({_TAGS}){_SOFT}"
)
_AFTER_STOP = re.compile(rf"(<pre>.*?</pre>)|(?<=[{_STOPS}])((?:</(?:strong|span|a|em|code)>)*)\s+", re.DOTALL)


class Catalogue(gettext.NullTranslations):
    """Text that it lacks, such as a user's own, stays as written."""

    def __init__(self, messages: dict[str, list[str]], plural: str) -> None:
        super().__init__()
        self._messages = messages
        self._form = gettext.c2py(plural)

    def gettext(self, message: str) -> str:
        return self._messages.get(message, [message])[0]

    def ngettext(self, msgid1: str, msgid2: str, n: int) -> str:
        forms = self._messages.get(msgid1, [])
        if self._form(n) < len(forms):
            return forms[self._form(n)]
        return super().ngettext(msgid1, msgid2, n)


@cache
def catalogue(language: str) -> Catalogue:
    if language == "en":
        return Catalogue({}, "n != 1")
    from babel.messages.pofile import read_po

    with (CATALOGUES / f"{language}.po").open("rb") as file:
        entries = read_po(file)
    texts = {_forms(entry.id)[0]: _forms(entry.string) for entry in entries if entry.id and not entry.fuzzy}
    soft = {english: [form.replace(" ", _SOFT) for form in forms] for english, forms in texts.items() if all(forms)}
    return Catalogue(soft, entries.plural_expr)


def _forms(text: Any) -> list[str]:
    return [text] if isinstance(text, str) else list(text)


def spacing(translate: Callable[..., str]) -> Callable[..., str]:
    """`translate`, but a space beside a placeholder stays only if Latin letters or digits fill it."""

    @wraps(translate)
    def spaced(*args: Any, **kwargs: Any) -> str:
        text = translate(*args, **kwargs)
        if _SOFT not in text:
            return text
        return type(text)(_NEEDLESS.sub(r"\1\2", str(text)).replace(_SOFT, " "))

    return spaced


def closed_up(html: str) -> str:
    """HTML without the spaces that templates put after Chinese punctuation, which brings its own."""
    if html.isascii():
        return html
    return _AFTER_STOP.sub(r"\1\2", html)
