"""LIME's weighted ridge regression with forward selection, solved from sums of products.

The sums are kept apart for each independent draw of samples. Resampling the draws then shows what
another seed would have given, at no further call to the model.
"""

from dataclasses import dataclass

import numpy as np

_MOST_CANDIDATES = 60
_ROUNDING = 1e-10


@dataclass(frozen=True)
class Samples:
    """Made-up rows, as the regression sees them. A column is zero or one, or a distance from the case."""

    columns: np.ndarray
    """(samples, columns)"""
    answers: np.ndarray
    """(samples, outputs)"""
    kernel: np.ndarray
    """How much each sample counts."""

    def take(self, rows: slice) -> "Samples":
        return Samples(self.columns[rows], self.answers[rows], self.kernel[rows])


@dataclass(frozen=True)
class Surrogate:
    terms: np.ndarray
    """The columns chosen; none if the model is flat."""
    weights: np.ndarray
    replicates: np.ndarray
    """(replicates, terms): the weights that other seeds would give."""
    intercept: float
    r2: float
    """On the fresh samples; NaN if the model is flat."""
    stability: float
    """The share of the explanation, by size of weight, whose features another seed also picks."""


def fit_surrogates(
    samples: Samples, fresh: Samples, features: np.ndarray, *, size: int, ridge: float, redraws: np.ndarray
) -> list[Surrogate]:
    """One surrogate of up to `size` terms for each output.

    `features` codes the feature of each column. `redraws` is (replicates, draws): how often each replicate counts
    each draw.
    """
    candidates = _screen(samples, max(_MOST_CANDIDATES, 3 * size))
    centre = samples.answers.mean(axis=0)
    design = _design(samples.columns[:, candidates], samples.answers - centre, samples.kernel)
    by_draw = np.array([part.T @ part for part in np.array_split(design, redraws.shape[1])])
    means, products = _centred(np.tensordot(np.vstack([np.ones(redraws.shape[1]), redraws]), by_draw, 1))

    count = len(candidates)
    is_flat = _is_flat(samples.answers)
    gram = products[:, :count, :count]
    surrogates = []
    for output in range(samples.answers.shape[1]):
        cross = products[:, :count, count + output]
        total = products[0, count + output, count + output]
        picked, gains = _forward(gram, cross, 0 if is_flat[output] else min(size, count))
        terms = picked[0, gains[0] > _ROUNDING * total]
        fitted = _ridge(gram[:, terms][:, :, terms], cross[:, terms, None], ridge)[:, :, 0]
        weights = fitted[0]
        sizes = np.abs(fitted[0])
        intercept = float(centre[output] + means[0, count + output] - weights @ means[0, terms])
        # For each term, the share of the replicates that pick its feature too.
        picked_again = features[candidates[picked[1:]]]
        kept = (picked_again[:, :, None] == features[candidates[terms]]).any(axis=1).mean(axis=0)
        imitated = intercept + fresh.columns[:, candidates[terms]] @ weights
        r2 = _r2(fresh.answers[:, output], imitated, fresh.kernel)
        stability = float(kept @ sizes / sizes.sum()) if sizes.any() else 1.0
        surrogates.append(Surrogate(candidates[terms], weights, fitted[1:], intercept, r2, stability))
    return surrogates


def every_weight(samples: Samples, ridge: float) -> np.ndarray:
    """(columns, outputs): the same regression with no column left out."""
    design = _design(samples.columns, samples.answers - samples.answers.mean(axis=0), samples.kernel)
    _, (products,) = _centred((design.T @ design)[None])
    count = samples.columns.shape[1]
    return _ridge(products[:count, :count], products[:count, count:], ridge)


def weight_shifts(columns: np.ndarray, residuals: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both (groups, columns): about how far a fit's weights are moved by each group of samples, and the standard error.

    `groups` is (groups, samples). That a group lies above or below the fit as a whole does not count.
    """
    columns = columns - columns.mean(axis=0, dtype=float)
    # Each sample's pull on the weights is its residual times this.
    levers = columns @ np.linalg.pinv(columns.T @ columns)
    sizes = groups.sum(axis=1, keepdims=True)
    groups = groups.astype(float)
    levels = groups @ residuals[:, None] / sizes.clip(1)
    apart = groups * (residuals - levels)
    rest = 1 - sizes / len(residuals)
    return apart @ levers / rest, np.sqrt(apart**2 @ levers**2) / rest


def _is_flat(answers: np.ndarray) -> np.ndarray:
    return np.ptp(answers, axis=0) <= 1e-12 * np.abs(answers).max(axis=0)


def _r2(answers: np.ndarray, imitated: np.ndarray, kernel: np.ndarray) -> float:
    """The share of the answers' variance that is imitated, from 0 to 1."""
    if _is_flat(answers) or not kernel.any():
        return np.nan
    total = kernel @ (answers - np.average(answers, weights=kernel)) ** 2
    if not total:
        return 0.0
    return max(0.0, float(1 - kernel @ (answers - imitated) ** 2 / total))


def _design(columns: np.ndarray, answers: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(columns)), columns, answers]) * np.sqrt(kernel)[:, None]


def _centred(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From each replicate's sums of products of a design: the columns' means, and the products about those."""
    means = sums[:, 0, 1:] / sums[:, :1, 0].clip(1e-300)
    return means, sums[:, 1:, 1:] - sums[:, :1, :1] * means[:, :, None] * means[:, None, :]


def _ridge(gram: np.ndarray, cross: np.ndarray, ridge: float) -> np.ndarray:
    return np.linalg.solve(gram + ridge * np.eye(gram.shape[-1]), cross)


def _screen(samples: Samples, most: int) -> np.ndarray:
    """The columns worth trying. Features are drawn independently, so each column's worth alone is a sound guide."""
    columns = samples.columns
    answers = samples.answers
    if columns.shape[1] <= most:
        return np.arange(columns.shape[1])
    share = samples.kernel / (samples.kernel.sum() or 1)
    answers = (answers - share @ answers) / answers.std(axis=0).clip(1e-300)
    sums = np.column_stack([share, share[:, None] * answers]).T.astype(columns.dtype) @ columns
    variance = share.astype(columns.dtype) @ columns**2 - sums[0] ** 2
    worth = (sums[1:] ** 2).max(axis=0) / np.maximum(variance, 1e-6)
    return np.sort(np.argsort(-worth, kind="stable")[:most])


def _forward(gram: np.ndarray, cross: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Both (replicates, size): the columns that in turn explain most of what is left, and how much each explains."""
    each = np.arange(len(gram))
    cross = cross.copy()
    spread = gram.diagonal(axis1=1, axis2=2).copy()
    least = np.maximum(1e-8 * spread, 1e-9)
    picked = np.zeros((len(gram), size), dtype=int)
    gains = np.zeros((len(gram), size))
    directions = np.zeros((len(gram), size, gram.shape[1]))
    for step in range(size):
        left = np.where(spread > least, spread, np.inf)
        gain = cross**2 / left
        gain[each[:, None], picked[:, :step]] = -1
        # The first of equals, whatever the rounding.
        best = (gain >= (1 - 1e-7) * gain.max(axis=1, keepdims=True)).argmax(axis=1)
        picked[:, step] = best
        gains[:, step] = gain[each, best]
        length = np.sqrt(left[each, best])[:, None]
        known = np.einsum("rs,rsf->rf", directions[each, :, best], directions)
        direction = (gram[each, best] - known) / length
        directions[:, step] = direction
        cross -= direction * (cross[each, best][:, None] / length)
        spread -= direction**2
    return picked, gains
