"""Predictions for changed rows, each by the model of the fold that left the row out."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from reportgen.engine.base import Change, Engine
from reportgen.stats.bins import rows_by_code


class OutOfFold:
    """`predict` and `vary` as an `Engine` has them, for one set of rows, whose `folds` are given in order."""

    def __init__(self, engines: Mapping[Any, Engine], folds: pd.Series) -> None:
        codes, names = pd.factorize(folds)
        self._parts = [(engines[names[code]], places) for code, places in rows_by_code(codes)]
        self._order = np.concatenate([places for _, places in self._parts]).argsort()

    def predict(self, rows: pd.DataFrame) -> np.ndarray:
        return np.concatenate([engine.predict(rows.iloc[places]) for engine, places in self._parts])[self._order]

    def vary(self, rows: pd.DataFrame, changes: Iterable[Change]) -> Iterator[np.ndarray]:
        changes = list(changes)
        varied = [engine.vary(rows.iloc[places], _for_rows(changes, places)) for engine, places in self._parts]
        return (np.concatenate(answers)[self._order] for answers in zip(*varied, strict=True))


def _for_rows(changes: list[Change], places: np.ndarray) -> Iterator[Change]:
    """The changes for some of the rows. Those that shared their picks still do, so they can share an encoding."""
    own_picks: dict[int, np.ndarray] = {}
    for change in changes:
        if change.picks is None:
            yield change
            continue
        if id(change.picks) not in own_picks:
            own_picks[id(change.picks)] = change.picks[places]
        yield Change(change.values, own_picks[id(change.picks)])
