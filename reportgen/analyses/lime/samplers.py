"""How one feature is changed around a case. Every value tried is one that the data holds.

A sampler has the feature's column of a table that starts with the cases, and goes on with the rows that values are
taken from. Its random numbers depend on no case, so a case is explained alike whichever others are.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from reportgen.analyses.lime.terms import Change, Changes, Term
from reportgen.results.marks import MISSING, RARE, TEXT
from reportgen.results.rounding import significant
from reportgen.stats.bins import weighted_quantiles
from reportgen.study.columns.profile import CASE_BANDS, COMMON_SHARE, Profile

RATE = 0.2
"""The share of the samples in which a feature changes."""
_NAMED = 6
"""The commonest categories, which may have a term of their own."""
_SELDOM = 0.05
"""A feature changes in at least this share of the samples, however few rows hold another value."""
_JITTER = 0.3
"""A move is a step, give or take this share of it."""
_FARTHEST = 3
"""The steps that a slope is trusted for."""
_NEIGHBOURS = 5
_OPPOSITE: dict[Change, Change] = {"higher": "lower", "lower": "higher", "later": "earlier", "earlier": "later"}


def _rate(others: float) -> float:
    """How often to change a value, from the share of rows that hold another: seldom, if nearly all hold this one."""
    return min(max(others, _SELDOM), RATE)


def _passing(distances: np.ndarray, weight: np.ndarray, share: float) -> float:
    """The distance within which the weight is nearest to `share`, or to half of all there is if that is less."""
    distinct, place = np.unique(distances[weight > 0], return_inverse=True)
    within = np.bincount(place, weight[weight > 0]).cumsum()
    return distinct[np.abs(within - min(share, within[-1] / 2)).argmin()]


@dataclass
class Sampler(ABC):
    profile: Profile
    column: pd.Series
    cases: int
    weight: np.ndarray
    """Each row's share of the data; zero for the cases."""
    chance: np.ndarray
    """(2, samples), from 0 to 1: whether the value changes, and to what."""

    @abstractmethod
    def around(self, case: int) -> Changes:
        """The feature's samples, and the terms that could describe them."""

    @cached_property
    def bands(self) -> list[str]:
        """Each case's value as text."""
        return self.profile.case_texts(self.column.iloc[: self.cases])

    @cached_property
    def _values(self) -> np.ndarray:
        return pd.factorize(self.column)[0]

    def _drawn(self, weight: np.ndarray, samples: np.ndarray | slice = slice(None)) -> np.ndarray:
        """A row for each of the samples, by weight."""
        chance = self.chance[1, samples]
        rows = np.flatnonzero(weight)
        if not np.ptp(weight[rows]):  # the same rows, without a search
            return rows[(chance * len(rows)).astype(int)]
        reached = np.cumsum(weight)
        return np.searchsorted(reached / reached[-1], chance, side="right")


@dataclass
class BandSampler(Sampler):
    """The lime package's default: values from the whole data, and a term for being in the case's band."""

    bins: int

    @cached_property
    def _cells(self) -> np.ndarray:
        return self._drawn(self.weight)

    @cached_property
    def _codes(self) -> np.ndarray:
        if self.profile.is_ordered:
            return self.profile.bands(self.bins).codes(self.column)
        return self._values

    @cached_property
    def bands(self) -> list[str]:
        if not self.profile.is_ordered:
            return super().bands
        labels = self.profile.bands(self.bins).labels
        return [labels[code] for code in self._codes[: self.cases]]

    def around(self, case: int) -> Changes:
        same = self._codes[self._cells] == self._codes[case]
        return Changes(self._cells, [Term("same")], [same], {0: same.mean() - 1})


@dataclass
class CategorySampler(Sampler):
    """Now and then another value, by how common it is; of ordered categories, the next one either way."""

    @cached_property
    def _bands(self) -> tuple[list[str], np.ndarray]:
        bands = self.profile.bands(CASE_BANDS)
        return bands.labels, bands.codes(self.column)

    def around(self, case: int) -> Changes:
        labels, bands = self._bands
        others = np.where(self._values != self._values[case], self.weight, 0)
        if not others.any():
            return Changes(np.full(self.chance.shape[1], case), [], [])
        differing = others.sum()
        changed = self.chance[0] < _rate(differing)
        # A rare category has no band, and so no neighbours.
        if getattr(self.column.dtype, "ordered", False) and labels[bands[case]] not in (MISSING, RARE, TEXT):
            is_next = (np.abs(bands - bands[case]) == 1) & (bands < len(labels) - 2)
            near = np.where(is_next | (self._values < 0), others, 0)
            if near.any():
                others = near
        cells = np.full(len(changed), case)
        cells[changed] = self._drawn(others, changed)
        shares = np.bincount(bands, others, len(labels))
        common = np.argsort(-shares, kind="stable")[: min(_NAMED, np.count_nonzero(shares))]
        named = [band for band in common if band != bands[case] and labels[band] not in (RARE, TEXT)]
        return Changes(
            cells,
            [Term("other"), *(Term("to", labels[band]) for band in named)],
            [changed, *(bands[cells] == band for band in named)],
            {0: differing},
            dict.fromkeys(range(1, len(named) + 1), 1),
            has_rest=len(named) < int(np.count_nonzero(shares)),
        )


@dataclass
class NumberSampler(CategorySampler):
    """Now and then about a step up or down, to the nearest value in the data. A gap is filled as a category is."""

    width: float
    _steps: dict[int, tuple[float, Term] | None] = field(default_factory=dict, init=False)

    @cached_property
    def _numbers(self) -> np.ndarray:
        return self.profile.numbers(self.column)

    @cached_property
    def _gaps(self) -> np.ndarray:
        return np.where(np.isnan(self._numbers), self.weight, 0)

    @cached_property
    def _distinct(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The distinct finite numbers, the share of the data at each, and a row that holds it."""
        rows = np.flatnonzero(np.isfinite(self._numbers) & (self.weight > 0))
        distinct, first, place = np.unique(self._numbers[rows], return_index=True, return_inverse=True)
        return distinct, np.bincount(place, self.weight[rows]), rows[first]

    def _step(self, band: int) -> tuple[float, Term] | None:
        """The step of a band, and the term for taking it; None if it would be a few people's own value.

        It is how far `width` of the rows lie from the band's middle.
        """
        distinct, weight, rows = self._distinct
        if not (bounds := self.profile.printable_range):
            return None
        # A band that only the case is in takes the step of the nearest one.
        apart = np.abs(self._bands[1][rows] - band)
        inside = apart == apart.min()
        away = distinct.clip(*bounds) - weighted_quantiles(distinct, weight * inside, 0.5).clip(*bounds)
        sides = {sign: np.where(sign * away > 0, weight, 0) for sign in (1, -1)}
        sides = {sign: side for sign, side in sides.items() if side.any()}
        if not sides:
            return None
        step = np.mean([_passing(np.abs(away), side, self.width * weight.sum()) for side in sides.values()])
        unit, length = self.profile.units.unit_for(float(step))
        size = significant(step / length, 2)
        if self.profile.is_whole:
            size = float(max(round(size), 1))
        # Where many rows share the highest value, it is a limit, and a step up may mean nothing.
        is_top = 1 not in sides or (inside[-1] and weight[-1] >= COMMON_SHARE)
        up: Change = "later" if self.profile.kind == "date" else "higher"
        return size * length, Term(_OPPOSITE[up] if is_top else up, None, size, unit, both_ways=len(sides) == 2)

    def around(self, case: int) -> Changes:
        own = self._numbers[case]
        band = self._bands[1][case]
        if not np.isfinite(own):
            return super().around(case)
        if band not in self._steps:
            self._steps[band] = self._step(band)
        found = self._steps[band]
        if not found:
            return super().around(case)
        step, either = found
        missing = self._gaps.sum()
        cells = self._moved(case, step)
        if missing:
            cells = np.where(self.chance[0] > 1 - _rate(missing) / 2, self._gaps.argmax(), cells)
        numbers = self._numbers[cells]
        distinct, weight, _ = self._distinct
        if either.change in ("lower", "earlier"):
            step = -step
        steps = np.where(np.isnan(numbers), 0, (numbers - own) / step).astype(np.float32)
        away = ((distinct - own) / step).clip(-_FARTHEST, _FARTHEST)
        terms = [either]
        columns = [steps]
        to_average = {0: weight @ away}
        covered = {}
        if either.both_ways:
            one_way = replace(either, both_ways=False)
            terms += [one_way, replace(one_way, change=_OPPOSITE[either.change])]
            columns += [np.maximum(steps, 0), np.maximum(-steps, 0)]
            to_average = {1: weight @ np.maximum(away, 0), 2: weight @ np.maximum(-away, 0)}
            covered = {1: 1, 2: -1}
        if missing:
            to_average[len(terms)] = missing
            terms.append(Term("to", MISSING))
            columns.append(np.isnan(numbers))
        return Changes(cells, terms, columns, to_average, covered)

    def _moved(self, case: int, step: float) -> np.ndarray:
        """For each sample, the case itself or a row whose value is about a step from its own."""
        distinct, weight, rows = self._distinct
        own = self._numbers[case]
        other = distinct != own
        changed = self.chance[0] < _rate(weight @ other / weight.sum())
        # A case far from all others must still reach a few of them.
        if weight @ ~other < COMMON_SHARE:
            count = int(np.clip(len(distinct) // 10, 1, _NEIGHBOURS))
        else:
            count = 1
        reach = max(step, np.partition(np.abs(distinct[other] - own), count - 1)[count - 1])
        place = np.searchsorted(distinct[other], own)
        values = np.insert(distinct[other], place, own)
        rows = np.insert(rows[other], place, case)
        # One random number gives both the side and the jitter.
        side, part = np.divmod(2 * self.chance[1, changed], 1)
        aims = own + reach * (2 * side - 1) * (1 + _JITTER * (2 * part - 1))
        cells = np.full(len(changed), case)
        cells[changed] = rows[np.searchsorted((values[1:] + values[:-1]) / 2, aims)]
        return cells
