"""Opening a data file, whatever its format."""

import lzma
import re
import zipfile
import zlib
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import pyarrow as pa

from reportgen.data.files.columnar import open_feather, open_parquet
from reportgen.data.files.delimited import read_delimited
from reportgen.data.files.paths import read_bytes
from reportgen.data.files.records import read_json, read_workbook
from reportgen.data.files.table import Table, fold_name
from reportgen.data.files.text import announce_guess, read_text
from reportgen.data.spec import DataSpec
from reportgen.errors import InputError
from reportgen.results.digests import file_hash

_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_DAMAGED = (
    OSError,
    EOFError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    NotImplementedError,
    ParseError,
    pa.ArrowException,
)


def open_table(path: Path, spec: DataSpec, wanted: Iterable[str], *, key: str) -> Table:
    """The format is told by the content. `wanted` are the names to know the header by."""
    try:
        return _open(path, spec, {fold_name(name) for name in wanted}, key)
    except _DAMAGED as error:
        raise InputError(f"{path.name} cannot be read ({error!s:.200}). Check that it is whole.", key=key) from error


def _open(path: Path, spec: DataSpec, wanted: set[str], key: str) -> Table:
    start = b"" if path.is_dir() else read_bytes(path, 8, key=key)
    if path.is_dir() or start.startswith(b"PAR1"):
        return open_parquet(path, key=key)
    details: dict[str, Any] = {"key": key, "file": path.name, "sha256": partial(file_hash, path)}
    if start.startswith((b"ARROW1", b"FEA1")):
        return open_feather(path, **details)
    if start.startswith(_OLD_EXCEL) or (start.startswith(b"PK\x03\x04") and _is_workbook(path)):
        return read_workbook(path, spec, wanted, **details)
    if path.suffix.lower() in (".pkl", ".pickle", ".joblib", ".npy", ".npz"):
        formats = "CSV, Excel, Parquet, Feather or JSON Lines"
        raise InputError(f"{path.name} is not a table in a known format. Save it as {formats}.", key=key)
    text, encoding = read_text(path, spec.encoding, key=key)
    if spec.encoding:
        details["guessed_encoding"] = None
    else:
        details["guessed_encoding"] = announce_guess(text, encoding, path)
    if re.match(rb'\s*(\[\s*)?\{\s*"', text) or path.suffix.lower() in (".json", ".jsonl", ".ndjson"):
        return read_json(text.decode(), spec, **details)
    return read_delimited(text, lambda: read_text(path, encoding, key=key)[0], spec, wanted, **details)


def _is_workbook(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        return not {"[Content_Types].xml", "content.xml"}.isdisjoint(archive.namelist())
