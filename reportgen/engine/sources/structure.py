"""Column sources, read from the structure of scikit-learn's own transformers.

Unlike probing, this also places the columns that no row at hand moves, such as a word met only in training.
"""

from typing import Any

import numpy as np
import pandas as pd

from reportgen.models.libraries import stock_adapter, stock_name
from reportgen.models.steps import selected_places

_ONE_TO_ONE = {
    "Binarizer",
    "MaxAbsScaler",
    "MinMaxScaler",
    "OrdinalEncoder",
    "PowerTransformer",
    "QuantileTransformer",
    "RobustScaler",
    "StandardScaler",
}
_SELECTORS = {
    "GenericUnivariateSelect",
    "RFE",
    "RFECV",
    "SelectFdr",
    "SelectFpr",
    "SelectFromModel",
    "SelectFwe",
    "SelectKBest",
    "SelectPercentile",
    "SequentialFeatureSelector",
    "VarianceThreshold",
}


class _Unknown(Exception):
    """A transformer's structure is not known. The one argument is its class name."""


def column_sources(step: Any, sources: np.ndarray, width: int, unknown: list[str]) -> np.ndarray:
    """The source of each of the `width` columns that `step` puts out, given the sources of those it takes.

    The class name of each transformer that cannot be read is added to `unknown`, and its columns get the
    complement (`~`) of that name's place.
    """
    # Whatever a step makes of a single feature belongs to that feature.
    if len(set(sources.tolist())) == 1:
        return np.full(width, sources[0])
    try:
        traced = _by_kind(step, sources, unknown)
        if len(traced) != width:
            raise _Unknown(type(step).__name__)
    except _Unknown as error:
        unknown.append(error.args[0])
        return np.full(width, -len(unknown))
    return traced


def _by_kind(step: Any, sources: np.ndarray, unknown: list[str]) -> np.ndarray:
    if step is None or isinstance(step, str):
        return sources
    # Other libraries have classes of the same names.
    match stock_name(step) if "sklearn" in stock_adapter(step).packages else "":
        case name if name in _ONE_TO_ONE:
            return sources
        case name if name in _SELECTORS:
            return sources[step.get_support()]
        case "FunctionTransformer" if step.func is None or isinstance(step.func, np.ufunc):
            return sources
        case "OneHotEncoder":
            return np.repeat(sources, _one_hot_widths(step))
        case "KBinsDiscretizer":
            if step.encode == "ordinal":
                return sources
            return np.repeat(sources, step.n_bins_)
        case "SplineTransformer":
            return np.repeat(sources, step.n_features_out_ // len(sources))
        case "TargetEncoder":
            return np.repeat(sources, len(step.encodings_) // len(sources))
        case "MissingIndicator":
            return sources[step.features_]
        case "SimpleImputer":
            kept = sources if step.keep_empty_features else sources[~pd.isna(step.statistics_)]
            if not step.add_indicator:
                return kept
            return np.concatenate([kept, sources[step.indicator_.features_]])
        case "FrozenEstimator":
            return _by_kind(step.estimator, sources, unknown)
        case "Pipeline":
            for _, inner in step.steps:
                sources = _by_kind(inner, sources, unknown)
            return sources
        case "FeatureUnion":
            return np.concatenate(
                [_by_kind(inner, sources, unknown) for _, inner in step.transformer_list if inner != "drop"]
            )
        case "ColumnTransformer":
            return _side_by_side(step, sources, unknown)
    raise _Unknown(type(step).__name__)


def _one_hot_widths(encoder: Any) -> np.ndarray:
    """The number of columns that each input becomes: its categories, with the infrequent as one, less any dropped."""
    widths = np.array([len(categories) for categories in encoder.categories_])
    for place, infrequent in enumerate(getattr(encoder, "infrequent_categories_", ())):
        if infrequent is not None:
            widths[place] -= len(infrequent) - 1
    if encoder.drop_idx_ is not None:
        widths[pd.notna(encoder.drop_idx_)] -= 1
    return widths


def _side_by_side(step: Any, sources: np.ndarray, unknown: list[str]) -> np.ndarray:
    traced = np.empty(max(span.stop for span in step.output_indices_.values()), int)
    for name, inner, columns in step.transformers_:
        span = step.output_indices_[name]
        if span.stop > span.start:
            taken = sources[selected_places(step, columns)]
            traced[span] = column_sources(inner, taken, span.stop - span.start, unknown)
    return traced
