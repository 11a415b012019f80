"""A text file's content as UTF-8, whatever it was packed and encoded in."""

import bz2
import codecs
import gzip
import io
import logging
import lzma
import re
import zipfile
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from reportgen.errors import InputError
from reportgen.inputs.files.limits import MAX_TEXT_BYTES
from reportgen.inputs.files.paths import read_bytes

log = logging.getLogger(__name__)

_REMEDY = "Save it as UTF-8, or name its encoding, such as cp1251."
_CHUNK_BYTES = 1 << 20


def read_text(path: Path, encoding: str | None, *, key: str) -> tuple[bytes, str]:
    """A file's text as UTF-8 bytes, and the encoding that it was read in: the one given, or else a guess."""
    import chardet

    with _unpacked(path, key) as file:
        raw = file.read(MAX_TEXT_BYTES + 1)
    if len(raw) > MAX_TEXT_BYTES:
        raise InputError(f"{path.name} holds over {MAX_TEXT_BYTES >> 30} GB of text. Save it as Parquet.", key=key)
    era = chardet.EncodingEra.MODERN_WEB
    encoding = (
        encoding or chardet.detect(raw, encoding_era=era, prefer_superset=True, max_bytes=len(raw) + 1)["encoding"]
    )
    if encoding is None:
        raise InputError(f"{path.name} is not text in a common encoding. {_REMEDY}", key="data.encoding")
    text = io.BytesIO()
    try:
        # A chunk at a time, since Python may take four bytes for each character of the whole.
        chunks = codecs.iterdecode(iter(partial(io.BytesIO(raw).read, _CHUNK_BYTES), b""), encoding)
        text.write(next(chunks, "").removeprefix("\ufeff").encode())
        text.writelines(chunk.encode() for chunk in chunks)
    except (LookupError, TypeError, UnicodeError) as error:
        raise InputError(f"{path.name} cannot be read ({error}). {_REMEDY}", key="data.encoding") from None
    return text.getvalue().rstrip(b"\x1a"), encoding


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
            files = [one for one in archive.infolist() if not one.is_dir() and not one.filename.startswith("__MACOSX")]
            if len(files) != 1 or files[0].flag_bits & 1:
                raise InputError(f"{path.name} must hold a single file, with no password. Unpack it first.", key=key)
            return archive.open(files[0])
    if start.startswith(b"\x28\xb5\x2f\xfd"):
        return io.BufferedReader(pa.CompressedInputStream(str(path), "zstd"))
    openers: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
    return next((opener for magic, opener in openers.items() if start.startswith(magic)), open)(path, "rb")
