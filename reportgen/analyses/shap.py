"""Interventional Shapley values: each feature's share of a prediction's distance from the average.

Lundberg and Lee 2017; Janzing, Minorics and Blöbaum 2020. The values describe the model, not the
world, and depend on the background that the average is taken over.
"""

from functools import cache
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field, ValidationInfo, field_validator

from reportgen.engine.base import Shapley, to_prediction
from reportgen.errors import InputError
from reportgen.settings import Settings
from reportgen.stats.intervals import Z95, weighted_mean
from reportgen.study import Evidence, Study
from reportgen.study.cases import CasesOption
from reportgen.study.effects import saved_values
from reportgen.study.long_tables import along, long_form, stack
from reportgen.study.profile import weighted_quantiles
from reportgen.study.shapley import default_sizes

_CASE_FEATURES = 6
_SWARM_FEATURES = 10
_SWARM_OUTPUTS = 4
_SWARM_POINTS = 400
_MOST_VALUES = 4_000_000

# Boosters add in float32.
_ADDS_UP_WITHIN = 1e-4


class Options(Settings):
    rows: int | None = Field(None, ge=1)
    """Test rows to explain, the cases among them. Default: 1,000, fewer for a slow or very wide model."""
    background: int | None = Field(None, ge=1)
    """Rows of the training data (else the test data) to compare with. Default: 100, fewer for a slow model."""
    scale: Literal["auto", "probability"] = "auto"
    """`auto` is the scale on which the model adds up."""
    tolerance: float | None = Field(None, gt=0, le=1)
    """The standard error to stop sampling at, relative to the values' size. Default: 0.03, or 0.1 for a slow model."""
    cases: CasesOption | None = None
    """The cases that SHAP and LIME explain: a count, or a list of ids or positions. Default: 4."""

    @field_validator("scale")
    @classmethod
    def _has_probabilities(cls, scale: str, info: ValidationInfo) -> str:
        task = (info.context or {}).get("task")
        if task and scale == "probability" and task.unit != "probability":
            raise InputError("this model gives no probabilities. Leave the scale out.")
        return scale


def run(study: Study, options: Options, rng: np.random.Generator) -> Evidence:
    features, outputs, as_predicted = study.features, study.task.outputs, options.scale == "probability"
    sizes = default_sizes(study, as_predicted=as_predicted)
    background, tolerance = (
        study.background(options.background or sizes.background),
        options.tolerance or sizes.tolerance,
    )
    most = int(np.clip(_MOST_VALUES // (len(features) * len(outputs)), 50, 1000))
    rows, weight, predictions = _rows(
        study, options.rows or study.affordable(sizes.calls * len(background), most=most, least=20)
    )

    shapley = study.engine.shapley(
        rows, background.X, background.weight, rng=rng, as_predicted=as_predicted, tolerance=tolerance
    )
    gap = _check_sum(shapley, predictions)
    ranking = _ranking(study, shapley, weight)
    by_output = np.tensordot(weight, np.abs(shapley.values).sum(axis=1), 1)
    drawn = np.argsort(-by_output, kind="stable")[:_SWARM_OUTPUTS]
    values = long_form(
        row=rows.index.to_numpy()[:, None, None],
        feature=along(features, 1),
        output=along(outputs),
        value=shapley.values,
        error=0.0 if shapley.error is None else shapley.error,
        shown=_shown(study, rows, shapley),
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
        "importance": _importance(study, shapley, weight),
        "ranking": ranking,
        "points": stack(
            [
                _points(study, rows[name], weight, shapley.values[:, features.index(name), output], outputs[output])
                for output in drawn
                for name in ranking["feature"][:_SWARM_FEATURES]
            ]
        ),
    }
    if len(study.cases):
        tables["steps"] = _steps(study, rows, shapley)
    size = np.linalg.norm(shapley.values)
    facts = {
        "rows": len(rows),
        "background": len(background),
        "background_source": study.background_source,
        "tolerance": None if shapley.error is None else tolerance,
        "scale": shapley.scale,
        "exact": shapley.error is None,
        "relative_error": 0.0 if shapley.error is None or not size else np.linalg.norm(shapley.error) / size,
        "largest_gap": float(f"{gap:.1g}"),
    }
    return Evidence(tables, facts)


def _rows(study: Study, count: int) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """The cases and a sample of other rows, with their weights and the user's model's predictions.

    Cases are picked for being unusual, so each stands for itself alone, and the sample for all the rest.
    """
    sample, cases = study.rows(count), study.cases
    others = np.flatnonzero(~sample.X.index.isin(cases.rows))
    others = np.sort(study.rng("shap rows").permutation(others)[: max(len(sample) - len(cases), 1)])
    sample = sample.take(others)
    rest = study.test.weight.sum() - cases.data.weight.sum()
    weight = np.concatenate([cases.data.weight, sample.weight * rest / (sample.weight.sum() or 1)])
    predictions = np.concatenate([cases.scored.predictions, study.scored_sample(sample).predictions])
    rows = pd.concat([cases.data.X, sample.X])
    order = np.argsort(rows.index)
    return rows.iloc[order], weight[order] / weight.sum(), predictions[order]


def _check_sum(shapley: Shapley, predictions: np.ndarray) -> float:
    rebuilt = to_prediction(shapley.baseline + shapley.values.sum(axis=1), shapley.scale)
    gap = float(np.abs(rebuilt - predictions).max())
    size = max(np.abs(predictions).max(), np.abs(to_prediction(shapley.baseline, shapley.scale)).max())
    if not gap <= _ADDS_UP_WITHIN * size:
        raise ArithmeticError(f"the SHAP values miss the model's own prediction by up to {gap:.3g}, so none are shown")
    return gap


def _with_interval(sizes: np.ndarray, weight: np.ndarray) -> dict[str, np.ndarray]:
    mean, error = weighted_mean(sizes, weight)
    share = mean / np.where(mean.sum(axis=0) > 0, mean.sum(axis=0), 1)
    return {"mean": mean, "low": (mean - Z95 * error).clip(0), "high": mean + Z95 * error, "share": share}


def _importance(study: Study, shapley: Shapley, weight: np.ndarray) -> pd.DataFrame:
    """The mean absolute value for each output."""
    sizes = _with_interval(np.abs(shapley.values), weight)
    return stack([long_form(feature=along(study.features, 1), output=along(study.task.outputs), **sizes)])


def _ranking(study: Study, shapley: Shapley, weight: np.ndarray) -> pd.DataFrame:
    """The mean absolute value over all outputs."""
    sizes = _with_interval(np.abs(shapley.values).mean(axis=2), weight)
    return pd.DataFrame({"feature": study.features, **sizes}).sort_values("mean", ascending=False, kind="stable")


def _leading(values: np.ndarray) -> np.ndarray:
    """The features that a case's waterfall names."""
    order = np.argsort(-np.abs(values), kind="stable")
    return order[: _CASE_FEATURES + (len(order) == _CASE_FEATURES + 1)]


def _shown(study: Study, rows: pd.DataFrame, shapley: Shapley) -> np.ndarray:
    shown = np.zeros(shapley.values.shape, dtype=bool)
    for place, output in zip(rows.index.get_indexer(study.cases.rows), study.cases.outputs, strict=True):
        shown[place, _leading(shapley.values[place, :, output]), output] = True
    return shown


def _steps(study: Study, rows: pd.DataFrame, shapley: Shapley) -> pd.DataFrame:
    """Each case's waterfall: the leading features, then all the others as one step with no feature."""
    cases, lines = study.cases, []
    bands = cache(lambda name: study.case_profile(name).describe(cases.data.X[name]))
    for number, (row, output) in enumerate(zip(cases.rows, cases.outputs, strict=True)):
        values = shapley.values[rows.index.get_loc(row), :, output]
        leading = _leading(values)
        steps: list[tuple] = [
            (name, bands(name)[number], 1, values[place])
            for place, name in ((place, study.features[place]) for place in leading)
        ]
        if len(leading) < len(values):
            steps.append((None, None, len(values) - len(leading), np.delete(values, leading).sum()))
        ends = shapley.baseline[output] + np.cumsum([step[-1] for step in steps])
        lines += [(row, study.task.outputs[output], *step, end, True) for step, end in zip(steps, ends, strict=True)]
    return pd.DataFrame(lines, columns=["row", "output", "feature", "band", "features", "value", "end", "shown"])


def _points(study: Study, column: pd.Series, weight: np.ndarray, values: np.ndarray, output: object) -> dict:
    """Dots for the beeswarm and the dependence plot.

    They are not rows: they are quantiles of the values within narrow bands of the feature, as many
    for each band as its weight earns. So they honour weights, and no record can be put together from them.
    """
    profile = study.profile(str(column.name))
    if profile.is_ordered:
        # An outlier's dot would stand alone, and for a linear model give its value away.
        if (usual := weight * ~profile.is_extreme(column)).any():
            weight = usual / usual.sum()
        grid = profile.grid(40).dropna()
        positions, numbers = profile.numbers(grid), profile.numbers(column)
        band = np.searchsorted((positions[1:] + positions[:-1]) / 2, numbers)
        band = np.where(np.isnan(numbers) | (len(grid) == 0), len(grid), band)
        labels = [*saved_values(grid), None]
    else:
        bands = profile.bands(0, levels=10)
        band, labels = bands.codes(column), [*bands.labels[:-1], None]
    shares = np.bincount(band, weight, len(labels))
    counts = np.ceil(shares * min(_SWARM_POINTS, len(values)) - 1e-9).astype(int)
    present = np.flatnonzero(counts)
    dots = [
        weighted_quantiles(
            values[band == place], weight[band == place], (np.arange(counts[place]) + 0.5) / counts[place]
        )
        for place in present
    ]
    level = (np.cumsum(shares) - shares / 2) / (shares[:-1].sum() or 1) if profile.is_ordered else shares * np.nan
    level[-1] = np.nan
    return long_form(
        feature=str(column.name),
        kind=profile.kind,
        output=along([output]),
        at=np.repeat(along(labels), counts),
        level=np.repeat(level.round(3), counts),
        value=np.array([float(f"{value:.3g}") for value in np.concatenate(dots)]),
    )
