"""What a report of an earlier format lacks, and can be worked out from what it holds."""

from typing import TypeVar

from reportgen.results.record import Finding, Record
from reportgen.results.register import subject_name

R = TypeVar("R", bound=Record)

_FORMAT_1_SUBJECTS = {
    ("feature",): "leak mostly_missing drift dominant_feature rankings_differ correlated_features imputation_spike",
    ("feature", "other_feature"): "weak_spot biased_spot hard_spot",
    ("feature", "column"): "proxy",
    ("column", "group"): "group_gap group_error selection_gap",
    ("label",): "rare_class low_recall",
    (): "unused_features",
}


def from_format_1(record: R) -> R:
    """The record with the subjects of its findings, as far as their values name them."""
    results = {
        name: result.model_copy(update={"findings": [_with_subjects(finding) for finding in result.findings]})
        for name, result in record.results.items()
    }
    return record.model_copy(update={"results": results})


def _with_subjects(finding: Finding) -> Finding:
    values = finding.values
    for keys, codes in _FORMAT_1_SUBJECTS.items():
        if finding.code in codes.split():
            first = subject_name(str(values[key]) for key in keys if values.get(key) is not None)
            others = values.get("also" if keys else "features")
            subjects = [first]
            if isinstance(others, list):
                subjects += map(str, others)
            return finding.model_copy(update={"subjects": list(filter(None, subjects))})
    return finding
