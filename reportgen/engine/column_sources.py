"""Which raw feature each encoded column comes from, read from the structure of known transformers."""

from typing import Any

import numpy as np
import pandas as pd

from reportgen.engine.libraries import stock_name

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


def trace(step: Any, owners: np.ndarray, width: int | None = None) -> np.ndarray:
    """The owner of each column that `step` puts out, given the owners of those it takes.

    Whatever a step makes of a single feature belongs to that feature, so there any step of known `width` will do.
    """
    if width is not None and len(set(owners.tolist())) == 1:
        return np.full(width, owners[0])
    traced = owners if step is None or isinstance(step, str) else _by_kind(step, owners)
    if traced is None or width not in (None, len(traced)):
        raise MixesColumns(type(step).__name__)
    return traced


def _by_kind(step: Any, owners: np.ndarray) -> np.ndarray | None:
    match stock_name(step):
        case name if name in _ONE_TO_ONE:
            return owners
        case name if name in _SELECTORS:
            return owners[step.get_support()]
        case "FunctionTransformer" if step.func is None or isinstance(step.func, np.ufunc):
            return owners
        case "OneHotEncoder":
            return np.repeat(owners, step._n_features_outs)
        case "KBinsDiscretizer":
            return owners if step.encode == "ordinal" else np.repeat(owners, step.n_bins_)
        case "SplineTransformer":
            return np.repeat(owners, step.n_features_out_ // len(owners))
        case "TargetEncoder":
            return np.repeat(owners, len(step.encodings_) // len(owners))
        case "MissingIndicator":
            return owners[step.features_]
        case "SimpleImputer":
            kept = owners if step.keep_empty_features else owners[~pd.isna(step.statistics_)]
            return np.concatenate([kept, owners[step.indicator_.features_]]) if step.add_indicator else kept
        case "FrozenEstimator":
            return trace(step.estimator, owners)
        case "Pipeline":
            for _, inner in step.steps:
                owners = trace(inner, owners)
            return owners
        case "FeatureUnion":
            return np.concatenate([trace(inner, owners) for _, inner in step.transformer_list if inner != "drop"])
        case "ColumnTransformer":
            return _side_by_side(step, owners)
    return None


def _side_by_side(step: Any, owners: np.ndarray) -> np.ndarray:
    traced = np.empty(max(span.stop for span in step.output_indices_.values()), int)
    for name, inner, _ in step.transformers_:
        span = step.output_indices_[name]
        if span.stop > span.start:
            traced[span] = trace(inner, owners[step._transformer_to_input_indices[name]], span.stop - span.start)
    return traced
