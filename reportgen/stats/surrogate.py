"""LIME's weighted ridge regression with forward selection, solved from sums of products.

The sums are kept apart for each independent draw of samples. Resampling the draws then shows what
another seed would have given, at no further call to the model.
"""

from dataclasses import dataclass

import numpy as np

_RIDGE = 1.0
_MOST_CANDIDATES = 60


@dataclass(frozen=True)
class Surrogate:
    terms: np.ndarray
    """The features chosen, by falling size of weight."""
    weights: np.ndarray
    spread: np.ndarray
    """Each weight's standard deviation over seeds."""
    intercept: float
    r2: float
    stability: float
    """The share of the explanation, by size of weight, whose features another seed also picks."""


def usual_width(features: int) -> float:
    return 0.75 * np.sqrt(features)


def draw_cells(weight: np.ndarray, shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """(samples, features): the row that each cell comes from. It depends on no case, so one set serves all."""
    if np.ptp(weight) == 0:
        return rng.integers(len(weight), size=shape)
    return rng.choice(len(weight), shape, p=weight / weight.sum())


def fit_surrogates(
    same: np.ndarray, answers: np.ndarray, own: np.ndarray, width: float, size: int, redraws: np.ndarray
) -> list[Surrogate]:
    """One surrogate for each output.

    `same` is (samples, features): where each sample matches the case. `answers` is the model's
    (samples, outputs) and `own` its (outputs,) for the case. `redraws` is (replicates, draws):
    how often each replicate counts each draw.
    """
    kernel, centre = _kernel(same, width), answers.mean(axis=0)
    answers = answers - centre
    candidates = _screen(same, answers, kernel)
    design = _design(same[:, candidates], answers, kernel)
    by_draw = np.array([part.T @ part for part in np.array_split(design, redraws.shape[1])])
    case = np.concatenate([np.ones(1 + len(candidates)), own - centre])
    sums = np.tensordot(np.vstack([np.ones(redraws.shape[1]), redraws]), by_draw, 1) + np.outer(case, case)
    means, products = _centred(sums)

    count = len(candidates)
    gram = products[:, :count, :count]
    surrogates = []
    for output in range(answers.shape[1]):
        cross, total = products[:, :count, count + output], products[0, count + output, count + output]
        picked = _forward(gram, cross, min(size, count))
        terms = picked[0]
        block = gram[:, terms][:, :, terms]
        weights = _ridge(block, cross[:, terms, None])[:, :, 0]
        best, sizes = weights[0], np.abs(weights[0])
        kept = (picked[1:, :, None] == terms).any(axis=1).mean(axis=0)
        order = np.argsort(-sizes, kind="stable")
        surrogates.append(
            Surrogate(
                terms=candidates[terms[order]],
                weights=best[order],
                spread=weights[1:].std(axis=0, ddof=1)[order],
                intercept=float(centre[output] + means[0, count + output] - best @ means[0, terms]),
                r2=float((2 * best @ cross[0, terms] - best @ block[0] @ best) / total) if total > 1e-20 else 0.0,
                stability=float(kept @ sizes / sizes.sum()) if sizes.any() else 0.0,
            )
        )
    return surrogates


def every_weight(same: np.ndarray, answers: np.ndarray, width: float) -> np.ndarray:
    """(features, outputs): the same regression with no feature left out."""
    design, count = _design(same, answers - answers.mean(axis=0), _kernel(same, width)), same.shape[1]
    _, (products,) = _centred((design.T @ design)[None])
    return _ridge(products[:count, :count], products[:count, count:])


def _kernel(same: np.ndarray, width: float) -> np.ndarray:
    return np.exp(-(same.shape[1] - same.sum(axis=1)) / (2 * width**2))


def _design(same: np.ndarray, answers: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(same)), same, answers]) * np.sqrt(kernel)[:, None]


def _centred(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From each replicate's sums of products of a design: the columns' means, and the products about those."""
    means = sums[:, 0, 1:] / sums[:, :1, 0]
    return means, sums[:, 1:, 1:] - sums[:, :1, :1] * means[:, :, None] * means[:, None, :]


def _ridge(gram: np.ndarray, cross: np.ndarray) -> np.ndarray:
    return np.linalg.solve(gram + _RIDGE * np.eye(gram.shape[-1]), cross)


def _screen(same: np.ndarray, answers: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    """The features worth trying. They are drawn independently, so each one's worth alone is a sound guide."""
    if same.shape[1] <= _MOST_CANDIDATES:
        return np.arange(same.shape[1])
    share = kernel / (kernel.sum() or 1)
    sums = np.column_stack([share, share[:, None] * (answers - share @ answers)]).T @ same
    worth = (sums[1:] ** 2).max(axis=0) / np.maximum(sums[0] * (1 - sums[0]), 1e-12)
    return np.sort(np.argsort(-worth, kind="stable")[:_MOST_CANDIDATES])


def _forward(gram: np.ndarray, cross: np.ndarray, size: int) -> np.ndarray:
    """(replicates, size): for each replicate, the features that in turn explain most of what is left."""
    each = np.arange(len(gram))
    cross, spread = cross.copy(), gram.diagonal(axis1=1, axis2=2).copy()
    picked, directions = np.zeros((len(gram), size), dtype=int), np.zeros((len(gram), size, gram.shape[1]))
    for step in range(size):
        gain = np.where(spread > 1e-9, cross**2 / np.maximum(spread, 1e-9), 0)
        gain[each[:, None], picked[:, :step]] = -1
        best = picked[:, step] = gain.argmax(axis=1)
        length = np.sqrt(np.where(spread[each, best] > 1e-9, spread[each, best], np.inf))[:, None]
        known = np.einsum("rs,rsf->rf", directions[each, :, best], directions)
        direction = directions[:, step] = (gram[each, best] - known) / length
        cross -= direction * (cross[each, best][:, None] / length)
        spread -= direction**2
    return picked
