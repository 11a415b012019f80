"""A search for the rows, picked by one or two conditions, where some residual is furthest from zero."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

_BEAM = 8
_PAIRED_FEATURES = 40
_MOST_SHARE = 0.5
_SECOND_CONDITION = 8
"""What a second condition must add to the squared z-score: about what the best of many adds by chance."""


class Condition(NamedTuple):
    """A feature's bands from `start` up to, but not including, `stop`."""

    feature: int
    start: int
    stop: int


Segment = tuple[Condition, ...]


def members(segment: Segment, codes: np.ndarray) -> np.ndarray:
    """Which rows of (features, rows) band codes meet every condition."""
    return np.logical_and.reduce([(codes[f] >= start) & (codes[f] < stop) for f, start, stop in segment])


@dataclass(frozen=True)
class Search:
    codes: np.ndarray
    """(features, rows)"""
    ranges: list[np.ndarray]
    """For each feature, the (conditions, 2) starts and stops to try."""
    weight: np.ndarray
    residual: np.ndarray
    variance: np.ndarray
    """Of each row's residual, if no segment were special."""
    fewest: int
    either_sign: bool

    def _best(self, feature: int, rows: np.ndarray, terms: np.ndarray) -> tuple[float, Condition]:
        """The squared z-score of the feature's best condition within some rows, whose `terms` are given."""
        ranges = self.ranges[feature]
        codes = self.codes[feature][rows].astype(np.intp) + 1
        running = np.array([np.bincount(codes, term, ranges.max() + 1) for term in terms]).cumsum(axis=1)
        count, share, total, variance = running[:, ranges[:, 1]] - running[:, ranges[:, 0]]
        usable = (count >= self.fewest) & (share <= _MOST_SHARE) & (variance > 0) & (self.either_sign | (total > 0))
        scores = np.divide(total**2, variance * (1 - share), out=np.zeros(len(ranges)), where=usable)
        return float(scores.max()), Condition(feature, *map(int, ranges[scores.argmax()]))

    def candidates(self, most: int) -> list[Segment]:
        """The strongest segments that overlap little, by a beam search (as in Slice Finder, Chung et al. 2019)."""
        weight = self.weight
        terms = np.array(
            [np.ones(len(weight)), weight / weight.sum(), weight * self.residual, weight**2 * self.variance]
        )
        everyone = np.arange(len(weight))
        singles = sorted((self._best(f, everyone, terms) for f in range(len(self.codes))), reverse=True)
        scored: list[tuple[float, Segment]] = [(score, (condition,)) for score, condition in singles]
        for _, first in singles[:_BEAM]:
            rows = np.flatnonzero(members((first,), self.codes))
            within = terms[:, rows]
            for feature in [one.feature for _, one in singles[:_PAIRED_FEATURES] if one.feature != first.feature]:
                score, second = self._best(feature, rows, within)
                scored.append((score - _SECOND_CONDITION, (first, second)))

        chosen: list[Segment] = []
        taken = np.zeros(len(weight), dtype=bool)
        for score, segment in sorted(scored, reverse=True):
            if score <= 0 or len(chosen) == most:
                break
            rows = members(segment, self.codes)
            if (rows & taken).sum() < 0.5 * min(rows.sum(), taken.sum() or np.inf):
                chosen.append(segment)
                taken |= rows
        return chosen
