"""A text file's content as UTF-8, whatever it was packed and encoded in."""

import bz2
import codecs
import gzip
import io
import logging
import lzma
import math
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from reportgen.data.files.limits import MAX_TEXT_BYTES
from reportgen.data.files.paths import read_bytes
from reportgen.errors import InputError

log = logging.getLogger(__name__)

_REMEDY = "Save it as UTF-8, or name its encoding, such as cp1251."
_CHUNK_BYTES = 1 << 20
_STEP_BYTES = 1 << 12
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "gb18030"]
"""A table has too few words to tell more apart: with further choices, these are themselves guessed wrongly."""


def read_text(path: Path, encoding: str | None, *, key: str) -> tuple[bytes, str]:
    """A file's text as UTF-8 bytes, and the encoding that it was read in: the one given, or else a guess."""
    encoding = encoding or _guess(path, key)
    text = io.BytesIO()
    try:
        chunks = codecs.iterdecode(_chunks(path, key), encoding)
        text.write(next(chunks, "").removeprefix("\ufeff").encode())
        text.writelines(chunk.encode() for chunk in chunks)
    except (LookupError, TypeError, UnicodeError) as error:
        raise InputError(f"{path.name} cannot be read ({error}). {_REMEDY}", key="data.encoding") from None
    return text.getvalue().rstrip(b"\x1a"), encoding


def _guess(path: Path, key: str) -> str:
    """The encoding of the file's first chunk together with the first that goes beyond ASCII."""
    from charset_normalizer import from_bytes

    chunks = _chunks(path, key)
    sample = next(chunks, b"")
    if sample.isascii():
        sample += next((chunk for chunk in chunks if not chunk.isascii()), b"")
    # No threshold: a table of codes and symbols is still text, however unlike prose it is.
    matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    if not matches:
        raise InputError(f"{path.name} is not text in a common encoding. {_REMEDY}", key="data.encoding")
    # Matches are ranked by how like prose they read, which puts Chinese above "Décédé".
    is_utf8 = any("utf_8" in match.could_be_from_charset for match in matches)
    # UTF-16 can be valid UTF-8 too, but has a zero byte on every line.
    if is_utf8 and sample.count(0) <= sample.count(b"\n") / 2:
        return "utf_8"
    return matches[0].encoding


def _chunks(path: Path, key: str) -> Iterator[bytes]:
    """The file's unpacked bytes, in parts that end between two characters."""
    with _unpacked(path, key) as file:
        size = 0
        while chunk := file.read(_CHUNK_BYTES):
            while not chunk[-2:].isascii() and len(chunk) < 2 * _CHUNK_BYTES and (more := file.read(_STEP_BYTES)):
                chunk += more
            size += len(chunk)
            if size > MAX_TEXT_BYTES:
                problem = f"{path.name} holds over {MAX_TEXT_BYTES >> 30} GB of text. Save it as Parquet."
                raise InputError(problem, key=key)
            yield chunk


def announce_guess(text: bytes, encoding: str, path: Path) -> str | None:
    """The detected encoding if it may be wrong, which is logged with a word to judge it by; else None."""
    if encoding.lower().startswith("utf") or text.isascii():
        return None
    word = re.search(rb"[\x80-\xff][\w\x80-\xff]{0,40}", text)
    assert word is not None
    before = re.split(rb"\W", text[max(word.start() - 20, 0) : word.start()])[-1]
    example = (before + word[0]).decode(errors="ignore")
    log.warning(
        "%s was read as %s, which gives %r. If that is garbled, set data.encoding.", path.name, encoding, example
    )
    return encoding


def _unpacked(path: Path, key: str) -> Any:
    start = read_bytes(path, 8, key=key)
    if start.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(path) as archive:
            files = [
                member
                for member in archive.infolist()
                if not member.is_dir() and not member.filename.startswith("__MACOSX")
            ]
            if len(files) != 1 or files[0].flag_bits & 1:
                raise InputError(f"{path.name} must hold a single file, with no password. Unpack it first.", key=key)
            return archive.open(files[0])
    if start.startswith(b"\x28\xb5\x2f\xfd"):
        return io.BufferedReader(pa.CompressedInputStream(str(path), "zstd"))
    openers: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
    return next((opener for magic, opener in openers.items() if start.startswith(magic)), open)(path, "rb")
