"""The principal reasons for a decision, and the smallest change that would give another.

A reason is a feature whose Shapley value, against the average row, pushes towards the decision that was
made. Reasons and changes describe the model: they do not show that acting on one would alter the outcome.
"""

from collections.abc import Iterator
from typing import cast

import numpy as np
import pandas as pd
from pydantic import Field

from reportgen.inputs.dataset import Dataset
from reportgen.stats.intervals import normal_interval
from reportgen.study import Evidence, NotApplicable, Shape, Study, fields
from reportgen.study.cases import CaseOptions
from reportgen.study.coarsen import Coarsener
from reportgen.study.counterfactuals import MOST_CHANGES, Counterfactuals, changeable, find_counterfactuals
from reportgen.study.shapley import default_sizes

_SLIGHT = 0.01
"""A push below this share of a row's largest is no principal reason."""
_VALUES_AT_ONCE = 2_000_000

SHAPE = Shape(
    fields(
        "scale",
        background="Background rows.",
        background_source="train or test.",
        most_changes="The most features changed.",
        any_fixed="Whether some may not change.",
        exported="Whether reasons.csv was asked for.",
    ),
    {
        "principal": fields("row feature band low high shown", rank="From 1.", effect="The Shapley value."),
        "flips": fields(
            "row feature band shown least most",
            new_band="The band after the change.",
            direction="up, down or other.",
            decided="The decision then.",
            prediction="The prediction then.",
        ),
        "flip_values": fields(
            "row feature",
            value="Its value.",
            new_value="The changed value.",
            distance="The share of the data passed over.",
        ),
    },
)


class Options(CaseOptions):
    count: int = Field(4, ge=1, le=4)
    """The most reasons for one decision."""
    background: int | None = Field(None, ge=1)
    """Rows of the training data (else the test data) to compare with. Default: as for SHAP."""
    export: bool = False
    """Also write reasons.csv, with a line for every test row. It is personal data: do not publish it."""


def run(study: Study, options: Options, rng: np.random.Generator) -> Evidence:
    # Against another background, a case could be pushed up here and down in its waterfall.
    count = options.background or (shap.facts["background"] if (shap := study.result("shap")) else None)
    background = study.background(cast(int, count) or default_sizes(study).background)
    if not len(study.cases) and not options.export:
        raise NotApplicable("no_cases")
    tables, free = {}, changeable(study)
    if len(study.cases):
        tables["principal"] = _reasons(study, study.cases.data, background, options.count, rng).assign(shown=True)
        if study.task.kind != "regression" and free:
            tables |= _flip_tables(study, find_counterfactuals(study, free))
    facts = {
        "background": len(background),
        "background_source": study.background_source,
        "scale": study.engine.scale,
        "most_changes": MOST_CHANGES,
        "any_fixed": any(given.fixed for given in study.feature_settings.values()),
        "exported": options.export,
    }
    exports = {"reasons": pd.concat(_every_row(study, background, options.count, rng))} if options.export else {}
    return Evidence(tables, facts, exports=exports, stand_ins=_coarsened(study, tables))


def _reasons(study: Study, data: Dataset, background: Dataset, count: int, rng: np.random.Generator) -> pd.DataFrame:
    """Up to `count` lines for each row. A regression's reasons are for being above or below the average."""
    task, scored, each = study.task, study.scored_sample(data), np.arange(len(data))
    shapley = study.engine.shapley(
        data.X, background.X, background.weight, rng=rng, tolerance=default_sizes(study).tolerance
    )
    outputs = scored.predictions.argmax(axis=1)
    values = shapley.values[each, :, outputs]
    errors = np.zeros_like(values) if shapley.error is None else shapley.error[each, :, outputs]
    if task.kind == "regression":
        upward = values.sum(axis=1) >= 0
    else:
        upward = (scored.decided == task.positive) | (task.kind == "multiclass")
    push = np.where(upward[:, None], values, -values)
    leading = np.argsort(-push, axis=1, kind="stable")[:, :count]
    least = _SLIGHT * np.abs(values).max(axis=1, keepdims=True)
    place, rank = np.nonzero(np.take_along_axis(push, leading, axis=1) > least)
    feature = leading[place, rank]
    bands = np.empty(len(place), dtype=object)
    for column in np.unique(feature):
        name, lines = study.features[column], feature == column
        bands[lines] = study.case_profile(name).describe(data.X[name].iloc[place[lines]])
    effect, low, high = normal_interval(values[place, feature], errors[place, feature])
    return pd.DataFrame(
        {
            "row": data.X.index[place],
            "rank": rank + 1,
            "feature": np.array(study.features, dtype=object)[feature],
            "band": bands,
            "effect": effect,
            "low": low,
            "high": high,
        }
    )


def _flip_tables(study: Study, flips: Counterfactuals) -> dict[str, pd.DataFrame]:
    """A new value, or the distance to it, would narrow the case's own down, so these are kept apart from its bands."""
    task, cases, shown, exact = study.task, study.cases, [], []
    for case, distances in enumerate(flips.distances):
        after = flips.predictions[case]
        outcome = task.classes[int(task.decide(after))], after.max()
        for name, distance in distances.items():
            profile = study.case_profile(name)
            both = pd.concat([cases.data.X[name].iloc[[case]], flips.rows[name].iloc[[case]]])
            rise = np.diff(profile.numbers(both))[0] if profile.is_ordered else np.nan
            direction = "up" if rise > 0 else "down" if rise < 0 else "other"
            shown.append((cases.rows[case], name, *profile.describe(both), direction, *outcome, True))
            exact.append((cases.rows[case], name, *profile.saved(both), distance))
    columns = ["row", "feature", "band", "new_band", "direction", "decided", "prediction", "shown"]
    return {
        "flips": pd.DataFrame(shown, columns=columns),
        "flip_values": pd.DataFrame(exact, columns=["row", "feature", "value", "new_value", "distance"], dtype=object),
    }


def _coarsened(study: Study, tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """An effect that tells a value becomes the middle of its range, and its interval takes in the whole range."""
    if not tables:
        return {}
    coarsener, lines = study.once(Coarsener), tables["principal"]
    outputs = dict(zip(study.cases.rows, study.cases.outputs, strict=True))
    ranges = [
        coarsener.effect(effect, [feature], outputs[row], study.engine.scale)
        for row, feature, effect in zip(lines["row"], lines["feature"], lines["effect"], strict=True)
    ]
    least, most = np.reshape(ranges, (-1, 2)).T
    half_width = lines["high"] - lines["effect"]
    coarsened = {"principal": lines.assign(effect=(least + most) / 2, low=least - half_width, high=most + half_width)}
    if (flips := tables.get("flips")) is not None:
        several = study.task.kind == "multiclass"
        after = coarsener.predictions(flips, [study.task.classes.index(label) * several for label in flips["decided"]])
        coarsened |= {} if after is None else {"flips": after}
    return coarsened


def _every_row(study: Study, background: Dataset, count: int, rng: np.random.Generator) -> Iterator[pd.DataFrame]:
    """One line for each test row, in parts that keep memory bounded."""
    task, labels = study.task, {name: _label(study, name) for name in study.features}
    size = max(_VALUES_AT_ONCE // (len(study.features) * len(task.outputs)), 1)
    for start in range(0, len(study.test), size):
        data = study.test.take(np.arange(start, min(start + size, len(study.test))))
        scored, reasons = study.scored_sample(data), _reasons(study, data, background, count, rng)
        table = pd.DataFrame({"row": data.X.index}, index=data.X.index)
        if data.ids is not None:
            table["id"] = data.ids.to_numpy()
        table["prediction"] = scored.predictions.max(axis=1)
        if task.kind != "regression":
            table["decision"] = np.array(task.classes, dtype=object)[scored.decided]
        for rank in range(1, count + 1):
            lines = reasons[reasons["rank"] == rank].set_index("row")
            table[f"reason_{rank}"] = lines["feature"].map(labels)
            table[f"value_{rank}"], table[f"effect_{rank}"] = lines["band"], lines["effect"]
        yield table


def _label(study: Study, feature: str) -> str:
    given = study.feature_settings.get(feature)
    name = (given and given.label) or feature
    return f"{name} ({given.unit})" if given and given.unit else name
