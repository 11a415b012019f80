"""The principal reasons for a decision, and the smallest change that would give another.

A reason is a feature whose Shapley value, against a reference, pushes towards the decision that was
made. Reasons and changes describe the model: they do not show that acting on one would alter the outcome.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field, ValidationInfo, field_validator

from reportgen.analyses.reasons.counterfactuals import (
    MOST_CHANGES,
    Counterfactuals,
    changeable,
    find_counterfactuals,
)
from reportgen.analyses.reasons.counts import COUNTS, reason_counts, refused_rows
from reportgen.analyses.reasons.principal import Effects, effects_of, just_approved, principal_reasons, with_values
from reportgen.analyses.shap.explainer import Background, BackgroundOption, Explainer
from reportgen.errors import InputError
from reportgen.results.record import Result
from reportgen.runtime import progress
from reportgen.settings import Feature
from reportgen.study import Evidence, NotApplicable, Shape, Study, statistics
from reportgen.study.cases import CASE, OWN_VALUE, CaseOptions

_VALUES_AT_ONCE = 4_000_000
_JUST_APPROVED = 0.1
_MOST_REFUSED = 2000

_REASONS = CASE | statistics(
    "feature low high",
    band=OWN_VALUE,
    rank="Its place among the case's reasons, from 1.",
    effect="The Shapley value.",
    tied="Whether another feature's effect is the same, within their errors.",
)
SHAPE = Shape(
    statistics(
        "scale",
        background="Background rows.",
        background_total="The rows that those were sampled from; as many where all were used.",
        exact="Whether nothing was sampled for the cases.",
        approved="The number of just-approved rows, where refused rows were compared with them.",
        background_source="train or test.",
        most_changes="The most features changed.",
        any_fixed="Whether some may not change.",
        exported="Whether reasons.csv was asked for.",
        refused="The rows with the unfavourable decision whose reasons were counted.",
        citing_groups="The share of them that give a compared group as a reason.",
    ),
    {
        "principal": _REASONS,
        "against_approved": _REASONS,
        "counts": COUNTS,
        "flips": CASE
        | statistics(
            "feature kind",
            band=OWN_VALUE,
            new_band="The changed value, as text.",
            direction="up, down or other.",
            decided="The decision then.",
            prediction="The prediction then.",
        ),
        "flip_values": CASE
        | statistics(
            "feature",
            value="Its value.",
            new_value="The changed value.",
            distance="The share of the data passed over.",
        ),
    },
)


class Options(CaseOptions):
    count: int = Field(4, ge=1, le=4)
    """The most reasons for one decision."""
    background: BackgroundOption | None = None
    """Rows of the training data (else the test data) to compare with: `all`, or a number. Default: as for SHAP."""
    just_approved: float | None = Field(None, ge=0, le=1)
    """The share of approved rows, nearest the threshold, to compare refused ones with as well. Default: 0.1."""
    refused: int | None = Field(None, ge=0)
    """The most unfavourable decisions whose reasons are counted. Default: up to 2,000, by the model's cost."""
    codes: dict[Feature, str] = Field({})
    """Your reason code for each feature."""
    export: bool = False
    """Also write reasons.csv, which has a line for every test row and so is personal data, not to be published."""

    @field_validator("just_approved")
    @classmethod
    def _knows_approval(cls, share: float | None, info: ValidationInfo) -> float | None:
        task = (info.context or {}).get("task")
        if share and task and task.favourable is None:
            raise InputError("it is not known which of two decisions is approval. Set model.favourable_class.")
        return share


@dataclass(frozen=True)
class _Reference:
    background: Background
    is_for_refused: bool
    """Whether only rows with the unfavourable decision are compared with it."""
    effects: Effects
    """Those of the cases that are."""


def run(study: Study, options: Options, rng: np.random.Generator) -> Evidence:
    _ = study.model  # without one, that is the reason to skip
    explainer = Explainer(study)
    tables = {}
    is_counted = study.task.favourable is not None and options.refused != 0
    if not len(study.cases) and not options.export and not is_counted:
        raise NotApplicable("no_cases")
    with progress.part(0.05 if options.export else 0.5):
        references = _references(study, explainer, options, rng)
    if len(study.cases):
        tables = {name: _of_cases(study, reference, options.count) for name, reference in references.items()}
        free = changeable(study) if study.task.classes else []
        if free:
            tables |= _flip_tables(study, find_counterfactuals(study, free))
    background = references["principal"].background
    approved = references.get("against_approved")
    facts = {
        "background": len(background.data),
        "background_total": background.total,
        "background_source": study.background_source,
        "exact": all(explainer.are_cases_exact(reference.background) for reference in references.values()),
        "approved": approved and approved.background.total,
        "scale": study.engine.scale,
        "most_changes": MOST_CHANGES,
        "any_fixed": any(given.fixed for given in study.feature_settings.values()),
        "exported": options.export,
    }
    refused = None
    if is_counted:
        refused = refused_rows(study, options.refused or explainer.affordable_rows(background, _MOST_REFUSED))
    if refused:
        facts["refused"] = len(refused)
        counts, citing_groups = reason_counts(study, explainer, background, refused, options.count, options.codes)
        tables["counts"] = counts
        facts["citing_groups"] = citing_groups
    exports = {}
    if options.export:
        exports["reasons"] = pd.concat(_every_row(study, explainer, references, options, rng))
    return Evidence(tables, facts, exports=exports)


def _references(
    study: Study, explainer: Explainer, options: Options, rng: np.random.Generator
) -> dict[str, _Reference]:
    """What rows are compared with, by the name of its table."""

    def compared(background: Background, is_for_refused: bool, known: Effects | None = None) -> _Reference:
        cases = study.cases
        places = _compared(study, study.cases.predictions, is_for_refused)
        if not len(places):
            known = Effects(*np.zeros((2, 0, len(study.features))))
        if known is None:
            shapley = explainer.explain(cases.X.iloc[places], np.ones(len(places), bool), background, rng)
            known = effects_of(shapley, cases.predictions[places])
        return _Reference(background, is_for_refused, known)

    # Against another background, a case could be pushed up here and down in its waterfall.
    shap = None if options.background else study.result("shap")
    size: Any = shap.facts["background"] if shap else options.background or "all"
    average = explainer.background(size)
    known = _waterfall_effects(study, shap) if shap and len(study.cases) else None
    references = {"principal": compared(average, False, known)}
    share = _JUST_APPROVED if options.just_approved is None else options.just_approved
    if share and study.task.favourable is not None:
        whole = average if average.is_whole else explainer.background("all")
        if approved := just_approved(study, whole.data, share):
            background = explainer.background(size, approved, thinned=len(whole.data) / whole.total)
            references["against_approved"] = compared(background, True)
    return references


def _compared(study: Study, predictions: np.ndarray, only_refused: bool) -> np.ndarray:
    """The places of the rows that are compared with a reference."""
    if only_refused:
        return np.flatnonzero(study.task.decide(predictions) != study.task.favourable)
    return np.arange(len(predictions))


def _waterfall_effects(study: Study, shap: Result) -> Effects | None:
    """The cases' values as SHAP found them, so that sampling cannot make the two disagree; None on another scale."""
    if shap.facts["scale"] != study.engine.scale:
        return None
    table = shap.tables["cases"]
    return Effects(*(table[name].to_numpy().reshape(len(study.cases), -1) for name in ("value", "error")))


def _of_cases(study: Study, reference: _Reference, count: int) -> pd.DataFrame:
    cases = study.cases
    places = _compared(study, cases.predictions, reference.is_for_refused)
    reasons = principal_reasons(study, cases.predictions[places], reference.effects, count)
    reasons = with_values(reasons, cases.X.iloc[places], lambda values: study.profile(values.name).case_texts(values))
    return cases.keyed(reasons.assign(case=places[reasons["place"]]).drop(columns="place"))


def _flip_tables(study: Study, flips: Counterfactuals) -> dict[str, pd.DataFrame]:
    """Each change in words, with the decision that follows, and as the values themselves."""
    task = study.task
    cases = study.cases
    worded = []
    values = []
    for case, distances in enumerate(flips.distances):
        after = flips.predictions[case]
        outcome = task.classes[int(task.decide(after))], after.max()
        for name, distance in distances.items():
            profile = study.case_profile(name)
            both = pd.concat([cases.X[name].iloc[[case]], flips.rows[name].iloc[[case]]])
            rise = np.diff(profile.numbers(both))[0] if profile.is_ordered else np.nan
            if rise > 0:
                direction = "up"
            elif rise < 0:
                direction = "down"
            else:
                direction = "other"
            worded.append((case, name, *study.profile(name).case_texts(both), direction, *outcome, profile.kind))
            values.append((case, name, *profile.saved(both), distance))
    columns = ["case", "feature", "band", "new_band", "direction", "decided", "prediction", "kind"]
    tables = {
        "flips": pd.DataFrame(worded, columns=columns),
        "flip_values": pd.DataFrame(
            values, columns=["case", "feature", "value", "new_value", "distance"], dtype=object
        ),
    }
    return {name: cases.keyed(table) for name, table in tables.items()}


def _every_row(
    study: Study, explainer: Explainer, references: dict[str, _Reference], options: Options, rng: np.random.Generator
) -> Iterator[pd.DataFrame]:
    """One line for each test row, in parts that keep memory bounded."""
    count = options.count
    task = study.task
    labels = {name: _label(study, name) for name in study.features}
    size = max(_VALUES_AT_ONCE // (len(study.features) * len(task.outputs)), 1)
    for start in range(0, len(study.test), size):
        data = study.test.take(np.arange(start, min(start + size, len(study.test))))
        scored = study.explained.take(study.places_of(data))
        table = pd.DataFrame({"row": data.X.index}, index=data.X.index)
        if data.ids is not None:
            table["id"] = data.ids.to_numpy()
        table["prediction"] = scored.predictions.max(axis=1)
        if task.kind != "regression":
            table["decision"] = np.array(task.classes, dtype=object)[scored.decided]
        for prefix, reference in zip(("", "approved_"), references.values(), strict=False):
            places = _compared(study, scored.predictions, reference.is_for_refused)
            X = data.X.iloc[places]
            predictions = scored.predictions[places]
            with progress.part(0.9 * len(data) / len(study.test) / len(references)):
                effects = _all_effects(study, explainer, reference, X, predictions, rng)
            reasons = principal_reasons(study, predictions, effects, count)
            reasons = with_values(reasons, X, lambda values: study.case_profile(values.name).describe(values))
            reasons["row"] = X.index[reasons["place"]]
            ranks = {rank: reasons[reasons["rank"] == rank].set_index("row") for rank in range(1, count + 1)}
            for rank, lines in ranks.items():
                table[f"{prefix}reason_{rank}"] = lines["feature"].map(labels)
                if options.codes:
                    table[f"{prefix}code_{rank}"] = lines["feature"].map(options.codes)
                table[f"{prefix}value_{rank}"] = lines["band"]
                table[f"{prefix}effect_{rank}"] = lines["effect"]
            table = table.assign(**{f"{prefix}tied_{rank}": lines["tied"] for rank, lines in ranks.items()})
        yield table


def _all_effects(
    study: Study,
    explainer: Explainer,
    reference: _Reference,
    X: pd.DataFrame,
    predictions: np.ndarray,
    rng: np.random.Generator,
) -> Effects:
    """The effects of any test rows. Real cases keep those that the report shows."""
    if not len(X):
        return Effects(*np.zeros((2, 0, len(study.features))))
    effects = effects_of(explainer.explain_all(X, reference.background, rng), predictions)
    compared = _compared(study, study.cases.predictions, reference.is_for_refused)
    places = X.index.get_indexer(study.cases.X.index[compared])
    for found, shown in zip(effects, reference.effects, strict=True):
        found[places[places >= 0]] = shown[places >= 0]
    return effects


def _label(study: Study, feature: str) -> str:
    given = study.feature_settings.get(feature)
    name = (given and given.label) or feature
    if given and given.unit:
        return f"{name} ({given.unit})"
    return name
