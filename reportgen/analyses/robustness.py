"""How far decisions and the leading metric move when numbers are slightly off or values are missing.

The damage is random, as from careless measurement. It says nothing of changes made on purpose to fool the model.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from reportgen.data.dataset import Dataset
from reportgen.engine.base import Change
from reportgen.settings import Feature, OneOrMore, Settings
from reportgen.stats.bins import weighted_quantiles
from reportgen.stats.design import SampleDesign
from reportgen.stats.intervals import Estimate
from reportgen.stats.metrics import metrics_for
from reportgen.stats.scored import Scored
from reportgen.stats.yardstick import judged_metrics
from reportgen.study import Evidence, Rule, Shape, Study, only, statistics
from reportgen.study.columns.blanks import blank, blanked, takes_blanks
from reportgen.study.columns.profile import Profile

RULES = {
    "sensitive_to_noise": Rule(
        "note",
        0.1,
        when="Over its whole interval, the smallest noise changes more than `threshold` of the decisions, or moves a "
        "regression by that share of its mean deviation beyond what a straight line would move.",
    ),
}

_DEFAULT_FEATURES = 3
_QUARTILES_APART = 1.349
"""In standard deviations, for a normal distribution."""

Trial = tuple[str, str | None, float, np.ndarray]
"""The kind of damage, the one feature that it is done to, its level, and the predictions after it."""

_TRIALS = statistics(
    "feature low high",
    kind="noise, blanks or blank.",
    level="The size of the noise, or the share blanked.",
    moved="The share of decisions that change, or the mean change in prediction.",
    value="The leading metric afterwards.",
    change="Its change.",
    change_low="The lower end of the change's interval.",
    change_high="Its upper end.",
)
SHAPE = Shape(
    statistics(
        "metric value",
        rows="The number of test rows used.",
        takes_blanks="Whether the model takes missing values.",
        refused="Features that it takes none in.",
        tried="Features blanked one at a time.",
    ),
    {"trials": _TRIALS},
    {"sensitive_to_noise": only(_TRIALS, "level moved")},
)


class Options(Settings):
    noise: OneOrMore[Annotated[float, Field(gt=0, le=10)]] = Field([0.05, 0.2], max_length=10)
    """Sizes of the noise added to every number, as shares of its feature's spread."""
    blanks: float = Field(0.05, gt=0, le=1)
    """The share of all values to blank at random."""
    features: OneOrMore[Feature] | None = Field(None, max_length=30)
    """Features to blank in every row, one at a time. Default: the leading three."""
    rows: int | None = Field(None, ge=2)
    """Test rows to use. Default: 2,000, fewer for a slow model."""


def run(study: Study, options: Options, rng: np.random.Generator) -> Evidence:
    data = study.rows(options.rows or study.affordable(50, most=2000, least=200))
    single = list(dict.fromkeys(study.ranking[:_DEFAULT_FEATURES] if options.features is None else options.features))
    engine = study.held_out_engine(data)
    takes_all = takes_blanks(study, study.features)
    refused = [] if takes_all else [name for name in single if not takes_blanks(study, [name])]
    # The engine's predictions on both sides, so that damage which changes nothing measures exactly zero.
    scored = replace(study.scored_sample(data), predictions=engine.predict(data.X))
    trials = list(_noisy(study, data, sorted(set(options.noise)), rng))
    if takes_all:
        masks = {name: rng.random(len(data)) < options.blanks for name in study.features}
        trials.append(("blanks", None, options.blanks, engine.predict(blanked(study, data.X, masks))))
    taken = [name for name in single if name not in refused]
    varied = engine.vary(data.X, (Change(blank(study, name).to_frame()) for name in taken))
    trials += [("blank", name, 1.0, answers[:, 0]) for name, answers in zip(taken, varied, strict=True)]

    metrics = metrics_for(study.task)
    name = next(name for name in judged_metrics(study.task) if np.isfinite(metrics[name](scored)))
    metric = metrics[name]
    design = SampleDesign.of(scored, rng)
    lines = []
    for *trial, predictions in trials:
        after = replace(scored, predictions=predictions)
        lines.append((*trial, *_moved(scored, after), metric(after), *design.difference(metric, scored, after)))
    columns = ["kind", "feature", "level", "moved", "low", "high", "value", "change", "change_low", "change_high"]
    table = pd.DataFrame(lines, columns=columns)
    facts = {"rows": len(data), "metric": name, "value": metric(scored), "takes_blanks": takes_all, "refused": refused}
    facts["tried"] = len(single)
    return Evidence({"trials": table}, facts, _findings(study, scored, table[table["kind"] == "noise"]))


def _noisy(study: Study, data: Dataset, levels: list[float], rng: np.random.Generator) -> Iterator[Trial]:
    """A trial for each level of noise, which is added to every numeric feature at once."""
    profiles = {name: study.profile(name) for name in study.features if study.profile(name).kind == "number"}
    tries = {name: _shaken(profile, data, levels, rng) for name, profile in profiles.items()}
    values = {name: column for name, column in tries.items() if column is not None}
    if levels and values:
        picks = np.arange(len(data) * len(levels)).reshape(len(data), -1)
        (answers,) = study.held_out_engine(data).vary(data.X, [Change(pd.DataFrame(values), picks)])
        yield from (("noise", None, level, answers[:, place]) for place, level in enumerate(levels))


def _shaken(profile: Profile, data: Dataset, levels: list[float], rng: np.random.Generator) -> pd.Series | None:
    """Each row's value at each level of noise, in the data's range and whole if it was. None if it has no spread."""
    numbers = profile.numbers(data.X[profile.column.name])
    finite = np.isfinite(numbers) & (data.weight > 0)
    if not finite.any():
        return None
    # From the quartiles, or a long tail would make the noise large for every ordinary row.
    low, lower, upper, high = weighted_quantiles(numbers[finite], data.weight[finite], [0, 0.25, 0.75, 1])
    if lower == upper or (profile.is_whole and high - low == 1):
        return None
    noise = np.outer(rng.standard_normal(len(numbers)), levels) * (upper - lower) / _QUARTILES_APART
    if profile.is_whole:
        noise = noise.round()
    shaken = (numbers[:, None] + noise).clip(low, high)
    return profile.typed(np.where(finite[:, None], shaken, numbers[:, None]).ravel())


def _moved(before: Scored, after: Scored) -> Estimate:
    """The share of decisions that change; for a regression, the mean size of the change in prediction."""
    if before.task.kind != "regression":
        return SampleDesign.of(before).rate(before.decided != after.decided)
    return SampleDesign.of(before).mean(np.abs(after.predictions - before.predictions)[:, 0], least=0)


def _findings(study: Study, scored: Scored, noise: pd.DataFrame) -> dict[str, dict]:
    if noise.empty:
        return {}
    least = noise.iloc[0]
    limit = study.thresholds["sensitive_to_noise"]
    if study.task.kind == "regression":
        # A straight line moves by the level of the noise, so only what is beyond that counts.
        predictions = scored.predictions[:, 0]
        centred = predictions - np.average(predictions, weights=scored.weight)
        limit = (limit + least["level"]) * np.average(np.abs(centred), weights=scored.weight)
    if least["low"] > limit:
        return {"sensitive_to_noise": {"level": least["level"], "moved": least["moved"]}}
    return {}
