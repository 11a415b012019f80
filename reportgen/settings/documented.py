"""Models whose fields are described by the docstrings below them."""

import ast
import inspect
import textwrap
from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import Any

from pydantic import BaseModel, GetJsonSchemaHandler


class Documented(BaseModel):
    # pydantic can read the docstrings itself, but only on import, where it takes a third of a second.
    @classmethod
    def __get_pydantic_json_schema__(cls, core_schema: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        schema = handler(core_schema)
        properties = handler.resolve_ref_schema(schema).get("properties", {})
        for name, field in cls.model_fields.items():
            key = field.alias or name
            text = description(cls, name)
            if text and key in properties:
                properties[key]["description"] = text
        return schema


def description(model: type[BaseModel], field: str) -> str:
    """A field's help text, which is empty if it has none."""
    written = (_docstrings(base).get(field) for base in model.__mro__ if field in inspect.get_annotations(base))
    return model.model_fields[field].description or next(written, None) or ""


@cache
def _docstrings(model: type) -> dict[str, str]:
    found = {}
    with suppress(OSError, TypeError):  # a class that was made at run time has no source
        (definition,) = ast.parse(textwrap.dedent(inspect.getsource(model))).body
        for pair in pairwise(getattr(definition, "body", ())):
            match pair:
                case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    found[name] = inspect.cleandoc(text)
    return found
