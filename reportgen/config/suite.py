"""Which analyses run, with which options, and what is made of their findings."""

from functools import cache
from typing import Any

from pydantic import Field, create_model, model_validator

from reportgen.analyses import catalogue
from reportgen.errors import InputError
from reportgen.inputs.bundle import Inputs
from reportgen.results.record import Severity
from reportgen.settings import Settings
from reportgen.study import Rule
from reportgen.study.cases import CaseChoice

_ON = {"true", "yes", "on", "none"}
_OFF = {"false", "no", "off"}


class _Suite(Settings):
    """Each analysis is a field: its options, or None where it is off."""

    defaults: bool = False
    """Also run the rest of the default suite."""

    @model_validator(mode="before")
    @classmethod
    def _switches(cls, given: Any) -> Any:
        if isinstance(given, list | tuple) and all(isinstance(name, str) for name in given):
            given = dict.fromkeys(given)
        if not isinstance(given, dict):
            return given
        switches = {name: str(value).lower() for name, value in given.items() if name != "defaults"}
        on: dict[str, Any] = {name: {} for name, switch in switches.items() if switch in _ON}
        return given | on | {name: None for name, switch in switches.items() if switch in _OFF}

    @model_validator(mode="after")
    def _something_to_run(self) -> "_Suite":
        if not self.defaults and not self._named():
            raise InputError("no analysis is on. Name some, or add `defaults: true` to run the default suite.")
        self.case_choice()
        return self

    def _named(self) -> dict[str, Settings]:
        return {name: options for name in catalogue() if (options := getattr(self, name)) is not None}

    def case_choice(self) -> CaseChoice:
        choices = {name: given for name, options in self._named().items() if (given := dict(options).get("cases"))}
        first = next(iter(choices), None)
        for name, choice in choices.items():
            if first and choice != choices[first]:
                raise InputError(f"{first} and {name} explain the same cases; set them once.", key=f"{name}.cases")
        return choices[first] if first else CaseChoice()

    def plan(self, inputs: Inputs) -> dict[str, Settings]:
        """The analyses to run, in order, each with its options."""
        chosen = self._named()
        for name, module in catalogue().items():
            wanted = self.defaults and (not hasattr(module, "by_default") or module.by_default(inputs))
            if wanted and name not in self.model_fields_set:
                chosen[name] = module.Options()
        for needed in [name for user in chosen for name in getattr(catalogue()[user], "NEEDS", ())]:
            if needed not in self.model_fields_set:
                chosen.setdefault(needed, catalogue()[needed].Options())
        if any(hasattr(options, "cases") for options in chosen.values()):
            chosen.setdefault("cases", catalogue()["cases"].Options())
        return {name: chosen[name] for name in catalogue() if name in chosen}


_fields: dict[str, Any] = {name: (module.Options | None, None) for name, module in catalogue().items()}
Suite = create_model("Suite", __base__=_Suite, **_fields)


class FindingSettings(Settings):
    threshold: float | None = None
    """The level at which the finding is raised."""
    severity: Severity | None = None
    accept: str | None = Field(None, min_length=1)
    """A reviewer's reason for accepting the finding. The report prints it."""


@cache
def rules() -> dict[str, Rule]:
    """Every finding's defaults, by code."""
    return {code: rule for module in catalogue().values() for code, rule in getattr(module, "RULES", {}).items()}
