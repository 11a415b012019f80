"""The `findings:` settings: changes to the rules, and what a reviewer has accepted."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from reportgen.analyses import BUILT_IN, catalogue
from reportgen.errors import InputError, suggest
from reportgen.results.record import Severity
from reportgen.settings import Settings
from reportgen.study import Rule

_Reason = Annotated[str, Field(min_length=1)]


class FindingSettings(Settings):
    threshold: float | None = None
    """The level at which the finding is raised."""
    severity: Severity | None = None
    """The severity to raise it with."""
    accept: _Reason | dict[str, _Reason] | None = None
    """A reviewer's reason for accepting the finding; by subject, where it names a feature, group or class."""


def _rules(analysis: str) -> Mapping[str, Rule]:
    return getattr(catalogue()[analysis], "RULES", {})


def settings_for(analysis: str, code: str, findings: Mapping[str, FindingSettings]) -> FindingSettings:
    """The settings given for a finding, by its code or as `analysis.code`."""
    if own := findings.get(f"{analysis}.{code}"):
        return own
    owns_the_code = analysis in BUILT_IN or _analyses_with(code)[0] == analysis
    if owns_the_code and code in findings:
        return findings[code]
    return FindingSettings()


def rules_in_force(analysis: str, findings: Mapping[str, FindingSettings]) -> dict[str, Rule]:
    """An analysis's rules by code, as the settings have changed them."""
    changes = {code: settings_for(analysis, code, findings) for code in _rules(analysis)}
    return {
        code: replace(rule, **changes[code].model_dump(exclude={"accept"}, exclude_none=True))
        for code, rule in _rules(analysis).items()
    }


def _analyses_with(code: str) -> list[str]:
    """The analyses that have a rule of this code. A built-in one comes first, and the bare code is then its own."""
    return [name for name in catalogue() if code in _rules(name)]


def find_rule(key: str) -> tuple[str, Rule]:
    """The analysis and the rule that a code, or `analysis.code`, names."""
    named, _, code = key.rpartition(".")
    analyses = [name for name in _analyses_with(code) if named in ("", name)]
    if not analyses:
        codes = [code for name in catalogue() for code in _rules(name)]
        raise InputError(f"there is no such finding; {suggest(code, codes)}", key=key)
    if len(analyses) > 1 and analyses[0] not in BUILT_IN:
        names = " or ".join(f"{name}.{code}" for name in analyses)
        raise InputError(f"several analyses have such a finding. Write {names}.", key=key)
    return analyses[0], _rules(analyses[0])[code]


def _known(findings: dict[str, FindingSettings]) -> dict[str, FindingSettings]:
    for key, settings in findings.items():
        _, rule = find_rule(key)
        if settings.threshold is not None and rule.threshold is None:
            raise InputError("this finding has no threshold.", key=f"{key}.threshold")
        if isinstance(settings.accept, dict) and not rule.subject:
            raise InputError("this finding names no subject. Give the reason alone.", key=f"{key}.accept")
    return findings


def _describe_rules(schema: dict[str, Any]) -> None:
    """Add each code to the JSON Schema, with when its rules are raised."""
    codes = dict.fromkeys(code for name in catalogue() for code in _rules(name))
    schema["properties"] = {
        code: schema["additionalProperties"]
        | {"description": " ".join(_rules(name)[code].when for name in _analyses_with(code))}
        for code in codes
    }


Findings = Annotated[dict[str, FindingSettings], AfterValidator(_known), Field(json_schema_extra=_describe_rules)]
