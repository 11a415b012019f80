"""Matching a model with its tables. Files and Python objects both come through here."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.columns import outcomes
from reportgen.data.columns.kinds import ColumnKind, feature_kind, group_kind
from reportgen.data.columns.reading import Features, read_features
from reportgen.data.dataset import Dataset
from reportgen.data.files.table import fold_name
from reportgen.data.level_order import own_order
from reportgen.data.source import Source
from reportgen.data.spec import DataSpec
from reportgen.errors import InputError
from reportgen.inputs.bundle import Baseline, Inputs
from reportgen.inputs.design import check_settings, needs_threshold, with_design, with_given_predictions
from reportgen.inputs.dummies import (
    DummySettings,
    check_dummies,
    dummies_of_baseline,
    features_of_groups,
    find_dummies,
    with_dummies_merged,
)
from reportgen.inputs.features import Layout, lay_out
from reportgen.inputs.forms import fitting_layout, with_probabilities
from reportgen.inputs.rows import Rows, as_dataset, counted_totals, current_outcomes, select_rows, with_features
from reportgen.inputs.spellings import respell
from reportgen.models.adapter import Objective
from reportgen.models.calling import Call, Dummies
from reportgen.models.checks.decisions import rows_to_compare, with_own_decisions
from reportgen.models.checks.levels import check_unlisted_levels
from reportgen.models.checks.offsets import Trial, without_offset
from reportgen.models.checks.probe import evenly_spaced, probe
from reportgen.models.checks.target_scale import check_is_total, check_log_target, check_response
from reportgen.models.model import Model
from reportgen.models.objectives import settle_kind, with_objective
from reportgen.models.predictor import Predictor
from reportgen.models.signature import Signature
from reportgen.models.spec import ModelSpec
from reportgen.models.tasks import (
    Answers,
    anomaly_classes,
    check_direction,
    find_task,
    may_be_points,
)
from reportgen.results.task import Task

_TRIAL_ROWS = 20_000
_UNNAMED = (
    " It is given a DataFrame of all the other columns. If it takes fewer, list them in model.features; "
    "if it needs other types, set data.types or wrap it in a function."
)


def assemble(
    predictor: Predictor | None,
    sources: Sequence[Source],
    model: ModelSpec,
    data: DataSpec,
    baseline: Predictor | None,
    dummies: DummySettings,
    gated: Sequence[str],
) -> Inputs:
    """The model and its tables, checked against each other.

    The first source is the test data. `gated` names the columns whose groups a gate judges.
    """
    check_settings(model, data, sources[0])
    objective = predictor.objective if predictor else Objective()
    given = sources[0].given.get("exposure")
    exposure = data.exposure if given is None else str(given.name)
    model = settle_kind(model, predictor, has_exposure=exposure is not None)
    layout = lay_out(predictor.signature if predictor else Signature(), sources[0], data, model.features, key="model")
    merged_groups = [name for name in data.groups if dummies.may_name_set(name, sources[0].table)]
    data = data.model_copy(update={"groups": [name for name in data.groups if name not in merged_groups]})
    if sources[-1].table.key != "data.current":
        # Current data must have the dates, and the test data need not then.
        sources[0].role("date", data.date, required=True)
    tables = [select_rows(source, predictor, model, data) for source in sources]
    layout, features = _read(predictor, layout, tables, data)
    predictor = predictor and with_probabilities(predictor, layout, features[0])
    answers = _ask(predictor, layout, features, tables[0], data, key="model")
    is_open = needs_threshold(model, data, sources[0], answers)
    if is_open:
        model = model.model_copy(update={"threshold": 0.5})
    if baseline and baseline.classes and answers.classes is None and _gives_points(model, answers):
        # Points speak of no class, so the classes can be in the baseline's order.
        model = _with_classes_of(baseline, model, tables)
    task = with_design(_task(answers, tables, model, data, predictor), model, data, sources[0])
    task = with_objective(task, model, objective, exposure, counted_totals(tables, task, data), answers.values)
    predictor = predictor and _without_offset(predictor, layout, features[0], tables[0], task, data, key="model")
    datasets = {
        rows.source.table.key: as_dataset(rows, found, task, data) for rows, found in zip(tables, features, strict=True)
    }
    columns = datasets["data.test"].features
    sets = find_dummies(list(datasets.values()), dummies)
    layout = layout.with_dummies(sets)
    datasets = {
        key: _with_groups(with_dummies_merged(dataset, sets), merged_groups, sources[0])
        for key, dataset in datasets.items()
    }
    test = datasets["data.test"]
    if predictor and test.y is not None:
        check_response(predictor.signature.response, answers, test.y, task)
    # A low quantile is meant to lie far below the mean.
    if task.kind == "regression" and test.y is not None and not (task.quantile or task.exposure):
        asked = test.y[tables[0].index.get_indexer(answers.rows)]
        check_log_target(answers, asked, task, is_estimator=answers.unit == "target")
    kinds = _kinds(layout, features[0], data)
    # A vector of groups may share its name with a feature that holds something else.
    apart = {name for name, cells in sources[0].groups.items() if not sources[0].holds(cells)}
    shared = {name: kind for name, kind in kinds.items() if name not in apart}
    group_kinds = {
        name: group_kind(cells, shared.get(name), _declared(name, data), is_gated=name in gated)
        for name, cells in test.groups.items()
    }
    own = _model(predictor, layout, answers, task, test, model) if predictor else None
    if task.exposure:
        _check_is_total(test, own, task)
    datasets = {key: with_given_predictions(dataset, own) for key, dataset in datasets.items()}
    test = datasets["data.test"]
    current = datasets.get("data.current")
    known_outcomes = current_outcomes(tables[-1], task, data)
    champion = None
    if baseline:
        champion = _baseline(baseline, tables, test, current, task, model, data, columns, sets, dummies)
    return Inputs(
        task=own.task if own else task,
        model=own,
        test=test,
        train=datasets.get("data.train"),
        current=current,
        current_outcomes=known_outcomes,
        baseline=champion,
        kinds=kinds,
        group_kinds=group_kinds,
        group_features=features_of_groups(test),
        needs_threshold=is_open and task.kind == "binary",
    )


def _gives_points(model: ModelSpec, answers: Answers) -> bool:
    return model.higher_is == "safer" or bool(model.scaling and may_be_points(answers))


def _with_classes_of(baseline: Predictor, model: ModelSpec, tables: Sequence[Rows]) -> ModelSpec:
    labels = outcomes.distinct_labels([rows.target for rows in tables])
    if model.classes or model.positive_class is None or set(baseline.classes or ()) != set(labels):
        return model
    return model.model_copy(update={"classes": list(baseline.classes or ())})


def _check_is_total(test: Dataset, model: Model | None, task: Task) -> None:
    rows = test.sample(_TRIAL_ROWS, np.random.default_rng(0))
    rates = model.predict(rows.X) if model else rows.predictions
    assert rows.y is not None and rows.exposure is not None and rates is not None
    check_is_total(rows.y * rows.exposure, rows.exposure, rates[:, 0], task)


def _with_groups(data: Dataset, names: Sequence[str], test: Source) -> Dataset:
    """The dataset with further groups, which are features that were put together from dummies."""
    for name in names:
        if name not in data.features:
            test.table.column(name, key="data.groups")
    if not names:
        return data
    return replace(data, groups=data.groups.assign(**{name: data.column(name) for name in names}))


def _declared(name: str, data: DataSpec) -> str | None:
    return next((kind for column, kind in data.types.items() if fold_name(column) == fold_name(name)), None)


def _kinds(layout: Layout, test: Features, data: DataSpec) -> dict[str, ColumnKind]:
    merged = {dummy_set.feature for dummy_set in layout.prepare.dummies}
    return {
        name: "category" if name in merged else feature_kind(test.columns[name], expected, _declared(name, data))
        for name, expected in layout.expected.items()
    }


def _read(
    predictor: Predictor | None, layout: Layout, tables: Sequence[Rows], data: DataSpec
) -> tuple[Layout, list[Features]]:
    """The layout in which the model turns out to take rows, and each table's features in its types and spellings."""
    wanted = [(rows.source.table, rows.index, rows.weight) for rows in tables]
    features = read_features(layout.expected, wanted, data)
    fitting = fitting_layout(predictor, layout, features[0], data) if predictor else layout
    if fitting.expected != layout.expected:
        features = read_features(fitting.expected, wanted, data)
    respell(Call(predictor.ask, fitting.prepare) if predictor else None, features)
    return fitting, features


def _ask(
    predictor: Predictor | None, layout: Layout, features: Sequence[Features], test: Rows, data: DataSpec, *, key: str
) -> Answers:
    """What the model answers for some test rows, once it has passed the checks at the start."""
    if predictor is None:
        given = outcomes.read_predictions(test.source, data, test.index)
        assert given is not None
        return Answers.of(given, given.index, None)
    call = Call(predictor.ask, layout.prepare)
    held = features[0].columns
    rows = held.take(evenly_spaced(len(held)))
    hint = "" if predictor.signature.count else _UNNAMED
    if hint and data.target and data.target not in rows and test.source.table.find(data.target) is not None:
        hint += f" The target's column, {data.target!r}, is not among them."
    answer = probe(call, rows, features, thorough=predictor.has_user_code, hint=hint, key=key)
    check_unlisted_levels(call, predictor.signature, features, data)
    return Answers.of(answer, rows.index, predictor)


def _task(
    answers: Answers, tables: Sequence[Rows], model: ModelSpec, data: DataSpec, predictor: Predictor | None
) -> Task:
    target = tables[0].target
    assert target is not None
    if answers.classes:
        labels = []
    else:
        labels = outcomes.distinct_labels([rows.target for rows in tables])
    task = find_task(answers, str(target.name), labels, model)
    if task.classes and not (answers.classes or model.classes):
        if predictor and predictor.detects_anomalies:
            classes = anomaly_classes(task, outcomes.encode_target(target, task, tables[0].source.table, data), model)
            task = find_task(answers, task.target, labels, model.model_copy(update={"classes": classes}))
        y = outcomes.encode_target(target.loc[answers.rows], task, tables[0].source.table, data)
        check_direction(answers, y, task)
    if task.kind == "multiclass":
        return task.model_copy(update={"class_order": _class_order(task, target.dtype)})
    return task


def _class_order(task: Task, dtype: Any) -> tuple[int, ...]:
    """The classes' places in the order that the target's type or their names give; none if that is theirs already."""
    is_declared = isinstance(dtype, pd.CategoricalDtype) and set(task.classes) <= set(dtype.categories)
    ordered = own_order(task.classes, dtype if is_declared else object)
    if ordered is None or tuple(ordered) == task.classes:
        return ()
    return tuple(task.classes.index(label) for label in ordered)


def _without_offset(
    predictor: Predictor, layout: Layout, features: Features, test: Rows, task: Task, data: DataSpec, *, key: str
) -> Predictor:
    assert test.target is not None
    held = features.columns
    rows = held.take(np.arange(0, len(held), 1 + len(held) // _TRIAL_ROWS))
    y = outcomes.encode_target(test.target.loc[rows.index], task, test.source.table, data)
    trial = Trial(
        lambda candidate: Call(candidate.ask, layout.prepare)(rows).reshape(len(rows), -1)[:, -1],
        None if task.kind == "multiclass" else y,
        None if test.exposure is None else test.exposure[test.index.get_indexer(rows.index)],
        task.exposure,
    )
    return without_offset(predictor, trial, key=key)


def _model(predictor: Predictor, layout: Layout, answers: Answers, task: Task, test: Dataset, spec: ModelSpec) -> Model:
    """The model behind one call, with a threshold at which rows are decided as it decides them."""
    labels = None
    if answers.are_class_labels(task.classes):
        labels = answers.classes or task.classes
    call = Call(predictor.ask, layout.prepare, labels)
    model = Model(predictor.estimator, task, None if labels else predictor.method, call, predictor.info)
    if predictor.decide is None or (task.kind == "binary" and spec.threshold is not None):
        return model
    sample = test.sample(rows_to_compare(predictor), np.random.default_rng(0))
    return with_own_decisions(model, predictor, sample.X, test.parts() if len(sample) < len(test) else ())


def _baseline(
    predictor: Predictor,
    tables: Sequence[Rows],
    test: Dataset,
    current: Dataset | None,
    task: Task,
    model: ModelSpec,
    data: DataSpec,
    columns: list[str],
    sets: tuple[Dummies, ...],
    dummies: DummySettings,
) -> Baseline:
    """A second model, held to the first one's task. It keeps its own threshold unless one was set.

    `columns` and `sets` are those of the first model, before its dummies were merged.
    """
    signature = predictor.signature
    is_unnamed = not (signature.names or signature.mentioned)
    chosen = columns if is_unnamed and signature.count in (None, len(columns)) else None
    spec = ModelSpec(task=task.kind, classes=list(task.classes) or None, threshold=model.threshold)
    if task.kind == "binary":
        spec = spec.model_copy(update={"positive_class": task.outputs[0], "favourable_class": model.favourable_class})
    try:
        own = predictor.classes
        if own and own != task.classes and set(own) == set(task.classes):
            remedy = "Have the model give a probability for each class, in the baseline's order."
            raise InputError(f"its classes are in the order {list(own)!r:.200}, and the model's are not. {remedy}")
        if own and own not in (task.classes, tuple(range(len(task.classes)))):
            raise InputError(f"it predicts the classes {list(own)!r:.200}, which the model does not.")
        layout = lay_out(signature, tables[0].source, data, chosen, key="baseline")
        layout, features = _read(predictor, layout, tables[:1], data)
        predictor = with_probabilities(predictor, layout, features[0])
        answers = _ask(predictor, layout, features, tables[0], data, key="baseline")
        if task.higher_is == "safer":
            gives_points = may_be_points(answers)
            as_points = {"higher_is": "safer", "scaling": task.scaling}
            spec = spec.model_copy(update=as_points if gives_points else {"threshold": None})
        own_task = find_task(answers, task.target, task.classes, spec)
        if task.kind == "regression":
            own_task = task
        own_task = own_task.model_copy(update={"time": task.time, "horizon": task.horizon})
        if task.kind == "binary" and not own and answers.values.shape[1] == 1 and test.y is not None:
            check_direction(answers, test.y[tables[0].index.get_indexer(answers.rows)], own_task)
        predictor = _without_offset(predictor, layout, features[0], tables[0], task, data, key="baseline")
        own_test = _without_predictions(with_features(test, features[0]))
        unmerged = layout
        own_sets = dummies_of_baseline(own_test, sets, dummies)
        layout = layout.with_dummies(own_sets)
        own_test = with_dummies_merged(own_test, own_sets)
        own_model = _model(predictor, layout, answers, own_task, own_test, spec)
    except InputError as error:
        problem = error.problem
        if error.key == "model.threshold":
            problem += " The setting is model.threshold, and holds for both models."
        raise InputError(problem, key="baseline") from error
    own_current = None
    if current and tables[-1].target is not None:
        # Only a gate needs these, and it is not evaluable where the current rows lack the baseline's features.
        with suppress(InputError):
            both = _read(predictor, unmerged, [tables[0], tables[-1]], data)[1]
            _ask(predictor, unmerged, both, tables[0], data, key="baseline")
            recent = _without_predictions(with_features(current, both[1]))
            check_dummies(recent, own_sets)
            own_current = with_dummies_merged(recent, own_sets)
    return Baseline(own_model, own_test, _kinds(layout, features[0], data), own_current)


def _without_predictions(data: Dataset) -> Dataset:
    """The rows less what is known of the first model's answers for them."""
    return replace(data, predictions=None, out_of_fold=None, recorded=None, decisions=None)
