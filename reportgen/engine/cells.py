"""What all engines share: encode a table once, then score rows put together from its cells."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from reportgen.engine.base import Change, Engine, Scale, Shapley, to_prediction
from reportgen.engine.sampling import sample_shapley

_CELLS_AT_ONCE = 2_000_000
"""The most cells that are encoded in one call, which bounds the memory that `vary` takes."""


class EncodedTable(ABC):
    """An encoded table. Its answers are on `scale`."""

    scale: Scale

    @abstractmethod
    def mixed(self, picks: np.ndarray) -> np.ndarray:
        """(new rows, outputs). New row i takes feature j from the table's row `picks[i, j]`."""

    @abstractmethod
    def varied(self, starts: dict[int, int], places: np.ndarray) -> np.ndarray:
        """(rows, tries, outputs) for the table's first rows.

        On try t, row i takes each feature j in `starts` from the table's row `starts[j] + places[i, t]`.
        """


class EncodingEngine(Engine):
    """Answers the three questions from `EncodedTable`."""

    outputs: int
    unit: Scale

    @abstractmethod
    def encode(self, rows: pd.DataFrame) -> EncodedTable: ...

    def predict(self, rows: pd.DataFrame, picks: np.ndarray | None = None) -> np.ndarray:
        if picks is None:
            picks = whole_rows(rows)
        if picks.size:
            return self.mixer(rows)(picks)
        return np.empty((0, self.outputs))

    def mixer(self, rows: pd.DataFrame) -> Callable[[np.ndarray], np.ndarray]:
        cells = self.encode(rows)

        def predict(picks: np.ndarray) -> np.ndarray:
            _check_places(picks, len(rows))
            return to_prediction(cells.mixed(picks), cells.scale)

        return predict

    def vary(self, rows: pd.DataFrame, changes: Iterable[Change]) -> Iterator[np.ndarray]:
        encoded = cells = None
        for group in _few_at_a_time(changes, rows.shape[1]):
            table, all_starts = _with_values(rows, group)
            # Shuffles bring no new values, so all their groups share one encoding.
            if len(rows) and table is not encoded:
                encoded = table
                cells = self.encode(table)
            for change, starts in zip(group, all_starts, strict=True):
                count = len(change.values)
                if change.picks is None:
                    places = np.broadcast_to(np.arange(count), (len(rows), count))
                else:
                    places = change.picks
                if cells is None or not places.size:
                    yield np.empty((*places.shape, self.outputs))
                    continue
                if len(places) != len(rows):
                    raise ValueError(f"A change has picks for {len(places)} rows, not {len(rows)}.")
                _check_places(places, count)
                yield _varied(cells, starts, places, change.values)

    def shapley(
        self,
        rows: pd.DataFrame,
        background: pd.DataFrame,
        weight: np.ndarray,
        *,
        rng: np.random.Generator,
        as_predicted: bool = False,
        tolerance: float = 0.03,
    ) -> Shapley:
        share = weight[weight > 0] / weight.sum()
        table = stacked(rows, background if weight.all() else background[weight > 0])
        if not as_predicted or self.scale == self.unit:
            return self.additive_shapley(table, share, rng, tolerance)
        return sample_shapley(self.mixer(table), self.unit, table, share, rng, tolerance)

    @abstractmethod
    def additive_shapley(
        self, table: pd.DataFrame, share: np.ndarray, rng: np.random.Generator, tolerance: float
    ) -> Shapley:
        """Values on `scale`. The table ends with the background, whose weights `share` add up to one."""


def whole_rows(rows: pd.DataFrame) -> np.ndarray:
    """The picks that leave each row as it is."""
    return np.broadcast_to(np.arange(len(rows))[:, None], rows.shape)


def _check_places(places: np.ndarray, count: int) -> None:
    # Compiled code reads wherever it is told to.
    if places.min() < 0 or places.max() >= count:
        raise IndexError(f"Picks must lie between 0 and {count - 1}.")


def _varied(cells: EncodedTable, starts: dict[int, int], places: np.ndarray, values: pd.DataFrame) -> np.ndarray:
    """(rows, tries, outputs) predictions. If there are fewer distinct values than tries, each is tried only once."""
    rows, tries = places.shape
    if tries > 2:
        codes = np.array([_value_codes(column) for _, column in values.items()])
        if codes[0].max() < tries:
            kinds, examples = combinations(codes)
            if len(examples) < tries:
                totals = cells.varied(starts, np.broadcast_to(examples, (rows, len(examples))))
                return to_prediction(totals, cells.scale)[np.arange(rows)[:, None], kinds[places]]
    return to_prediction(cells.varied(starts, places), cells.scale)


def _value_codes(column: pd.Series) -> np.ndarray:
    """A number from zero up for each distinct value. None and NaN differ, as they may to an encoder."""
    codes = pd.factorize(column)[0] + 1
    if column.dtype == object and not codes.all():
        codes[codes == 0] = codes.max() + 1 + pd.factorize(column[codes == 0].map(repr))[0]
    return codes


def combinations(bins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For (columns, rows) whole numbers from zero up: each row's combination, and a row that shows each combination."""
    keys = np.zeros(bins.shape[1], np.int64)
    bound = 1
    for column, size in zip(bins, (bins.max(axis=1) + 1).tolist(), strict=True):
        if bound * size > 2**62:
            # The keys would overflow, so those so far are numbered again from zero.
            keys = pd.factorize(keys)[0]
            bound = len(keys)
        keys = keys * size + column
        bound *= size
    codes, distinct = pd.factorize(keys)
    examples = np.empty(len(distinct), int)
    examples[codes] = np.arange(len(codes))
    return codes, examples


def _few_at_a_time(changes: Iterable[Change], features: int) -> Iterator[list[Change]]:
    """The changes in groups, each of which shares a call to the encoder, whose overhead outweighs a small change."""
    group: list[Change] = []
    lengths: Counter[str] = Counter()
    picks = longest = 0
    for change in changes:
        shares_picks = bool(group) and change.picks is group[-1].picks
        group.append(change)
        # Different features' values lie side by side, so only the longest column makes the table grow.
        names = change.values.columns.tolist()
        lengths.update(dict.fromkeys(names, len(change.values)))
        longest = max(longest, *(lengths[name] for name in names))
        if change.picks is not None and not shares_picks:
            picks += change.picks.size
        if longest * features + picks >= _CELLS_AT_ONCE:
            yield group
            group = []
            lengths = Counter()
            picks = 0
            longest = 0
    if group:
        yield group


def _with_values(rows: pd.DataFrame, changes: list[Change]) -> tuple[pd.DataFrame, list[dict[int, int]]]:
    """The rows with each feature's new values below it, and for each change where its values start."""
    columns = {name: [column] for name, column in rows.items()}
    all_starts = []
    for change in changes:
        starts = {}
        for name, values in change.values.items():
            parts = columns[name]
            shuffles_own = len(values) == len(rows) and values.array.equals(parts[0].array)
            if shuffles_own:
                starts[rows.columns.get_loc(name)] = 0
            else:
                starts[rows.columns.get_loc(name)] = sum(map(len, parts))
                parts.append(values)
        all_starts.append(starts)
    joined = {name: _join(parts) for name, parts in columns.items()}
    length = max(map(len, joined.values()))
    if length == len(rows) or not len(rows):
        return rows, all_starts
    padded = {name: take(column, np.arange(length) % len(column)) for name, column in joined.items()}
    return pd.DataFrame(padded, copy=False), all_starts


def take(column: pd.Series, places: np.ndarray) -> pd.Series:
    """The values at these places, in the same type and counted from zero."""
    return pd.Series(column.array.take(places), dtype=column.dtype, copy=False)


def stacked(upper: pd.DataFrame, lower: pd.DataFrame) -> pd.DataFrame:
    """The rows of one table above those of another with the same columns, numbered from zero."""
    if upper.dtypes.equals(lower.dtypes):
        return pd.concat([upper, lower], ignore_index=True)
    return pd.DataFrame({name: _join([upper[name], lower[name]]) for name in upper}, copy=False)


def _join(parts: Sequence[pd.Series]) -> pd.Series:
    """One column below another. Categories keep their codes, which some models read."""
    if len(parts) == 1:
        return parts[0]
    first = parts[0].dtype
    if isinstance(first, pd.CategoricalDtype) and any(part.dtype != first for part in parts):
        labels = [pd.Series(part.dropna().unique().tolist(), dtype=first.categories.dtype) for part in parts[1:]]
        levels = pd.concat([first.categories.to_series(), *labels]).unique()
        parts = [part.astype(object).astype(pd.CategoricalDtype(levels, first.ordered)) for part in parts]
    return pd.concat(parts, ignore_index=True)
