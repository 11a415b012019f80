"""How sure a linear model's coefficients are: by its own account, or from the information in its training data."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from reportgen.analyses.weights.linear import Linear
from reportgen.data.dataset import Dataset
from reportgen.models.libraries import stock_adapter
from reportgen.stats.intervals import Z95, student_factor
from reportgen.study.study import Study

_NEAR_OPTIMUM = 0.5
"""The standard errors by which one more step of the fit may move it, if these are the rows that it was fitted to."""
_OVERDISPERSED = 1.2
"""Counts that vary more than this many times as much as Poisson's get a quasi-Poisson model's intervals."""
_SINGULAR = 1e-11


class NoIntervals(Exception):
    """The coefficients get no intervals. `code` is the reason, which the template puts into words."""

    def __init__(self, code: str) -> None:
        super().__init__(code)
        self.code = code


@dataclass(frozen=True)
class Covariance:
    matrix: np.ndarray
    """That of `Linear.coefficients`."""
    source: str
    """Where it is from: own, training, or robust for a sandwich estimate from the training data."""
    quantile: float = Z95
    """The standard errors in half of a 95% interval."""
    unknowable: np.ndarray | None = None
    """(coefficients, n): the directions in which the coefficients times `scales` can move and change no prediction."""
    scales: np.ndarray | float = 1

    def half_widths(self, contrasts: np.ndarray) -> np.ndarray:
        """Half the interval of each weighted sum of the coefficients; NaN for one that the data cannot settle."""
        widths = self.quantile * np.sqrt(((contrasts @ self.matrix) * contrasts).sum(axis=1).clip(0))
        if self.unknowable is None:
            return widths
        scaled = contrasts / self.scales
        drift = np.linalg.norm(scaled @ self.unknowable, axis=1)
        return np.where(drift <= 1e-6 * np.linalg.norm(scaled, axis=1), widths, np.nan)


class _Fit(NamedTuple):
    information: np.ndarray
    score: np.ndarray
    """The slope of the log-likelihood, which is zero at the best fit."""
    dispersion: float = 1
    """Pearson's estimate, where the family has one."""
    score_variance: np.ndarray | None = None
    """As observed among clusters or weighted rows, where the model's own assumptions do not give it."""


def from_training(study: Study, linear: Linear, link: str | None) -> Covariance:
    """The inverse of Fisher's information. Raises NoIntervals unless the model is the plain best fit to those rows."""
    if not stock_adapter(linear.estimator).is_unpenalised(linear.estimator):
        raise NoIntervals("penalised")
    if link is None:
        raise NoIntervals("unknown_form")
    inputs = study.inputs
    if inputs.evaluation.folds:
        data: Dataset | None = inputs.followed or inputs.test
    else:
        data = inputs.followed_in_training or inputs.train
    if data is None or data.y is None:
        raise NoIntervals("no_training")
    for weight in _possible_weights(data):
        if link == "log_hazard":
            fit = _cox(study, linear, data, weight)
        else:
            fit = _glm(study, linear, link, data, weight)
        covariance, step = _inverted(fit, len(data))
        if (np.abs(step) <= _NEAR_OPTIMUM * np.sqrt(covariance.matrix.diagonal().clip(0))).all():
            return covariance
    raise NoIntervals("other_rows")


def _plain_weight(data: Dataset) -> np.ndarray:
    """The rows' weights less any sampling weight: their exposure, or else one."""
    return np.ones(len(data)) if data.exposure is None else data.exposure


def _possible_weights(data: Dataset) -> Iterator[np.ndarray]:
    """The weights that a model may have been fitted with: those that it is judged with, and then none."""
    yield data.weight
    plain = _plain_weight(data)
    if not np.array_equal(plain, data.weight):
        yield plain


def _inverted(fit: _Fit, rows: int) -> tuple[Covariance, np.ndarray]:
    """The covariance, and the step that Newton's method would still take."""
    if not np.isfinite(fit.information).all():
        raise NoIntervals("other_rows")
    scales = np.sqrt(fit.information.diagonal().clip(0))
    scales[scales == 0] = 1
    sizes, directions = np.linalg.eigh(fit.information / np.outer(scales, scales))
    is_known = sizes > _SINGULAR * sizes.max()
    inverse = directions[:, is_known] / sizes[is_known] @ directions[:, is_known].T / np.outer(scales, scales)
    step = inverse @ fit.score
    covariance = partial(Covariance, unknowable=directions[:, ~is_known], scales=scales)
    if fit.score_variance is not None:
        return covariance(inverse @ fit.score_variance @ inverse, "robust"), step
    if fit.dispersion == 1:
        return covariance(inverse, "training"), step
    freedom = max(rows - is_known.sum(), 1)
    matrix = inverse * fit.dispersion * rows / freedom
    return covariance(matrix, "training", Z95 * student_factor(freedom)), step


def _designs(linear: Linear, data: Dataset) -> Iterator[tuple[slice, np.ndarray]]:
    """The design matrix in parts, each with its rows."""
    start = 0
    for part in data.parts():
        yield slice(start, start + len(part)), linear.design(part)
        start += len(part)


def _glm(study: Study, linear: Linear, link: str, data: Dataset, weight: np.ndarray) -> _Fit:
    """The sums of a generalised linear model (McCullagh and Nelder 1989, section 2.5)."""
    from scipy.special import expit

    assert data.y is not None
    y = data.y == study.task.positive if study.task.classes else data.y
    power = stock_adapter(linear.estimator).objective(linear.estimator).power or 0
    size = linear.coefficients.shape[1]
    information = np.zeros((size, size))
    squares = np.zeros((size, size))
    score = np.zeros(size)
    pearson = 0.0
    by_cluster = None if data.clusters is None else np.zeros((data.clusters.max() + 1, size))
    for rows, design in _designs(linear, data):
        sums = design @ linear.coefficients[0]
        if link == "log_odds":
            mean = expit(sums)
            slope = variance = (mean * (1 - mean)).clip(1e-300)
        elif link == "log":
            mean = np.exp(sums)
            slope = mean
            variance = mean**power
        else:
            mean = sums
            slope = np.ones(len(mean))
            variance = mean**power
        residual = y[rows] - mean
        information += design.T @ (design * (weight[rows] * slope * (slope / variance))[:, None])
        scores = design * (weight[rows] * residual * (slope / variance))[:, None]
        score += scores.sum(axis=0)
        squares += scores.T @ scores
        pearson += weight[rows] @ (residual**2 / variance)
        if by_cluster is not None and data.clusters is not None:
            np.add.at(by_cluster, data.clusters[rows], scores)
    if not getattr(linear.estimator, "fit_intercept", True):
        information[0] = information[:, 0] = score[0] = 0
    if by_cluster is not None:
        correction = len(by_cluster) / max(len(by_cluster) - 1, 1)
        return _Fit(information, score, score_variance=correction * by_cluster.T @ by_cluster)
    if not np.array_equal(weight, _plain_weight(data)):
        return _Fit(information, score, score_variance=squares)
    dispersion = pearson / len(data)
    is_fixed = link == "log_odds" or (power == 1 and 1 / _OVERDISPERSED < dispersion < _OVERDISPERSED)
    return _Fit(information, score, 1 if is_fixed else dispersion)


def _cox(study: Study, linear: Linear, data: Dataset, weight: np.ndarray) -> _Fit:
    """The sums of Cox's (1972) partial likelihood, with Breslow's way with ties."""
    if data.times is None or data.clusters is not None or np.ptp(weight):
        raise NoIntervals("unknown_form")
    design = np.concatenate([part for _, part in _designs(linear, data)])
    design -= design.mean(axis=0)
    has_event = np.asarray(data.y == study.task.positive)
    risk = np.exp(design @ linear.coefficients[0])
    time = np.unique(data.times, return_inverse=True)[1]
    events = np.bincount(time, has_event)

    def at_risk(values: np.ndarray) -> np.ndarray:
        return np.cumsum(np.bincount(time, values)[::-1])[::-1]

    total = at_risk(risk)
    means = np.column_stack([at_risk(risk * column) / total for column in design.T])
    expected = risk * np.cumsum(events / total)[time]
    information = design.T @ (design * expected[:, None]) - means.T @ (means * events[:, None])
    return _Fit(information, design.T @ (has_event - expected))
