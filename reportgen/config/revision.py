"""New words and a new look for a saved report. Its results stay as they are."""

from pathlib import Path
from typing import Any, TypeVar

from pydantic import Field

from reportgen.config.draft import Draft
from reportgen.config.sources import named_files, wording_files
from reportgen.render.settings import Output
from reportgen.results.card import Card
from reportgen.results.record import Record
from reportgen.settings import Settings, validated

R = TypeVar("R", bound=Record)


class _Wording(Settings):
    title: str | None = None
    card: Card = Field(default_factory=dict)
    output: Output = Field(default_factory=Output)


def revised(record: R, config: Path | None, card: Path | None) -> tuple[R, dict[str, Any], list[Path]]:
    """The report with the title and card fields that the files give, the `output:` settings, and the files read.

    Fields that they leave out keep their text, so a gate that found a field present stays true.
    """
    draft = Draft.read(config) if config else Draft({})
    wording, files = _wording(draft), wording_files(draft) + named_files(card)
    fields = record.card | wording.card
    if card and card.suffix.lower() == ".md":
        fields |= validated(_Wording, {"card": card}).card
    elif card:
        draft = Draft.read(card)
        if "card" not in draft.values:
            draft = Draft({"card": draft.values}, card, {f"card.{key}": line for key, line in draft.lines.items()})
        fields |= _wording(draft).card
        files += wording_files(draft)
    settings = wording.output.model_dump(exclude_unset=True, exclude={"dir"})
    return record.model_copy(update={"title": wording.title or record.title, "card": fields}), settings, files


def _wording(draft: Draft) -> _Wording:
    values = {key: value for key, value in draft.values.items() if key in _Wording.model_fields and value is not None}
    with draft.locating_errors():
        return validated(_Wording, values, {"folder": draft.file.parent if draft.file else Path()})
