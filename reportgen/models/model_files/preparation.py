"""Models shipped in parts: inside a dict, or with their preprocessing kept outside."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from reportgen.errors import InputError, suggest
from reportgen.models.libraries import adapter_for, has_user_code
from reportgen.models.predictor import Predictor
from reportgen.models.steps import read_signature
from reportgen.models.wrappers import is_a


def parts_of(thing: Any) -> dict[str, Any] | None:
    """A dict's entries by name, or a tuple's by place; None for anything else."""
    if isinstance(thing, Mapping):
        return {str(name): part for name, part in thing.items()}
    if not isinstance(thing, list | tuple):
        return None
    return {str(place): part for place, part in enumerate(thing)}


def model_among(parts: dict[str, Any], name: str | None, *, key: str) -> Any:
    """The entry that `model.key` names."""
    if name in parts:
        return parts[name]
    models = [part_key for part_key, part in parts.items() if hasattr(part, "predict") or callable(part)]
    if not models:
        raise InputError("a dict cannot predict, nor can anything in this one. Give a fitted estimator.", key=key)
    problem = "this holds several things. Name the model among them in model.key"
    if name is not None:
        problem = f"this holds no {name!r}"
    raise InputError(f"{problem}; {suggest(name or '', models)}", key=key if key == "baseline" else "model.key")


def check_nothing_is_left_out(parts: dict[str, Any], model: Any, *, key: str) -> None:
    """Refuse to pass over a transformer that was saved beside the model: raw rows would be scored without a word."""
    own = [step for _, step in model.steps] if is_a(model, "Pipeline") else []
    for name, part in parts.items():
        transforms_rows = hasattr(part, "transform") and not is_a(part, "LabelEncoder", "LabelBinarizer", "NDFrame")
        if transforms_rows and not hasattr(part, "predict") and not any(part is step for step in own):
            raise InputError(
                f"the model was saved with a transformer, {name!r}. If rows pass through that first, set "
                f"model.prepare to {name!r}; if the data is prepared already, set it to false.",
                key=key if key == "baseline" else "model.prepare",
            )


def with_saved_names(predictor: Predictor, parts: dict[str, Any]) -> Predictor:
    """A model of unnamed columns, with the one list of as many names that was saved beside it."""
    signature = predictor.signature
    lists = [
        list(part)
        for name, part in parts.items()
        if pd.api.types.is_list_like(part, allow_sets=False) and ("feature" in name.lower() or "col" in name.lower())
    ]
    fitting = [
        names for names in lists if len(names) == signature.count and all(isinstance(name, str) for name in names)
    ]
    if signature.names or len(fitting) != 1:
        return predictor
    return replace(predictor, signature=replace(signature, names=fitting[0]))


@dataclass(frozen=True, eq=False)
class InModelOrder:
    """Picks a model's own columns from a prepared table, as is done for raw rows."""

    names: list[str] | None

    def __sklearn_clone__(self) -> "InModelOrder":
        return self

    def fit(self, *_: Any) -> "InModelOrder":
        return self

    def transform(self, table: Any) -> Any:
        if hasattr(table, "to_pandas"):
            table = table.to_pandas()
        is_named = self.names and isinstance(table, pd.DataFrame) and set(self.names) <= set(table.columns)
        return table[self.names] if is_named else table

    def get_feature_names_out(self, _: Any = None) -> list[str] | None:
        return self.names


def prepared(predictor: Predictor, step: Any, *, sha256: str | None = None) -> Predictor:
    """The model behind a function or fitted transformer, so that the features are the raw columns."""
    from sklearn.pipeline import Pipeline
    from sklearn.preprocessing import FunctionTransformer

    name = getattr(step, "__name__", type(step).__name__).replace("<lambda>", "function")
    if isinstance(step, type) or not (hasattr(step, "transform") or callable(step)):
        raise InputError(f"{name} is no function of a DataFrame and no fitted transformer.", key="model.prepare")
    if not adapter_for(step).is_fitted(step):
        raise InputError(
            f"the {name} is not fitted. Give the one that the model was trained with.", key="model.prepare"
        )
    steps = {"prepare": step if hasattr(step, "transform") else FunctionTransformer(step)}
    if predictor.signature.names:
        steps["columns"] = InModelOrder(predictor.signature.names)
    # The Pipeline only shows the engines the steps: its last one may be a bare booster, which `ask` knows how to call.
    whole = Pipeline([*steps.items(), ("model", predictor.estimator)])
    return replace(
        predictor.after(list(steps.values())),
        estimator=whole,
        info=predictor.info.model_copy(update={"prepare": name, "prepare_sha256": sha256}),
        signature=replace(read_signature(whole), response=predictor.signature.response),
        has_user_code=predictor.has_user_code or has_user_code(steps["prepare"]),
        inner=None,
    )


def prepared_like(baseline: Predictor, model: Predictor, columns: list[str]) -> Predictor:
    """The baseline, behind the model's `prepare` function if it plainly needs that; an error if nothing tells."""
    if not model.info.prepare or baseline.info.prepare:
        return baseline
    step = model.estimator.steps[0][1]
    names = baseline.signature.names
    if names and not set(names) <= set(columns) and is_a(step, "FunctionTransformer") and step.func:
        return prepared(baseline, step.func, sha256=model.info.prepare_sha256)
    if is_a(baseline.estimator, "Pipeline") or callable(baseline.estimator):
        return baseline
    raise InputError(
        "the model's rows pass through model.prepare, and nothing tells how this model's should be prepared. "
        "Give its report, a Pipeline, or a function of the raw rows.",
        key="baseline",
    )
