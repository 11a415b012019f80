"""What a term of a LIME explanation says, and how one feature's terms share out its changes."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from reportgen.results.marks import MISSING, RARE, TEXT, number_text

Change = Literal["same", "higher", "lower", "later", "earlier", "to", "other", "rest"]
"""Staying in the case's band; a step; or a change to one value, to any other, or to any that has no term."""


@dataclass(frozen=True)
class Term:
    change: Change
    to: str | None = None
    step: float | None = None
    step_unit: str | None = None
    """That of a date or a duration."""
    both_ways: bool = False
    """Whether the opposite step has the opposite effect."""

    def condition(self, feature: str, band: str, is_ordered: bool) -> str:
        """The term in English, for a case in this band."""
        if self.step is not None:
            size = " ".join(filter(None, (number_text(self.step), self.step_unit)))
            return f"{feature} one step (about {size}) {self.change}"
        if self.change == "same":
            is_bare = band in (MISSING, RARE, TEXT) or (is_ordered and " " in band)
            return f"{feature} {band}" if is_bare else f"{feature} = {band}"
        if self.change == "to":
            return f"{feature} {self.to} instead of {band}"
        if self.change == "rest":
            return f"{feature} anything else instead of {band}"
        return f"{feature} other than {band}"


@dataclass(frozen=True)
class Changes:
    """One feature's samples around one case. The first term may cover some of the others, to save on terms."""

    cells: np.ndarray
    """For each sample, the row that the feature's value is taken from."""
    terms: list[Term]
    columns: list[np.ndarray]
    """Each term's value in each sample."""
    to_average: dict[int, float] = field(default_factory=dict)
    """Terms that cover every change once, each with how far its column moves from the case to the data's average."""
    covered: dict[int, int] = field(default_factory=dict)
    """The terms that the first covers, each with the sign that it has there."""
    has_rest: bool = False
    """Whether the first also covers changes that have no term of their own."""

    def only_in(self, samples: np.ndarray, case: int) -> "Changes":
        """The same changes in the samples marked, and the case's own value in the others."""
        columns = [column * samples for column in self.columns]
        return replace(self, cells=np.where(samples, self.cells, case), columns=columns)

    def disjoint(self, chosen: list[int]) -> tuple[list[Term], np.ndarray]:
        """Terms that say what the chosen ones do and cover no change twice, and the matrix that gives their weights."""
        terms = [self.terms[place] for place in chosen]
        matrix = np.eye(len(chosen))
        if 0 not in chosen:
            return terms, matrix
        first = chosen.index(0)
        left = [place for place in self.covered if place not in chosen]
        matrix[first] += [self.covered.get(place, 0) for place in chosen]
        if len(left) == 1 and not self.has_rest:
            terms[first] = self.terms[left[0]]
            matrix[first, first] = self.covered[left[0]]
        elif len(left) < len(self.covered):
            terms[first] = replace(terms[first], change="rest")
        return terms, matrix


@dataclass(frozen=True)
class Effect:
    """A term that was chosen, and its weight."""

    feature: int
    """Its place among those that were changed."""
    term: Term
    column: np.ndarray
    """The term's value in each sample."""
    weight: float
    std: float
    alone: float = np.nan
    """The weight where nothing else changes."""

    def checked(self, samples: np.ndarray, moves: np.ndarray) -> "Effect":
        """The effect, told how far the prediction `moves` when only this feature is changed as in some `samples`."""
        column = self.column[samples].round(6)
        forth = _slope(column[column > 0], moves[column > 0])
        back = _slope(column[column < 0], moves[column < 0])
        # Near a probability of one, say, a step that lowers it has no opposite that raises it.
        term = replace(self.term, both_ways=False) if back / self.weight < 0.5 else self.term
        return replace(self, term=term, alone=back if np.isnan(forth) else forth)


def _slope(steps: np.ndarray, moves: np.ndarray) -> float:
    """The least-squares slope through zero; NaN with no steps."""
    if not len(steps):
        return np.nan
    return float(steps @ moves / (steps @ steps))
