"""Markdown for pull requests and job summaries, in which users' text stays text."""

import re
from typing import Any

from markupsafe import Markup, escape

from reportgen.render.templating.text import plain_text, shortened

_LONGEST = 600
_BOLD = re.compile("</?strong>")
_SIGN = re.compile('<span class="sign"[^<]*</span>')
_MARKS = "\ue000", "\ue001"
_SYNTAX = re.compile(
    r"[\\`*\[\]<>|~&$#]|(?<![^\W_])_|_(?![^\W_])"  # inline syntax; an underscore inside a word is none
    r"|:(?=[\w/+-])|(?<=www)\."  # links and emoji
    r"|^[-+=](?!\d)",  # the start of a list or a rule
    re.IGNORECASE,
)
_NUMBERED = re.compile(r"^(\d+)(?=[.)](?: |$))")
_REFERENCE = re.compile(r"([@#])(?=\w)")


def inline(text: Any) -> Markup:
    """A text or a rendered fragment as one line of Markdown. Only the templates' own bold survives."""
    html = _SIGN.sub("", str(escape(text))).translate(dict.fromkeys(map(ord, _MARKS)))
    line = shortened(plain_text(_BOLD.sub(lambda tag: _MARKS["/" in tag[0]], html)), _LONGEST)
    # A word joiner, since a forge notifies @names and links #numbers even where they are escaped.
    line = _SYNTAX.sub(r"\\\g<0>", _REFERENCE.sub("\\1\u2060", line))
    line = _NUMBERED.sub(r"\1\\", line)
    # Tags, since asterisks do not close bold between Chinese punctuation and a letter.
    line = re.sub("{}([^{}]*){}".format(_MARKS[0], "".join(_MARKS), _MARKS[1]), r"<strong>\1</strong>", line)
    return Markup(line.translate(dict.fromkeys(map(ord, _MARKS))))


def tidied(markdown: str) -> bytes:
    """Templates may indent freely. Only a line that holds a lone ¶ makes a blank one."""
    lines = "\n".join(filter(None, map(str.strip, markdown.split("\n"))))
    return (re.sub(r"(?:\n¶(?=\n|$))+", "\n", lines).strip() + "\n").encode()
