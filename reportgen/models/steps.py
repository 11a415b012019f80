"""Reading a signature from an estimator, by following its inputs through each of its steps."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.columns.expected import Expected
from reportgen.models.libraries import adapter_for
from reportgen.models.signature import Signature
from reportgen.models.wrappers import as_wrapper, is_a

Places = list[int | None]
"""For each column at some step of a pipeline, the model's input that it still is, if any."""


class _Guessed(list[int | None]):
    """Places after a step of unknown effect, which hold if it left its columns where they were."""


_ENSEMBLES = {"VotingClassifier", "VotingRegressor", "StackingClassifier", "StackingRegressor", "OneVsRestClassifier"}


def read_signature(estimator: Any) -> Signature:
    first = _first_step(estimator)
    if whole := adapter_for(first).signature(first):
        return whole
    names, count = _names(first)
    signature = Signature(names, count, "array" if count and not names else "frame", used=set())
    _follow(estimator, list(range(count)) if count else None, signature)
    signature.used = signature.used or None
    return signature


def _first_step(estimator: Any) -> Any:
    """The step, at any depth, that the model's rows reach first."""
    if wrapper := as_wrapper(estimator):
        return _first_step((*wrapper.before, wrapper.inner)[0])
    if is_a(estimator, *_ENSEMBLES):
        return _first_step(estimator.estimators_[0])
    return estimator


def _names(step: Any) -> tuple[list[str] | None, int | None]:
    """The names and number of a step's inputs. Boosters make up names for bare arrays; those do not count."""
    names, count = adapter_for(step).inputs(step)
    if names is None:
        return None, count
    made_up = all(name in (str(place), f"Column_{place}") for place, name in enumerate(names))
    if made_up and not is_a(step, "ColumnTransformer"):
        return None, len(names)
    return [str(name) for name in names], len(names)


def _follow(step: Any, places: Places | None, found: Signature) -> Places | None:
    """The inputs that leave a step unchanged. What it expects of those that reach it is noted in `found`.

    None stands for inputs whose number is not known either.
    """
    if step in (None, "passthrough") or hasattr(step, "fit_resample"):
        return places
    if is_a(step, "FunctionTransformer") and step.func is None:
        return places
    if wrapper := as_wrapper(step):
        for inner in (*wrapper.before, wrapper.inner):
            places = _follow(inner, places, found)
        return places
    if is_a(step, *_ENSEMBLES, "FeatureUnion"):
        members = [part for _, part in step.transformer_list] if is_a(step, "FeatureUnion") else step.estimators_
        for member in members:
            _follow(member, places, found)
        _use(places if getattr(step, "passthrough", False) else None, found)
        return []
    if is_a(step, "ColumnTransformer"):
        return _follow_branches(step, places, found)
    _use(places, found)
    is_sure = places is not None and not isinstance(places, _Guessed)
    takes_inputs = is_sure and places == list(range(len(places or ())))
    expected = adapter_for(step).columns(step, found if takes_inputs else Signature())
    if places is None or not is_sure:
        _note_guesses(step, expected or (), places, found)
        return places
    for place, expectation in zip(places, expected or (), strict=False):
        if place is not None and expectation != Expected():
            found.expected[place] = _both(found.expected.get(place), expectation)
    names, _ = _names(step)
    unchanged = adapter_for(step).unchanged(step) if names else None
    if names and unchanged is not None:
        by_name = dict(zip(names, places, strict=False))
        return [None if name is None else by_name.get(name) for name in unchanged]
    if is_a(step, "SimpleImputer"):
        kept = step.keep_empty_features | ~pd.isna(step.statistics_)
        return [place for place, keep in zip(places, kept, strict=False) if keep]
    if is_a(step, "SelectorMixin"):
        return _Guessed(place for place, keep in zip(places, step.get_support(), strict=False) if keep)
    if is_a(step, "_BaseImputer") and len(step.get_feature_names_out()) >= len(places) and not step.add_indicator:
        return places
    return _Guessed(places) if expected is None else []


def _note_guesses(step: Any, expected: Sequence[Expected], places: Places | None, found: Signature) -> None:
    """Note the levels of a step that follows one of unknown effect, for the data to bear out."""
    names = _names(step)[0]
    for name, expectation in zip(names or (), expected, strict=False):
        if expectation.kind == "levels" or expectation.levels:
            found.hints.setdefault(name, replace(expectation, kind="levels", sure=False, nominal=False))
    if places is None:
        places = list(range(len(expected)))
    if names or len(places) != len(expected):
        return
    for place, expectation in zip(places, expected, strict=True):
        levels = [str(level).removesuffix(".0") for level in expectation.levels if not pd.isna(level)]
        codes = tuple(int(level) for level in levels if re.fullmatch(r"0|-?[1-9]\d*", level))
        # One level may be what an imputer filled in.
        is_coded = len(codes) >= max(len(levels) - 1, 2)
        if place is not None and is_coded and found.expected.get(place, Expected()).kind in ("any", "number"):
            found.expected[place] = Expected("levels", codes, sure=False)


def _follow_branches(step: Any, places: Places | None, found: Signature) -> Places | None:
    """The inputs that leave a ColumnTransformer unchanged, in the order of its output."""
    out: Places = [None] * max(part.stop for part in step.output_indices_.values())
    names = _names(step)[0]
    if places is None or (isinstance(places, _Guessed) and len(places) != step.n_features_in_):
        places = _Guessed(range(step.n_features_in_) if places is None and not names else ())
    for name, branch, columns in step.transformers_:
        taken = selected_places(step, columns).tolist()
        if branch == "drop" or not len(taken):
            continue
        inputs = type(places)(places[column] if column < len(places) else None for column in taken)
        _use(inputs, found)
        kept = _follow(branch, inputs, found) or []
        if not isinstance(kept, _Guessed):
            start = step.output_indices_[name].start
            out[start : start + len(kept)] = kept
    return type(places)(out)


def selected_places(step: Any, columns: Any) -> np.ndarray:
    """The places of the inputs that a ColumnTransformer's branch takes, which may be given by name, place or mask."""
    # In spite of its underscore, this is part of scikit-learn's documented interface.
    from sklearn.utils import _safe_indexing

    places = pd.DataFrame([np.arange(step.n_features_in_)], columns=getattr(step, "feature_names_in_", None))
    return np.ravel(_safe_indexing(places, columns, axis=1)).astype(int)


def _use(places: Places | None, found: Signature) -> None:
    """Note that the model reads these inputs."""
    assert found.used is not None
    if not isinstance(places, _Guessed):
        found.used.update(place for place in places or () if place is not None)


def _both(earlier: Expected | None, later: Expected) -> Expected:
    """What two steps expect of one column. Levels say more than a type, and each fold may have met its own."""
    if earlier is None or earlier.kind != "levels":
        if earlier and earlier.nominal and later.kind != "levels":
            return earlier
        return later
    levels = tuple(dict.fromkeys(earlier.levels + later.levels))
    return replace(earlier, levels=levels, category=earlier.category or later.category)
