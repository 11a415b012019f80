"""How findings of one severity are ordered, and which of them only restate another."""

from collections.abc import Mapping

from reportgen.results.keys import split_key

_ORDER = (
    # Whether the evidence can be believed,
    "data.leak",
    "data.shared_rows",
    "data.shared_ids",
    "recorded.differs_from_recorded",
    "performance.one_class",
    "performance.no_skill",
    "performance.few_rows",
    "data.resampled",
    "cohort.few_events",
    # what a change of model would do,
    "baseline.total_shift",
    # who is treated differently,
    "current_groups.selection_gap",
    "slices.group_is_input",
    "slices.group_gap",
    "slices.group_error",
    "slices.selection_gap",
    "slices.proxy",
    # and where the model fails.
    "drift.decline",
    "drift.drift",
    "drift.score_drift",
    "performance.overfitting",
    "calibration.miscalibrated",
    "outcomes.miscalibrated",
    "outcomes.off_in_training",
    "scorecard.wrong_sign",
    "outcomes.grade_too_low",
    "outcomes.grade_order",
    "outcomes.miscalibrated_group",
    "weak_spots.weak_spot",
    "partial_dependence.imputation_spike",
    "weak_spots.biased_spot",
    "thresholds.costly_threshold",
    "performance.low_recall",
    "performance.memorised",
)

# By (cause, symptom): the two values that must match, or None where the cause always explains the symptom.
_SYMPTOMS: dict[tuple[str, str], tuple[str, str] | None] = {
    ("data.leak", "permutation_importance.dominant_feature"): ("feature", "feature"),
    ("data.leak", "permutation_importance.unused_features"): None,
    ("performance.one_class", "data.rare_class"): None,
    ("performance.one_class", "performance.low_recall"): None,
    ("performance.no_skill", "performance.low_recall"): None,
    ("performance.no_skill", "permutation_importance.dominant_feature"): None,
    ("performance.few_rows", "data.rare_class"): None,
    ("calibration.miscalibrated", "outcomes.miscalibrated"): None,
    ("outcomes.miscalibrated", "outcomes.off_in_training"): None,
    ("calibration.miscalibrated", "outcomes.off_in_training"): None,
    ("data.resampled", "outcomes.off_in_training"): None,
    ("outcomes.miscalibrated_group", "weak_spots.biased_spot"): ("column", "feature"),
    ("drift.drift", "drift.score_drift"): None,
    ("thresholds.costly_threshold", "performance.low_recall"): None,
    ("slices.group_gap", "slices.selection_gap"): ("column", "column"),
    **{
        (gap, spot): ("column", "feature")
        for gap in ("slices.group_gap", "slices.group_error")
        for spot in ("weak_spots.weak_spot", "weak_spots.biased_spot", "weak_spots.hard_spot")
    },
    ("weak_spots.weak_spot", "weak_spots.biased_spot"): ("feature", "feature"),
    ("weak_spots.weak_spot", "weak_spots.hard_spot"): None,
}


def urgency(name: str) -> tuple[int, bool]:
    """A finding's sort key. Those that are not listed come last, and one about now before its like about the test."""
    data, name = split_key(name)
    place = _ORDER.index(name) if name in _ORDER else len(_ORDER)
    return place, data == "test"


def restates(name: str, values: Mapping[str, object], cause: str, cause_values: Mapping[str, object]) -> bool:
    """Whether a finding says no more than another, its cause, already does."""
    if (cause, name) not in _SYMPTOMS:
        return False
    keys = _SYMPTOMS[cause, name]
    if keys is None:
        return True
    # A segment with a second condition, or a further subject, says more than a finding about the first.
    if values.get("other_feature") is not None or values.get("also"):
        return False
    cause_key, own_key = keys
    return cause_values.get(cause_key) == values.get(own_key)
