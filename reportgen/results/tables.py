"""Tables and loose values in the plain form that JSON holds."""

import math
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, JsonValue, PlainSerializer, PlainValidator, WithJsonSchema

_KEPT = {str, int, bool}


def plain(value: Any) -> JsonValue:
    """A value in built-in types. Anything missing or infinite becomes None."""
    if isinstance(value, (np.generic, np.ndarray)):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, str | int):
        return value
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if pd.isna(value) else str(value)


def to_columns(table: pd.DataFrame) -> dict[str, list[JsonValue]]:
    return {str(name): _plain_cells(cells) for name, cells in table.items()}


def _plain_cells(column: pd.Series) -> list[JsonValue]:
    """What `plain` gives for each cell. Most need no call to it."""
    cells = column.tolist()
    if column.dtype == float:
        return [cell if math.isfinite(cell) else None for cell in cells]
    return [cell if type(cell) in _KEPT else plain(cell) for cell in cells]


def _to_frame(table: Any) -> pd.DataFrame:
    if isinstance(table, pd.DataFrame):
        return table.reset_index(drop=True)
    if not isinstance(table, dict) or not all(isinstance(column, list) for column in table.values()):
        raise ValueError("a table maps each column's name to a list")
    if len({len(column) for column in table.values()}) > 1:
        raise ValueError("a table's columns differ in length")
    return pd.DataFrame({name: _cells(column) for name, column in table.items()}, copy=False)


def _cells(column: list[Any]) -> np.ndarray | pd.Series:
    """A column's cells as an array, which is quicker to make, unless pandas would guess another type for it."""
    if (kind := _type_of(column)) is object:
        return pd.Series(column, dtype=object)
    return np.array(column, kind)


def _type_of(column: list[Any]) -> type:
    """The narrowest type that changes no cell, as floats would whole numbers: saving again must give the same bytes."""
    kinds = set(map(type, column))
    if kinds - {type(None)} == {float}:
        return float
    if kinds in ({int}, {bool}) and max(map(abs, column)) < 2**63:
        return kinds.pop()
    return object


Table = Annotated[
    pd.DataFrame,
    PlainValidator(_to_frame),
    PlainSerializer(to_columns, when_used="json"),
    WithJsonSchema(
        {
            "description": "Columns of equal length, by name.",
            "type": "object",
            "additionalProperties": {"type": "array", "items": {"type": ["string", "number", "boolean", "null"]}},
        }
    ),
]

Values = Annotated[dict[str, JsonValue], BeforeValidator(plain)]
