"""Tables and loose values in the plain form that JSON holds."""

import math
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, JsonValue, PlainSerializer, PlainValidator, WithJsonSchema


def plain(value: Any) -> JsonValue:
    """A value in built-in types. Anything missing or infinite becomes None."""
    if isinstance(value, np.generic | np.ndarray):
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


def _to_columns(table: pd.DataFrame) -> dict[str, list[JsonValue]]:
    return {str(name): [plain(cell) for cell in table[name].tolist()] for name in table}


def _to_frame(table: Any) -> pd.DataFrame:
    if isinstance(table, pd.DataFrame):
        return table.reset_index(drop=True)
    if not isinstance(table, dict) or not all(isinstance(column, list) for column in table.values()):
        raise ValueError("a table maps each column's name to a list")
    return pd.DataFrame(table)


Table = Annotated[
    pd.DataFrame,
    PlainValidator(_to_frame),
    PlainSerializer(_to_columns, when_used="json"),
    WithJsonSchema(
        {
            "description": "Columns of equal length, by name.",
            "type": "object",
            "additionalProperties": {"type": "array", "items": {"type": ["string", "number", "boolean", "null"]}},
        }
    ),
]

Values = Annotated[dict[str, JsonValue], BeforeValidator(plain)]
