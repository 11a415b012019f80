"""The `output:` settings."""

import logging
import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from reportgen.errors import InputError, suggest
from reportgen.render.palette import BLUE
from reportgen.results.record import Record
from reportgen.settings import Location, Settings, beside_config, validated

log = logging.getLogger(__name__)

Format = Literal[
    "html",
    "pdf",
    "json",
    "markdown",
    "junit",
    "metrics",
    "csv",
    "html_assets",
    "huggingface",
    "cyclonedx",
    "docx",
    "pptx",
]
DOCUMENTS = ("model_card", "eu_annex_iv", "validation", "review", "summary", "monitoring")
REFERENCES = {".docx": "docx", ".dotx": "docx", ".pptx": "pptx", ".potx": "pptx"}
"""The format that a house template is for, by its suffix."""
_FILES = ("templates", "logo", "font", "reference")
"""The settings that name files. A saved report holds only their names, and is never trusted to say what to read."""


def _split(formats: Any) -> Any:
    if not isinstance(formats, str):
        return formats
    return formats.lower().replace(",", " ").split()


def _check_reference(path: Path) -> None:
    if path.suffix.lower() not in REFERENCES:
        raise InputError(f"{path} is no Word or PowerPoint file. Save it as one of {', '.join(REFERENCES)}.")
    if not path.is_file():
        raise InputError(f"there is no file {path}. Give the path of the house template.")


class Output(Settings):
    dir: Location = Field(default=Path("report"), validate_default=True)
    """The folder to write to."""
    formats: Annotated[list[Format], BeforeValidator(_split)] = Field(default=["html", "pdf"])
    """The formats to write, beside report.json."""
    template: str = "model_card"
    """model_card, eu_annex_iv, validation, review, summary, monitoring, a document in `templates`, or a path."""
    templates: Location | None = None
    """A folder of templates that replace or extend the built-in ones."""
    language: Literal["en", "zh"] = "en"
    """The documents' language, English or Simplified Chinese."""
    logo: Location | None = None
    """A picture for the first page: PNG or JPEG up to 10 MB, or SVG up to 500 kB."""
    accent: str = BLUE
    """The colour of rules, heading numbers and links (not of charts), such as "#0b6e4f"."""
    paper: Annotated[Literal["a4", "letter"], BeforeValidator(lambda size: str(size).lower())] = "a4"
    """The page size of everything but slides, which are 16:9."""
    footer: str | None = Field(default=None, max_length=120)
    """A line of up to 120 characters for every page, such as "Confidential"."""
    font: Location | None = None
    """A .ttf, .otf or .ttc file for the letters that the built-in typeface lacks, such as Chinese."""
    reference: Location | None = None
    """The house template for Word (.docx, .dotx) or for PowerPoint (.pptx, .potx)."""

    @model_validator(mode="before")
    @classmethod
    def _template_as_path(cls, given: Any, info: ValidationInfo) -> Any:
        """A folder stands for its document.html.j2, or else for its changes to the model card."""
        name = given.get("template") if isinstance(given, dict) else None
        if not isinstance(name, str | Path) or name in DOCUMENTS:
            return given
        path = beside_config(Path(name), info).absolute()
        if path.is_dir():
            document = "document" if (path / "document.html.j2").is_file() else "model_card"
            return given | {"template": document, "templates": path}
        if path.is_file() and path.name.endswith(".html.j2"):
            return given | {"template": path.name.removesuffix(".html.j2"), "templates": path.parent}
        return given

    @model_validator(mode="after")
    def _known_template(self) -> "Output":
        if self.templates:
            own = [path.name.removesuffix(".html.j2") for path in self.templates.glob("*.html.j2")]
        else:
            own = []
        if self.template not in (names := [*DOCUMENTS, *own]):
            problem = f"there is no document, folder or .html.j2 file {self.template!r}"
            raise InputError(f"{problem}; {suggest(self.template, names)}", key="template")
        return self

    @field_validator("accent", mode="before")
    @classmethod
    def _hex_colour(cls, colour: Any) -> str:
        if not (found := re.fullmatch("#?([0-9a-f]{3}|[0-9a-f]{6})", str(colour).lower())):
            raise InputError('should be a colour such as "#0b6e4f", in quotes: YAML reads a bare # as a comment.')
        digits = found[1]
        if len(digits) == 3:
            digits = "".join(2 * digit for digit in digits)
        return f"#{digits}"

    @field_validator(*_FILES)
    @classmethod
    def _usable(cls, path: Path | None, info: ValidationInfo) -> Path | None:
        from reportgen.render import branding, fonts
        from reportgen.render.templating import loading

        if path:
            checks = {
                "templates": loading.check_syntax,
                "logo": branding.logo_asset,
                "font": fonts.check,
                "reference": _check_reference,
            }
            checks[str(info.field_name)](path)
        return path and path.absolute()

    @property
    def files(self) -> list[Path]:
        """Those that the settings name."""
        return [path for name in _FILES if (path := getattr(self, name))]

    def check_folder(self) -> None:
        """Refuse a folder that cannot be written, before any time is spent."""
        nearest = next(path for path in (self.dir, *self.dir.absolute().parents) if path.exists())
        if not nearest.is_dir():
            raise InputError(f"{nearest} is a file. Name a folder to write to.", key="output.dir")
        if not os.access(nearest, os.W_OK | os.X_OK):
            raise InputError(f"{nearest} cannot be written to. Name another folder.", key="output.dir")


def saved_output(record: Record) -> dict[str, Any]:
    """The `output:` settings of a report's run, with only the names of files."""
    saved = record.config.get("output")
    return saved if isinstance(saved, dict) else {}


def output_for(record: Record, changes: dict[str, Any]) -> Output:
    """The settings that a report was made with, and then those of `changes` that are not None."""
    saved = saved_output(record)
    output = changed_output(saved, changes)
    warn_of_lost_files(saved, output)
    return output


def changed_output(saved: dict[str, Any], changes: dict[str, Any]) -> Output:
    """Saved settings less their files, and then those of `changes` that are not None."""
    given = {name: value for name, value in changes.items() if value is not None}
    kept = {name: value for name, value in saved.items() if name not in _FILES}
    if "template" not in given and kept.get("template", "model_card") not in DOCUMENTS:
        given["template"] = _own_document(str(kept["template"]), given)
    return validated(Output, kept | given, key="output")


def warn_of_lost_files(saved: dict[str, Any], output: Output) -> None:
    """A house template is missed only by the format that it is for."""
    lost = [name for name in _FILES if saved.get(name) and not getattr(output, name)]
    if "reference" in lost and REFERENCES.get(Path(str(saved["reference"])).suffix.lower()) not in output.formats:
        lost.remove("reference")
    if lost:
        names = ", ".join(f"output.{name} ({saved[name]})" for name in lost)
        option = "--reference" if lost == ["reference"] else "--config"
        log.warning("warning: left out %s. A report holds no files: give %s to use them again.", names, option)


def _own_document(name: str, given: dict[str, Any]) -> str:
    if "templates" not in given or not re.fullmatch(r"[\w -]+", name):
        remedy = "Give its folder or a built-in document as --template, or the run's config as --config."
        raise InputError(f"this report was made with a template of your own, {name!r}. {remedy}", key="output.template")
    return name
