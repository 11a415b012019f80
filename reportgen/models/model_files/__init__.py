"""Opening a model's file or folder, whatever its format."""

import hashlib
import io
import zipfile
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from reportgen.digests import file_hash, folder_hash
from reportgen.errors import InputError
from reportgen.inputs.columns.expected import Expected
from reportgen.inputs.files.paths import read_bytes
from reportgen.models import pickles
from reportgen.models.libraries import adapters
from reportgen.models.model_files.functions import find_function, load_function
from reportgen.models.model_files.mlflow_folders import load_python_function, read_folder
from reportgen.models.optional import switch_off_telemetry
from reportgen.models.predictor import Predictor, adapt
from reportgen.models.signature import Signature
from reportgen.models.spec import ModelSpec
from reportgen.results.subject import ModelInfo

# A pickle, or one compressed by joblib with zlib, gzip, bz2, xz, lzma or lz4.
_PICKLE_STARTS = (b"\x80", b"x", b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"]\x00", b"\x04\x22\x4d\x18")
_PICKLE_SUFFIXES = (".pkl", ".pickle", ".joblib")
_WRAP_IT = "Load it in a function of a DataFrame, and name that as module:function."


def _home(path: Path) -> Path:
    return path.parent if path.name == "MLmodel" else path


def fingerprint(path: Path, *, key: str) -> tuple[str | None, str | None, bytes]:
    """A model's name and SHA-256, and the very bytes that were hashed if it is one file. Nothing in it is run."""
    path = _home(path)
    if function := find_function(path):
        return (source.name, file_hash(source), b"") if (source := function[2]) else (None, None, b"")
    if path.is_dir():
        files = [file for file in path.rglob("*") if file.is_file() and "__pycache__" not in file.parts]
        return path.resolve().name, folder_hash(path, files) if (path / "MLmodel").is_file() else None, b""
    raw = read_bytes(path, key=key)
    return path.name, hashlib.sha256(raw).hexdigest(), raw


def open_model(path: Path, spec: ModelSpec, *, key: str) -> Predictor:
    switch_off_telemetry()
    path = _home(path)
    function = find_function(path)
    name, sha256, raw = fingerprint(path, key=key)
    if spec.sha256 and spec.sha256.lower() != sha256:
        found = f"has SHA-256 {sha256}" if sha256 else "is no file to check"
        raise InputError(f"{path.name} {found}, so it was not opened. Is it the right model?", key="model.sha256")

    def load() -> Predictor:
        if function:
            pickles.import_from(path.parent)
            return adapt(load_function(*function, key=key), key=key)
        return _from_folder(path, spec, key) if path.is_dir() else adapt(_load(raw, path, spec.trusted, key), key=key)

    predictor, saved_with = pickles.restore(load, path.name, any_version=spec.allow_version_mismatch, key=key)
    details = {"file": name, "sha256": sha256, "saved_with": saved_with and f"scikit-learn {saved_with}"}
    return replace(predictor, info=predictor.info.model_copy(update=details))


def _from_folder(folder: Path, spec: ModelSpec, key: str) -> Predictor:
    contents = read_folder(folder, key=key)
    if contents.file:
        raw = read_bytes(contents.file, key=key)
        predictor = adapt(_load(raw, contents.file, [*spec.trusted, *contents.trusted], key), key=key)
    else:
        model = load_python_function(folder, contents, key=key)
        predictor = Predictor(model, estimator=model, info=ModelInfo(name="MLflow model", library="mlflow"))
    if predictor.signature.count or not contents.columns:
        return predictor
    types = {place: Expected("number" if dtype else "text") for place, dtype in enumerate(contents.columns.values())}
    return replace(predictor, signature=Signature(list(contents.columns), len(types), expected=types))


def _load(raw: bytes, path: Path, trusted: Collection[str], key: str) -> Any:
    """The model in a file. Its format is told by the content, but a name that promises no code is never unpickled."""
    for adapter in adapters():
        if (model := adapter.load(raw, path)) is not None:
            return model
    start, suffix = raw[:200].removeprefix(b"\xef\xbb\xbf").lstrip(), path.suffix.lower()
    if start.startswith(b"PK") and "schema.json" in zipfile.ZipFile(io.BytesIO(raw)).namelist():
        if trusted:
            pickles.import_from(path.parent)
        return pickles.load_skops(raw, trusted)
    if suffix in (".pt", ".pth", ".keras", ".h5", ".safetensors"):
        raise InputError(f"{path.name} holds a neural network, which needs its own code to run. {_WRAP_IT}", key=key)
    if start.startswith(b"version https://git-lfs"):
        raise InputError(f"{path.name} is only a Git LFS pointer. Run: git lfs pull", key=key)
    promises_no_code = suffix == ".skops" or any(suffix in one.suffixes for one in adapters())
    if not promises_no_code and (raw.startswith(_PICKLE_STARTS) or suffix in _PICKLE_SUFFIXES):
        pickles.import_from(path.parent)
        return pickles.load_pickle(raw)
    if raw.startswith(b"\x80"):
        problem = f"{path.name} is a pickle, which can run code, though its name says otherwise."
        raise InputError(f"{problem} If you trust it, rename it to end in .pkl.", key=key)
    formats = ", ".join(["joblib", "pickle", "skops", *(one.file_format for one in adapters() if one.file_format)])
    raise InputError(f"{path.name} is not a model in a known format ({formats} or MLflow).", key=key)
