"""Differences between independent estimates, allowing for how many were looked at."""

from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from reportgen.stats.intervals import Z95, Estimate

FALSE_ALARMS = 0.01
"""The chance that one rule fires on noise, over everything that it tries."""


def critical_z(tries: int, chance: float = FALSE_ALARMS) -> float:
    """The standard errors that the largest of `tries` one-sided statistics exceeds with this chance (Bonferroni)."""
    return NormalDist().inv_cdf(1 - chance / max(tries, 1))


def differences(estimates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From (n, 3) estimates, each less each other, and the standard error on the low side of that difference.

    The errors come from the ends of the intervals that face each other, so skewed intervals stay
    right (Newcombe 1998). Transposed, they are the errors on the high side.
    """
    value, low, high = estimates.T
    return value[:, None] - value, np.hypot((value - low)[:, None], high - value) / Z95


def unpaired_difference(old: ArrayLike, new: ArrayLike) -> Estimate:
    """One (value, low, high) less another that is independent of it."""
    change, error = differences(np.array([new, old]))
    return Estimate(change[0, 1], change[0, 1] - Z95 * error[0, 1], change[0, 1] + Z95 * error[1, 0])


def widest_gap(estimates: np.ndarray) -> Estimate:
    """The highest less the lowest of (n, 3) estimates. Among many, chance alone opens a gap; `low` allows for that."""
    gap, error = differences(estimates)
    pairs = ~np.eye(len(gap), dtype=bool)
    low = (gap - critical_z(int(pairs.sum()), 0.05) * error)[pairs].max()
    return Estimate(float(gap.max()), max(float(low), 0.0), float((gap + Z95 * error.T)[pairs].max()))
