"""Differences between estimates, allowing for how many were looked at."""

from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from reportgen.stats.intervals import Z95, Estimate, student_factor

FALSE_ALARMS = 0.01
"""The chance that one rule fires on noise, over everything that it tries."""


def critical_z(tries: int, chance: float = FALSE_ALARMS) -> float:
    """The standard errors that the largest of `tries` one-sided statistics exceeds with this chance (Bonferroni)."""
    return NormalDist().inv_cdf(1 - chance / max(tries, 1))


class Dependence(NamedTuple):
    """What comparisons among n estimates must allow for where rows are in clusters. By default, nothing."""

    correlation: np.ndarray | float = 0.0
    """(n, n): of groups that share clusters."""
    freedom: np.ndarray | None = None
    """The degrees of freedom of each estimate's standard error."""

    def critical_z(self, tries: int, chance: float = FALSE_ALARMS) -> Any:
        """`critical_z` for each pair. Errors are already enlarged for Student's t at 95%, but its tails are longer."""
        if self.freedom is None:
            return critical_z(tries, chance)
        from scipy.special import stdtrit

        each = [stdtrit(freedom, 1 - chance / max(tries, 1)) / student_factor(freedom) for freedom in self.freedom]
        return np.maximum.outer(each, each)


INDEPENDENT = Dependence()


def differences(estimates: np.ndarray, correlation: np.ndarray | float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """From (n, 3) estimates, each less each other, and the standard error on the low side of that difference.

    The errors come from the ends of the intervals that face each other, so skewed intervals stay
    right (Newcombe 1998; Zou and Donner 2008). Transposed, they are the errors on the high side.
    """
    value, low, high = estimates.T
    down = (value - low)[:, None]
    up = high - value
    return value[:, None] - value, np.sqrt((down**2 + up**2 - 2 * correlation * down * up).clip(0)) / Z95


def unpaired_difference(old: ArrayLike, new: ArrayLike) -> Estimate:
    """One (value, low, high) less another that is independent of it."""
    change, error = differences(np.array([new, old]))
    return Estimate(change[0, 1], change[0, 1] - Z95 * error[0, 1], change[0, 1] + Z95 * error[1, 0])


def widest_gap(estimates: np.ndarray, dependence: Dependence = INDEPENDENT) -> Estimate:
    """The highest less the lowest of (n, 3) estimates. Among many, chance alone opens a gap; `low` allows for that."""
    gap, error = differences(estimates, dependence.correlation)
    pairs = ~np.eye(len(gap), dtype=bool)
    low = (gap - dependence.critical_z(int(pairs.sum()), 0.05) * error)[pairs].max()
    return Estimate(float(gap.max()), max(float(low), 0.0), float((gap + Z95 * error.T)[pairs].max()))
