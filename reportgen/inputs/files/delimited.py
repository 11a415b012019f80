"""CSV and its relatives. Every cell is read as text, and typed later by what the model expects."""

import csv
import io
import math
import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from reportgen.errors import InputError
from reportgen.inputs.files.limits import MAX_COLUMNS, check_limit
from reportgen.inputs.files.table import Table, fold_name, frame_table
from reportgen.inputs.specs import DataSpec

HEADER_ROWS = 50
"""How far down a header is looked for."""
_DELIMITERS = ",;\t|"
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "gb18030"]
_BLOCK_BYTES = 1 << 24


def decode(raw: bytes, path: Path, spec: DataSpec) -> tuple[str, str | None]:
    """A file's text, and its encoding where that is a guess."""
    from charset_normalizer import from_bytes

    remedy = "Save it as UTF-8, or name its encoding, such as cp1251."
    if spec.encoding:
        try:
            return raw.decode(spec.encoding).removeprefix("\ufeff"), None
        except (LookupError, UnicodeError) as error:
            raise InputError(f"{path.name} cannot be read ({error}). {remedy}", key="data.encoding") from None
    # No threshold: a table of codes and symbols is still text, however unlike prose it is.
    match = from_bytes(raw, cp_isolation=_ENCODINGS, threshold=math.inf).best()
    if match is None:
        raise InputError(f"{path.name} is not text in a common encoding. {remedy}", key="data.encoding")
    return str(match), None if match.encoding.startswith(("utf", "ascii")) else match.encoding


def header_score(cells: Sequence[Any], wanted: Collection[str]) -> tuple[int, int]:
    """How much a row looks like the header: the wanted names in it, and then its filled cells."""
    names = [fold_name(cell) for cell in cells if cell != ""]
    return len(set(wanted).intersection(names)), len(names)


def find_header(rows: Iterable[Sequence[Any]], wanted: Collection[str]) -> tuple[tuple[int, int], int]:
    """The best score among the first rows, and the place of the first row that has it."""
    scores = [header_score(row, wanted) for row in islice(rows, HEADER_ROWS)] or [(0, 0)]
    best = max(scores)
    if not best[0]:
        # With no name to go by, the first row of any width is the likeliest header.
        best = next((score for score in scores if 2 * score[1] > best[1]), best)
    return best, scores.index(best)


def read_delimited(text: str, spec: DataSpec, wanted: Collection[str], **details: Any) -> Table:
    name = details["file"]
    text = text.rstrip("\x1a")
    found = {mark: find_header(_reader(text, mark), wanted) for mark in spec.delimiter or _DELIMITERS}
    delimiter = max(found, key=lambda mark: found[mark][0])
    reader = _reader(text, delimiter)
    header: list[str] = next(islice(reader, found[delimiter][1], None), [])
    if not header:
        raise InputError(f"{name} is empty.", key=details["key"])
    check_limit(len(header), MAX_COLUMNS, f"columns in {name}", key=details["key"])
    above = reader.line_num
    body = text[sum(len(line) for line in islice(_lines(text), above)) :]

    def records() -> Iterator[tuple[int, list[str]]]:
        rows, line = _reader(body, delimiter), above + 1
        for row in rows:
            if any(cell.strip() for cell in row):
                yield line, row
            line = above + rows.line_num + 1

    # A quote that is never closed would swallow every later row into one cell.
    if body.count('"') % 2 and deque(_reader(f"{body}\nend", delimiter), maxlen=1)[0] != ["end"]:
        line = deque(records(), maxlen=1)[0][0]
        raise InputError(f"{name}, line {line:,}: a quote is opened and never closed.", key=details["key"])
    frame = _read_regular(body, delimiter, len(header))
    if frame is None:
        frame = pd.DataFrame([_fit(row, header, line, name, details["key"]) for line, row in records()], dtype=str)
    return frame_table(
        frame.reindex(columns=range(len(header))).set_axis(header, axis=1),
        spelled=True,
        decimal="." if delimiter == "," else None,
        locate=lambda position: f"line {next(islice(records(), position, None))[0]:,}",
        **details,
    )


def _lines(text: str) -> Iterator[str]:
    return (match[0] for match in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text))


def _reader(text: str, delimiter: str) -> Any:
    csv.field_size_limit(2**31 - 1)
    return csv.reader(_lines(text), delimiter=delimiter, skipinitialspace=_pads_quotes(text, delimiter))


def _pads_quotes(text: str, delimiter: str) -> bool:
    """Whether quoted cells follow a space, as in `1, "a, b"`."""
    return re.search(rf'(?m)^[^"\n]*{re.escape(delimiter)} +"', text[:100_000]) is not None


def _read_regular(body: str, delimiter: str, width: int) -> pd.DataFrame | None:
    """The quick way, for a file whose rows all have the header's width."""
    if _pads_quotes(body, delimiter):
        return None
    names = [str(place) for place in range(width)]
    try:
        frame = pyarrow.csv.read_csv(
            io.BytesIO(body.encode()),
            pyarrow.csv.ReadOptions(column_names=names, block_size=_BLOCK_BYTES, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        ).to_pandas()
    except pa.ArrowInvalid:
        return None
    empty = np.ones(len(frame), bool)
    for name in names:
        if empty.any():
            empty &= (frame[name].str.strip() == "").to_numpy()
    return (frame[~empty] if empty.any() else frame).set_axis(range(width), axis=1)


def _fit(row: list[str], header: list[str], line: int, name: str, key: str) -> list[str]:
    """A row at the header's width. Only empty cells at the end of either may be left over."""
    width = len(header)
    if any(cell.strip() for cell in row[width:] + header[len(row) :]):
        problem = (
            f"{name}, line {line:,}: the header has {width:,} cells, and this line {len(row):,} ({row[0]!r:.40}, …)."
        )
        raise InputError(f"{problem} Correct or remove the line, or set data.delimiter.", key=key)
    return row[:width] + [""] * (width - len(row))
