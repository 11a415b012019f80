"""Blocks as Markdown, in which users' text stays text."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from markupsafe import Markup, escape

from reportgen.render.blocks.kinds import Block, Columns, Figure, Group, Heading, List, Paragraph, Run, Table, runs_of
from reportgen.render.blocks.reader import read
from reportgen.render.templating.text import shortened
from reportgen.render.templating.translation import closed_up

_LONGEST = 900
_LINE_BREAK = "\u2029"
"""Carries finished lines, with their indentation, through `tidied`."""
_BOLD_START = "\ue000"
_BOLD_END = "\ue001"
"""Private-use characters that stand for the tags while the text between them is escaped."""
_UNMARKED = dict.fromkeys([ord(_BOLD_START), ord(_BOLD_END)])
_SYNTAX = re.compile(
    r"[\\`*\[\]<>|~&$#]|(?<![^\W_])_|_(?![^\W_])"  # inline syntax; an underscore inside a word is none
    r"|:(?=[\w/+-])|(?<=www)\."  # links and emoji
    r"|^[-+=](?!\d)",  # the start of a list or a rule
    re.IGNORECASE,
)
_NUMBERED = re.compile(r"^(\d+)(?=[.)](?: |$))")
_REFERENCE = re.compile(r"([@#])(?=\w)")


def from_html(html: str) -> Markup:
    """The filter `as_markdown`: headings, paragraphs, lists and tables."""
    return Markup("\n\n".join(_chunks(read(html))).replace("\n", _LINE_BREAK))


def flat(html: str) -> str:
    """The filter `flat`: a rendered fragment's words, without the signs of its badges."""
    return "".join(run.text for run in runs_of(read(html)) if "sign" not in run.roles)


def inline(text: Any) -> Markup:
    """The filter `md`: a text or a rendered fragment as one line."""
    return Markup(_line(runs_of(read(escape(text)))))


def tidied(markdown: str) -> str:
    """A rendered Markdown template, which may indent freely. Only a line that holds a lone ¶ makes a blank one."""
    lines = "\n".join(filter(None, map(str.strip, markdown.split("\n"))))
    return re.sub(r"(?:\n¶(?=\n|$))+", "\n", lines).strip().replace(_LINE_BREAK, "\n") + "\n"


def _chunks(blocks: Iterable[Block]) -> Iterator[str]:
    for block in blocks:
        match block:
            case Heading():
                yield f"{'#' * block.level} {_line(block.runs)}"
            case Paragraph() if "markdown" in block.roles:
                yield block.text
            case Paragraph() if "small" in block.roles:
                yield f"<sub>{_line(block.runs)}</sub>"
            case Paragraph():
                yield _line(block.runs)
            case List() if block.items:
                yield "\n".join(f"- {_line(runs_of([item]))}" for item in block.items)
            case Table() if block.body:
                head, *rows = block.head + block.body
                lines = [[_line(runs_of([cell])) for cell in row] for row in (head, *rows)]
                lines.insert(1, ["---:" if "figures" in cell.roles else "---" for cell in head])
                yield "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
            case Group(blocks=(Paragraph() as summary, *rest)) if "details" in block.roles:
                yield from (f"<details><summary>{escape(summary.text)}</summary>", *_chunks(rest), "</details>")
            case Group() | Figure():
                yield from _chunks(block.blocks)
            case Columns():
                yield from _chunks(block.items)


def _line(runs: Iterable[Run]) -> str:
    """The runs as one escaped line. Of all styles, only the templates' own bold survives."""
    line = ""
    words = [run for run in runs if "sign" not in run.roles]
    for is_bold, stretch in groupby(words, lambda run: "strong" in run.roles):
        text = "".join(run.text for run in stretch).translate(_UNMARKED)
        if is_bold:
            text = re.sub(r"\S(?:.*\S)?", rf"{_BOLD_START}\g<0>{_BOLD_END}", text, flags=re.DOTALL)
        line += text
    line = closed_up(" ".join(line.split()))
    line = shortened(line, _LONGEST)
    # A word joiner, since a forge notifies @names and links #numbers even where they are escaped.
    line = _REFERENCE.sub("\\1\u2060", line)
    line = _SYNTAX.sub(r"\\\g<0>", line)
    line = _NUMBERED.sub(r"\1\\", line)
    # Tags, since asterisks do not close bold between Chinese punctuation and a letter.
    line = re.sub(f"{_BOLD_START}([^{_BOLD_START}{_BOLD_END}]*){_BOLD_END}", r"<strong>\1</strong>", line)
    return line.translate(_UNMARKED)
