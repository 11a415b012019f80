"""How well one banded feature, alone, tells an outcome.

Each half of the rows is predicted from the other half's band means, so many bands earn nothing by chance.
"""

import numpy as np

from reportgen.stats.design import SampleDesign


def _sums(codes: np.ndarray, half: np.ndarray, weight: np.ndarray, label: np.ndarray | int, labels: int) -> np.ndarray:
    """The weights summed, as (halves, bands, labels)."""
    bands = int(codes.max()) + 1
    return np.bincount((half * bands + codes) * labels + label, weight, 2 * bands * labels).reshape(2, bands, labels)


def _other_halfs_means(totals: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Each band's mean in the other half, or that half's overall mean where it lacks the band."""
    with np.errstate(divide="ignore", invalid="ignore"):
        overall = totals.sum(axis=1, keepdims=True) / weight.sum(axis=1, keepdims=True)
        return np.where(weight > 0, totals / weight, overall)[::-1]


def separation(codes: np.ndarray, label: np.ndarray, labels: int, weight: np.ndarray, half: np.ndarray) -> np.ndarray:
    """For each label, the ROC AUC of telling its rows from the rest; NaN where either side is empty."""
    members = _sums(codes, half, weight, label, labels)
    everyone = members.sum(axis=2, keepdims=True)
    others = everyone - members
    rate = _other_halfs_means(members, everyone)
    wins = (np.sign(np.nan_to_num(rate[:, :, None] - rate[:, None])) + 1) / 2
    pairs = (members.sum(axis=1) * others.sum(axis=1)).sum(axis=0)
    return np.einsum("hil,hijl,hjl->l", members, wins, others) / np.where(pairs > 0, pairs, np.nan)


def explained(codes: np.ndarray, values: np.ndarray, weight: np.ndarray, half: np.ndarray) -> float:
    """The R² of a number, and never below zero; NaN where the number is constant."""
    if np.ptp(values) == 0:
        return np.nan
    means = _other_halfs_means(_sums(codes, half, weight * values, 0, 1), _sums(codes, half, weight, 0, 1))
    spread = weight @ (values - np.average(values, weights=weight)) ** 2
    return float(np.maximum(1 - weight @ (values - means[half, codes, 0]) ** 2 / (spread or np.nan), 0))


def chance_error(member: np.ndarray, design: SampleDesign) -> float:
    """The standard error of the ROC AUC of a feature that tells nothing (Mann and Whitney)."""
    effect = design.design_effect(member)
    sizes = [design.take(rows).effective_rows() / effect for rows in (member, ~member)]
    if all(sizes):
        return float(np.sqrt((sum(sizes) + 1) / (12 * sizes[0] * sizes[1])))
    return np.inf
