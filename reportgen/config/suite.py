"""Which analyses run, and with which options."""

from collections.abc import Sequence
from typing import Any, Self

from pydantic import Field, create_model, model_validator

from reportgen.analyses import catalogue
from reportgen.errors import InputError
from reportgen.inputs.bundle import Inputs
from reportgen.settings import Settings
from reportgen.study.cases import CaseChoice, CaseOptions

_ON = {"true", "yes", "on", "none"}
_OFF = {"false", "no", "off"}


def is_on(switch: Any) -> bool:
    """Whether a value turns an analysis on, and gives it no options."""
    return str(switch).lower() in _ON


def _default_suite(inputs: Inputs) -> list[str]:
    return [name for name, module in catalogue().items() if getattr(module, "by_default", bool)(inputs)]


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
        on: dict[str, Any] = {name: {} for name, switch in switches.items() if is_on(switch)}
        return given | on | {name: None for name, switch in switches.items() if switch in _OFF}

    @model_validator(mode="after")
    def _something_to_run(self) -> "_Suite":
        if not self.defaults and not self._named():
            raise InputError("no analysis is on. Name some, or add `defaults: true` to run the default suite.")
        self.case_choice()
        return self

    def _named(self) -> dict[str, Settings]:
        return {name: options for name in catalogue() if (options := getattr(self, name)) is not None}

    def breakdowns(self) -> dict[str, str]:
        """The columns that outcomes are to be totalled by, each with the setting that names it."""
        options: Any = self._named().get("outcomes")
        if options is None:
            return {}
        named = dict.fromkeys(options.by, "by") | {options.grades: "grades"}
        return {column: f"suite.outcomes.{option}" for column, option in named.items() if column}

    def case_choice(self) -> CaseChoice:
        """The cases that the analyses name. Raises an InputError if two name different ones."""
        named = self._named().items()
        choices = {name: options.cases for name, options in named if isinstance(options, CaseOptions) and options.cases}
        first = next(iter(choices), None)
        for name, choice in choices.items():
            if first and choice != choices[first]:
                raise InputError(f"{first} and {name} explain the same cases; set them once.", key=f"{name}.cases")
        return choices[first] if first else CaseChoice()

    def for_one_case(self) -> Self:
        """The analyses that explain one given row, with those of this suite's options that bear on it."""
        named = self._named()
        changes: dict[str, dict[str, Any]] = {
            "shap": {"cases": None, "rows": 1},
            "reasons": {"cases": None, "export": False, "refused": 0},
        }
        options = {
            name: named.get(name, catalogue()[name].Options()).model_copy(update=change)
            for name, change in changes.items()
        }
        return type(self).model_validate(options)

    @staticmethod
    def suited_to(inputs: Inputs) -> list[str]:
        """The default suite for these inputs."""
        return inputs.once(_default_suite)

    def plan(self, inputs: Inputs, required: Sequence[str] = ()) -> dict[str, Settings]:
        """The analyses to run, in order, each with its options. The `required` ones run even if turned off."""
        suited = self.suited_to(inputs) if self.defaults else []
        defaults = [name for name in suited if name not in self.model_fields_set]
        chosen = {name: catalogue()[name].Options() for name in (*defaults, *required)} | self._named()
        for user in list(chosen):
            for needed in getattr(catalogue()[user], "NEEDS", ()):
                if user in required or needed not in self.model_fields_set:
                    chosen.setdefault(needed, catalogue()[needed].Options())
        if any(isinstance(options, CaseOptions) for options in chosen.values()):
            chosen.setdefault("cases", catalogue()["cases"].Options())
        return {name: chosen[name] for name in catalogue() if name in chosen}


_fields: dict[str, Any] = {
    name: (module.Options | None, Field(None, description=(module.__doc__ or "").partition("\n")[0]))
    for name, module in catalogue().items()
}
Suite = create_model("Suite", __base__=_Suite, **_fields)
