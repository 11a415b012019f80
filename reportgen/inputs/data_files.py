"""Opening a data file, whatever its format."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from reportgen.errors import InputError
from reportgen.inputs.delimited import read_delimited
from reportgen.inputs.specs import DataSpec
from reportgen.inputs.table import Table, fold_name


def open_table(path: Path, spec: DataSpec, wanted: Iterable[str], *, key: str) -> Table:
    """`wanted` are the names to know the header by."""
    if not path.is_file():
        raise InputError(f"there is no file {str(path)!r}.", key=key)
    raw = path.read_bytes()
    names = {fold_name(name) for name in wanted}
    return read_delimited(raw, path, spec, names, key=key, file=path.name, sha256=hashlib.sha256(raw).hexdigest)
