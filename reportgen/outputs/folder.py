"""Replacing the report in a folder so that a failure leaves the earlier one whole."""

import json
import os
import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from filelock import FileLock

from reportgen.digests import file_hash
from reportgen.errors import InputError, OutputError

MANIFEST = "manifest.json"
_ASIDE = ".reportgen-writing-"


def replace_report(folder: Path, files: dict[str, bytes], *, lead: str = "report.json") -> list[Path]:
    """Write the files, and a manifest of their SHA-256 hashes.

    All are written aside first, so only renames touch the report. Files that an earlier run
    listed stay if the `lead` file is unchanged, and otherwise go: they would speak of other results.
    """
    hashes = {name: sha256(content).hexdigest() for name, content in files.items()}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with _lock(folder), TemporaryDirectory(prefix=_ASIDE, dir=folder) as aside:
            # What a killed run left behind. Under the lock, no other run is writing.
            for stale in folder.glob(f"{_ASIDE}*"):
                if stale.name != Path(aside).name:
                    shutil.rmtree(stale, ignore_errors=True)
            earlier = listed(folder)
            same_results = earlier.get(lead) == hashes[lead]
            listing = dict(sorted(((earlier if same_results else {}) | hashes).items()))
            contents = {lead: files[lead], MANIFEST: json.dumps({"sha256": listing}, indent=2).encode() + b"\n"} | files
            for place, (name, content) in enumerate(contents.items()):
                _check_replaceable(folder / name)
                _write(Path(aside, str(place)), content)
            with _uninterrupted():
                # In this order, a kill at any point leaves the files of one run alone, its lead among them.
                for name in earlier.keys() - listing.keys():
                    _remove_if_unchanged(folder / name, earlier[name])
                for name in () if same_results else contents.keys() - {lead}:
                    (folder / name).unlink(missing_ok=True)
                for place, name in enumerate(contents):
                    Path(aside, str(place)).replace(folder / name)
    except OSError as error:
        raise OutputError(f"cannot write to {folder}: {error.strerror}. Any earlier report is as it was.") from None
    return [folder / name for name in files]


def manifest(folder: Path) -> dict[str, str]:
    """The hash of each file in a folder's manifest; none if there is no manifest that can be read."""
    try:
        return {
            str(name): digest for name, digest in dict(json.loads((folder / MANIFEST).read_bytes())["sha256"]).items()
        }
    except (OSError, ValueError, KeyError, TypeError):
        return {}


def is_inside(folder: Path, name: str) -> bool:
    """Also wherever the folder is copied to, which a name that goes out and back in would not be."""
    if "\0" in name or Path(name).is_absolute() or ".." in Path(name).parts:
        return False
    return (folder / name).resolve().is_relative_to(folder.resolve())


def listed(folder: Path) -> dict[str, str]:
    """The manifest's files that may be read or removed."""
    return {name: digest for name, digest in manifest(folder).items() if is_inside(folder, name)}


def check_manifest_is_ours(folder: Path) -> None:
    if (folder / MANIFEST).exists() and not manifest(folder) and not (folder / "report.json").exists():
        raise InputError(f"{folder} holds a {MANIFEST} of something else. Name another folder.", key="output.dir")


def check_holds_no_report(folder: Path) -> None:
    """Before a comparison or a site takes over a folder's manifest."""
    if (folder / "report.json").exists():
        raise InputError(f"{folder} holds a report, which would be replaced. Name another folder with --out.")


def is_edited(path: Path) -> bool:
    """Whether a file is there that no run wrote as it stands, such as a PDF that has since been signed."""
    return path.is_file() and listed(path.parent).get(path.name) != file_hash(path)


def _lock(folder: Path) -> FileLock:
    """Kept out of the folder, which gets published as it is."""
    name = sha256(os.fsencode(folder.resolve())).hexdigest()[:24]
    return FileLock(Path(gettempdir(), f"reportgen-{name}.lock"), mode=0o666)


def _check_replaceable(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists():
        # Fails for a folder, and on Windows for a PDF that is open in a viewer.
        path.open("ab").close()


def _write(path: Path, content: bytes) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _remove_if_unchanged(path: Path, digest: str) -> None:
    """A file that someone has since edited, or signed, is theirs."""
    with suppress(FileNotFoundError):
        if file_hash(path) == digest:
            path.unlink()


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Holds back Ctrl-C and a polite kill."""
    held: list[int] = []
    signals = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    handlers = {number: signal.signal(number, lambda number, _: held.append(number)) for number in signals}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for caught in held:
            signal.raise_signal(caught)
