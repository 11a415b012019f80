"""CSV and its relatives. Every cell is read as text, and typed later by what the model expects."""

import csv
import io
import re
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from reportgen.data.files.limits import MAX_COLUMNS, MAX_TEXT_BYTES, check_limit
from reportgen.data.files.packed import PackedText
from reportgen.data.files.table import Table, fold_name
from reportgen.data.spec import DataSpec
from reportgen.errors import InputError
from reportgen.runtime.borrowing import lend_csv_field_limit

HEADER_ROWS = 50
"""How far down a header is looked for."""
_DELIMITERS = ",;\t|"
_KB = 1024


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


def read_delimited(
    text: bytes, reread: Callable[[], bytes], spec: DataSpec, wanted: Collection[str], **details: Any
) -> Table:
    """The table in UTF-8 text. The text is not kept: `reread` gives it again when an error needs a line's number."""
    name = details["file"]
    key = details["key"]
    found = {mark: find_header(_reader(text, mark), wanted) for mark in spec.delimiter or _DELIMITERS}
    delimiter = max(found, key=lambda mark: found[mark][0])
    reader = _reader(text, delimiter)
    header: list[str] = next(islice(reader, found[delimiter][1], None), [])
    if not header:
        raise InputError(f"{name} is empty.", key=key)
    check_limit(len(header), MAX_COLUMNS, f"columns in {name}", key=key)
    above = reader.line_num
    start = sum(len(line.encode()) for line in islice(_lines(text), above))

    def records(text: bytes) -> Iterator[tuple[int, list[str]]]:
        rows = _reader(text, delimiter, start)
        line = above + 1
        for row in rows:
            if any(cell.strip() for cell in row):
                yield line, row
            line = above + rows.line_num + 1

    # A quote that is never closed would swallow every later row into one cell.
    has_odd_quotes = text.count(b'"', start) % 2 == 1
    if has_odd_quotes and _last(_reader(text, delimiter, start, then=["end"])) != ["end"]:
        line, _ = _last(records(text))
        raise InputError(f"{name}, line {line:,}: a quote is opened and never closed.", key=key)
    schema = pa.schema((str(place), pa.string()) for place in range(len(header)))
    try:
        blocks = _packed(_regular_batches(text, start, delimiter, schema))
    except pa.ArrowInvalid:
        blocks = _packed(_batches((_fit(row, header, line, name, key) for line, row in records(text)), schema))
    return Table(
        header,
        sum(len(block[0].lengths) for block in blocks),
        lambda place: pa.chunked_array([block[place].cells() for block in blocks]).to_pandas(),
        spelled=True,
        decimal="." if delimiter == "," else None,
        locate=lambda position: f"line {next(islice(records(reread()), position, None))[0]:,}",
        **details,
    )


def _last(items: Iterable[Any]) -> Any:
    return deque(items, maxlen=1)[0]


def _packed(batches: Iterable[pa.RecordBatch]) -> list[list[PackedText]]:
    return [[PackedText.of(cells) for cells in batch.columns] for batch in batches if len(batch)]


def _lines(text: bytes, start: int = 0) -> Iterator[str]:
    file = io.BytesIO(text)
    file.seek(start)
    return io.TextIOWrapper(file, "utf-8", newline="")


def _reader(text: bytes, delimiter: str, start: int = 0, then: Iterable[str] = ()) -> Any:
    """The csv module's reader of the text from `start`, and of some lines after it."""
    lend_csv_field_limit(MAX_TEXT_BYTES)
    lines = chain(_lines(text, start), then)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=_pads_quotes(text, delimiter, start))


def _pads_quotes(text: bytes, delimiter: str, start: int) -> bool:
    """Whether quoted cells follow a space, as in `1, "a, b"`."""
    return re.search(rf'(?m)^[^"\n]*{re.escape(delimiter)} +"'.encode(), text[start : start + 100_000]) is not None


def _regular_batches(text: bytes, start: int, delimiter: str, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    """The quick way, which raises ArrowInvalid unless every row has the header's width."""
    if _pads_quotes(text, delimiter, start) or not delimiter.isascii():
        raise pa.ArrowInvalid
    for batch in pyarrow.csv.open_csv(
        pa.BufferReader(pa.py_buffer(text)[start:]),
        pyarrow.csv.ReadOptions(column_names=schema.names, block_size=_block_bytes(schema), use_threads=False),
        pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True),
        pyarrow.csv.ConvertOptions(column_types=schema, check_utf8=False),
    ):
        filled = pa.scalar(False)
        for column in batch.columns:
            filled = pc.or_(filled, pc.not_equal(pc.utf8_trim_whitespace(column), ""))
            if pc.all(filled).as_py():
                yield batch
                break
        else:
            yield batch.filter(filled)


def _block_bytes(schema: pa.Schema) -> int:
    """How much text to split at a time: little, but enough that each column gets a good many cells."""
    return min(max(len(schema) * 8 * _KB, 2048 * _KB), 32_768 * _KB)


def _batches(rows: Iterator[list[str]], schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    while some := list(islice(rows, _block_bytes(schema) // 16 // len(schema))):
        yield pa.record_batch([pa.array(cells, pa.string()) for cells in zip(*some, strict=True)], schema)


def _fit(row: list[str], header: list[str], line: int, name: str, key: str) -> list[str]:
    """A row at the header's width. Only empty cells at the end of either may be left over."""
    width = len(header)
    if any(cell.strip() for cell in row[width:] + header[len(row) :]):
        problem = (
            f"{name}, line {line:,}: the header has {width:,} cells, and this line {len(row):,} ({row[0]!r:.40}, …)."
        )
        raise InputError(f"{problem} Correct or remove the line, or set data.delimiter.", key=key)
    return row[:width] + [""] * (width - len(row))
