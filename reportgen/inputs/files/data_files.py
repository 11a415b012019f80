"""Opening a data file, whatever its format."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from reportgen.digests import file_hash
from reportgen.errors import InputError
from reportgen.inputs.files.columnar import open_feather, open_parquet
from reportgen.inputs.files.delimited import decode, read_delimited
from reportgen.inputs.files.limits import MAX_TEXT_BYTES
from reportgen.inputs.files.paths import read_bytes
from reportgen.inputs.files.records import read_json, read_workbook
from reportgen.inputs.files.table import Table, fold_name
from reportgen.inputs.specs import DataSpec

_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_DAMAGED = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, NotImplementedError, pa.ArrowException)


def open_table(path: Path, spec: DataSpec, wanted: Iterable[str], *, key: str) -> Table:
    """The format is told by the content. `wanted` are the names to know the header by."""
    try:
        return _open(path, spec, {fold_name(name) for name in wanted}, key)
    except _DAMAGED as error:
        raise InputError(f"{path.name} cannot be read ({error!s:.200}). Check that it is whole.", key=key) from error


def _open(path: Path, spec: DataSpec, wanted: set[str], key: str) -> Table:
    if path.is_dir() or (start := read_bytes(path, 8, key=key)).startswith(b"PAR1"):
        return open_parquet(path, key=key)
    details: dict[str, Any] = {"key": key, "file": path.name, "sha256": partial(file_hash, path)}
    if start.startswith((b"ARROW1", b"FEA1")):
        return open_feather(path, **details)
    if start.startswith(_OLD_EXCEL) or (start.startswith(b"PK\x03\x04") and _is_workbook(path)):
        return read_workbook(path, spec, wanted, **details)
    if path.suffix.lower() in (".pkl", ".pickle", ".joblib", ".npy", ".npz"):
        formats = "CSV, Excel, Parquet, Feather or JSON Lines"
        raise InputError(f"{path.name} is not a table in a known format. Save it as {formats}.", key=key)
    with _unpacked(path, start, key) as file:
        raw = file.read(MAX_TEXT_BYTES + 1)
    if len(raw) > MAX_TEXT_BYTES:
        raise InputError(f"{path.name} holds over {MAX_TEXT_BYTES >> 30} GB of text. Save it as Parquet.", key=key)
    text, details["guessed_encoding"] = decode(raw, path, spec)
    if re.match(r'\s*(\[\s*)?\{\s*"', text) or path.suffix.lower() in (".json", ".jsonl", ".ndjson"):
        return read_json(text, spec, **details)
    return read_delimited(text, spec, wanted, **details)


def _is_workbook(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        return not {"[Content_Types].xml", "content.xml"}.isdisjoint(archive.namelist())


def _unpacked(path: Path, start: bytes, key: str) -> Any:
    if start.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(path) as archive:
            files = [one for one in archive.infolist() if not one.is_dir() and not one.filename.startswith("__MACOSX")]
            if len(files) != 1 or files[0].flag_bits & 1:
                raise InputError(f"{path.name} must hold a single file, with no password. Unpack it first.", key=key)
            return archive.open(files[0])
    if start.startswith(b"\x28\xb5\x2f\xfd"):
        return io.BufferedReader(pa.CompressedInputStream(str(path), "zstd"))
    openers: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
    return next((opener for magic, opener in openers.items() if start.startswith(magic)), open)(path, "rb")
