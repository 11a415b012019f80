"""The text that only the model's author can write."""

import re
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, ValidationInfo

from reportgen.errors import InputError, suggest
from reportgen.settings import beside_config

_MODEL_CARD = {
    "description": "What the model does, in a sentence or two.",
    "owner": "The team or person who answers for the model.",
    "contact": "Where to send questions.",
    "version": "The model's version.",
    "date": "When the model was trained.",
    "training_approach": "How it was trained and tuned, with any fairness constraints.",
    "license": "The terms on which it may be used.",
    "citation": "Papers or other documents about it.",
    "intended_use": "The decisions that it is meant to support.",
    "intended_users": "Who is meant to use it.",
    "out_of_scope": "What it must not be used for.",
    "factors": "Groups and conditions in which it may behave differently.",
    "metrics": "Why these metrics and this threshold suit its use.",
    "evaluation_data": "Where the test data came from, why it was chosen and how it was prepared.",
    "training_data": "Where the training data came from and how it was prepared.",
    "ethical_considerations": "Sensitive data, possible harms, and what is done about them.",
    "caveats": "Remaining concerns, and recommendations.",
}

PROMPTS = _MODEL_CARD | {
    "provider": "The organisation that provides the system.",
    "integration": "The outside hardware, software and AI systems that it works with.",
    "software": "The software and firmware that it needs in service, and how they are updated.",
    "delivery": "The forms in which it is supplied: embedded, as a download, as an API.",
    "hardware": "The hardware that it is meant to run on.",
    "host_product": "Where to find pictures of any product that it is part of.",
    "interface": "The interface that a deployer is given.",
    "instructions": "The deployer's instructions for use, or where to find them.",
    "third_party": "Tools, data and pre-trained parts from others, and how they were changed.",
    "design": "Why it was designed so: its assumptions, what it optimises, and the trade-offs made.",
    "architecture": "How its components work together, and the computing used to build it.",
    "human_oversight": "How people oversee it, read its outputs and overrule it.",
    "planned_changes": "Changes that are planned in advance, and how they will be controlled.",
    "cybersecurity": "How the model and its data are protected.",
    "risk_management": "The risk management system, or where it is described.",
    "standards": "The harmonised standards applied, or the solutions used in their place.",
    "conformity_declaration": "Where to find the EU declaration of conformity.",
    "monitoring": "What is watched in service, how often, and what happens when a limit is crossed.",
    "validator": "Who validated it, and how they are independent of its developers.",
    "materiality": "What depends on the model, and the risk that it carries.",
    "governance": "Roles, its entry in the model inventory, and how changes are approved.",
    "conclusion": "The validator's opinion, with any conditions of use.",
    "decisions": "The decisions that the meeting is asked to take, as a list.",
    "history": "Its versions, as a list of {version, date, author, change}.",
    "sign_off": "Who signs, as a list of {role, name, date}.",
}

_NEEDED = {
    "eu_annex_iv": """description owner provider version intended_use integration software delivery hardware
        host_product interface instructions training_approach third_party design architecture training_data
        human_oversight planned_changes evaluation_data cybersecurity out_of_scope caveats ethical_considerations
        metrics risk_management standards conformity_declaration monitoring history sign_off""",
    "validation": """conclusion description owner version validator intended_use out_of_scope materiality design
        training_approach third_party training_data evaluation_data metrics ethical_considerations monitoring caveats
        governance history sign_off""",
    "review": "description owner version intended_use out_of_scope decisions",
    "summary": "owner version intended_use out_of_scope",
}

COLUMNS = {"history": ("version", "date", "author", "change"), "sign_off": ("role", "name", "date")}
"""The fields that may be lists of entries. Like all the others they are saved as Markdown: a table."""

_SURELY_A_TYPO = 0.85
_MOST_BYTES = 200_000
_MARKDOWN_FILE = re.compile(r"(?!\w+://)\S+\.md")


def needed_by(template: str) -> list[str]:
    """The fields that a document has a place for. A user's own document is taken to be a model card."""
    return _NEEDED[template].split() if template in _NEEDED else list(_MODEL_CARD)


def entries(field: str, text: str) -> list[dict[str, str]]:
    """The entries of one of `COLUMNS`; none if its text is anything but that table."""
    lines = [[cell.strip() for cell in re.split(r"(?<!\\)\|", line.strip())[1:-1]] for line in text.splitlines()]
    names = COLUMNS[field]
    if not lines or tuple(map(str.lower, lines[0])) != names or any(len(cells) != len(names) for cells in lines):
        return []
    return [dict(zip(names, cells, strict=True)) for cells in lines[2:]]


def _table(field: str, given: list[Any]) -> str:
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
    """A whole card in one file, where "## Intended use" starts the field intended_use."""
    from markdown_it import MarkdownIt

    tokens, lines = MarkdownIt().parse(text), text.split("\n")
    headings = [
        (re.sub(r"[\s-]+", "_", tokens[place + 1].content.lower()), token.map)
        for place, token in enumerate(tokens)
        if token.type == "heading_open" and token.tag == "h2" and not token.level and token.map
    ]
    names = [name for name, _ in headings]
    if not names or len(set(names)) < len(names):
        raise InputError(f"{source} should have one heading for each field, such as `## Intended use`.")
    ends = [span[0] for _, span in headings[1:]] + [len(lines)]
    return {name: "\n".join(lines[span[1] : end]) for (name, span), end in zip(headings, ends, strict=True)}


def _text(field: str, given: Any, info: ValidationInfo) -> str:
    if isinstance(given, dict) and list(given) == ["file"]:
        return _read(str(given["file"]), info, field)
    if isinstance(given, Path) or (isinstance(given, str) and _MARKDOWN_FILE.fullmatch(given)):
        return _read(given, info, field)
    items = given if isinstance(given, list | tuple) else [given]
    if any(isinstance(item, dict) for item in items):
        if field in COLUMNS:
            return _table(field, list(items))
        raise InputError('must be text or a list of texts. Put text that holds ": " in quotes.', key=field)
    return "\n".join(f"- {item}" for item in given) if items is given else "" if given is None else str(given)


def near_miss(name: str) -> str | None:
    """The known field that a name is surely a misspelling of."""
    close = get_close_matches(str(name).lower(), PROMPTS, 1, _SURELY_A_TYPO)
    return close[0] if close and name not in PROMPTS else None


def _as_markdown(card: Any, info: ValidationInfo) -> Any:
    """Fields of the author's own are welcome, but a near miss of a known one would leave its section empty."""
    if isinstance(card, Path) or (isinstance(card, str) and card.endswith(".md")):
        card = _by_heading(_read(card, info), card)
    if not isinstance(card, dict):
        return card
    for name in card:
        if meant := near_miss(name):
            raise InputError(f"there is no such field; did you mean {meant!r}?", key=name)
    return {name: text for name, given in card.items() if (text := _text(name, given, info).strip())}


Card = Annotated[dict[str, str], BeforeValidator(_as_markdown, json_schema_input_type=dict[str, Any] | str)]
