"""The base of every block of settings, and the field types that blocks share."""

import re
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainSerializer,
    StringConstraints,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from reportgen.errors import InputError, suggest
from reportgen.settings.documented import Documented

T = TypeVar("T")


class Settings(Documented):
    """Unknown keys are errors, and each field's docstring is its help text."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given:
            if key not in known:
                raise InputError(f"there is no such setting; {suggest(key, known)}", key=str(key))
        return given


def beside_config(path: Path, info: ValidationInfo) -> Path:
    """A path that a config gives, made relative to the config's folder."""
    folder = (info.context or {}).get("folder", Path())
    return folder / Path(str(path).replace("\\", "/")).expanduser()


def _known_feature(name: str, info: ValidationInfo) -> str:
    features = (info.context or {}).get("features")
    if features is not None and name not in features:
        raise InputError(f"the model has no feature {name!r}; {suggest(name, features)}")
    return name


def _listed(value: Any) -> Any:
    if isinstance(value, str | int | float | Path):
        return [value]
    return value


Location = Annotated[Path, AfterValidator(beside_config), PlainSerializer(lambda path: path.name, when_used="json")]
"""A path, relative to the config file. Only its last part is ever saved."""

Feature = Annotated[str, AfterValidator(_known_feature)]
"""A feature's name. Settings are checked again once the inputs are read, with "features" and "task" as context."""

OneOrMore = Annotated[list[T], BeforeValidator(_listed)]
"""A list, which may be written as its only item."""

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]

AS_SPOKEN = BeforeValidator(lambda choice: "_".join(str(choice).lower().replace("-", " ").split()))
"""Takes `In progress` for the choice `in_progress`."""


def _believable(day: date) -> date:
    if day.year < 1990:
        raise InputError(f"{day.isoformat()} is in the year {day.year}. Write all four digits, as in 2030-06-30.")
    return day


Day = Annotated[date, AfterValidator(_believable)]

Privacy = Literal["bands", "aggregate", "exact"]

S = TypeVar("S", bound=BaseModel)


def validated(kind: type[S], values: Any, context: dict[str, Any] | None = None, *, key: str = "") -> S:
    """The settings, or an InputError about the first mistake. `key` is where the block sits in a config."""
    try:
        return kind.model_validate(values, context=context)
    except ValidationError as errors:
        error = errors.errors()[0]
    path = [key]
    # pydantic's location also names the branches of unions, which the user never wrote.
    for part in error["loc"]:
        if isinstance(values, dict) and (part in values or error["type"] == "missing"):
            values = values.get(part)
        elif isinstance(values, list | tuple) and isinstance(part, int) and part < len(values):
            values = values[part]
        else:
            continue
        path.append(str(part))
    cause = error.get("ctx", {}).get("error")
    if isinstance(cause, InputError):
        path.append(cause.key)
        problem = cause.problem
    else:
        problem = _in_words(error)
    raise InputError(problem, key=".".join(filter(None, path))) from None


def _in_words(error: Mapping[str, Any]) -> str:
    """One of pydantic's errors, as the end of a sentence about a setting."""
    given = f"{error['input']!r:.80}"
    match error["type"]:
        case "missing":
            return "is needed, and not given."
        case "literal_error":
            choices = re.findall(r"'([^']*)'", error["ctx"]["expected"])
            return f"{given} is not a choice; {suggest(error['input'], choices)}"
        case "model_type" | "dict_type":
            return f"should be settings, as `name: value`, not {given}."
    if error["input"] is None:
        return "has no value. Give one, or leave the setting out."
    if error["type"].startswith("date_"):
        return f"should be a date as year-month-day, such as 2030-06-30, not {given}."
    if error["type"] == "float_parsing" and re.search("[%,]", given):
        return f"should be a number with a decimal point and no % sign, such as 0.1 for 10%, not {given}."
    expected = error["msg"].removeprefix("Input ").removeprefix("Value error, ").partition(", unable")[0]
    return f"{expected}, not {given}."
