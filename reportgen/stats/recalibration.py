"""The true chance behind each predicted probability, and how sure of it some known outcomes let us be."""

from dataclasses import dataclass

import numpy as np

from reportgen.stats.bins import weighted_quantiles

_NEAREST_CERTAINTY = 1e-4
_KNOTS = 0.1, 0.5, 0.9
"""The curve may bend at these quantiles of each class's own predictions."""
_PRIOR_LINE = 3.0
_PRIOR_BEND = 0.5
"""Prior standard deviations, in log-odds: of the intercept and slope, and of each change in slope."""


@dataclass(frozen=True)
class Recalibration:
    """A logistic regression of the outcome on a linear spline of the predicted log-odds, with a normal posterior.

    Isotonic regression would follow the noise of the known outcomes, and so make the model's ranking look too good.
    """

    margin: float
    """How near to 0 or 1 a prediction counts as lying."""
    knots: np.ndarray
    coefficients: np.ndarray
    covariance: np.ndarray

    @classmethod
    def fit(cls, predicted: np.ndarray, happened: np.ndarray, weight: np.ndarray) -> "Recalibration":
        """`weight` adds up to the number of independent rows that these are worth."""
        from sklearn.linear_model import LogisticRegression

        # A forest's vote of exactly 0 says only that the chance is below its smallest step.
        distances = np.minimum(predicted, 1 - predicted)
        margin = max(distances[distances > 0].min(initial=0.5) / 2, _NEAREST_CERTAINTY)
        log_odds = _log_odds(predicted, margin)
        sides = [rows for rows in (happened, ~happened) if weight[rows].any()]
        knots = np.unique([weighted_quantiles(log_odds[rows], weight[rows], _KNOTS) for rows in sides])
        basis = _basis(log_odds, knots)
        # Two rows of zeros move no coefficient, and let a class that never happened be fitted too.
        padded = np.vstack([basis, np.zeros((2, basis.shape[1]))])
        fit = LogisticRegression(fit_intercept=False, solver="newton-cholesky")
        fit.fit(padded, np.append(happened, [True, False]), np.append(weight, [1, 1]))
        chance = fit.predict_proba(basis)[:, 1]
        precision = basis.T @ (basis * (weight * chance * (1 - chance))[:, None]) + np.eye(basis.shape[1])
        return cls(margin, knots, fit.coef_[0], np.linalg.inv(precision))

    def chances(self, predicted: np.ndarray, rng: np.random.Generator | None = None) -> np.ndarray:
        """The chance of the outcome for each prediction: by the fitted curve, or with `rng` by one drawn around it."""
        from scipy.special import expit

        coefficients = self.coefficients
        if rng:
            coefficients = rng.multivariate_normal(coefficients, self.covariance, method="cholesky")
        return expit(_basis(_log_odds(predicted, self.margin), self.knots) @ coefficients)


def _log_odds(predicted: np.ndarray, margin: float) -> np.ndarray:
    chance = predicted.clip(margin, 1 - margin)
    return np.log(chance / (1 - chance))


def _basis(log_odds: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """The spline's columns, scaled so that every coefficient has a standard normal prior."""
    line = np.column_stack([np.ones(len(log_odds)), log_odds])
    bends = np.abs(log_odds[:, None] - knots) / 2
    return np.hstack([_PRIOR_LINE * line, _PRIOR_BEND * bends])
