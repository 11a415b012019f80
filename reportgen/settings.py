"""The base of every block of settings, and the field types that blocks share."""

from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, PlainSerializer, ValidationInfo

T = TypeVar("T")


class Settings(BaseModel):
    """Unknown keys are errors, and each field's docstring is its help text."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False, use_attribute_docstrings=True
    )


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    folder = (info.context or {}).get("folder", Path())
    return folder / Path(str(path).replace("\\", "/")).expanduser()


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float) else value


Location = Annotated[Path, AfterValidator(_beside_config), PlainSerializer(lambda path: path.name, when_used="json")]
"""A path, relative to the config file. Only its last part is ever saved."""

OneOrMore = Annotated[list[T], BeforeValidator(_listed)]
"""A list, which may be written as its only item."""

Privacy = Literal["bands", "aggregate", "exact"]
