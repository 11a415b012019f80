"""How findings of one severity are ordered, and which of them only restate another."""

from collections.abc import Mapping

_ORDER = (
    # Whether the evidence can be believed,
    *("leak", "shared_rows", "one_class", "no_skill", "few_rows"),
    # who is treated differently,
    *("group_gap", "group_error", "selection_gap", "proxy"),
    # and where the model fails.
    *("decline", "drift", "score_drift", "overfitting", "miscalibrated", "weak_spot", "imputation_spike"),
    *("biased_spot", "costly_threshold", "low_recall", "memorised"),
)

# By (cause, symptom): the two values that must match, or None where the cause always explains the symptom.
_SYMPTOMS: dict[tuple[str, str], tuple[str, str] | None] = {
    ("leak", "dominant_feature"): ("feature", "feature"),
    ("leak", "unused_features"): None,
    ("one_class", "rare_class"): None,
    ("one_class", "low_recall"): None,
    ("no_skill", "low_recall"): None,
    ("no_skill", "dominant_feature"): None,
    ("few_rows", "rare_class"): None,
    ("drift", "score_drift"): None,
    ("costly_threshold", "low_recall"): None,
    ("group_gap", "selection_gap"): ("column", "column"),
    **{
        (gap, spot): ("column", "feature")
        for gap in ("group_gap", "group_error")
        for spot in ("weak_spot", "biased_spot", "hard_spot")
    },
    ("weak_spot", "biased_spot"): ("feature", "feature"),
    ("weak_spot", "hard_spot"): None,
}


def urgency(code: str) -> int:
    """Lower comes first. Codes that are not listed come last, in the order of their analyses."""
    return _ORDER.index(code) if code in _ORDER else len(_ORDER)


def restates(code: str, values: Mapping[str, object], cause: str, cause_values: Mapping[str, object]) -> bool:
    if (cause, code) not in _SYMPTOMS:
        return False
    keys = _SYMPTOMS[cause, code]
    # A segment with a second condition says more than a finding about its first.
    return keys is None or (cause_values.get(keys[0]) == values.get(keys[1]) and values.get("other_feature") is None)
