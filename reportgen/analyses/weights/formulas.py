"""The coefficients of a statsmodels fit, whose columns are those of its design matrix."""

import re
from typing import Any

import numpy as np
import pandas as pd

from reportgen.analyses.weights.covariance import Covariance, NoIntervals
from reportgen.analyses.weights.encoded_columns import described
from reportgen.analyses.weights.readers import Weights
from reportgen.engine.pipeline import SplitModel
from reportgen.study.contract import NotApplicable
from reportgen.study.study import Study

_LEVEL = re.compile(r"(?:C\((\w+)(?:,[^[]*)?\)|(\w+))\[(?:T\.)?([^]]*)\]")
"""The column for one level of a variable, such as "C(branch)[T.2]"."""


def is_statsmodels_fit(model: Any) -> bool:
    return hasattr(model, "params") and hasattr(model, "_transform_predict_exog")


def _design_matrix(parts: SplitModel, rows: pd.DataFrame) -> np.ndarray:
    return np.asarray(parts.final._transform_predict_exog(parts.before_final(rows))[0], float)


def _varies(fit: Any, width: int) -> np.ndarray:
    """Marks the design matrix's columns that are not the intercept's."""
    return ~np.isin(np.array(fit.model.data.xnames[:width], dtype=object), ["const", "Intercept"])


def design_columns(parts: SplitModel, rows: pd.DataFrame) -> np.ndarray:
    """The design matrix of some rows, less the intercept's column."""
    table = _design_matrix(parts, rows)
    return table[:, _varies(parts.final, table.shape[1])]


def own_covariance(parts: SplitModel, rows: pd.DataFrame) -> Covariance:
    """The fit's covariance, as its summary has it. Raises NoIntervals if it has none."""
    fit = parts.final
    width = _design_matrix(parts, rows).shape[1]
    if np.ndim(fit.params) > 1:
        raise NoIntervals("unknown_form")
    # A regularised fit has no covariance, or one that ignores the penalty.
    if not hasattr(fit, "cov_params") or type(fit).__name__.startswith(("L1", "Regularized")):
        raise NoIntervals("penalised")
    try:
        matrix = np.asarray(fit.cov_params(), float)[:width, :width]
        quantile = np.nanmedian(np.diff(np.asarray(fit.conf_int(), float))[:width, 0] / 2 / np.sqrt(matrix.diagonal()))
    except ValueError:
        raise NoIntervals("unknown_form") from None
    varies = _varies(fit, width)
    in_order = np.vstack([~varies, np.eye(width)[varies]])
    return Covariance(in_order @ matrix @ in_order.T, "own", float(quantile))


def design_weights(study: Study, parts: SplitModel) -> tuple[pd.DataFrame, Weights]:
    """The design matrix's columns, less the intercept's, and their coefficients."""
    fit = parts.final
    table = _design_matrix(parts, study.pool.X)
    slopes = np.asarray(getattr(fit, "fe_params", fit.params), float)
    width = table.shape[1]
    # One more parameter is a dispersion. More than that, or one for excess zeros, and the model is not one sum.
    if len(table) != len(study.pool) or not 0 <= len(slopes) - width <= 1 or hasattr(fit.model, "k_inflate"):
        raise NotApplicable("no_weights")
    if slopes.ndim > 1:  # a multinomial fit sets each class against the first
        slopes = np.column_stack([np.zeros(len(slopes)), slopes])
    slopes = slopes[:width].reshape(width, -1).T
    labels = np.array(fit.model.data.xnames[:width], dtype=object)
    varies = _varies(fit, width)
    names = []
    features = []
    for label in map(str, labels[varies]):
        level = _LEVEL.fullmatch(label)
        if level:
            feature = level[1] or level[2]
            names.append(f"{feature}_{level[3]}")
        else:
            feature = label
            names.append(label)
        features.append(feature if feature in study.features else None)
    weights = Weights(slopes[:, varies], intercepts=slopes[:, ~varies].sum(axis=1))
    return described(study, table[:, varies], names, features), weights
