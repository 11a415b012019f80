"""The `output:` settings."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from reportgen.errors import InputError
from reportgen.results.record import Record
from reportgen.settings import Location, Settings, validated

Format = Literal["html", "pdf", "json"]


def _split(formats: Any) -> Any:
    return formats.lower().replace(",", " ").split() if isinstance(formats, str) else formats


class Output(Settings):
    dir: Location = Field(Path("report"), validate_default=True)
    """The folder to write to."""
    formats: Annotated[list[Format], BeforeValidator(_split)] = ["html", "pdf"]
    """report.json is always written."""
    template: Literal["model_card"] = "model_card"
    language: Literal["en"] = "en"

    def check_folder(self) -> None:
        """Refuse a folder that cannot be written, before any time is spent."""
        nearest = next(path for path in (self.dir, *self.dir.absolute().parents) if path.exists())
        if not nearest.is_dir():
            raise InputError(f"{nearest} is a file. Name a folder to write to.", key="output.dir")
        if not os.access(nearest, os.W_OK | os.X_OK):
            raise InputError(f"{nearest} cannot be written to. Name another folder.", key="output.dir")


def output_for(record: Record, changes: dict[str, Any]) -> Output:
    """The settings that a report was made with, and then those of `changes` that are not None."""
    saved = record.config.get("output")
    given = {name: value for name, value in changes.items() if value is not None}
    return validated(Output, (saved if isinstance(saved, dict) else {}) | given, key="output")
