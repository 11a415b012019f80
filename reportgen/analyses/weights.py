"""What a model tells by itself, read through eli5: coefficients, tree importances, or one tree's rules.

This is the only analysis in terms of encoded columns. Tree importances come from the training
data and favour features with many distinct values.
"""

import re
import warnings
from collections.abc import Iterator
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from reportgen.engine.pipeline import unwrap
from reportgen.models.libraries import adapter_for
from reportgen.privacy.people import FEWEST_PEOPLE
from reportgen.rounding import significant
from reportgen.settings import Settings
from reportgen.study import Evidence, NotApplicable, Shape, Study, fields
from reportgen.study.encoded import encoded_columns

_GONE_FROM_SKLEARN = ("PassiveAggressiveClassifier", "PassiveAggressiveRegressor")
_SAVED_LINES = 200
_HIGHLIGHTED_CHARACTERS = 1500

_COLUMN = fields(
    "feature shown",
    name="An encoded column.",
    detail="Its category or word.",
    is_word="Whether it is a word.",
    weight="Its coefficient or importance.",
)
SHAPE = Shape(
    fields(
        top="Lines to show.",
        columns="Encoded columns.",
        withheld="Those too rare to name.",
        kind="coefficients or importances.",
        measure="What an importance measures.",
        leaves="A tree's leaves.",
    ),
    {
        "coefficients": _COLUMN | fields("output", effect="The change for one standard deviation."),
        "intercepts": fields("output", weight="The intercept."),
        "importances": _COLUMN | fields(std="Its spread over trees."),
        "highlights": fields("row feature", text="A piece of the case's text.", weight="Its coefficient."),
        "rules": fields(
            "feature output",
            rule="Which leaf.",
            rows="Its training rows.",
            share="Their share.",
            prediction="Its prediction.",
            detail="The condition's category or word.",
            test="range, flag or missing.",
            above="The value is above this.",
            up_to="And at most this.",
        ),
    },
)


class Options(Settings):
    top: int = Field(10, ge=1, le=100)
    """Columns, words or rules to show."""


def run(study: Study, options: Options, rng: np.random.Generator) -> Evidence:
    final = unwrap(study.model.estimator)[-1]
    measure = adapter_for(final).importance
    is_linear = not measure and hasattr(final, "coef_")
    if not (is_linear or measure or hasattr(final, "feature_importances_")):
        raise NotApplicable("no_weights")
    columns = encoded_columns(study)
    explanation = _explain(final, is_linear, study.task.kind == "regression", len(columns))

    facts: dict[str, Any] = {"top": options.top, "columns": len(columns), "withheld": (~columns["shown"]).sum()}
    if is_linear:
        coefficients, intercepts = _coefficients(study, explanation, columns)
        tables = {"coefficients": _for_saving(coefficients), "intercepts": intercepts}
        if study.policy.exact and columns["is_word"].any():
            tables["highlights"] = _highlights(study, coefficients)
        return Evidence(tables, facts | {"kind": "coefficients"})

    found = explanation.feature_importances.importances
    importances = columns.iloc[[int(item.feature) for item in found]].assign(
        weight=[item.weight for item in found], std=[np.nan if item.std is None else item.std for item in found]
    )
    tables = {"importances": _for_saving(importances.drop(columns="spread"))}
    if explanation.decision_tree:
        tables["rules"] = _rules(study, explanation.decision_tree.tree, columns, options.top)
        facts["leaves"] = final.get_n_leaves()
    return Evidence(tables, facts | {"kind": "importances", "measure": measure or "impurity"})


def import_eli5() -> ModuleType:
    """eli5 0.16 imports two classes that scikit-learn 1.10 no longer has, so empty ones are lent for that moment."""
    from sklearn import linear_model

    gone = [name for name in _GONE_FROM_SKLEARN if not hasattr(linear_model, name)]
    vars(linear_model).update({name: type(name, (), {}) for name in gone})
    try:
        return import_module("eli5")
    finally:
        for name in gone:
            delattr(linear_model, name)


def _explain(final: Any, is_linear: bool, is_regression: bool, width: int) -> Any:
    """eli5's explanation, with each column named by its place: the user's text never passes through it."""
    with warnings.catch_warnings(action="ignore"):
        eli5 = import_eli5()
        from eli5.sklearn import explain_linear_classifier_weights, explain_linear_regressor_weights

        explain = eli5.explain_weights
        if is_linear:
            explain = explain_linear_regressor_weights if is_regression else explain_linear_classifier_weights
        explanation = explain(final, top=None, feature_names=[str(place) for place in range(width)])
    if explanation.error or not (explanation.targets or explanation.feature_importances):
        raise NotApplicable("no_weights")
    return explanation


def _for_saving(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(shown=table["shown"] & (table["shown"].groupby(table["is_word"]).cumsum() <= _SAVED_LINES))


def _coefficients(study: Study, explanation: Any, columns: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`effect` is the change for one standard deviation of the column, which makes columns comparable."""
    task = study.task
    if len(explanation.targets) != len(task.outputs):
        # An SVC's coefficients are for pairs of classes.
        raise NotApplicable("no_weights")
    sign = -1 if task.kind == "binary" and task.positive == 0 else 1
    parts, intercepts = [], []
    for output, target in zip(task.outputs, explanation.targets, strict=True):
        found = {item.feature: sign * item.weight for item in target.feature_weights.pos + target.feature_weights.neg}
        intercepts.append((output, found.pop("<BIAS>", 0.0)))
        parts.append(columns.iloc[list(map(int, found))].assign(output=output, weight=list(found.values())))
    table = pd.concat(parts, ignore_index=True)
    table["effect"] = table["weight"] * table.pop("spread")
    table = table.sort_values("effect", key=np.abs, ascending=False, kind="stable")
    return table, pd.DataFrame(intercepts, columns=["output", "weight"])


def _highlights(study: Study, coefficients: pd.DataFrame) -> pd.DataFrame:
    """Each case's text in pieces, with the weight of those that are words of the model's."""
    cases, lines = study.cases, []
    for number, (row, output) in enumerate(zip(cases.rows, cases.outputs, strict=True)):
        words = coefficients[coefficients["is_word"] & (coefficients["output"] == study.task.outputs[output])]
        for feature, terms in words.groupby("feature"):
            weights = dict(zip(terms["detail"], terms["weight"], strict=True))
            text = str(cases.data.X[feature].iloc[number])[:_HIGHLIGHTED_CHARACTERS]
            pieces = filter(None, re.split(r"(\w+)", text))
            lines += [(row, feature, piece, weights.get(piece, weights.get(piece.lower(), 0.0))) for piece in pieces]
    return pd.DataFrame(lines, columns=["row", "feature", "text", "weight"])


def _leaves(root: Any) -> Iterator[tuple[Any, dict[int, tuple[float, float]]]]:
    """Each leaf, with the range (above, up to) that its path allows for each column."""
    waiting: list[tuple[Any, dict]] = [(root, {})]
    while waiting:
        node, ranges = waiting.pop()
        if node.is_leaf:
            yield node, ranges
            continue
        above, up_to = ranges.get(node.feature_id, (-np.inf, np.inf))
        waiting.append((node.right, ranges | {node.feature_id: (node.threshold, up_to)}))
        waiting.append((node.left, ranges | {node.feature_id: (above, node.threshold)}))


def _rules(study: Study, root: Any, columns: pd.DataFrame, top: int) -> pd.DataFrame:
    """The paths to the leaves that hold most training rows, one line for each condition."""
    task, lines = study.task, []
    leaves = [
        (leaf, ranges)
        for leaf, ranges in sorted(_leaves(root), key=lambda found: -found[0].samples)
        if study.policy.exact or (leaf.samples >= FEWEST_PEOPLE and columns["shown"].iloc[list(ranges)].all())
    ]
    for rule, (leaf, ranges) in enumerate(leaves[:top]):
        predictions = task.select(np.array([leaf.value if task.kind == "regression" else leaf.value_ratio]))[0]
        output = int(predictions.argmax())
        outcome = leaf.samples, leaf.sample_ratio, task.outputs[output], predictions[output]
        for place, (above, up_to) in ranges.items():
            feature, detail, is_word = columns.loc[place, ["feature", "detail", "is_word"]]
            is_flag = bool(detail and feature and not is_word and 0.5 in (above, up_to))
            # A split at infinity sets the missing values apart.
            test = "missing" if above == np.inf else "flag" if is_flag else "range"
            lines.append((rule, *outcome, feature, detail, test, significant(above, 6), significant(up_to, 6)))
    names = ["rule", "rows", "share", "output", "prediction", "feature", "detail", "test", "above", "up_to"]
    return pd.DataFrame(lines, columns=names)
