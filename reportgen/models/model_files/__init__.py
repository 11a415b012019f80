"""Opening a model's file or folder, whatever its format."""

import hashlib
import io
import zipfile
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from reportgen.data.files.paths import read_bytes
from reportgen.errors import InputError
from reportgen.models import pickles
from reportgen.models.libraries import adapter_for, adapters
from reportgen.models.model_files.functions import find_function, function_in, load_function
from reportgen.models.model_files.hashes import hash_of, hashes_of, whole_hash
from reportgen.models.model_files.mlflow_addresses import download
from reportgen.models.model_files.mlflow_folders import adapt_pyfunc, load_pyfunc, read_folder, with_columns
from reportgen.models.model_files.preparation import (
    check_nothing_is_left_out,
    model_among,
    parts_of,
    prepared,
    with_saved_names,
)
from reportgen.models.optional import switch_off_telemetry
from reportgen.models.predictor import Predictor, Question, adapt
from reportgen.models.spec import ModelSpec, address_in
from reportgen.models.wrappers import is_a
from reportgen.results.digests import file_hash, folder_hash

# A pickle, or one compressed by joblib with zlib, gzip, bz2, xz, lzma or lz4.
_PICKLE_STARTS = (b"\x80", b"x", b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"]\x00", b"\x04\x22\x4d\x18")
_PICKLE_SUFFIXES = (".pkl", ".pickle", ".joblib")
_WRAP_IT = "Load it in a function of a DataFrame, and name that as module:function."


def _home(path: Path, key: str) -> Path:
    if address := address_in(path):
        return download(address, key=key)
    return path.parent if path.name == "MLmodel" else path


def fingerprint(path: Path, *, key: str) -> tuple[str | None, str | None, bytes]:
    """A model's name and SHA-256, and its bytes as they were hashed if it is a file. Nothing in it is run."""
    path = _home(path, key)
    if function := find_function(path):
        if source := function[2]:
            return source.name, file_hash(source), b""
        return None, None, b""
    if path.is_dir():
        return path.resolve().name, hash_of(path) if (path / "MLmodel").is_file() else None, b""
    raw = read_bytes(path, key=key)
    if others := [file for adapter in adapters() for file in adapter.other_files(raw, path, key=key)]:
        return path.name, folder_hash(path.parent, [path, *others]), raw
    return path.name, hashlib.sha256(raw).hexdigest(), raw


def take_model(
    model: Any, spec: ModelSpec, *, key: str, prepare: Any = None, horizon: float | None = None
) -> Predictor:
    """The predictor for a model or its path. `prepare` is an object to use in place of the one that `spec` names."""
    if prepare is None:
        prepare = spec.prepare
    question = Question(spec.output, horizon)
    if isinstance(model, str | PathLike):
        predictor = _open_model(Path(model), spec, question, prepare, key)
    elif spec.sha256:
        raise InputError("only a model's file can be checked; give its path, or remove this.", key="model.sha256")
    else:
        predictor = _from_object(model, spec, question, prepare, key.removesuffix(".path"))
        files = hashes_of(spec.files, None)
        details = {"sha256": whole_hash(None, None, files), "files": files}
        predictor = replace(predictor, info=predictor.info.model_copy(update=details))
    # A baseline shares the settings only for a dict of its own.
    if prepare is None or prepare is False or predictor.info.prepare or key == "baseline":
        return predictor
    if not isinstance(prepare, Path):
        return prepared(predictor, prepare)
    name, sha256, raw = fingerprint(prepare, key="model.prepare")
    load = partial(_load_named, prepare, raw, spec, "model.prepare")
    step = pickles.restore(load, name or prepare.name, any_version=spec.allow_version_mismatch, key="model.prepare")[0]
    return prepared(predictor, step, sha256=sha256)


def _open_model(given: Path, spec: ModelSpec, question: Question, prepare: Any, key: str) -> Predictor:
    switch_off_telemetry()
    address = address_in(given)
    path = _home(given, key)
    name, own_hash, raw = fingerprint(path, key=key)
    function = function_in(path)
    files = hashes_of(spec.files, path.parent)
    sha256 = whole_hash(own_hash, function, files)
    # With no other files, the hash that `sha256sum` gives for a function's module says as much.
    if spec.sha256 and spec.sha256.lower() not in (sha256, None if files else own_hash):
        found = f"has SHA-256 {sha256}" if sha256 else "is no file to check"
        problem = f"{address or path.name} {found}, so it was not opened."
        raise InputError(f"{problem} Is it the right model?", key="model.sha256")

    def load() -> Predictor:
        if not path.is_dir():
            return _from_object(_load_named(path, raw, spec, key), spec, question, prepare, key)
        contents = read_folder(path, key=key)
        if not contents.file:
            return _from_object(load_pyfunc(path, key=key), spec, question, prepare, key)
        model = _load(read_bytes(contents.file, key=key), contents.file, [*spec.trusted, *contents.trusted], key)
        return with_columns(_from_object(model, spec, question, prepare, key), contents.columns)

    predictor, version = pickles.restore(load, address or path.name, any_version=spec.allow_version_mismatch, key=key)
    details: dict[str, Any] = {"file": address or name, "sha256": sha256, "function": function, "files": files}
    details["saved_with"] = version and f"scikit-learn {version}"
    if function and predictor.info.name == "function":
        details["name"] = function
    return replace(predictor, info=predictor.info.model_copy(update=details))


def _from_object(thing: Any, spec: ModelSpec, question: Question, prepare: Any, key: str) -> Predictor:
    """The predictor for a model, or for the one in a dict, behind the entry that `prepare` names."""
    if (parts := parts_of(thing)) is None:
        if spec.key and key != "baseline":
            raise InputError(f"the model is a {type(thing).__name__}, not a dict; remove this.", key="model.key")
        if is_a(thing, "PyFuncModel"):
            return adapt_pyfunc(thing, key=key)
        return adapt(thing, question, key=key)
    model = model_among(parts, spec.key, key=key)
    predictor = adapt(model, question, key=key)
    if isinstance(prepare, Path) and prepare.name in parts:
        predictor = prepared(predictor, parts[prepare.name])
    elif prepare is None or (prepare is not False and key == "baseline"):
        check_nothing_is_left_out(parts, model, key=key)
    if spec.features:
        return predictor
    return with_saved_names(predictor, parts)


def _load_named(path: Path, raw: bytes, spec: ModelSpec, key: str) -> Any:
    """The object that `module:name` names, or that a file with these bytes holds."""
    if function := find_function(path):
        pickles.import_from(path.parent)
        return load_function(*function, key=key)
    return _load(raw, path, spec.trusted, key)


def _load(raw: bytes, path: Path, trusted: Collection[str], key: str) -> Any:
    """The model in a file. Its format is told by the content, but a name that promises no code is never unpickled."""
    for adapter in adapters():
        if (model := adapter.load(raw, path)) is not None:
            return model
    start = raw[:200].removeprefix(b"\xef\xbb\xbf").lstrip()
    suffix = path.suffix.lower()
    if start.startswith(b"PK") and "schema.json" in zipfile.ZipFile(io.BytesIO(raw)).namelist():
        if trusted:
            pickles.import_from(path.parent)
        return pickles.load_skops(raw, trusted)
    if suffix in (".pt", ".pth", ".keras", ".h5", ".safetensors"):
        raise InputError(f"{path.name} holds a neural network, which needs its own code to run. {_WRAP_IT}", key=key)
    if start.startswith(b"version https://git-lfs"):
        raise InputError(f"{path.name} is only a Git LFS pointer. Run: git lfs pull", key=key)
    promises_no_code = suffix == ".skops" or any(suffix in adapter.suffixes for adapter in adapters())
    if not promises_no_code and (raw.startswith(_PICKLE_STARTS) or suffix in _PICKLE_SUFFIXES):
        pickles.import_from(path.parent)
        model = pickles.load_pickle(raw)
        adapter_for(model).note_origin(model, raw)
        return model
    if raw.startswith(b"\x80"):
        problem = f"{path.name} is a pickle, which can run code, though its name says otherwise."
        raise InputError(f"{problem} If you trust it, rename it to end in .pkl.", key=key)
    formats = ", ".join(
        ["joblib", "pickle", "skops", *(adapter.file_format for adapter in adapters() if adapter.file_format)]
    )
    raise InputError(f"{path.name} is not a model in a known format ({formats} or MLflow).", key=key)
