"""Whether a report's folder, model and data are as they were. This detects changes, and is no signature."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from reportgen.data.files.columnar import open_parquet
from reportgen.data.files.paths import read_bytes
from reportgen.errors import InputError
from reportgen.models.model_files import fingerprint
from reportgen.models.model_files.functions import function_in
from reportgen.models.model_files.hashes import hash_of, whole_hash
from reportgen.outputs.folder import MANIFEST, is_inside, manifest
from reportgen.results.digests import file_hash
from reportgen.results.record import Record
from reportgen.results.storage import read
from reportgen.results.subject import ModelInfo


class Check(NamedTuple):
    name: str
    problem: str | None


def check_files(folder: Path) -> Iterator[Check]:
    if not (hashes := manifest(folder)):
        raise InputError(f"{folder} has no {MANIFEST} that can be read. Name a folder that a run wrote.")
    for name, digest in hashes.items():
        if not is_inside(folder, name) or not (folder / name).is_file():
            yield Check(name, "is missing")
        else:
            yield Check(name, None if file_hash(folder / name) == digest else "has changed")


def unlisted(folder: Path) -> list[str]:
    """Files that the manifest says nothing of."""
    names = {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}
    return sorted(names - {MANIFEST, *manifest(folder)})


def check_inputs(folder: Path, model: Path | None, files: Sequence[Path], data: Mapping[str, Path]) -> Iterator[Check]:
    """`files` are those that the model loads, and `data` is files by role. They are hashed, and no model is loaded."""
    record = read(folder, Record)
    if model or files:
        yield from _check_model(record.model, model, files)
    for role, path in data.items():
        # Cross-validation tests on the training data.
        info = record.data.get("test" if record.evaluation.folds and role == "train" else role)
        yield _compared(f"the {role} data", info.sha256 if info and info.file else None, _data_hash(path))


def _check_model(info: ModelInfo | None, model: Path | None, files: Sequence[Path]) -> Iterator[Check]:
    """The checks of a model and its files, which are looked for among those given, and then beside it."""
    found = {}
    recorded = info.files if info else {}
    for name, digest in recorded.items():
        places = [path for path in files if path.resolve().as_posix().endswith(f"/{name}")]
        places += [path for path in files if path.name == Path(name).name]
        # A report is never trusted to name a file outside the model's folder.
        if model and is_inside(model.parent, name):
            places.append(model.parent / name)
        found[name] = next(filter(None, map(hash_of, places)), "")
        problem = "has changed" if found[name] else "was not found; give its path in --files"
        yield Check(f"the model's {name}", None if found[name] == digest else problem)
    own_hash = fingerprint(model, key="--model")[1] if model else None
    # Reports of formats 1 and 2 name no function, and have the hash of its module.
    function = function_in(model) if model and info and info.function else None
    yield _compared("the model", info.sha256 if info else None, whole_hash(own_hash, function, found))


def _data_hash(path: Path) -> str:
    if path.is_dir():
        return open_parquet(path, key="").sha256()
    read_bytes(path, 1, key="")
    return file_hash(path)


def _compared(name: str, reported: str | None, found: str | None) -> Check:
    if not reported:
        return Check(name, "cannot be checked: the report was not made from a file of it")
    return Check(name, None if found == reported else "is not the one reported on")
