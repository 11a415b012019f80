"""What a model tells by itself: coefficients, tree importances, one tree's rules, or shape functions.

This is the only analysis in terms of encoded columns. Tree importances come from the training
data and favour features with many distinct values.
"""

import re
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from reportgen.analyses.weights.covariance import NoIntervals, from_training
from reportgen.analyses.weights.encoded_columns import Encoded, encoded
from reportgen.analyses.weights.equation import EQUATION, MOST_COLUMNS, equation
from reportgen.analyses.weights.formulas import design_columns, design_weights, is_statsmodels_fit, own_covariance
from reportgen.analyses.weights.linear import Linear, link_of
from reportgen.analyses.weights.readers import Weights, has_weights, read_weights
from reportgen.analyses.weights.shapes import shape_tables
from reportgen.analyses.weights.tree_rules import rules
from reportgen.engine.pipeline import SplitModel, split_model
from reportgen.models.forest import Unsupported
from reportgen.models.libraries import acting_steps, adapter_for, stock_adapter
from reportgen.models.libraries.sklearn import ensembles
from reportgen.settings import Settings
from reportgen.study import Column, Evidence, NotApplicable, Shape, Study, statistics
from reportgen.study.cases import CASE
from reportgen.study.effects import DISTRIBUTION, GRID_VALUE

_SAVED_LINES = 200
_HIGHLIGHTED_CHARACTERS = 1500

_COLUMN = statistics(
    "feature shown",
    name="An encoded column.",
    detail="Its category or word.",
    is_word="Whether it is a word.",
    weight="Its coefficient or importance.",
)
SHAPE = Shape(
    statistics(
        top="Lines to show.",
        columns="Encoded columns.",
        withheld="Those too rare to name.",
        kind="coefficients or importances.",
        measure="What an importance measures.",
        eli5="Whether eli5 read them.",
        members="The inner models that they are averaged over; 0 if they are the model's own.",
        leaves="A tree's leaves.",
        link="What the equation's sum is: identity, log, log_odds or log_hazard; empty if the model does more with it.",
        intervals="Where they are from: own, training or robust. Or why there are none.",
        parameters="The equation's free coefficients, less the intercept.",
        rows="The rows that variance inflation is measured on.",
    ),
    {
        "coefficients": _COLUMN
        | statistics(
            "output low high",
            effect="The change for one standard deviation.",
            trend="1 if the column rises with its feature or marks its category, -1 if it falls, 0 if it does neither.",
            relativity="With a log link, the factor on the prediction for one unit.",
        ),
        "equation": EQUATION,
        "constraints": statistics("feature", direction="1 if the prediction may only rise with it, and -1 only fall."),
        "features": statistics("feature", share="Its columns' share of all importances, or of all absolute effects."),
        "intercepts": statistics("output", weight="The intercept."),
        "importances": _COLUMN | statistics(std="Its standard deviation over the trees."),
        "highlights": CASE | statistics("feature", text="A piece of the case's text.", weight="Its coefficient."),
        "shapes": GRID_VALUE | statistics("feature kind output", score="What the feature's term adds at that value."),
        "distribution": DISTRIBUTION,
        "rules": statistics(
            "feature output",
            rule="The leaf's number. Each of its conditions has a line.",
            rows="Its training rows.",
            share="Their share.",
            prediction="Its prediction.",
            detail="The condition's category or word.",
            test="range, flag, missing, in or not_in.",
            level=Column("One of the categories that `in` or `not_in` lists.", "name"),
            or_missing="Whether a missing value passes too.",
            above="The value is above this.",
            up_to="And at most this.",
        ),
    },
)


class Options(Settings):
    top: int = Field(10, ge=1, le=100)
    """Columns, words or rules to show."""


def run(study: Study, options: Options, rng: np.random.Generator) -> Evidence:
    final = acting_steps(study.model.estimator)[-1]
    members = _members(study, final)
    is_fit = is_statsmodels_fit(final)
    if not (is_fit or all(has_weights(acting_steps(member)[-1]) for member, _ in members)):
        raise NotApplicable("no_weights")
    parts = split_model(study.model, study.pool.X.head(20))
    if is_fit:
        return _of_one_model(study, parts, *design_weights(study, parts), options)
    outer = None
    found = []
    for member, places in members:
        *steps, last = acting_steps(member)
        if steps:
            seen = encoded(study, replace(parts, rest=(*parts.rest, *steps), final=last))
        else:
            outer = outer or encoded(study, parts)
            seen = replace(outer, parts=replace(parts, final=last))
        if terms := adapter_for(last).shape_functions(last):
            return _of_shapes(study, seen, terms, options)
        columns = seen.columns if places is None else seen.columns.iloc[places]
        if study.task.kind == "multiclass" and hasattr(last, "support_vectors_"):  # they are for pairs of classes
            raise NotApplicable("no_weights")
        is_regression = study.task.kind == "regression"
        found.append((columns, read_weights(last, len(columns), is_regression=is_regression, with_eli5=last is final)))
    if len(found) == 1 and places is None:
        evidence = _of_one_model(study, seen.parts, *found[0], options)
    else:
        evidence = _evidence(study, found, options, ensembles.votes(final))
    evidence.facts["members"] = 0 if last is final else len(members)
    if hasattr(final, "tree_"):
        evidence.tables["rules"] = rules(study, seen, options.top)
        evidence.facts["leaves"] = final.get_n_leaves()
    return evidence


def _of_one_model(
    study: Study, parts: SplitModel, columns: pd.DataFrame, weights: Weights, options: Options
) -> Evidence:
    """The evidence with the model's constraints or, if it is short enough to be read, its equation."""
    if weights.measure:
        evidence = _evidence(study, [(columns, weights)], options)
        evidence.tables["constraints"] = _constraints(study, parts.final, columns)
        return evidence
    if columns["is_word"].any() or len(columns) > MOST_COLUMNS or len(weights.values) != len(study.task.outputs):
        return _evidence(study, [(columns, weights)], options)
    is_fit = is_statsmodels_fit(parts.final)
    intercepts = np.broadcast_to(np.ravel(weights.intercepts), len(weights.values))
    coefficients = _sign(study) * np.column_stack([intercepts, weights.values])
    linear = Linear(parts.final, partial(design_columns, parts) if is_fit else parts.before_final, coefficients)
    link, constant = link_of(study, linear)
    try:
        if is_fit:
            covariance = own_covariance(parts, study.pool.X.head(20))
        else:
            covariance = from_training(study, linear, link)
        source = covariance.source
        half = covariance.half_widths(np.eye(coefficients.shape[1]))[1:]
        columns = columns.assign(low=coefficients[0, 1:] - half, high=coefficients[0, 1:] + half)
    except NoIntervals as reason:
        covariance = None
        source = reason.code
    evidence = _evidence(study, [(columns, weights)], options)
    evidence.tables["equation"], parameters = equation(study, linear, columns, constant, covariance)
    evidence.facts.update(link=link, intervals=source, parameters=parameters, rows=len(study.pool))
    return evidence


def _sign(study: Study) -> int:
    """What a model's own sum is multiplied by, to speak of the positive class. Points stay as they are."""
    task = study.task
    if task.kind == "binary" and task.positive == 0 and task.higher_is != "safer":
        return -1
    return 1


def _constraints(study: Study, model: Any, columns: pd.DataFrame) -> pd.DataFrame:
    """The features with which the prediction may only rise or only fall."""
    given = adapter_for(model).monotone_constraints(model)
    lines = []
    for place, column in enumerate(columns.to_dict("records")):
        direction = given.get(column["name"], given.get(str(place), 0)) * column["trend"] * _sign(study)
        if direction and column["feature"] and not column["detail"]:
            lines.append((column["feature"], direction))
    return pd.DataFrame(lines, columns=["feature", "direction"])


def _members(study: Study, model: Any) -> list[tuple[Any, np.ndarray | None]]:
    """The model, or those of one kind that it calibrates, transforms or averages; each with its own columns, if any."""
    if hasattr(model, "inlier_mask_"):  # RANSAC
        return [(model.estimator_, None)]
    try:
        ensemble = stock_adapter(model).ensemble(model, "predict_proba" if study.task.classes else "predict")
    except Unsupported:
        ensemble = None
    is_stacked = hasattr(model, "final_estimator_")
    if not ensemble or is_stacked or len({type(acting_steps(member.estimator)[-1]) for member in ensemble.members}) > 1:
        return [(model, None)]
    return [(member.estimator, member.columns) for member in ensemble.members]


def _evidence(study: Study, found: list[tuple[pd.DataFrame, Weights]], options: Options, votes: Any = None) -> Evidence:
    """From each member's columns and weights, which are averaged by the members' votes."""
    votes = np.ones(len(found)) if votes is None else np.array(votes, float)
    task = study.task
    first = found[0][1]
    outputs = [None] if first.measure else task.outputs
    lines = []
    intercepts = np.zeros(len(outputs))
    for (columns, weights), share in zip(found, votes / votes.sum(), strict=True):
        if len(weights.values) != len(outputs):
            raise NotApplicable("no_weights")
        sign = 1 if first.measure else _sign(study)
        intercepts += sign * share * np.ravel(weights.intercepts)
        for output, values in zip(outputs, sign * share * weights.values, strict=True):
            lines.append(columns.assign(output=output, weight=values, std=weights.std if len(found) == 1 else np.nan))
    table = pd.concat(lines, ignore_index=True)
    if len(found) > 1:
        total = table.groupby(["name", "output"], dropna=False)["weight"].transform("sum")
        table = table.assign(weight=total).drop_duplicates(["name", "output"])
    columns = table if first.measure else table[table["output"] == outputs[0]]
    facts = {"top": options.top, "columns": len(columns), "withheld": (~columns["shown"]).sum(), "eli5": first.by_eli5}
    if first.measure:
        importances = table.drop(columns=["spread", "output", "trend"])
        importances = importances.sort_values("weight", ascending=False, kind="stable")
        tables = {"importances": _for_saving(importances), "features": _by_feature(importances, "weight")}
        return Evidence(tables, facts | {"kind": "importances", "measure": first.measure})

    # The change for one standard deviation makes columns comparable.
    table = table.assign(effect=table["weight"] * table["spread"]).drop(columns=["spread", "std"])
    table = table.reindex(columns=table.columns.union(["low", "high"], sort=False))
    table = table[table["weight"] != 0].sort_values("effect", key=np.abs, ascending=False, kind="stable")
    if _multiplies(study):
        with np.errstate(over="ignore"):
            table = table.assign(relativity=np.exp(table["weight"]).replace(np.inf, np.nan))
    tables = {"coefficients": _for_saving(table), "intercepts": pd.DataFrame({"output": outputs, "weight": intercepts})}
    tables["features"] = _by_feature(table, "effect")
    if "cases" in study.plan and table["is_word"].any():
        tables["highlights"] = _highlights(study, table)
    return Evidence(tables, facts | {"kind": "coefficients"})


def _multiplies(study: Study) -> bool:
    """Whether the prediction is a product of one factor for each column."""
    final = acting_steps(study.model.estimator)[-1]
    return study.task.kind == "regression" and stock_adapter(final).objective(final).link == "log"


def _of_shapes(study: Study, seen: Encoded, terms: list, options: Options) -> Evidence:
    tables = shape_tables(study, seen, terms)
    facts = {"top": options.top, "columns": len(terms), "withheld": (~tables["importances"]["shown"]).sum()}
    tables["features"] = _by_feature(tables["importances"], "weight")
    tables["importances"] = _for_saving(tables["importances"])
    return Evidence(tables, facts | {"kind": "importances", "measure": "score", "eli5": False})


def _by_feature(columns: pd.DataFrame, size: str) -> pd.DataFrame:
    """Each feature's share of the columns' absolute `size`, the largest first."""
    sizes = columns[size].astype(float).abs()
    shares = sizes.groupby(columns["feature"], sort=False).sum() / (sizes.sum() or 1)
    return shares.sort_values(ascending=False, kind="stable").reset_index(name="share")


def _for_saving(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(shown=table["shown"] & (table["shown"].groupby(table["is_word"]).cumsum() <= _SAVED_LINES))


def _highlights(study: Study, coefficients: pd.DataFrame) -> pd.DataFrame:
    """Each case's text in pieces, with the weight of those that are words of the model's."""
    cases = study.cases
    lines = []
    for case, output in enumerate(cases.outputs):
        words = coefficients[coefficients["is_word"] & (coefficients["output"] == study.task.outputs[output])]
        for feature, terms in words.groupby("feature"):
            weights = dict(zip(terms["detail"], terms["weight"], strict=True))
            text = str(cases.X[feature].iloc[case])[:_HIGHLIGHTED_CHARACTERS]
            pieces = filter(None, re.split(r"(\w+)", text))
            lines += [(case, feature, piece, weights.get(piece, weights.get(piece.lower(), 0.0))) for piece in pieces]
    return cases.keyed(pd.DataFrame(lines, columns=["case", "feature", "text", "weight"]))
