"""InterpretML's Explainable Boosting Machines, which are sums of shape functions of one feature or a few."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np

from reportgen.data.columns.expected import Expected
from reportgen.models.adapter import Adapter, Objective, ShapeFunction
from reportgen.models.calling import Table
from reportgen.models.forest import Unsupported
from reportgen.models.signature import Signature
from reportgen.models.terms import Digit, Term, Terms
from reportgen.models.wrappers import is_a

_POWERS = {"poisson_deviance": 1.0, "tweedie_deviance": 1.5, "gamma_deviance": 2.0}


class Interpret(Adapter):
    packages = ("interpret",)
    is_row_wise = True

    def inputs(self, step: Any) -> tuple[Sequence[str] | None, int | None]:
        names, count = super().inputs(step)
        # It makes up names for a bare array.
        made_up = names is not None and all(name == f"feature_{place:04}" for place, name in enumerate(names))
        return None if made_up else names, count

    def columns(self, step: Any, found: Signature) -> list[Expected] | None:
        if not _is_machine(step):
            return None
        return [
            Expected("number") if kind == "continuous" else Expected(nominal=_is_nominal(bins[0]))
            for kind, bins in zip(step.feature_types_in_, step.bins_, strict=True)
        ]

    def objective(self, model: Any) -> Objective:
        if not _is_machine(model) or model.link_ != "log":
            return Objective()
        name, _, settings = model.objective.lower().replace(" ", "").partition(":")
        power = _POWERS.get(name)
        if given := re.search(r"variance_power=([^;,]+)", settings):
            power = float(given[1])
        return Objective(model.objective, "log", power=power)

    def log_odds(self, model: Any) -> Callable[[Table], np.ndarray] | None:
        if _is_machine(model) and model.link_ in ("logit", "mlogit"):
            return model.decision_function
        return None

    def structure(self, model: Any) -> Literal["terms"] | None:
        return "terms" if _is_machine(model) else None

    def terms(self, model: Any) -> Terms:
        if model.link_ not in ("identity", "log", "logit", "mlogit"):
            raise Unsupported("objective")
        # A feature has coarser bins in terms that it shares with others.
        columns = [(feature, len(features)) for features in model.term_features_ for feature in features]
        places = {column: place for place, column in enumerate(dict.fromkeys(columns))}
        base = np.atleast_1d(np.array(model.intercept_, float))
        terms = []
        for features, scores in zip(model.term_features_, model.term_scores_, strict=True):
            shape = scores.shape[: len(features)]
            digits = [
                Digit(places[feature, len(features)], 0, size - 1, int(np.prod(shape[axis + 1 :])))
                for axis, (feature, size) in enumerate(zip(features, shape, strict=True))
            ]
            terms.append(Term(digits, scores.reshape(-1, len(base))))
        return Terms(terms, base, partial(_bins, model, list(places)), np.array([feature for feature, _ in places]))

    def shape_functions(self, model: Any) -> list[ShapeFunction] | None:
        if not _is_machine(model):
            return None
        return [(tuple(features), partial(_scores, model, term)) for term, features in enumerate(model.term_features_)]

    def cost(self, step: Any) -> float:
        if _is_machine(step):
            return 0.3 + 0.03 * len(step.term_features_)
        return super().cost(step)


ADAPTER = Interpret()


def _is_machine(model: Any) -> bool:
    return is_a(model, "EBMModel", "BaseEBM")


def _is_nominal(levels: Any) -> bool:
    """It takes any two values for categories, which says nothing of a flag."""
    return len(levels) > 2


def _places(model: Any, table: Table, terms: list[Sequence[int]]) -> list[tuple[np.ndarray, ...]]:
    """For each set of features, each row's bins in a term of them; -1 is the bin for values that it never met."""
    from interpret.glassbox._ebm._bin import eval_terms
    from interpret.utils._clean_x import preclean_X

    names = model.feature_names_in_
    kinds = model.feature_types_in_
    return [tuple(bins) for bins in eval_terms(*preclean_X(table, names, kinds), names, kinds, model.bins_, terms)]


def _bins(model: Any, columns: list[tuple[int, int]], table: Table) -> np.ndarray:
    """(columns, rows) for each feature and size of term. The last bin is given as any number above the others."""
    bins = np.array([found[0] for found in _places(model, table, [[feature] * size for feature, size in columns])])
    return np.where(bins < 0, np.iinfo(np.int32).max, bins)


def _scores(model: Any, term: int, table: Table) -> np.ndarray:
    scores = model.term_scores_[term][_places(model, table, [model.term_features_[term]])[0]]
    return scores.reshape(len(scores), -1)
