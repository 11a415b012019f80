"""Numbers and truth values, as people and spreadsheets spell them."""

import re
import unicodedata
from contextlib import suppress
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.data.files.table import Table, fold

MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "null", "none", "<na>", "nat", "#n/a", "\\n", "-", "–", "—", "?", "."}
)
_BLANKS = pa.array(["", "NA", "N/A", "NULL", "null", "None", "?"], pa.large_string())
"""The commonest spellings of `MISSING`."""
TRUTH = {"true": True, "false": False}
_SIGNS = re.escape("".join(sign for sign in map(chr, range(0x10000)) if unicodedata.category(sign) == "Sc"))
_CURRENCY = re.compile(
    rf"^([\s(+−-]*)(?:[A-Z]{{0,2}}[{_SIGNS}]|(?:Rs|kr|CHF)[.\s])\s*|\s*(?:[{_SIGNS}元円]|zł|Kč|\s(?:kr\.?|CHF))(?=[\s)]*$)"
)
_EVIDENCE_ROWS = 1_000
_MOST_CODES = 1_000


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    mark = re.escape(decimal)
    group = f"[{thousands} '’]"
    whole = rf"[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}}|\d+"
    return re.compile(rf"[+-]?(?:(?:(?:{whole})(?:{mark}\d*)?|{mark}\d+)(?:e[+-]?\d+)?|inf|infinity)", re.ASCII)


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def spelled_number(text: str, decimal: str) -> float | None:
    """The number that text spells with this decimal mark: NaN for a missing one, None if it is no number."""
    bare = _CURRENCY.sub(r"\1", text, count=1)
    is_money = bare != text
    text = fold(bare).replace("−", "-")
    if text in MISSING:
        # Accounts write zero as "$ -".
        if not is_money:
            return np.nan
        return 0.0 if text == "-" else None
    if is_percentage := text.endswith(("%", "%)")):
        text = re.sub(r" ?%(\)?)$", r"\1", text)
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1].strip()
    if not _PATTERNS[decimal].fullmatch(text):
        return None
    digits = re.sub(rf"[^\w+\-{decimal}]", "", text).replace(",", ".")
    # Moving the point gives the float nearest to 0.203, which dividing by 100 may miss.
    return float(Decimal(digits).scaleb(-2) if is_percentage else digits)


def is_word(cell: object) -> bool:
    """Whether a cell is text that spells neither a number, nor a truth value, nor a missing one."""
    return (
        isinstance(cell, str) and fold(cell) not in TRUTH and all(spelled_number(cell, mark) is None for mark in ".,")
    )


def has_percentages(cells: pd.Series) -> bool:
    """Whether any cell of text has a percent sign."""
    text = pa.chunked_array(pa.array(cells, pa.large_string(), from_pandas=True))
    # Searching the bytes is many times quicker than searching each cell; a slice's buffer may hold other cells too.
    content = (chunk.buffers()[2].to_pybytes() for chunk in text.chunks)
    return any(b"%" in chunk or "％".encode() in chunk for chunk in content) and bool(cells.str.contains("[%％]").any())


def are_codes(cells: pd.Series) -> bool:
    """Whether text holds codes that would merge as numbers, as `1.1` and `1.10` do."""
    if len(cells.head(5 * _MOST_CODES).unique()) > _MOST_CODES:
        return False
    spellings = {text.strip() for text in cells.dropna().unique()}
    if len(spellings) > min(_MOST_CODES, max(len(cells) // 2, 20)):
        return False
    return any(ends_in_zero(text) and text[0] != "0" and text[:-1] in spellings for text in spellings)


def ends_in_zero(text: object) -> bool:
    """Whether text has a last zero that a number would lose and a code would not, as `1.10` has."""
    return isinstance(text, str) and re.fullmatch(r"\s*\d+\.\d*[1-9]0+\s*", text) is not None


def read_numbers(cells: pd.Series, table: Table, *, decimal: str | None, key: str = "") -> pd.Series:
    """A column of text as integers, floats or truth values; an error names the first cell that is none."""
    numbers = try_numbers(cells, table, decimal=decimal)
    if numbers is not None:
        return numbers
    spellings = cells.dropna().unique()
    mark = decimal or _file_decimal(table) or "."
    wrong = [text for text in spellings if spelled_number(text, mark) is None]
    remedy = "Correct it, or empty the cell if the value is missing."
    if spelled_number(wrong[0], "," if mark == "." else ".") is not None:
        remedy = f"The decimal mark is taken to be {mark!r}; use one mark throughout, and name it in data.decimal."
    raise table.fault(cells, cells.isin(wrong), f"is not a number. {remedy}", key=key)


def try_numbers(cells: pd.Series, table: Table, *, decimal: str | None) -> pd.Series | None:
    """A column of text as integers, floats or truth values, or None if it holds anything else."""
    mark = "," if decimal != "." and _shows_mark(cells, ",") else "."
    plain = _plain_numbers(cells, mark)
    if plain is not None and (plain.dtype.kind == "i" or mark == "," or (decimal != "," and _shows_mark(cells, "."))):
        return plain
    codes, distinct = pd.factorize(cells)
    spellings = distinct.tolist()
    if all(fold(text) in TRUTH or fold(text) in MISSING for text in spellings):
        values = np.array([TRUTH.get(fold(text), np.nan) for text in spellings] + [np.nan])[codes]
        return pd.Series(values if np.isnan(values).any() else values.astype(bool), cells.index, name=cells.name)
    tried = {mark: _reading(spellings, mark) for mark in decimal or ".,"}
    readings = {mark: reading for mark, reading in tried.items() if reading is not None}
    if not readings:
        return None
    mark = next(iter(readings))
    if len(readings) == 2 and not np.array_equal(readings["."], readings[","], equal_nan=True):
        settled = _file_decimal(table) or table.decimal
        if not settled:
            unclear = np.abs(readings["."] - readings[","]) > 0
            problem = "could hold a decimal mark or a thousands separator. Set data.decimal to '.' or ','."
            raise table.fault(cells, np.append(unclear, False)[codes], problem, key="data.decimal")
        mark = settled
    values = np.append(readings[mark], np.nan)[codes]
    has_fractions = any(mark in text or "%" in text for text in spellings)
    whole = not has_fractions and np.all((np.abs(values) < 2**53) & (values == values.round()))
    return pd.Series(values.astype(np.int64) if whole else values, cells.index, name=cells.name)


def _plain_numbers(cells: pd.Series, mark: str) -> pd.Series | None:
    """The quick way, for numbers as a program writes them with this mark. Arrow reads back every bit of a float."""
    text = pa.chunked_array(pa.array(cells, pa.large_string(), from_pandas=True))
    for kind in (pa.int64(), pa.float64()):
        with suppress(pa.ArrowInvalid):
            _cast(text[:100], kind, mark)  # Arrow goes on to the last cell even after one has failed.
            numbers = np.concatenate([_cast(chunk, kind, mark) for chunk in text.chunks or [text]])
            return pd.Series(numbers, cells.index, name=cells.name, copy=False)
    return None


def _cast(text: pa.Array, kind: pa.DataType, mark: str) -> np.ndarray:
    blank = pc.is_in(text, _BLANKS)
    if pc.any(blank).as_py():
        text = pc.if_else(blank, None, text)
    if mark == ",":
        # A point is a thousands separator here, so it must not pass.
        text = pc.replace_substring(pc.replace_substring(text, ".", " "), ",", ".")
    return np.asarray(pc.cast(text, kind))


def _shows_mark(cells: pd.Series, mark: str) -> bool:
    """Whether an early cell has this mark where it cannot be a thousands separator."""
    text = pa.array(cells.array[:_EVIDENCE_ROWS], pa.large_string(), from_pandas=True)
    marked = pc.match_substring_regex(text, rf"\d[{mark}]|[{mark}]\d")
    grouped = pc.match_substring_regex(text, rf"^[+-]?[1-9]\d{{0,2}}[{mark}]\d{{3}}([eE].*)?$")
    return bool(pc.any(pc.and_not(marked, grouped)).as_py())


def _reading(spellings: list[str], decimal: str) -> np.ndarray | None:
    values = []
    for text in spellings:
        if (value := spelled_number(text, decimal)) is None:
            return None
        values.append(value)
    return np.array(values)


def _file_decimal(table: Table) -> str | None:
    """The decimal mark that the table's unambiguous columns agree on."""
    marks: set[str] = set()
    if not table.spelled:
        return None
    for place in range(min(len(table.names), 200)):
        spellings = [text for text in table.read(place).head(_EVIDENCE_ROWS).unique() if isinstance(text, str)]
        fits = [mark for mark in ".," if _reading(spellings, mark) is not None]
        if len(fits) == 1:
            marks.update(fits)
    return marks.pop() if len(marks) == 1 else None
