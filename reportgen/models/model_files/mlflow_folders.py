"""MLflow model folders. The model inside is read directly, so MLflow itself is rarely needed."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from reportgen.errors import InputError
from reportgen.models.libraries import adapters
from reportgen.models.optional import need
from reportgen.models.pickles import import_from

_NUMBER_TYPES = {"double": "float64", "float": "float32", "long": "int64", "integer": "int32", "boolean": "bool"}


@dataclass(frozen=True)
class Contents:
    file: Path | None
    """The model's own file; None where only MLflow can run it."""
    trusted: list[str]
    columns: dict[str, str | None]
    """The columns of its signature, each with its NumPy type if it holds numbers."""


def read_folder(folder: Path, *, key: str) -> Contents:
    if not (folder / "MLmodel").is_file():
        raise InputError(f"{folder.name} is a folder with no MLmodel file. Name the model's file inside it.", key=key)
    described = yaml.safe_load((folder / "MLmodel").read_bytes())
    inputs = json.loads((described.get("signature") or {}).get("inputs") or "[]")
    columns = {
        one["name"]: _NUMBER_TYPES.get(one["type"])
        for one in inputs
        if one["type"] != "tensor" and isinstance(one.get("name"), str)
    }
    for adapter in adapters():
        if adapter.mlflow_file_key and (flavor := described["flavors"].get(adapter.packages[0])):
            if flavor.get("code"):
                import_from(folder / flavor["code"])
            file = folder / flavor[adapter.mlflow_file_key]
            if not file.resolve().is_relative_to(folder.resolve()):
                raise InputError(f"{folder.name}/MLmodel names a file outside its folder.", key=key)
            return Contents(file, flavor.get("skops_trusted_types") or [], columns)
    return Contents(None, [], columns)


@dataclass(frozen=True)
class PythonFunction:
    """A model that MLflow runs. It refuses columns whose types are not exactly those of its signature."""

    model: Any
    types: dict[str, str]

    def __call__(self, rows: Any) -> Any:
        return self.model.predict(rows.astype(self.types))


def load_python_function(folder: Path, contents: Contents, *, key: str) -> PythonFunction:
    model = need("mlflow.pyfunc", key=key).load_model(str(folder.resolve()), suppress_warnings=True)
    return PythonFunction(model, {name: dtype for name, dtype in contents.columns.items() if dtype})
