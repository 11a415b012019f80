"""report.json: what is left out when saving, and how it is read back."""

import io
import json
import re
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from reportgen.errors import InputError
from reportgen.results.migrations import from_format_1
from reportgen.results.record import FORMAT_VERSION, Record

R = TypeVar("R", bound=Record)

ATTACHMENT = "report.json"
"""The name of the report inside its PDF."""


def to_json(record: Record) -> str:
    """The report as it is saved, with the stand-ins and aliases that the privacy policy gave it."""
    results = {
        name: result.model_copy(update={"tables": result.tables | result.stand_ins})
        for name, result in record.results.items()
    }
    gates = [gate.stand_in or gate for gate in record.gates]
    text = record.model_copy(update={"results": results, "gates": gates}).model_dump_json()
    return _renamed(text, record.aliases) + "\n"


def _renamed(text: str, aliases: dict[str, str]) -> str:
    """JSON with some names replaced wherever they stand, since a model's parameters and steps can quote them too."""
    if not aliases:
        return text
    replacements = {_in_json(name): _in_json(alias) for name, alias in aliases.items()}
    # Every name is matched, the longest first, or one that starts with a rare one would be changed.
    names = "|".join(re.escape(name) for name in sorted(replacements, key=len, reverse=True))
    whole_name = rf"(?<![^\W_])(?:{names})(?!\w)"
    return re.sub(whole_name, lambda found: replacements[found[0]], text)


def _in_json(name: str) -> str:
    """A text as JSON spells it between its quotes."""
    return json.dumps(name, ensure_ascii=False)[1:-1]


def from_json(text: str | bytes, kind: type[R], source: str = "report.json") -> R:
    """The report that a JSON text of any released format holds. `source` names it in messages."""
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source} is not JSON ({error}). Give the report.json that a run wrote.") from None
    version = content.get("format_version") if isinstance(content, dict) else None
    if not isinstance(version, int):
        raise InputError(f"{source} is not a report: it has no format_version. Give the report.json that a run wrote.")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{source} has format version {version}, and this reportgen reads up to version {FORMAT_VERSION}. "
            "Upgrade reportgen to open it."
        )
    try:
        record = kind.model_validate(content | {"format_version": FORMAT_VERSION})
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise InputError(f"{source} is damaged at {where}: {first['msg']}. Run the report again.") from None
    return from_format_1(record) if version == 1 else record


def read(path: Path, kind: type[R]) -> R:
    """The report in a JSON file, in a PDF that it is attached to, or in a folder's report.json."""
    if path.is_dir():
        path /= "report.json"
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Give the report.json that a run wrote.") from None
    if content.startswith(b"%PDF-"):
        content = _attached(content, path)
    return from_json(content, kind, str(path))


def _attached(pdf: bytes, path: Path) -> bytes:
    from pypdf import PdfReader

    try:
        return PdfReader(io.BytesIO(pdf)).attachments[ATTACHMENT][0]
    except Exception:
        raise InputError(
            f"{path} has no {ATTACHMENT} attached that can be read; printing or editing a PDF can remove it. "
            "Give the PDF or the report.json that a run wrote."
        ) from None
