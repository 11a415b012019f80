"""SHA-256 of files, folders and tables."""

import hashlib
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def folder_hash(folder: Path, files: Iterable[Path]) -> str:
    """The hash of the listing that `sha256sum` prints for the files, sorted by their paths within the folder."""
    names = sorted(file.relative_to(folder).as_posix() for file in files)
    with ThreadPoolExecutor() as threads:
        hashes = list(threads.map(file_hash, [folder / name for name in names]))
    listing = "".join(f"{digest}  {name}\n" for digest, name in zip(hashes, names, strict=True))
    return hashlib.sha256(listing.encode()).hexdigest()


def content_hash(columns: Sequence[pd.Series]) -> str:
    """The hash of names and values, whatever the index and the order of the columns."""
    digest = hashlib.sha256()
    for column in sorted(columns, key=lambda column: str(column.name)):
        digest.update(repr(str(column.name)).encode())
        digest.update(_cell_hashes(column).astype("<u8").tobytes())
    return digest.hexdigest()


def _cell_hashes(column: pd.Series) -> np.ndarray:
    if column.dtype != object:
        return pd.util.hash_pandas_object(column, index=False).to_numpy()
    return pd.util.hash_array(np.array(list(map(repr, column.tolist())), object))
