"""What a fitted model knows about its columns: their names, types and category levels."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

Unplaced = tuple[tuple[Any, ...], dict[int, bool]]
"""Levels, and the places of the inputs that could have them, each with whether it is known to be a category."""


@dataclass(frozen=True)
class Expected:
    """What one column should hold."""

    kind: Literal["any", "number", "levels", "text", "date"] = "any"
    levels: tuple[Any, ...] = ()
    """The categories that the model was fitted on, with None or NaN if it met missing values."""
    category: bool = False
    """Whether the model needs pandas' category type."""
    sure: bool = True
    """False where a step of unknown effect comes first, so the data must bear the levels out."""
    coded: bool = False
    """Whether the model reads categories by their codes, and so takes no others than its own."""
    nominal: bool = False
    """Whether the model takes the values as names with no order, although it is given them in their own type."""
    garbled: tuple[bytes, ...] = ()
    """What XGBoost kept of levels that are not ASCII: their bytes, cut apart at their lengths in characters."""


@dataclass
class Signature:
    names: list[str] | None = None
    count: int | None = None
    form: Literal["frame", "array", "series"] = "frame"
    """What the model is called with."""
    expected: dict[int, Expected] = field(default_factory=dict)
    """By place among the model's inputs."""
    hints: dict[str, Expected] = field(default_factory=dict)
    """By name, from steps that follow one of unknown effect."""
    used: set[int] | None = None
    """The inputs that no ColumnTransformer drops; None for all."""
    mentioned: set[str] | None = None
    """The words of a formula. Of a table's columns, the model reads only those among them."""
    response: str = ""
    """The left side of a formula."""
    unplaced: list[Unplaced] = field(default_factory=list)
    """Lists of levels, in column order, whose columns LightGBM did not record."""


def levels_of(values: Iterable[Any], *, category: bool = False) -> Expected:
    native = tuple(value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value for value in values)
    return Expected("levels", native, category)
