"""MLflow model folders. The model inside is read directly, so MLflow itself is rarely needed."""

import json
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from reportgen.data.columns.expected import Expected
from reportgen.errors import InputError
from reportgen.models.libraries import adapter_for, adapters, stock_name
from reportgen.models.optional import need
from reportgen.models.pickles import import_from
from reportgen.models.predictor import Predictor, adapt
from reportgen.models.signature import Signature
from reportgen.models.wrappers import is_a
from reportgen.results.subject import ModelInfo

_NUMBER_TYPES = {"double": "float64", "float": "float32", "long": "int64", "integer": "int32", "boolean": "bool"}


class Column(NamedTuple):
    """A column of an MLflow signature."""

    name: str
    dtype: str | None
    """Its NumPy type, if it holds numbers."""
    is_required: bool


@dataclass(frozen=True)
class Contents:
    file: Path | None
    """The model's own file; None where only MLflow can run it."""
    trusted: list[str]
    columns: list[Column]


def read_folder(folder: Path, *, key: str) -> Contents:
    if not (folder / "MLmodel").is_file():
        raise InputError(f"{folder.name} is a folder with no MLmodel file. Name the model's file inside it.", key=key)
    described = yaml.safe_load((folder / "MLmodel").read_bytes())
    columns = _columns(described)
    for adapter in adapters():
        if adapter.mlflow_file_key and (flavor := described["flavors"].get(adapter.packages[0])):
            if flavor.get("code"):
                import_from(folder / flavor["code"])
            file = folder / flavor[adapter.mlflow_file_key]
            if not file.resolve().is_relative_to(folder.resolve()):
                raise InputError(f"{folder.name}/MLmodel names a file outside its folder.", key=key)
            return Contents(file, flavor.get("skops_trusted_types") or [], columns)
    return Contents(None, [], columns)


def _columns(described: dict[str, Any]) -> list[Column]:
    inputs = json.loads((described.get("signature") or {}).get("inputs") or "[]")
    columns = []
    for column in inputs:
        if column["type"] != "tensor" and isinstance(column.get("name"), str):
            is_required = column.get("required", not column.get("optional"))
            columns.append(Column(column["name"], _NUMBER_TYPES.get(column["type"]), is_required))
    return columns


def with_columns(predictor: Predictor, columns: list[Column]) -> Predictor:
    """The predictor with the columns of MLflow's signature, unless it knows its own."""
    if predictor.signature.count or not columns:
        return predictor
    types = {place: Expected("number" if column.dtype else "text") for place, column in enumerate(columns)}
    optional = {column.name for column in columns if not column.is_required}
    signature = Signature([column.name for column in columns], len(columns), expected=types, optional=optional)
    return replace(predictor, signature=signature)


@dataclass(frozen=True)
class PythonFunction:
    """A model that MLflow runs. It refuses columns whose types are not exactly those of its signature."""

    model: Any
    types: dict[str, str]

    def __call__(self, rows: Any) -> Any:
        # A gap would become True, or an error, in a type that cannot hold one.
        types = {
            name: dtype
            for name, dtype in self.types.items()
            if name in rows and (dtype.startswith("float") or not rows[name].hasnans)
        }
        return self.model.predict(rows.astype(types))


def load_pyfunc(folder: Path, *, key: str) -> Any:
    return need("mlflow.pyfunc", key=key).load_model(str(folder.resolve()), suppress_warnings=True)


def adapt_pyfunc(pyfunc: Any, *, key: str) -> Predictor:
    """The predictor for the model inside where that is known, since a pyfunc's own `predict` gives only labels."""
    columns = _columns(pyfunc.metadata.to_dict())
    with suppress(NotImplementedError):
        raw = pyfunc.get_raw_model()
        if is_a(raw, "InferenceSession"):
            file = Path(raw._model_path)
            raw = adapter_for(raw).load(file.read_bytes(), file)
        if stock_name(raw) or hasattr(raw, "predict_proba"):
            return with_columns(adapt(raw, key=key), columns)
    model = PythonFunction(pyfunc, {column.name: column.dtype for column in columns if column.dtype})
    info = ModelInfo(name="MLflow model", library="mlflow")
    return with_columns(Predictor(model, estimator=model, info=info, inner=_classifier_in(pyfunc, key)), columns)


def _classifier_in(pyfunc: Any, key: str) -> Predictor | None:
    """The one classifier that a Python model of the user's keeps, if it keeps just one."""
    own = getattr(pyfunc._model_impl, "python_model", None)
    held = [part for part in getattr(own, "__dict__", {}).values() if hasattr(part, "predict_proba")]
    with suppress(InputError):
        return adapt(held[0], key=key) if len(held) == 1 else None
    return None
