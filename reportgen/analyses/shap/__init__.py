"""Interventional Shapley values: each feature's share of a prediction's distance from the average.

Lundberg and Lee 2017; Janzing, Minorics and Blöbaum 2020. The values describe the model, not the
world, and depend on the background that the average is taken over.
"""

from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field, ValidationInfo, field_validator

from reportgen.analyses.shap.explainer import BackgroundOption, Explainer
from reportgen.analyses.shap.quantile_points import quantile_points
from reportgen.analyses.shap.waterfalls import case_steps, case_values
from reportgen.data.dataset import Dataset
from reportgen.engine.base import Link, Shapley, to_prediction
from reportgen.errors import InputError
from reportgen.results.long_tables import along, long_form, stack
from reportgen.results.rounding import significant
from reportgen.stats.design import SampleDesign
from reportgen.study import Evidence, Shape, Study, categories, statistics
from reportgen.study.cases import CASE, OWN_VALUE, CaseOptions

_SWARM_FEATURES = 10
_SWARM_OUTPUTS = 4
_MOST_VALUES = 4_000_000

# Boosters add in float32.
_ADDS_UP_WITHIN = 1e-4

_IMPORTANCE = statistics("feature low high", mean="The mean size of its values.", share="Its share of all features'.")
_VALUE = CASE | statistics("feature output", value="The Shapley value.")
_ERROR = statistics(error="Its standard error, the background's sampling included; 0 where exact.")
SHAPE = Shape(
    statistics(
        "scale",
        rows="The number of test rows used.",
        background="Background rows.",
        background_total="The rows that those were sampled from; as many where all were used.",
        background_source="train or test.",
        tolerance="The error at which sampling stopped.",
        exact="Whether nothing was sampled.",
        relative_error="The errors' size over the values'.",
        cases_exact="Whether nothing was sampled for the cases.",
        cases_error="The same as relative_error, for the cases.",
        largest_gap="The most by which values miss a prediction.",
    ),
    {
        "values": _VALUE | _ERROR | statistics("shown"),
        "cases": _VALUE | _ERROR | statistics(band=OWN_VALUE),
        "baseline": statistics(
            "output scale", value="The mean over the background.", prediction="The same as a prediction."
        ),
        "importance": _IMPORTANCE | statistics("output", rank="Its place among the features for that output, from 1."),
        "ranking": _IMPORTANCE,
        "points": categories(at="A narrow band of the feature.")
        | statistics(
            "feature kind output",
            level="The band's place among the feature's values, from 0 to 1.",
            value="A quantile of the values within it.",
        ),
        "steps": _VALUE | statistics(band=OWN_VALUE, features="Features in the step.", end="The total so far."),
    },
)


class Options(CaseOptions):
    rows: int | None = Field(None, ge=1)
    """Test rows to explain, any real cases among them. Default: 1,000, fewer for a slow or very wide model."""
    background: BackgroundOption = "all"
    """Rows of the training data (else the test data) to compare with: `all`, or a number to sample."""
    scale: Literal["auto", "probability"] = "auto"
    """The scale of the values, where `auto` is the one on which the model adds up."""
    tolerance: float | None = Field(None, gt=0, le=1)
    """The standard error to stop sampling at, relative to the values' size. Default: 0.03 to 0.1, by the cost."""

    @field_validator("scale")
    @classmethod
    def _has_probabilities(cls, scale: str, info: ValidationInfo) -> str:
        task = (info.context or {}).get("task")
        if task and scale == "probability" and task.unit != "probability":
            raise InputError("this model gives no probabilities. Leave the scale out.")
        return scale


def run(study: Study, options: Options, rng: np.random.Generator) -> Evidence:
    features = study.features
    outputs = study.task.outputs
    as_predicted = options.scale == "probability"
    explainer = Explainer(study, as_predicted=as_predicted, tolerance=options.tolerance)
    background = explainer.background(options.background)
    most = int(np.clip(_MOST_VALUES // (len(features) * len(outputs)), 50, 1000))
    cases = study.cases
    sample = _sample(study, options.rows or explainer.affordable_rows(background, most))

    rows = pd.concat([cases.X, sample.X])
    is_case = np.arange(len(rows)) < len(cases)
    shapley = explainer.explain(rows, is_case, background, rng)
    error = np.zeros_like(shapley.values) if shapley.error is None else shapley.error
    gap = _check_sum(shapley, np.concatenate([cases.predictions, study.predictions(sample)]))

    # A blend is no row of the data, so it counts in no average.
    real = np.argsort(rows.index)
    if cases.are_blends:
        real = real[len(cases) :]
    of_rows = replace(shapley, values=shapley.values[real])
    design = _design(study, sample, real)
    ranking = _ranking(study, of_rows, design)
    values = long_form(
        case=np.where(is_case, np.arange(len(rows)) + 1, np.nan)[real, None, None],
        row=rows.index.to_numpy()[real, None, None],
        feature=along(features, 1),
        output=along(outputs),
        value=of_rows.values,
        error=error[real],
        shown=is_case[real, None, None],
    )
    baseline = long_form(
        output=along(outputs),
        scale=shapley.scale,
        value=shapley.baseline,
        prediction=to_prediction(shapley.baseline, shapley.scale),
    )
    tables = {
        "values": stack([values]),
        "baseline": stack([baseline]),
        "importance": _importance(study, of_rows, design),
        "ranking": ranking,
        "points": _points(study, rows.iloc[real], of_rows, design.weight, list(ranking["feature"][:_SWARM_FEATURES])),
    }
    if len(cases):
        tables["cases"] = case_values(study, shapley.values, error)
        tables["steps"] = case_steps(study, tables["cases"], shapley.baseline)
    facts = {
        "rows": len(real),
        "background": len(background.data),
        "background_total": background.total,
        "background_source": study.background_source,
        "tolerance": None if shapley.error is None or explainer.is_closed else explainer.tolerance(background),
        "scale": shapley.scale,
        "exact": shapley.error is None,
        "relative_error": _relative(error, shapley.values),
        "cases_exact": shapley.error is None or explainer.are_cases_exact(background),
        "cases_error": _relative(error[is_case], shapley.values[is_case]),
        "largest_gap": significant(gap, 1),
    }
    if cases.are_blends:
        stand_ins = {"values": tables["cases"].drop(columns="band").assign(shown=True)}
    else:
        stand_ins = {}
    return Evidence(tables, facts, stand_ins=stand_ins)


def _sample(study: Study, count: int) -> Dataset:
    """The test rows that make up `count` with the real cases."""
    sample = study.rows(count)
    cases = study.cases
    if cases.are_blends:
        return sample
    others = np.flatnonzero(~sample.X.index.isin(cases.X.index))
    return sample.take(np.sort(study.rng("shap rows").permutation(others)[: max(len(sample) - len(cases), 0)]))


def _design(study: Study, sample: Dataset, real: np.ndarray) -> SampleDesign:
    """The design of the rows at some places among the cases and the sample.

    Real cases are picked for being unusual, so each stands for itself alone, and the sample for all the rest.
    """
    test = study.test
    cases = study.cases
    if cases.are_blends:
        return SampleDesign.of(replace(sample, weight=sample.weight / sample.weight.sum()))
    if not len(sample):
        return SampleDesign(np.full(len(real), 1 / len(real)))
    rows = test.take(test.X.index.get_indexer(cases.X.index.append(sample.X.index)))
    weight = rows.weight.copy()
    weight[len(cases) :] *= (test.weight.sum() - weight[: len(cases)].sum()) / (sample.weight.sum() or 1)
    return SampleDesign.of(replace(rows, weight=weight / weight.sum()).take(real))


def _relative(error: np.ndarray, values: np.ndarray) -> float:
    return float(np.linalg.norm(error) / (np.linalg.norm(values) or 1))


def _check_sum(shapley: Shapley, predictions: np.ndarray) -> float:
    """The most by which the values miss a prediction. Raises ArithmeticError if that is more than rounding."""
    totals = shapley.baseline + shapley.values.sum(axis=1)
    # A step of an isotonic calibration magnifies the totals' own rounding.
    slack = 1e-5 * np.abs(totals).max() if isinstance(shapley.scale, Link) else 0
    low = to_prediction(totals - slack, shapley.scale)
    high = to_prediction(totals + slack, shapley.scale)
    gap = float(np.abs(predictions.clip(low, high) - predictions).max())
    size = max(np.abs(predictions).max(), np.abs(to_prediction(shapley.baseline, shapley.scale)).max())
    if not gap <= _ADDS_UP_WITHIN * size:
        raise ArithmeticError(f"the SHAP values miss the model's own prediction by up to {gap:.3g}, so none are shown")
    return gap


def _with_interval(sizes: np.ndarray, design: SampleDesign) -> dict[str, np.ndarray]:
    mean, low, high = design.mean(sizes, least=0)
    share = mean / np.where(mean.sum(axis=0) > 0, mean.sum(axis=0), 1)
    return {"mean": mean, "low": low, "high": high, "share": share}


def _importance(study: Study, shapley: Shapley, design: SampleDesign) -> pd.DataFrame:
    """The mean absolute value for each output, and its rank there."""
    sizes = _with_interval(np.abs(shapley.values), design)
    rank = np.argsort(-sizes["mean"], axis=0, kind="stable").argsort(axis=0) + 1
    return stack([long_form(feature=along(study.features, 1), output=along(study.task.outputs), **sizes, rank=rank)])


def _ranking(study: Study, shapley: Shapley, design: SampleDesign) -> pd.DataFrame:
    """The mean absolute value over all outputs."""
    sizes = _with_interval(np.abs(shapley.values).mean(axis=2), design)
    return pd.DataFrame({"feature": study.features, **sizes}).sort_values("mean", ascending=False, kind="stable")


def _points(
    study: Study, rows: pd.DataFrame, shapley: Shapley, weight: np.ndarray, features: list[str]
) -> pd.DataFrame:
    """The points of the beeswarm and the dependence plots of the outputs that move most."""
    drawn = np.argsort(-(weight @ np.abs(shapley.values).sum(axis=1)), kind="stable")[:_SWARM_OUTPUTS]
    found = {
        name: quantile_points(
            study.profile(name), rows[name], weight, shapley.values[:, study.features.index(name), drawn]
        )
        for name in features
    }
    parts = []
    for place in drawn:
        output = along([study.task.outputs[place]])
        for name in features:
            parts.append(long_form(feature=name, kind=study.profile(name).kind, output=output, **next(found[name])))
    return stack(parts)
