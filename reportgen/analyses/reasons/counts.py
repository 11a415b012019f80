"""How often each feature is a principal reason for the unfavourable decision."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from reportgen.analyses.reasons.principal import effects_of, principal_reasons
from reportgen.analyses.shap.explainer import Background, Explainer
from reportgen.data.dataset import Dataset
from reportgen.engine.base import Change
from reportgen.study import Study, statistics

COUNTS = statistics(
    "feature",
    code="The owner's code for it.",
    share="The share of the unfavourable decisions that give it as a reason.",
    first="The share that give it first.",
    against="The share that give it for a value in the quarter that usually helps most; empty if there is none.",
    is_group="Whether it is a column whose groups are compared.",
)
_QUARTER = 0.25
_NEARLY_ALL = 0.9
_TRIAL_ROWS = 200


def refused_rows(study: Study, most: int) -> Dataset | None:
    """Up to `most` test rows with the unfavourable decision; None if they are too few people."""
    places = np.flatnonzero((study.explained.decided != study.task.favourable) & (study.test.weight > 0))
    places = np.sort(study.rng("refused").choice(places, min(most, len(places)), replace=False))
    people = study.people.take(places)
    if not people.suffice(people.among(np.ones(len(places), bool))):
        return None
    return study.test.take(places)


def reason_counts(
    study: Study, explainer: Explainer, background: Background, refused: Dataset, count: int, codes: Mapping[str, str]
) -> tuple[pd.DataFrame, float]:
    """A line of `COUNTS` for each feature that is a reason, the commonest first; and the share that cite a group."""
    predictions = study.explained.predictions[study.places_of(refused)]
    shapley = explainer.explain(refused.X, np.zeros(len(refused), bool), background, study.rng("reason counts"))
    effects = effects_of(shapley, predictions)
    reasons = principal_reasons(study, predictions, effects, count)
    shares = refused.weight / refused.weight.sum()
    groups = {feature for features in study.inputs.group_features.values() for feature in features}
    lines = []
    for feature, given in reasons.groupby("feature"):
        places = given["place"].to_numpy()
        helps = _usually_helps(study, refused.X[feature])
        lines.append(
            {
                "feature": feature,
                "code": codes.get(str(feature)),
                "share": shares[places].sum(),
                "first": shares[places[given["rank"] == 1]].sum(),
                "against": np.nan if helps is None else shares[places] @ helps[places],
                "is_group": feature in groups,
            }
        )
    table = pd.DataFrame(lines, columns=list(COUNTS)).sort_values("share", ascending=False, kind="stable")
    return table, shares[reasons.loc[reasons["feature"].isin(groups), "place"].unique()].sum()


def _usually_helps(study: Study, values: pd.Series) -> np.ndarray | None:
    """Marks the values in the quarter of the data at the feature's helpful end; None if it has no such end.

    It has one if going from its lower quartile to its upper moves the predictions nearly all one way.
    """
    profile = study.case_profile(str(values.name))
    if not profile.is_ordered or profile.column.isna().all():
        return None
    ranks = profile.ranks(profile.column)
    rows = study.background(_TRIAL_ROWS).X
    quartiles = [np.nanargmin(np.abs(ranks - share)) for share in (_QUARTER, 1 - _QUARTER)]
    change = Change(study.pool.X[[values.name]].iloc[quartiles], np.tile([0, 1], (len(rows), 1)))
    (answers,) = study.engine.vary(rows, [change])
    towards_positive = study.task.sign * (answers[:, 1, 0] - answers[:, 0, 0])
    if study.task.favourable == study.task.positive:
        gain = towards_positive
    else:
        gain = -towards_positive
    if gain.clip(0).sum() > _NEARLY_ALL * np.abs(gain).sum():
        return profile.ranks(values) > 1 - _QUARTER
    if -gain.clip(max=0).sum() > _NEARLY_ALL * np.abs(gain).sum():
        return profile.ranks(values) < _QUARTER
    return None
