"""Which raw feature each encoded column comes from, read from the structure of known transformers."""

from typing import Any

import numpy as np
import pandas as pd

from reportgen.models.libraries import stock_name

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


class MixesColumns(Exception):
    """A transformer is not known to keep features apart. Its one argument is that transformer's class name."""


def column_sources(step: Any, sources: np.ndarray, width: int | None = None) -> np.ndarray:
    """The source of each column that `step` puts out, given the sources of those it takes.

    Whatever a step makes of a single feature belongs to that feature, so there any step of known `width` will do.
    """
    if width is not None and len(set(sources.tolist())) == 1:
        return np.full(width, sources[0])
    traced = sources if step is None or isinstance(step, str) else _by_kind(step, sources)
    if traced is None or width not in (None, len(traced)):
        raise MixesColumns(type(step).__name__)
    return traced


def _by_kind(step: Any, sources: np.ndarray) -> np.ndarray | None:
    match stock_name(step):
        case name if name in _ONE_TO_ONE:
            return sources
        case name if name in _SELECTORS:
            return sources[step.get_support()]
        case "FunctionTransformer" if step.func is None or isinstance(step.func, np.ufunc):
            return sources
        case "OneHotEncoder":
            return np.repeat(sources, step._n_features_outs)
        case "KBinsDiscretizer":
            return sources if step.encode == "ordinal" else np.repeat(sources, step.n_bins_)
        case "SplineTransformer":
            return np.repeat(sources, step.n_features_out_ // len(sources))
        case "TargetEncoder":
            return np.repeat(sources, len(step.encodings_) // len(sources))
        case "MissingIndicator":
            return sources[step.features_]
        case "SimpleImputer":
            kept = sources if step.keep_empty_features else sources[~pd.isna(step.statistics_)]
            return np.concatenate([kept, sources[step.indicator_.features_]]) if step.add_indicator else kept
        case "FrozenEstimator":
            return column_sources(step.estimator, sources)
        case "Pipeline":
            for _, inner in step.steps:
                sources = column_sources(inner, sources)
            return sources
        case "FeatureUnion":
            return np.concatenate(
                [column_sources(inner, sources) for _, inner in step.transformer_list if inner != "drop"]
            )
        case "ColumnTransformer":
            return _side_by_side(step, sources)
    return None


def _side_by_side(step: Any, sources: np.ndarray) -> np.ndarray:
    traced = np.empty(max(span.stop for span in step.output_indices_.values()), int)
    for name, inner, _ in step.transformers_:
        span = step.output_indices_[name]
        if span.stop > span.start:
            traced[span] = column_sources(
                inner, sources[step._transformer_to_input_indices[name]], span.stop - span.start
            )
    return traced
