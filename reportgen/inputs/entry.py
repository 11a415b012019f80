"""The two ways in: settings that name files, and Python objects."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from reportgen.data.files.data_files import open_table
from reportgen.data.files.memory import as_frame, as_vector
from reportgen.data.files.table import fold_name, frame_table
from reportgen.data.source import Source
from reportgen.data.spec import DataSpec
from reportgen.errors import InputError
from reportgen.inputs.assemble import assemble
from reportgen.inputs.bundle import Inputs
from reportgen.inputs.dummies import DummySettings
from reportgen.inputs.percentages import check_percentages
from reportgen.inputs.roles import with_roles_of
from reportgen.inputs.side_columns import with_side_columns
from reportgen.models.model_files import take_model
from reportgen.models.model_files.preparation import prepared_like
from reportgen.models.predictor import Predictor
from reportgen.models.spec import ModelSpec
from reportgen.models.wrappers import library_of
from reportgen.results.task import Label
from reportgen.settings import validated

Spec = TypeVar("Spec", ModelSpec, DataSpec)


def read_inputs(
    model: ModelSpec | None,
    data: DataSpec,
    *,
    baseline: Path | None = None,
    compared: Mapping[str, str] | None = None,
    breakdowns: Mapping[str, str] | None = None,
    dummies: DummySettings | None = None,
) -> Inputs:
    """The model and data that the settings name. `baseline` is a second model's file."""
    model = model or ModelSpec()
    rows = data.test
    train = data.train
    if data.cv is not None:
        if data.test is not None or data.train is None:
            problem = "cross-validation takes the training rows alone. Name them in data.train, and give no data.test."
            raise InputError(problem, key="data.cv")
        rows = data.train
        train = None
    if rows is None:
        remedy = "With only the rows that it was trained on, set data.cv to cross-validate it."
        raise InputError(f"name the file of rows to test the model on. {remedy}", key="data.test")
    if data.target is None:
        raise InputError("name the column that the model predicts.", key="data.target")
    return take_inputs(
        model.path, rows, data.target, train=train, current=data.current, baseline=baseline,
        compared=compared, breakdowns=breakdowns, dummies=dummies, model_spec=model, data_spec=data,
    )  # fmt: skip


def take_inputs(
    model: Any,
    X: Any,
    y: Any,
    *,
    train: Any = None,
    current: Any = None,
    sample_weight: Any = None,
    exposure: Any = None,
    groups: Any = None,
    id: Any = None,
    cluster: Any = None,
    date: Any = None,
    predictions: Any = None,
    cv: Any = None,
    time: Any = None,
    decisions: Any = None,
    positive_class: Label | None = None,
    threshold: float | None = None,
    prepare: Any = None,
    baseline: Any = None,
    compared: Mapping[str, str] | None = None,
    breakdowns: Mapping[str, str] | None = None,
    dummies: DummySettings | None = None,
    model_spec: ModelSpec | None = None,
    data_spec: DataSpec | None = None,
) -> Inputs:
    """A model and data given as objects or paths.

    `y`, `sample_weight`, `exposure`, `id`, `cluster`, `date`, `predictions`, `time` and `decisions` are column names or
    vectors. So may `cv` be, or else a number of folds or a splitter.
    `train` and `current` are one table, or `(X, y)` and then the weight and exposure, if the test data has them.
    `groups` is a name, a list of names, a vector, a table or a mapping.
    The two specs carry the rarer settings, such as `classes` or `decimal`.
    `compared` names further columns to read as groups, each with the setting that asks for it, and
    `breakdowns` those that only outcomes are totalled by.
    """
    if y is None:
        raise InputError("give the true outcomes, or the name of their column.", key="data.target")
    if isinstance(groups, list | tuple) and isinstance(X, pd.DataFrame) and len(groups) < len(X):
        groups = [str(group) if isinstance(group, int) and group in X.columns else group for group in groups]
    is_splitter = hasattr(cv, "get_n_splits") or isinstance(cv, Real)
    beside = {
        "target": y,
        "weight": sample_weight,
        "exposure": exposure,
        "id": id,
        "cluster": cluster,
        "date": date,
        "groups": groups,
        "predictions": predictions,
        "time": time,
        "decisions": decisions,
        "cv": None if is_splitter else cv,
    }
    named = {role: value for role, value in beside.items() if _is_names(value, role)}
    vectors = {role: value for role, value in beside.items() if value is not None and role not in named}
    model_spec = _updated(model_spec or ModelSpec(), "model", positive_class=positive_class, threshold=threshold)
    if isinstance(prepare, str | PathLike | bool):
        model_spec = _updated(model_spec, "model", prepare=prepare)
        prepare = None
    data = _updated(data_spec or DataSpec(), "data", **named)
    if isinstance(cv, Real):
        data = _updated(data, "data", cv=cv)
    splitter = None
    if hasattr(cv, "get_n_splits"):
        splitter = cv
    elif isinstance(data.cv, int):
        splitter = data.cv
    if model is None and not data.predictions and predictions is None:
        raise InputError("give a model, or a column of its predictions in data.predictions.", key="model")
    if train is not None and (cv is not None or data.cv is not None):
        raise InputError("with cv, X is the training data, so give no other.", key="data.train")
    predictor = None
    if model is not None:
        predictor = take_model(model, model_spec, key="model.path", prepare=prepare, horizon=data.horizon)
    names = (predictor and predictor.signature.names) or model_spec.features
    sources = [_with_own_target(_source(X, vectors, data, names, "data.test"), y, names)]
    dummies = dummies or DummySettings()
    for name, key in (compared or {}).items():
        if name not in (*data.groups, *sources[0].groups):
            if not dummies.may_name_set(name, sources[0].table):
                sources[0].table.column(name, key=key)
            data = _updated(data, "data", groups=[*data.groups, name])
    data = _updated(data, "data", **sources[0].column_names())
    has_exposure = exposure is not None or data.exposure
    has_weight = sample_weight is not None or data.weight
    roles = ["target"]
    if has_weight or not has_exposure:
        roles.append("weight")
    if has_exposure:
        roles.append("exposure")
    for key, given in (("data.train", train), ("data.current", current)):
        if given is not None:
            table, *rest = given if _is_table_with_vectors(given, key) else (given,)
            if len(rest) > len(roles):
                forms = f"(X, y), (X, y, {', '.join(roles[1:])})"
                raise InputError(f"give {forms} or one table that holds the target.", key=key)
            source = _source(table, dict(zip(roles, rest, strict=False)), data, names, key)
            sources.append(with_roles_of(sources[0], source, data) if key == "data.current" else source)
    champion = _baseline(baseline, model_spec, predictor, sources[0], data.horizon)
    if library_of(X) == "polars":
        predictor = predictor and replace(predictor, given_polars=True)
        champion = champion and replace(champion, given_polars=True)
    inputs = assemble(predictor, sources, model_spec, data, champion, dummies, list(compared or ()))
    inputs = with_side_columns(inputs, sources, data, breakdowns or {})
    check_percentages(inputs, [source.table for source in sources], data)
    del sources
    inputs.test.release_memory()
    return replace(inputs, splitter=splitter)


def _is_table_with_vectors(given: Any, key: str) -> bool:
    """Whether this is a sequence such as `(X, y)`. Current data, which needs no target, may be a list of rows."""
    if not isinstance(given, tuple | list) or not given:
        return False
    is_pair = isinstance(given, tuple) and len(given) <= 3
    return key == "data.train" or is_pair or isinstance(given[0], PathLike) or len(getattr(given[0], "shape", ())) == 2


def _with_own_target(source: Source, y: Any, features: list[str] | None) -> Source:
    """The source, with its vector of outcomes renamed if a feature has that name."""
    target = source.given.get("target")
    if target is None or fold_name(target.name) not in map(fold_name, source.table.names) or source.holds(target):
        return source
    # Where the user named the vector, the column holds the same outcomes in another form, unless the model takes it.
    if target.name == getattr(y, "name", None) and fold_name(target.name) not in map(fold_name, features or ()):
        return source
    return replace(source, given=source.given | {"target": target.rename(f"{target.name} (outcome)")})


def _is_names(value: Any, role: str) -> bool:
    """Whether what was given for a role names columns, and is not each row's value."""
    if isinstance(value, str):
        return True
    if role not in ("groups", "predictions") or not isinstance(value, list | tuple):
        return False
    # A list that repeats itself holds each row's value.
    return all(isinstance(item, str) for item in value) and len(set(value)) == len(value)


def _updated(spec: Spec, key: str, **changes: Any) -> Spec:
    given = {
        name: value.item() if isinstance(value, np.generic) else value
        for name, value in changes.items()
        if value is not None
    }
    checked = validated(type(spec), given, key=key)
    return spec.model_copy(update={name: getattr(checked, name) for name in given})


def _baseline(
    baseline: Any, spec: ModelSpec, model: Predictor | None, test: Source, horizon: float | None
) -> Predictor | None:
    if baseline is None:
        return None
    shared = ModelSpec().model_copy(update={"trusted": spec.trusted, "key": spec.key, "prepare": spec.prepare})
    champion = take_model(baseline, shared, key="baseline", horizon=horizon)
    if not model:
        return champion
    return prepared_like(champion, model, test.table.names)


def _source(given: Any, vectors: Mapping[str, Any], data: DataSpec, names: list[str] | None, key: str) -> Source:
    if isinstance(given, str | PathLike):
        table = open_table(Path(given), data, [*(names or ()), *data.role_columns, *data.groups], key=key)
    else:
        table = frame_table(as_frame(given, names, key=key), key=key)
    index = given.index if isinstance(given, pd.DataFrame | pd.Series) else None

    def vector(values: Any, role: str, name: str) -> pd.Series:
        at = f"data.{role}" if key == "data.test" else key
        if isinstance(values, str):
            return table.column(values, key=at)
        return as_vector(values, table.rows, index, name=name, key=at)

    def columns(role: str, name: str) -> dict[str, pd.Series]:
        values = vectors.get(role, {})
        if isinstance(values, pd.DataFrame):
            values = dict(values.items())
        elif not isinstance(values, Mapping) and len(np.shape(values)) == 2:
            values = {label: cells.to_numpy() for label, cells in as_frame(values, None, key=f"data.{role}").items()}
        if isinstance(values, Mapping):
            return {str(label): vector(column, role, name).rename(str(label)) for label, column in values.items()}
        only = vector(values, role, name)
        return {str(only.name): only}

    single = {
        role: vector(vectors[role], role, role)
        for role in ("target", "weight", "exposure", "id", "cluster", "date", "time", "decisions", "cv")
        if vectors.get(role) is not None
    }
    return Source(table, single, columns("groups", "group"), list(columns("predictions", "prediction").values()))
