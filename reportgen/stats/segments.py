"""A search for the rows, picked by one or two conditions, where some residual is furthest from zero."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

_BEAM = 8
_PAIRED_FEATURES = 40
_MOST_SHARE = 0.5
_SECOND_CONDITION = 6
"""What a second condition must add to the squared z-score: about what the best of many adds by chance."""


class Condition(NamedTuple):
    feature: int
    choice: int
    """A place among the feature's choices."""


Segment = tuple[Condition, ...]


@dataclass(frozen=True)
class Banded:
    codes: np.ndarray
    """(features, rows): each value's band."""
    choices: list[np.ndarray]
    """For each feature, (choices, bands): the bands that each of its conditions takes in."""

    def members(self, segment: Segment) -> np.ndarray:
        """Which rows meet every condition."""
        return np.logical_and.reduce(
            [self.choices[feature][choice][self.codes[feature]] for feature, choice in segment]
        )


@dataclass(frozen=True)
class Search:
    banded: Banded
    weight: np.ndarray
    residual: np.ndarray
    variance: np.ndarray
    """Of each row's residual, if no segment were special."""
    fewest: int
    either_sign: bool

    def _best(self, feature: int, rows: np.ndarray, terms: np.ndarray) -> tuple[float, Condition]:
        """The squared z-score of the feature's best condition within some rows, whose `terms` are given."""
        choices = self.banded.choices[feature]
        codes = self.banded.codes[feature][rows].astype(np.intp)
        count, share, total, variance = [np.bincount(codes, term, choices.shape[1]) for term in terms] @ choices.T
        usable = (count >= self.fewest) & (share <= _MOST_SHARE) & (variance > 0) & (self.either_sign | (total > 0))
        scores = np.divide(total**2, variance * (1 - share), out=np.zeros(len(choices)), where=usable)
        return float(scores.max()), Condition(feature, int(scores.argmax()))

    def candidates(self, most: int) -> list[Segment]:
        """The strongest segments that overlap little, by a beam search."""
        weight = self.weight
        features = range(len(self.banded.codes))
        terms = np.array(
            [np.ones(len(weight)), weight / weight.sum(), weight * self.residual, weight**2 * self.variance]
        )
        singles = sorted((self._best(feature, np.arange(len(weight)), terms) for feature in features), reverse=True)
        scored: list[tuple[float, Segment]] = [(score, (condition,)) for score, condition in singles]
        for _, first in singles[:_BEAM]:
            rows = np.flatnonzero(self.banded.members((first,)))
            within = terms[:, rows]
            for _, other in singles[:_PAIRED_FEATURES]:
                if other.feature != first.feature:
                    score, second = self._best(other.feature, rows, within)
                    scored.append((score - _SECOND_CONDITION, (first, second)))

        chosen: list[Segment] = []
        taken = np.zeros(len(weight), dtype=bool)
        for score, segment in sorted(scored, reverse=True):
            if score <= 0 or len(chosen) == most:
                break
            rows = self.banded.members(segment)
            if (rows & taken).sum() < 0.5 * min(rows.sum(), taken.sum() or np.inf):
                chosen.append(segment)
                taken |= rows
        return chosen
