"""Reading the text that only the model's author can write, from settings and Markdown files."""

import re
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, ValidationInfo

from reportgen.errors import InputError, suggest
from reportgen.results.card_fields import near_miss
from reportgen.settings import beside_config

COLUMNS = {"history": ("version", "date", "author", "change"), "sign_off": ("role", "name", "date")}
"""The fields that may be lists of entries. Like all the others they are saved as Markdown: a table."""

_MOST_BYTES = 200_000
_MARKDOWN_FILE = re.compile(r"(?!\w+://)\S+\.md")
_PLACEHOLDER = re.compile(
    r"""[\W_]*(?:
        (?:tb[acd]|t\.b\.[acd]|to[ -]?do|fixme|x{3,}|wip|placeholder|pending|coming\ soon|later|fill\ (?:me\ )?in
        |to\ be\ (?:added|completed|confirmed|decided|determined|done|written)|more\ information\ needed
        |待定|待补充|待填写)[\W_]*
        |(?:tbd|todo|fixme)\s*[:(–—-].*
        |lorem\ ipsum.*
    )?""",
    re.IGNORECASE | re.VERBOSE,
)
"""A line that only promises text, or holds no word at all."""


def entries(field: str, text: str) -> list[dict[str, str]]:
    """The entries of one of `COLUMNS`; none if its text is anything but that table."""
    lines = [[cell.strip() for cell in re.split(r"(?<!\\)\|", line.strip())[1:-1]] for line in text.splitlines()]
    names = COLUMNS[field]
    if not lines or tuple(map(str.lower, lines[0])) != names or any(len(cells) != len(names) for cells in lines):
        return []
    return [dict(zip(names, cells, strict=True)) for cells in lines[2:]]


def _table(field: str, given: list[Any]) -> str:
    """The Markdown table of a list of entries."""
    names = COLUMNS[field]
    lines = [list(names), ["-"] * len(names)]
    for place, entry in enumerate(given):
        if not isinstance(entry, dict):
            raise InputError(f"should be like the others: {{{', '.join(names)}}}.", key=f"{field}.{place}")
        if unknown := [name for name in entry if name not in names]:
            raise InputError(f"there is no {unknown[0]!r}; {suggest(unknown[0], names)}", key=f"{field}.{place}")
        cells = ("" if entry.get(name) is None else str(entry[name]) for name in names)
        lines.append([" ".join(cell.split()).replace("|", "\\|") for cell in cells])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _read(location: Any, info: ValidationInfo, key: str = "") -> str:
    path = beside_config(Path(location), info)
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise InputError(f"{path} is over {_MOST_BYTES:,} bytes, too long for a card.", key=key)
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        remedy = "Mend the path, or to print the name itself put it in backticks."
        raise InputError(f"cannot read {path}: {error.strerror}. {remedy}", key=key) from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.", key=key) from None


def _by_heading(text: str, source: Any) -> dict[str, str]:
    """The fields of a card that is one file, where "## Intended use" starts the field intended_use."""
    from markdown_it import MarkdownIt

    tokens = MarkdownIt().parse(text)
    lines = text.split("\n")
    headings = []
    for token, following in pairwise(tokens):
        if token.type == "heading_open" and token.tag == "h2" and not token.level and token.map:
            name = re.sub(r"[\s-]+", "_", following.content.lower())
            headings.append((name, token.map))
    names = [name for name, _ in headings]
    if not names or len(set(names)) < len(names):
        raise InputError(f"{source} should have one heading for each field, such as `## Intended use`.")
    ends = [span[0] for _, span in headings[1:]] + [len(lines)]
    return {name: "\n".join(lines[span[1] : end]) for (name, span), end in zip(headings, ends, strict=True)}


def _text(field: str, given: Any, info: ValidationInfo) -> str:
    """A field's Markdown, from its text, its list or the file that it names."""
    if isinstance(given, dict) and list(given) == ["file"]:
        return _read(str(given["file"]), info, field)
    if isinstance(given, Path) or (isinstance(given, str) and _MARKDOWN_FILE.fullmatch(given)):
        return _read(given, info, field)
    items = given if isinstance(given, list | tuple) else [given]
    if any(isinstance(item, dict) for item in items):
        if field in COLUMNS:
            return _table(field, list(items))
        raise InputError('must be text or a list of texts. Put text that holds ": " in quotes.', key=field)
    if isinstance(given, list | tuple):
        return "\n".join(f"- {item}" for item in given)
    return "" if given is None else str(given)


def _as_markdown(card: Any, info: ValidationInfo) -> Any:
    """The Markdown of each field that is filled in.

    Fields of the author's own are welcome, but a near miss of a known one would leave its section empty.
    """
    if isinstance(card, Path) or (isinstance(card, str) and card.endswith(".md")):
        card = _by_heading(_read(card, info), card)
    if not isinstance(card, dict):
        return card
    for name in card:
        if meant := near_miss(name):
            raise InputError(f"there is no such field; did you mean {meant!r}?", key=name)
    texts = {name: _text(name, given, info).strip() for name, given in card.items()}
    return {name: text for name, text in texts.items() if not all(map(_PLACEHOLDER.fullmatch, text.splitlines()))}


Card = Annotated[dict[str, str], BeforeValidator(_as_markdown, json_schema_input_type=dict[str, Any] | str)]
