"""The rows of a table that are used, with their outcomes, weights and groups."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.data.columns import outcomes
from reportgen.data.columns.reading import Features, used_rows
from reportgen.data.dataset import Dataset
from reportgen.data.files.table import Table
from reportgen.data.source import Source
from reportgen.data.spec import DataSpec
from reportgen.errors import InputError
from reportgen.inputs.bundle import Outcomes
from reportgen.inputs.stored import PackedDataset, StoredDataset
from reportgen.inputs.totals import refuse_totals
from reportgen.models.calling import votes
from reportgen.models.predictor import Predictor
from reportgen.models.spec import ModelSpec
from reportgen.models.tasks import Answers
from reportgen.privacy.people import person_codes
from reportgen.results.subject import DataInfo
from reportgen.results.task import Task


@dataclass(frozen=True)
class Rows:
    """The rows of a source that are used: in test and training data, those that have a target."""

    source: Source
    index: pd.Index
    target: pd.Series | None
    """In current data, only the outcomes that are known."""
    weight: np.ndarray
    """The sample weights, or ones, times any exposure."""
    weighted: bool
    exposure: np.ndarray | None = None

    @property
    def is_current(self) -> bool:
        return self.source.table.key == "data.current"


def current_outcomes(rows: Rows, task: Task, data: DataSpec) -> Outcomes | None:
    """The outcomes that are known in current data. A word such as "open" is one only if it is a class."""
    if not rows.is_current:
        return None
    target = outcomes.read_target(rows.source, data, task.classes, numeric=task.kind == "regression")
    if target is None or target.isna().all():
        return None
    target = target.dropna()
    return Outcomes(target.index.to_numpy(), _encode_outcomes(target, rows, task, data))


def counted_totals(tables: Sequence[Rows], task: Task, data: DataSpec) -> list[np.ndarray]:
    """A regression's targets in each table that has some, in the rows that have weight."""
    totals = []
    for rows in tables:
        if rows.target is not None and task.kind == "regression":
            y = outcomes.encode_target(rows.target, task, rows.source.table, data)
            weight = rows.weight[rows.index.get_indexer(rows.target.index)]
            totals.append(y[weight > 0])
    return totals


def _encode_outcomes(target: pd.Series, rows: Rows, task: Task, data: DataSpec) -> np.ndarray:
    """Some rows' classes as places, or their numbers; with exposure, their rates."""
    table = rows.source.table
    y = outcomes.encode_target(target, task, table, data)
    if task.exposure is None:
        return y
    if rows.exposure is None:
        remedy = f"Add the column {task.exposure!r}, or give it last in (X, y, exposure)."
        raise InputError(f"{table.title} has outcomes but no exposure. {remedy}", key=table.key)
    exposure = rows.exposure[rows.index.get_indexer(target.index)]
    if (wrong := (exposure == 0) & (y != 0)).any():
        raise table.fault(target, wrong, "arose with no exposure. Correct it or remove the row.", key="data.exposure")
    return np.divide(y, exposure, out=np.zeros(len(y)), where=exposure > 0)


def select_rows(source: Source, predictor: Predictor | None, model: ModelSpec, data: DataSpec) -> Rows:
    table = source.table
    index = pd.RangeIndex(source.table.rows)
    classes = model.classes or (predictor and predictor.classes) or ()
    regression = model.task == "regression" or bool(predictor and predictor.unit == "target" and not model.task)
    regression = regression and model.higher_is != "safer"
    target = outcomes.read_target(source, data, classes, numeric=regression and not classes)
    if target is not None and target.hasnans:
        target = target.dropna().infer_objects()
        if table.key != "data.current":
            index = target.index
    if index.empty:
        raise InputError(f"no row of {table.title} has a target.", key="data.target")
    if data.check_totals:
        refuse_totals(source, data, index)
    weight = outcomes.read_amounts("weight", source, data, index)
    exposure = outcomes.read_amounts("exposure", source, data, index)
    if weight is not None and exposure is not None:
        if np.ptp(weight) and np.array_equal(weight, exposure):
            raise InputError("the exposure already weighs each row, so remove this.", key="data.weight")
        weight = weight * exposure
        if not weight.any():
            raise InputError(f"no row of {table.title} has both weight and exposure.", key="data.weight")
    if weight is None:
        weight = exposure
    return Rows(source, index, target, np.ones(len(index)) if weight is None else weight, weight is not None, exposure)


def as_dataset(rows: Rows, features: Features, task: Task, data: DataSpec) -> Dataset:
    source = rows.source
    table = rows.source.table
    index = rows.index
    groups = {name: used_rows(cells, index) for name, cells in source.groups.items()}
    for name in data.groups:
        if source.is_test or table.find(name) is not None:
            groups[name] = _group(name, features, data)
    predictions = outcomes.read_predictions(source, data, index)
    ids = outcomes.read_ids(source, data, index)
    clusters = outcomes.read_clusters(source, data, index, ids)
    decisions = None
    if table.key != "data.train":
        decisions = outcomes.read_labels("decisions", source, data, index)
    people = person_codes(ids, clusters)
    info = DataInfo(
        rows=len(index),
        file=table.file,
        sha256=source.sha256(),
        weighted=rows.weighted,
        people=None if people is None else people.max() + 1,
        rows_without_target=table.rows - len(index),
    )
    dataset = Dataset(
        X=pd.DataFrame(index=index),
        y=None if rows.target is None or rows.is_current else _encode_outcomes(rows.target, rows, task, data),
        weight=rows.weight,
        groups=pd.DataFrame(groups, index, copy=False),
        info=info,
        ids=ids,
        dates=outcomes.read_row_dates(source, data, index),
        predictions=None if predictions is None else _encode_predictions(predictions, task, table, data),
        clusters=clusters,
        exposure=rows.exposure,
        people=people,
        times=None if rows.target is None else outcomes.read_times(source, data, index, rows.target.index),
        folds=outcomes.read_labels("cv", source, data, index) if source.is_test else None,
        decisions=decisions,
    )
    return with_features(dataset, features)


def _encode_predictions(given: pd.DataFrame, task: Task, table: Table, spec: DataSpec) -> np.ndarray:
    answers = Answers.of(given, given.index, None)
    if task.unit == "score" and answers.are_class_labels(task.classes):
        outcomes.encode_target(given.iloc[:, 0], task, table, spec)
        return task.select(votes(answers.values, task.classes))
    if task.unit == "probability" and not answers.are_probabilities():
        problem = f"those in {table.title} are not probabilities from 0 to 1, as the model's are."
        raise InputError(problem, key="data.predictions")
    is_numeric = answers.values.dtype.kind not in "OU"
    if not is_numeric or answers.values.shape[1] not in (len(task.outputs), len(task.classes)):
        problem = f"the model gives {len(task.outputs)} number(s) for each row. Name as many columns of numbers."
        raise InputError(problem, key="data.predictions")
    return task.select(answers.values)


def _group(name: str, features: Features, data: DataSpec) -> pd.Series:
    """A column of groups. One that is also a feature is spelled as the model spells it."""
    table = features.table
    cells = used_rows(table.column(name, key="data.groups"), features.index)
    if not table.spelled:
        return cells
    same = (column for feature, column in features.columns.items() if table.find(feature) == table.find(name))
    if (column := next(same, None)) is not None:
        return column.rename(name)
    return outcomes.read_plain(cells, table, data, is_group=True)


def with_features(dataset: Dataset, features: Features) -> Dataset:
    shared = dataset.beside_features
    shared["info"] = dataset.info.model_copy(update={"unseen_categories": features.unseen})
    rows = pd.DataFrame(index=features.index)
    held = features.columns
    if features.pool is not None:
        return StoredDataset(rows, **shared, held=held, table=features.table, readers=features.readers)
    if held.packs:
        return PackedDataset(rows, **shared, held=held)
    return Dataset(held.frame(), **shared)
