"""Replacing the report in a folder, so that no one else's file is lost and a failure leaves the earlier one whole."""

import json
import os
import shutil
import signal
import threading
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from filelock import FileLock

from reportgen.errors import InputError, OutputError
from reportgen.results.digests import file_hash

MANIFEST = "manifest.json"
_LEADS = {"report.json": "a report", "comparison.json": "a comparison", "index.html": "a site", "case.json": "a case"}
"""A manifest of ours lists one of these, and the first that it lists says what the folder holds."""
_NOTES = "output", "copy"
"""The document's settings where they are not the run's own, and whether the run itself wrote to another folder."""
_ASIDE = ".reportgen-writing-"
_LOCK = ".reportgen-lock"
_ELSEWHERE = "name another folder with --out or output.dir"


def check_replaceable(
    folder: Path, patterns: Iterable[str], inputs: Iterable[Path] = (), *, lead: str = "report.json"
) -> None:
    """Refuse, before any time is spent, to write files by these names or patterns if something would be lost."""
    if not folder.is_dir():
        return
    try:
        # Another run may be between two renames.
        with _locked(folder):
            names = [name for pattern in patterns for name in _matches(folder, pattern)]
            _check_inputs(folder, [*names, *listed(folder), MANIFEST], inputs)
            _refuse_other_kind(folder, lead)
            _refuse(folder, names)
    except OSError as error:
        raise InputError(f"cannot use {error.filename or folder}: {error.strerror}. Name another folder.") from None


def replace_report(
    folder: Path,
    files: dict[str, bytes],
    *,
    lead: str = "report.json",
    adopted: Collection[str] = (),
    notes: Mapping[str, Any] | None = None,
) -> list[Path]:
    """Write the files and a manifest of their SHA-256 hashes, and return the files' paths.

    All are written aside first, so only renames touch the report. Files that an earlier run
    listed stay if the `lead` file is unchanged, and otherwise go: they would speak of other results.
    `adopted` are files that the caller knows to be reportgen's own, although no manifest lists them.
    `notes` are further entries for the manifest, of those in `_NOTES`.
    """
    hashes = {name: sha256(content).hexdigest() for name, content in files.items()}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with _locked(folder):
            _refuse_other_kind(folder, lead)
            _refuse(folder, (name for name in files if name not in adopted))
            earlier = listed(folder)
            left_by_killed_runs = list(folder.glob(f"{_ASIDE}*"))
            same_results = earlier.get(lead) == hashes[lead] and is_ours(folder, lead)
            if same_results:
                listing = earlier | hashes
                outdated = set()
            else:
                listing = hashes
                outdated = {name for name, _ in _written(folder)} - {lead}
            listing = dict(sorted(listing.items()))
            contents = {lead: files[lead]} | files
            with TemporaryDirectory(prefix=_ASIDE, dir=folder) as aside:
                for place, (name, content) in enumerate(contents.items()):
                    _check_writable(folder / name)
                    _write(Path(aside, str(place)), content)
                entries = {"sha256": listing} | {name: note for name, note in (notes or {}).items() if note}
                _write(Path(aside, MANIFEST), json.dumps(entries, indent=2).encode() + b"\n")
                with _uninterrupted():
                    # In this order, a kill at any point leaves the files of one run alone, its lead among them.
                    for name in _ours(folder, outdated):
                        (folder / name).unlink()
                    for place, name in enumerate(contents):
                        Path(aside, str(place)).replace(folder / name)
                    Path(aside, MANIFEST).replace(folder / MANIFEST)
            for stale in left_by_killed_runs:
                shutil.rmtree(stale, ignore_errors=True)
    except OSError as error:
        raise OutputError(f"cannot write to {folder}: {error.strerror}. Any earlier report is as it was.") from None
    return [folder / name for name in files]


def manifest(folder: Path) -> dict[str, str]:
    """The hash of each file in a folder's manifest; none if there is no manifest that reportgen could have written."""
    try:
        content = json.loads((folder / MANIFEST).read_bytes())
        hashes = {str(name): str(digest) for name, digest in content["sha256"].items()}
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return {}
    if content.keys() <= {"sha256", *_NOTES} and hashes.keys() & _LEADS:
        return hashes
    return {}


def noted_output(folder: Path) -> dict[str, Any]:
    """The `output:` settings in a folder's manifest, which has them only if they are not the run's own."""
    noted = _note(folder, "output")
    return noted if isinstance(noted, dict) else {}


def is_copy(folder: Path) -> bool:
    """Whether the folder's report was rendered into it from somewhere else."""
    return _note(folder, "copy") is True


def _note(folder: Path, name: str) -> Any:
    if not manifest(folder):
        return None
    return json.loads((folder / MANIFEST).read_bytes()).get(name)


def is_inside(folder: Path, name: str) -> bool:
    """Also wherever the folder is copied to, which a name that goes out and back in would not be."""
    if "\0" in name or Path(name).is_absolute() or ".." in Path(name).parts:
        return False
    return (folder / name).resolve().is_relative_to(folder.resolve())


def listed(folder: Path) -> dict[str, str]:
    """The manifest's files that may be read or removed."""
    return {name: digest for name, digest in manifest(folder).items() if is_inside(folder, name)}


def is_ours(folder: Path, name: str) -> bool:
    """Whether reportgen wrote this file as it stands."""
    return bool(_ours(folder, [name]))


def held_by(folder: Path) -> str | None:
    """The lead file of what a folder holds, such as report.json for a report; None if it holds nothing of ours."""
    names = listed(folder)
    if any((folder / name).exists() for name in names):
        return next((name for name in _LEADS if name in names), None)
    if not (folder / "report.json").exists():
        return None
    return "report.json"


def _refuse_other_kind(folder: Path, lead: str) -> None:
    """A folder has one manifest, so writing a report over a site, say, would remove all the site's files."""
    held = held_by(folder)
    if held is not None and held != lead:
        raise InputError(f"{folder} holds {_LEADS[held]}, which would be lost. Move it away, or {_ELSEWHERE}.")


def _written(folder: Path) -> set[tuple[str, str]]:
    """The name and hash of each file that was written here, also by a run that was killed before its manifest."""
    entries = (entry for place in (folder, *folder.glob(f"{_ASIDE}*")) for entry in manifest(place).items())
    return {(name, digest) for name, digest in entries if is_inside(folder, name)}


def _ours(folder: Path, names: Iterable[str]) -> set[str]:
    written = _written(folder)
    files = (name for name in names if (folder / name).is_file() and not _link(folder, name))
    return {name for name in files if (name, file_hash(folder / name)) in written}


def _steps(folder: Path, name: str) -> list[Path]:
    """The file, and the folders between it and `folder`."""
    return [folder / step for step in (Path(name), *Path(name).parents[:-1])]


def _link(folder: Path, name: str) -> Path | None:
    return next(filter(Path.is_symlink, _steps(folder, name)), None)


def _matches(folder: Path, pattern: str) -> list[str]:
    """The pattern itself is among them, so that the folders on its way are checked."""
    return [pattern, *(path.relative_to(folder).as_posix() for path in sorted(folder.glob(pattern)))]


def _obstacles(folder: Path, names: Iterable[str]) -> Iterator[str]:
    """A clause about each thing that is in the way of these files."""
    names = list(dict.fromkeys([*names, MANIFEST]))
    known = listed(folder)
    ours = _ours(folder, names) | ({MANIFEST} if manifest(folder) else set())
    for name in names:
        path, *parents = _steps(folder, name)
        if link := _link(folder, name):
            yield f"{link} is a symbolic link"
        elif files := [parent for parent in parents if parent.exists() and not parent.is_dir()]:
            yield f"{files[0]} is a file, where a folder is needed"
        elif path.exists() and name not in ours:
            if name in known:
                yield f"{path} has changed since reportgen wrote it"
            else:
                yield f"{path} is not reportgen's own"


def _refuse(folder: Path, names: Iterable[str]) -> None:
    if found := list(dict.fromkeys(_obstacles(folder, names))):
        more = f"; and {len(found) - 3} more" if len(found) > 3 else ""
        them = "it" if len(found) == 1 else "them"
        raise InputError(f"{'; '.join(found[:3])}{more}. Nothing was replaced. Move {them} away, or {_ELSEWHERE}.")


def _check_inputs(folder: Path, names: list[str], inputs: Iterable[Path]) -> None:
    files = [folder / name for name in names if (folder / name).is_file()]
    for path in filter(Path.is_file, inputs):
        if any(map(path.samefile, files)):
            problem = f"{path} is an input, and writing to {folder} would replace or remove it"
            raise InputError(f"{problem}. Use a copy that is kept elsewhere, or {_ELSEWHERE}.")


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The lock's file goes with the lock, since the folder gets published as it is."""
    path = folder / _LOCK
    opened = list[int]()
    while True:
        with FileLock(path, mode=0o666, on_acquired=opened.append):
            # A lock on a file that its last holder has removed keeps no one out.
            if os.fstat(opened[-1]).st_nlink:
                try:
                    yield
                finally:
                    # Windows refuses, and there FileLock removes it.
                    with suppress(OSError):
                        path.unlink()
                return


def _check_writable(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists():
        # Fails on Windows for a PDF that is open in a viewer.
        path.open("ab").close()


def _write(path: Path, content: bytes) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Holds back Ctrl-C and a polite kill."""
    held: list[int] = []
    is_main_thread = threading.current_thread() is threading.main_thread()
    signals = [signal.SIGINT, signal.SIGTERM] if is_main_thread else []
    handlers = {number: signal.signal(number, lambda number, _: held.append(number)) for number in signals}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for caught in held:
            signal.raise_signal(caught)
