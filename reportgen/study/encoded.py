"""The columns that a model's last step sees, with names that a reader can follow."""

from typing import Any

import numpy as np
import pandas as pd

from reportgen.engine.pipeline import split_model
from reportgen.models.calling import is_sparse
from reportgen.privacy.people import FEWEST_PEOPLE
from reportgen.study.study import Study


def encoded_columns(study: Study) -> pd.DataFrame:
    """One line for each column.

    `name` is the pipeline's own. `feature` is the user's column that it comes from, where that is
    known, and `detail` the category or word. `spread` is its standard deviation. `shown` is False
    where the name is of a value that too few rows hold.
    """
    data = study.pool
    parts = split_model(study.model, data.X.head(20))
    steps = (*parts.encoder, *parts.rest)
    spread, support = _spread_and_support(parts.finish(parts.encode(data.X)), data.weight)
    names = _names(steps, study.features, len(spread))
    features = [None] * len(names) if parts.rest else [study.features[source] for source in parts.sources]
    details = [_detail(name, feature) for name, feature in zip(names, features, strict=True)]
    table = pd.DataFrame({"name": names, "feature": features, "detail": details}, dtype=object)
    is_text: dict[str | None, bool] = {name: study.profile(name).kind == "text" for name in set(features) if name}
    table["is_word"] = [
        bool(detail and is_text.get(feature)) for detail, feature in zip(details, features, strict=True)
    ]
    shown = (support >= FEWEST_PEOPLE) | (table["detail"] == "") | (study.policy.exact)
    return table.assign(spread=spread, shown=shown)


def _names(steps: tuple[Any, ...], features: list[str], width: int) -> list[str]:
    names: Any = features
    for step in steps:
        try:
            names = step.get_feature_names_out(getattr(step, "feature_names_in_", names))
        except (AttributeError, ValueError, TypeError):
            names = None
    return (
        [f"#{place + 1}" for place in range(width)] if names is None or len(names) != width else list(map(str, names))
    )


def _detail(name: str, feature: str | None) -> str:
    if feature is None:
        return name
    _, found, after = f"__{name}".partition(f"__{feature}")
    if found and after[:1] in ("", "_"):
        return after.lstrip("_")
    return name.partition("__")[2] or name


def _spread_and_support(table: Any, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's standard deviation, and how many rows it sets apart from the rest."""
    share = weight / weight.sum()
    if is_sparse(table):
        table = table.tocsc().astype(float)
        variance = table.multiply(table).T @ share - (table.T @ share) ** 2
        return np.sqrt(variance.clip(0)), np.diff((table != 0).indptr)
    frame = pd.DataFrame(table).infer_objects()
    columns = [frame.iloc[:, place] for place in range(frame.shape[1])]
    support = [len(column) - np.bincount(pd.factorize(column)[0] + 1).max() for column in columns]
    numbers = np.column_stack([pd.to_numeric(column, errors="coerce").astype(float) for column in columns])
    return np.sqrt(share @ (numbers - share @ numbers) ** 2), np.array(support)
