"""Reading a signature from an estimator, by following its inputs through each of its steps."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from reportgen.models.libraries.booster_columns import lightgbm_columns, xgboost_columns
from reportgen.models.signature import Expected, Signature, levels_of
from reportgen.models.wrappers import booster_of, is_a, library_of, wrapped

Places = list[int | None]
"""For each column at some step of a pipeline, the model's input that it still is, if any."""


class _Guessed(list[int | None]):
    """Places after a step of unknown effect, which hold if it left its columns where they were."""


# Parts of scikit-learn that take more than numbers.
_OPEN_ENDED = {
    "FunctionTransformer",
    "DummyClassifier",
    "DummyRegressor",
    "BaseBagging",
    "SelectorMixin",
    "MissingIndicator",
}
# A design matrix's column for one level of a variable, such as "C(branch)[T.2]" or "branch[T.2]".
_FACTOR = re.compile(r"""(?:C\(\s*)?(?:(?:Q\()?(['"`])(.+?)\1\)?|(\w+))\s*(?:[,)].*)?\[""")
_ENSEMBLES = {"VotingClassifier", "VotingRegressor", "StackingClassifier", "StackingRegressor", "OneVsRestClassifier"}


def read_signature(estimator: Any) -> Signature:
    first = estimator
    while (inner := _first_step(first)) is not None:
        first = inner
    if is_a(first, "CountVectorizer", "HashingVectorizer"):
        return Signature(count=1, form="series", expected={0: Expected("text")})
    if library_of(first) == "statsmodels":
        formula = getattr(first.model, "formula", None)
        return _design_matrix(first.model.exog_names) if formula is None else _formula(formula, first.model.exog_names)
    names, count = _names(first)
    signature = Signature(names, count, "array" if count and not names else "frame", used=set())
    _follow(estimator, list(range(count)) if count else None, signature)
    signature.used = signature.used or None
    return signature


def _formula(formula: Any, columns: list[str]) -> Signature:
    found = (_FACTOR.match(term) for column in columns for term in re.split(r"(?<=[\w)\]]):", column))
    hints = {one[2] or one[3]: Expected(nominal=True) for one in found if one}
    response, _, terms = (formula if isinstance(formula, str) else "~.").partition("~")
    # A lone dot stands for every other column.
    if re.search(r"(?<![\w)\]])\.(?!\w)", terms):
        return Signature(hints=hints, response=response.strip())
    quoted = [text for _, text in re.findall(r"""(['"`])(.*?)\1""", terms)]
    return Signature(mentioned={*quoted, *re.findall(r"\w+", terms)}, hints=hints, response=response.strip())


def _design_matrix(names: list[str]) -> Signature:
    """statsmodels reads columns by position. Its intercept is a spare column, and those are filled with ones."""
    used = {place for place, name in enumerate(names) if name != "const"}
    if all(re.fullmatch(r"const|x\d+", name) for name in names):
        return Signature()
    return Signature(names, len(names), expected=dict.fromkeys(used, Expected("number")), used=used)


def _first_step(estimator: Any) -> Any | None:
    if is_a(estimator, "Pipeline"):
        return next(step for _, step in estimator.steps if step not in (None, "passthrough"))
    return estimator.estimators_[0] if is_a(estimator, *_ENSEMBLES) else wrapped(estimator)


def _names(step: Any) -> tuple[list[str] | None, int | None]:
    """The names and number of a step's inputs. Boosters make up names for bare arrays; those do not count."""
    count: int | None
    if is_a(step, "LGBMModel"):
        step = step.booster_
    if is_a(step, "CatBoost"):
        names, count = step.feature_names_, len(step.feature_names_)
    elif is_a(step, "Booster") and library_of(step) == "lightgbm":
        names, count = step.feature_name(), step.num_feature()
    elif is_a(step, "Booster"):
        names, count = step.feature_names, step.num_features()
    else:
        names, count = getattr(step, "feature_names_in_", None), getattr(step, "n_features_in_", None)
    if names is None:
        return None, count
    made_up = all(name in (str(place), f"Column_{place}") for place, name in enumerate(names))
    return None if made_up and not is_a(step, "ColumnTransformer") else [str(name) for name in names], len(names)


def _follow(step: Any, places: Places | None, found: Signature) -> Places | None:
    """Note what a step expects of the inputs that reach it, and return those that leave it unchanged.

    None stands for inputs whose number is not known either.
    """
    if step in (None, "passthrough") or hasattr(step, "fit_resample"):
        return places
    if is_a(step, "FunctionTransformer") and step.func is None:
        return places
    if is_a(step, "Pipeline"):
        for _, inner in step.steps:
            places = _follow(inner, places, found)
        return places
    if (inner := wrapped(step)) is not None:
        return _follow(inner, places, found)
    if is_a(step, *_ENSEMBLES, "FeatureUnion"):
        for member in [part for _, part in step.transformer_list] if is_a(step, "FeatureUnion") else step.estimators_:
            _follow(member, places, found)
        _use(places if getattr(step, "passthrough", False) else None, found)
        return []
    if is_a(step, "ColumnTransformer"):
        return _follow_branches(step, places, found)
    _use(places, found)
    is_sure = places is not None and not isinstance(places, _Guessed)
    expected = _expected_by(step, found if is_sure and places == list(range(len(places or ()))) else Signature())
    if places is None or not is_sure:
        _note_guesses(step, expected or (), places, found)
        return places
    for place, one in zip(places, expected or (), strict=False):
        if place is not None and one != Expected():
            found.expected[place] = _both(found.expected.get(place), one)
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
    for name, one in zip(names or (), expected, strict=False):
        if one.kind == "levels" or one.levels:
            found.hints.setdefault(name, replace(one, kind="levels", sure=False, nominal=False))
    places = list(range(len(expected))) if places is None else places
    for place, one in zip(places, expected, strict=True) if not names and len(places) == len(expected) else ():
        levels = [str(level).removesuffix(".0") for level in one.levels if not pd.isna(level)]
        codes = tuple(int(level) for level in levels if re.fullmatch(r"0|-?[1-9]\d*", level))
        # One level may be what an imputer filled in.
        is_coded = len(codes) >= max(len(levels) - 1, 2)
        if place is not None and is_coded and found.expected.get(place, Expected()).kind in ("any", "number"):
            found.expected[place] = Expected("levels", codes, sure=False)


def _follow_branches(step: Any, places: Places | None, found: Signature) -> Places | None:
    out: Places = [None] * max(part.stop for part in step.output_indices_.values())
    names = _names(step)[0]
    if places is None or (isinstance(places, _Guessed) and len(places) != step.n_features_in_):
        places = _Guessed(range(step.n_features_in_) if places is None and not names else ())
    for name, branch, _ in step.transformers_:
        taken = step._transformer_to_input_indices[name]
        if branch == "drop" or not len(taken):
            continue
        inputs = type(places)(places[i] if i < len(places) else None for i in taken)
        _use(inputs, found)
        kept = _follow(branch, inputs, found) or []
        if not isinstance(kept, _Guessed):
            start = step.output_indices_[name].start
            out[start : start + len(kept)] = kept
    return type(places)(out)


def _use(places: Places | None, found: Signature) -> None:
    assert found.used is not None
    if not isinstance(places, _Guessed):
        found.used.update(place for place in places or () if place is not None)


def _both(earlier: Expected | None, later: Expected) -> Expected:
    """Levels say more than a type, and the folds of an ensemble may each have met their own."""
    if earlier is None or earlier.kind != "levels":
        return earlier if earlier and earlier.nominal and later.kind != "levels" else later
    levels = tuple(dict.fromkeys(earlier.levels + later.levels))
    return replace(earlier, levels=levels, category=earlier.category or later.category)


def _expected_by(step: Any, found: Signature) -> Sequence[Expected] | None:
    """What a single step expects of each of its inputs; None for a step of unknown effect."""
    count = _names(step)[1] or 0
    if is_a(step, "_BaseEncoder"):
        return [levels_of(levels) for levels in step.categories_]
    if is_a(step, "CountVectorizer", "HashingVectorizer"):
        return [Expected("text")]
    if is_a(step, "SimpleImputer"):
        if isinstance(step.missing_values, str):
            return [levels_of([step.missing_values])] * count
        return [Expected("number" if step.strategy in ("mean", "median") else "any")] * count
    if is_a(step, "BaseHistGradientBoosting") and step.is_categorical_ is not None:
        levels = iter(step._preprocessor.named_transformers_["encoder"].categories_)
        typed = isinstance(step.categorical_features, str)
        return [levels_of(next(levels), category=typed) if is_ else Expected("number") for is_ in step.is_categorical_]
    if is_a(step, "CatBoost"):
        kinds = dict.fromkeys(step.get_text_feature_indices(), Expected("text"))
        kinds |= dict.fromkeys(step.get_cat_feature_indices(), Expected("text", nominal=True))
        return [kinds.get(place, Expected("number")) for place in range(count)]
    if is_a(step, "LGBMModel") or (is_a(step, "Booster") and library_of(step) == "lightgbm"):
        return lightgbm_columns(booster_of(step), found)
    if is_a(step, "XGBModel", "Booster"):
        return xgboost_columns(step)
    return [Expected("number")] * count if library_of(step) == "sklearn" and not is_a(step, *_OPEN_ENDED) else None
