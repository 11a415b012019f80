"""Finding out, by asking a model that lists no levels, how it spells the categories in a text file.

" Private" and "NA" may be a level, or a stray space and a missing value. A spelling that the model
answers just as it answers nonsense is not one that it knows.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.columns.convert import is_text
from reportgen.data.columns.letter_case import codes_told_apart_by_case
from reportgen.data.columns.numbers import MISSING
from reportgen.data.columns.reading import Features
from reportgen.data.files.table import fold
from reportgen.models.calling import Call
from reportgen.models.checks.probe import attempt, evenly_spaced

_ROWS = 64
_MOST_LEVELS = 300
_NONSENSE = "no such category"


def respell(call: Call | None, tables: Sequence[Features]) -> None:
    """Put the text features of spelled tables into the model's spelling; with no model, only trim them."""
    spelled = [features for features in tables if features.table.spelled]
    if not spelled:
        return
    rows = None
    for name, reader in spelled[0].readers.items():
        if reader.expected.kind not in ("any", "text") or reader.expected.category:
            continue
        cells = spelled[0].columns[name]
        if not is_text(cells):
            continue
        counts = pd.concat([features.columns[name] for features in spelled]).value_counts()
        if call is None:
            changes = {text: text.strip() for text in counts.index if text != text.strip()}
        elif len(counts) <= _MOST_LEVELS:
            if rows is None:
                rows = spelled[0].columns.take(evenly_spaced(len(cells), _ROWS))
            answer = _asker(call, rows, name)
            changes = _changes(answer, counts, may_be_missing=reader.expected.kind == "any")
            for features in spelled:
                features.table.check_encoding(_replaced(features.columns[name], changes), partial(_knows, answer))
            rows = rows.assign(**{name: _replaced(rows[name], changes)})
        else:
            continue
        if not changes:
            continue
        for features in spelled:
            features.columns[name] = _replaced(features.columns[name], changes)


def _replaced(cells: pd.Series, changes: dict[str, Any]) -> pd.Series:
    if not changes:
        return cells
    return cells.mask(cells.isin(list(changes)), cells.map(changes)).astype(cells.dtype)


def _asker(call: Call, rows: pd.DataFrame, name: str) -> Callable[[Any], np.ndarray | None]:
    """Gives the model's answers with every row's feature set to one value, or None where it fails."""

    @cache
    def answer(value: Any) -> np.ndarray | None:
        given = attempt(call, rows.assign(**{name: pd.Series(value, rows.index, rows[name].dtype)}))[0]
        return None if given is None else np.asarray(given)

    return answer


def _knows(answer: Callable[[Any], np.ndarray | None], value: Any) -> bool:
    given = answer(value)
    unknown = answer(_NONSENSE)
    return given is not None and (unknown is None or not np.array_equal(given, unknown))


def _changes(answer: Callable[[Any], np.ndarray | None], rows: pd.Series, *, may_be_missing: bool) -> dict[str, Any]:
    """The model's spelling of each text that differs from it. `rows` counts the texts, the commonest first."""
    known = partial(_knows, answer)
    spellings = rows.index.tolist()
    # A model that singles out `AA` answers `Aa` as it answers nonsense, and means to.
    codes = codes_told_apart_by_case(rows)

    def spelling(text: str) -> Any:
        if known(text):
            return text
        trimmed = text.strip()
        if may_be_missing and fold(text) in MISSING and not known(trimmed) and answer(np.nan) is not None:
            return np.nan
        if trimmed in codes and answer(trimmed) is not None:
            return trimmed
        others = [other.strip() for other in spellings if fold(other) == fold(text)]
        cases = (trimmed.lower(), trimmed.capitalize(), trimmed.title(), trimmed.upper())
        return next((other for other in dict.fromkeys((trimmed, *others, *cases)) if known(other)), trimmed)

    folded = Counter(map(fold, spellings))
    doubtful = [text for text in spellings if text != text.strip() or fold(text) in MISSING or folded[fold(text)] > 1]
    if any(spelling(text) != text for text in spellings[:2]):
        doubtful = spellings
    return {text: new for text in doubtful if (new := spelling(text)) != text}
