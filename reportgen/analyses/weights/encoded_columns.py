"""The columns that a model's last step sees, with names that a reader can follow."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportgen.engine.pipeline import SplitModel
from reportgen.engine.sources.probing import trace_columns
from reportgen.models.calling import Call, Table, is_sparse
from reportgen.models.libraries import acting_steps
from reportgen.privacy.people import People
from reportgen.study.study import Study


@dataclass(frozen=True)
class Encoded:
    parts: SplitModel
    table: Table
    """`Study.pool`, as the last step sees it."""
    columns: pd.DataFrame
    """One line for each column.

    `name` is the pipeline's own. `feature` is the user's column that it comes from, where that is
    known, and `detail` the category or word. `spread` is its standard deviation. `shown` is False
    where the name is of a value that too few people hold. `trend` is 1 where the column rises with
    what it is named after, -1 where it falls, as a weight of evidence may, and 0 where it does neither.
    """


def encoded(study: Study, parts: SplitModel) -> Encoded:
    """What the last of a model's parts is given."""
    table = parts.before_final(study.pool.X)
    # Ready-made dummies are one feature, which the model is given as several columns.
    given = study.model.call.prepare.inputs if isinstance(study.model.call, Call) else None
    inputs = study.features if given is None else list(map(str, given))
    names = _names((*parts.encoder, *parts.rest), inputs, table.shape[1])
    is_whole_model = parts.rest and parts.final is acting_steps(study.model.estimator)[-1]
    sources = study.engine.probed_sources if is_whole_model else None
    if sources is None:
        sources = trace_columns(parts, study.pool.X).sources
    features = [study.features[source] if source >= 0 else None for source in sources]
    steps = _step_names((*parts.encoder, *parts.rest))
    return Encoded(parts, table, described(study, table, names, features, steps))


def described(
    study: Study, table: Table, names: list[str], features: list[str | None], steps: Collection[str] = ()
) -> pd.DataFrame:
    """`Encoded.columns` for a table. `steps` are the names that a pipeline may have put before its columns'."""
    spread = _spread(table, study.pool.weight)
    own_names = pd.Series([_without_steps(name, steps) for name in names])
    is_text = {
        name: _is_read_as_text(study, str(name), list(own)) for name, own in own_names.groupby(pd.Series(features))
    }
    widths = Counter(features)
    details = []
    for own, feature in zip(own_names, features, strict=True):
        is_term = is_text.get(feature) and widths[feature] > 1 and not own.startswith(f"{feature}_")
        details.append(own if feature is None or is_term else _detail(own, feature))
    columns = pd.DataFrame({"name": names, "feature": features, "detail": details}, dtype=object)
    columns["is_word"] = [
        bool(detail and is_text.get(feature)) for detail, feature in zip(details, features, strict=True)
    ]
    people = study.policy.people(study.pool)
    shown = np.ones(len(columns), bool)
    if people.are_protected:
        named = np.flatnonzero(columns["detail"] != "")
        shown[named] = _are_common(table, named, people)
    return columns.assign(spread=spread, shown=shown, trend=_trends(study, table, columns))


def _is_read_as_text(study: Study, feature: str, columns: list[str]) -> bool:
    """Whether a feature is free text, or stock phrases whose columns are named after their words."""
    kind = study.profile(feature).kind
    if kind != "category":
        return kind == "text"
    phrases = {str(value).lower() for value in study.pool.X[feature].dropna().unique()}
    words = set(re.findall(r"\w+", " ".join(phrases))) - phrases
    return len(columns) > 1 and not words.isdisjoint(columns)


def _names(steps: tuple[Any, ...], features: list[str], width: int) -> list[str]:
    names: Any = features
    for step in steps:
        try:
            names = step.get_feature_names_out(getattr(step, "feature_names_in_", names))
        except (AttributeError, ValueError, TypeError):
            names = None
    if names is None or len(names) != width:
        return [f"#{place + 1}" for place in range(width)]
    return list(map(str, names))


def _step_names(steps: tuple[Any, ...]) -> set[str]:
    """The names of the steps and branches within some transformers, at any depth."""
    names = {"remainder"}
    for step in steps:
        parameters = step.get_params() if hasattr(step, "get_params") else {}
        for path, value in parameters.items():
            if hasattr(value, "transform") or (isinstance(value, str) and value == "passthrough"):
                names.add(path.rpartition("__")[2])
    return names


def _without_steps(name: str, steps: Collection[str]) -> str:
    step, _, rest = name.partition("__")
    if rest and step in steps:
        return _without_steps(rest, steps)
    return name


def _detail(name: str, feature: str) -> str:
    """What a column's name says besides its feature's."""
    _, found, after = f"__{name}".partition(f"__{feature}")
    if found and after[:1] in ("", "_"):
        return after.lstrip("_")
    return name.partition("__")[2] or name


def _trends(study: Study, table: Any, columns: pd.DataFrame) -> list[int]:
    """Each column's `trend`. A word, a category's flag and a column of no one feature are named after themselves."""
    table = table.tocsc() if is_sparse(table) else pd.DataFrame(table)
    trends = []
    for place, column in enumerate(columns.itertuples()):
        if column.feature is None or column.is_word:
            trends.append(1)
            continue
        if is_sparse(table):
            cells = table[:, [place]].toarray().ravel()
        else:
            cells = table.iloc[:, place].to_numpy()
        values = pd.to_numeric(cells, errors="coerce").astype(float)
        profile = study.profile(column.feature)
        if column.detail and len(pd.unique(values)) <= 2:
            trends.append(1)
        elif profile.is_ordered:
            trends.append(_trend(profile.numbers(study.pool.X[column.feature]), values))
        else:
            trends.append(0)
    return trends


def _trend(feature: np.ndarray, column: np.ndarray) -> int:
    is_known = np.isfinite(feature) & np.isfinite(column)
    steps = np.diff(column[is_known][np.argsort(feature[is_known])])
    rises = (steps > 0).any()
    falls = (steps < 0).any()
    if rises == falls:
        return 0
    return 1 if rises else -1


def _spread(table: Any, weight: np.ndarray) -> np.ndarray:
    """Each column's standard deviation."""
    share = weight / weight.sum()
    if is_sparse(table):
        table = table.tocsc().astype(float)
        variance = table.multiply(table).T @ share - (table.T @ share) ** 2
        return np.sqrt(variance.clip(0))
    frame = pd.DataFrame(table).infer_objects()
    numbers = np.column_stack([pd.to_numeric(column, errors="coerce").astype(float) for _, column in frame.items()])
    numbers[np.isinf(numbers)] = np.nan
    return np.sqrt(share @ (numbers - share @ numbers) ** 2)


def _are_common(table: Any, places: np.ndarray, people: People) -> np.ndarray:
    """Marks those of some columns that set enough people apart from the rest."""
    if is_sparse(table):
        rows, columns = table.tocsc()[:, places].nonzero()
        return people.take(rows).enough(columns, len(places))
    frame = pd.DataFrame(table)
    counts = []
    for place in places:
        codes = pd.factorize(frame.iloc[:, place])[0] + 1
        counts.append(people.among(codes != np.bincount(codes).argmax()))
    return people.suffice(np.array(counts, int))
