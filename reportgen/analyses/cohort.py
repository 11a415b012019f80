"""Who was studied: each feature in the training data beside the test data, and the events for each parameter.

Ten events for each parameter is the usual rule of thumb (Peduzzi and others 1996). It is no calculation of the sample
size that a model needs.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from reportgen.data.dataset import Dataset
from reportgen.inputs.bundle import Inputs
from reportgen.privacy.pooling import Partition, pooled
from reportgen.results.marks import MISSING
from reportgen.settings import Settings
from reportgen.stats.bins import weighted_quantiles
from reportgen.study import Column, Evidence, Rule, Shape, Study, statistics
from reportgen.study.columns.profile import Profile
from reportgen.study.partitions import safe_bands

NEEDS = ("weights",)
RULES = {
    "few_events": Rule(
        "warning", 10, when="A linear model was fitted on fewer than `threshold` events for each of its parameters."
    ),
}
_EVENTS = statistics(
    events="The training rows of the rarest class; with a horizon, the events at any time.",
    parameters="A linear model's free coefficients, less the intercept.",
)
SHAPE = Shape(
    _EVENTS,
    {
        "samples": statistics(
            data="train or test; with cross-validation there is only test.",
            rows="Its rows, with any that were lost before the horizon.",
            events="Its positive rows; with a horizon, its events at any time.",
            described="The rows that its features are described on.",
        ),
        "features": statistics(
            "feature band",
            data="train or test.",
            share="The share of the rows in the band; empty on a line of quartiles.",
            lower=Column("The lower quartile.", "name"),
            median=Column("The median.", "name"),
            upper=Column("The upper quartile.", "name"),
        ),
    },
    {"few_events": _EVENTS},
)
_MOST_ROWS = 100_000
_MOST_LEVELS = 8


class Options(Settings):
    features: int = Field(30, ge=1, le=500)
    """The most features to describe."""


def by_default(inputs: Inputs) -> bool:
    return False


def run(study: Study, options: Options, rng: np.random.Generator) -> Evidence:
    inputs = study.inputs
    roles = {"train": inputs.followed_in_training or inputs.train, "test": inputs.followed or inputs.test}
    tables = {role: data for role, data in roles.items() if data}
    samples = {role: data.sample(_MOST_ROWS, rng) for role, data in tables.items()}
    sizes = [(role, len(data), _positives(study, data), len(samples[role])) for role, data in tables.items()]
    if inputs.model:
        features = study.leading(options.features)
    else:
        features = study.features[: options.features]
    lines = [line for feature in features for line in _described(study, feature, samples)]
    found = {
        "samples": pd.DataFrame(sizes, columns=list(SHAPE.tables["samples"])),
        "features": pd.DataFrame(lines, columns=list(SHAPE.tables["features"]), dtype=object),
    }
    weights = study.result("weights")
    fitted_on = tables.get("test" if inputs.evaluation.folds else "train")
    facts: dict[str, Any] = {
        "events": _events(study, fitted_on),
        "parameters": weights and weights.facts.get("parameters"),
    }
    findings = {}
    is_known = facts["events"] is not None and facts["parameters"]
    if is_known and facts["events"] < study.thresholds["few_events"] * facts["parameters"]:
        findings["few_events"] = facts
    return Evidence(found, facts, findings)


def _positives(study: Study, data: Dataset) -> int | None:
    if study.task.kind != "binary" or data.y is None:
        return None
    return int(np.count_nonzero(data.y == study.task.positive))


def _events(study: Study, data: Dataset | None) -> int | None:
    """The number of outcomes that limits what can be learnt from the rows."""
    if data is None or data.y is None or not study.task.classes:
        return None
    if study.task.horizon is not None:
        return _positives(study, data)
    return int(np.bincount(data.y, minlength=len(study.task.classes)).min())


def _described(study: Study, feature: str, samples: dict[str, Dataset]) -> Iterator[dict[str, Any]]:
    """For each sample: a number's quartiles and its share of missing values, or each category's share."""
    shared = study.profile(feature)
    is_number = shared.is_ordered and not shared.has_few_values
    bands = safe_bands(shared, 4, levels=_MOST_LEVELS, few=4)
    for role, data in samples.items():
        values = data.X[feature]
        line = {"feature": feature, "data": role}
        if is_number:
            yield line | _quartiles(study.profile_of(values, data, kind=shared.kind), data.weight)
            partition = Partition(["", MISSING], values.isna().to_numpy(int))
        else:
            partition = Partition(bands.labels, bands.codes(values))
        partition = pooled(partition, study.policy.people(data))
        shares = np.bincount(partition.codes, data.weight, len(partition.labels)) / data.weight.sum()
        for band, share in zip(partition.labels, shares, strict=True):
            if share and (band == MISSING or not is_number):
                yield line | {"band": band, "share": share}


def _quartiles(profile: Profile, weight: np.ndarray) -> dict[str, Any]:
    """The three quartiles, rounded and kept from the extremes, as any value of a feature is that is printed."""
    numbers = profile.numbers(profile.column)
    is_counted = np.isfinite(numbers) & (weight > 0)
    if not is_counted.any() or profile.printable_range is None:
        return {}
    quartiles = weighted_quantiles(numbers[is_counted], weight[is_counted], [0.25, 0.5, 0.75])
    rounded = [profile.units.printable(np.array([value]))[0] for value in quartiles.clip(*profile.printable_range)]
    return dict(zip(("lower", "median", "upper"), profile.saved(profile.typed(rounded)), strict=True))
