"""Opening a model file, whatever its format."""

import hashlib
import warnings
from dataclasses import replace
from pathlib import Path

import joblib

from reportgen.errors import InputError
from reportgen.inputs.predictor import Predictor, adapt
from reportgen.inputs.specs import ModelSpec


def open_model(path: Path, spec: ModelSpec, *, key: str) -> Predictor:
    if not path.is_file():
        raise InputError(f"there is no file {str(path)!r}.", key=key)
    with warnings.catch_warnings(action="ignore"):
        predictor = adapt(joblib.load(path), key=key)
    sha256 = hashlib.sha256(path.read_bytes()).hexdigest()
    return replace(predictor, info=predictor.info.model_copy(update={"file": path.name, "sha256": sha256}))
