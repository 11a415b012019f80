"""Column sources for steps of unknown structure, found by shuffling features and seeing which columns follow.

A column that comes from one feature takes, in a shuffled row, the value that it had in the row which gave that
feature. Where it does not, going from the one row to the other a feature at a time shows what else it reads.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil

import numpy as np
import pandas as pd

from reportgen.engine.check import extreme_picks, unusual_rows
from reportgen.engine.pipeline import SplitModel, is_table, readable, through
from reportgen.engine.sources.structure import column_sources
from reportgen.engine.tables import row_builder
from reportgen.models.calling import Table, is_sparse

MIXED, UNMOVED = -1, -2
"""The sources of a column that reads several features, and of one that had the same value in every row tried."""

_MOST_ROWS = 20_000
_MOST_CELLS = 8_000_000
_FEWEST_ROWS = 3000  # of a shuffle, so that in a small table each row meets several others
_MADE_UP_ROWS = 1000
_MOST_ROUNDS = 12


@dataclass(frozen=True)
class Trace:
    sources: np.ndarray
    """For each column that the final estimator takes: its feature's place, `MIXED` or `UNMOVED`."""
    mixed_features: tuple[int, ...] = ()
    """The features that the mixed columns read."""
    mixing_step: str = ""
    """The class of the first step that mixes features."""


def trace_columns(parts: SplitModel, rows: pd.DataFrame) -> Trace:
    """Where the final estimator's columns come from, as far as these rows and mixes of their values can show."""
    if not parts.rest:
        return Trace(parts.sources)
    features = rows.shape[1]
    sources, unread, names = _unread_columns(parts, rows.head(20))
    if not names:
        return Trace(sources)

    def numbers(some: pd.DataFrame) -> np.ndarray:
        table = through(parts.encoder, parts.prepare(some))
        found = []
        for step, columns in zip(parts.rest, unread, strict=False):
            table = through((step,), table)
            if len(columns):
                found.append(comparable(readable(table), columns))
        return np.hstack(found)

    wanted = np.zeros(len(names), bool)
    wanted[sources[sources >= features] - features] = True
    try:
        reads = _features_read(numbers, rows, wanted)
    except Exception:  # a step refuses mixed rows, so it looks at their features together
        reads = np.ones((len(names), features), bool)
    counts = reads.sum(axis=1)
    found = np.select([counts == 0, counts == 1], [UNMOVED, reads.argmax(axis=1)], MIXED)
    mixed = np.flatnonzero(reads[wanted & (counts > 1)].any(axis=0))
    step = names[(counts > 1).argmax()] if len(mixed) else ""
    return Trace(np.concatenate([np.arange(features), found])[sources], tuple(mixed.tolist()), step)


def _unread_columns(parts: SplitModel, rows: pd.DataFrame) -> tuple[np.ndarray, list[np.ndarray], list[str]]:
    """The final columns' sources, each step's columns that its structure leaves open, and the class behind each.

    An open column is numbered after the features, so that later steps of known structure can pass it on.
    """
    table = through(parts.encoder, parts.prepare(rows))
    sources = parts.sources
    unread = []
    names = list[str]()
    for step in parts.rest:
        taken = table
        table = through((step,), table)
        if not is_table(table):
            unread.append(np.zeros(0, int))
            continue
        unknown: list[str] = []
        if is_table(taken):
            sources = column_sources(step, sources, table.shape[1], unknown)
        else:
            unknown.append(type(step).__name__)
            sources = np.full(table.shape[1], -1)
        columns = np.flatnonzero(sources < 0)
        unread.append(columns)
        first = rows.shape[1] + len(names)
        names += [unknown[~code] for code in sources[columns]]
        sources[columns] = first + np.arange(len(columns))
    return sources, unread, names


def _features_read(numbers: Callable[[pd.DataFrame], np.ndarray], rows: pd.DataFrame, wanted: np.ndarray) -> np.ndarray:
    """(columns, features): what each column of `numbers` reads. It is complete for the `wanted` columns."""
    rng = np.random.default_rng(0)
    features = rows.shape[1]
    count = min(len(rows), _MOST_ROWS, max(_MOST_CELLS // len(wanted), 300))
    rows = rows.take(np.union1d(rng.choice(len(rows), count, replace=False), unusual_rows(rows, levels=2000)))
    builder = row_builder(rows, np.arange(features))
    copies = ceil(min(_FEWEST_ROWS, 10 * count) / len(rows))
    real = np.tile(np.arange(len(rows))[:, None], (copies, features))
    base = np.concatenate([real, extreme_picks(rows, min(_MADE_UP_ROWS, count * 4), rng)])
    own = numbers(builder.mix(base))
    reads = np.zeros((len(wanted), features), bool)

    def learn(before: np.ndarray, after: np.ndarray) -> None:
        """Note what moves each column on the ways between pairs of rows, one feature at a time."""
        taken = np.tri(features + 1, features, -1, bool)
        step = max(1, min(_MOST_CELLS // len(wanted), _MOST_ROWS) // len(taken))
        for start in range(0, len(before), step):
            picks = np.where(taken, after[start : start + step, None], before[start : start + step, None])
            way = numbers(builder.mix(picks.reshape(-1, features))).reshape(len(picks), len(taken), -1)
            reads[...] |= differs(way[:, 1:], way[:, :-1]).any(axis=0).T

    moved = differs(own, own[:1])
    examples = np.unique(moved.argmax(axis=0))
    learn(base[np.zeros_like(examples)], base[examples])
    clean = 0
    for _ in range(_MOST_ROUNDS):
        is_mixed = reads.sum(axis=1) > 1
        donors = np.column_stack([rng.permutation(len(base)) for _ in range(features)])
        # Every other round, the features of mixed columns stay together, to show whether those read any more.
        together = reads[wanted & is_mixed].any(axis=0) & bool(clean % 2)
        if together.all():
            return reads
        donors[:, together] = donors[:, [together.argmax()]]
        picks = np.take_along_axis(base, donors, axis=0)
        first = reads.argmax(axis=1)
        wrong = differs(numbers(builder.mix(picks)), np.take_along_axis(own, donors[:, first], axis=0))
        wrong &= ~is_mixed | (wanted & together.any())
        if len(failing := np.flatnonzero(wrong.any(axis=0))):
            places, firsts = np.unique([wrong[:, failing].argmax(axis=0), first[failing]], axis=1)
            learn(base[donors[places, firsts]], picks[places])
            clean = 0
        else:
            clean += 1
            if clean == 2:
                return reads
    return np.ones_like(reads)


def comparable(table: Table, columns: np.ndarray) -> np.ndarray:
    """(rows, columns) as floats. Anything but a number becomes a hash of its text."""
    if is_sparse(table):
        return table.tocsr()[:, columns].toarray()
    if not isinstance(table, pd.DataFrame) and np.asarray(table).dtype.kind in "biuf":
        return np.asarray(table)[:, columns].astype(float)
    numbers = np.empty((len(table), len(columns)), order="F")
    for place, (_, cells) in enumerate(pd.DataFrame(table).iloc[:, columns].items()):
        if cells.dtype.kind in "biuf":
            numbers[:, place] = cells.to_numpy(float, na_value=np.nan)
        else:
            codes, distinct = pd.factorize(cells)
            hashes = pd.util.hash_array(np.array([str(value) for value in distinct.tolist()], object))
            numbers[:, place] = np.append(hashes, np.nan)[codes]
    return numbers


def differs(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Where two arrays differ by more than a matrix product's rounding, which depends on a row's place."""
    first, second = np.broadcast_arrays(first, second)
    found = first != second
    first = first[found]
    second = second[found]
    found[found] = ~np.isclose(first, second, rtol=1e-12, atol=1e-14, equal_nan=True)
    return found
