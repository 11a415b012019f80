"""New words, a new register and a new look for a saved report. Its results stay as they are."""

from pathlib import Path
from typing import Any, TypeVar

from pydantic import Field, ValidationInfo, field_validator

from reportgen.config.draft import Draft
from reportgen.config.purposes import purpose_path, read_purpose
from reportgen.config.register import Register, saved_entries
from reportgen.config.sources import named_files, wording_files
from reportgen.render.settings import Output
from reportgen.results.card import Card
from reportgen.results.purpose import Purpose
from reportgen.results.record import Record
from reportgen.results.words import Words
from reportgen.review.history import with_own_register
from reportgen.settings import Settings, validated

R = TypeVar("R", bound=Record)


class _Wording(Settings):
    title: str | None = None
    purpose: Any = None
    words: Words = Words()
    card: Card = Field(default_factory=dict)
    register_entries: Register | None = Field(None, alias="register")
    output: Output = Field(default_factory=Output)

    @field_validator("purpose")
    @classmethod
    def _read(cls, given: Any, info: ValidationInfo) -> Purpose:
        return read_purpose(purpose_path(given, info), (info.context or {}).get("own_metrics", ())).saved


def revised(record: R, config: Path | None, card: Path | None) -> tuple[R, dict[str, Any], list[Path]]:
    """The report with the files' title, purpose, words, card and register; the `output:` settings; and the files read.

    Fields that they leave out keep their text, so a gate that found a field present stays true. A register is
    replaced whole, but for what earlier versions handed on.
    """
    draft = Draft.read(config) if config else Draft({})
    wording = _wording(draft, record)
    files = wording_files(draft) + named_files(card)
    if wording.register_entries is not None:
        record = with_own_register(record, saved_entries(wording.register_entries))
    fields = record.card | wording.card
    if card and card.suffix.lower() == ".md":
        fields |= validated(_Wording, {"card": card}).card
    elif card:
        draft = Draft.read(card)
        if "card" not in draft.values:
            draft = Draft({"card": draft.values}, card, {f"card.{key}": line for key, line in draft.lines.items()})
        fields |= _wording(draft, record).card
        files += wording_files(draft)
    settings = wording.output.model_dump(exclude_unset=True, exclude={"dir"})
    words = record.words.model_copy(update=wording.words.model_dump(exclude_none=True))
    purpose = wording.purpose or record.purpose
    changes = {"title": wording.title or record.title, "words": words, "card": fields, "purpose": purpose}
    return record.model_copy(update=changes), settings, files


def _wording(draft: Draft, record: Record) -> _Wording:
    keys = [field.alias or name for name, field in _Wording.model_fields.items()]
    values = {key: value for key, value in draft.values.items() if key in keys and value is not None}
    names = [finding.name for finding in record.raised] + [entry.finding for entry in record.register_entries]
    context = {
        "folder": draft.file.parent if draft.file else Path(),
        "finding_names": names,
        "own_metrics": [metric.name for metric in record.task.own_metrics],
    }
    with draft.locating_errors():
        return validated(_Wording, values, context)
