"""A rule's findings: one for the subjects that are open, and one for each reason given for accepting some."""

import json
import logging
from collections import defaultdict
from typing import Any

from reportgen.results.record import Finding
from reportgen.results.register import subject_name
from reportgen.results.tables import plain
from reportgen.study import Rule

log = logging.getLogger(__name__)

_OTHERS_NAMED = 3
_SUBJECTS_OFFERED = 10


def findings_of(
    analysis: str, code: str, rule: Rule, found: dict[str, Any] | list[dict[str, Any]], accept: str | dict | None
) -> list[Finding]:
    """One finding for the subjects that are open, and one for each reason for which some were accepted.

    `found` holds the values of each subject, the clearest first. A finding has those of its clearest subject, with
    the `count` of its subjects and some others as `also`.
    """
    if not isinstance(found, list):
        found = [found]
    by_reason: dict[str | None, list[dict[str, Any]]] = defaultdict(list)
    for given in found:
        values = {str(name): plain(value) for name, value in dict(given).items()}
        by_reason[_reason(_subject(rule, values), accept)].append(values)
    findings = [_finding(analysis, code, rule, lines, reason) for reason, lines in by_reason.items()]
    for finding in findings:
        if isinstance(accept, str) and finding.accepted is None:
            remedy = json.dumps(dict.fromkeys(finding.subjects[:_SUBJECTS_OFFERED], "REASON"), ensure_ascii=False)
            log.warning("findings.%s.accept names no subject, so the finding stays open. Write: %s", code, remedy)
    return findings


def _subject(rule: Rule, values: dict[str, Any]) -> tuple[str, ...]:
    """What some values are about, from the widest part to the narrowest, as ("sex", "f")."""
    return tuple(str(values[key]) for key in rule.subject if values.get(key) is not None)


def _finding(analysis: str, code: str, rule: Rule, lines: list[dict[str, Any]], reason: str | None) -> Finding:
    subjects = list(dict.fromkeys(_subject(rule, values) for values in lines))
    subjects = [subject for subject in subjects if subject]
    widest = list(dict.fromkeys(subject[0] for subject in subjects))
    values = dict(lines[0])
    if widest:
        values["count"] = len(widest)
        values["also"] = widest[1 : 1 + _OTHERS_NAMED]
    return Finding(
        analysis=analysis,
        code=code,
        severity=rule.severity,
        values=values,
        subjects=[subject_name(subject) for subject in subjects],
        subject_parts=subjects,
        accepted=reason,
    )


def _reason(subject: tuple[str, ...], accept: str | dict | None) -> str | None:
    """The reason given for accepting this subject, or a wider one: "sex" covers "sex / f". None if it is open."""
    if not isinstance(accept, dict):
        return None if subject else accept
    for length in range(len(subject), 0, -1):
        name = subject_name(subject[:length])
        if name in accept:
            return accept[name]
    return None
