"""What gates ask of a run: names that exist, and the analyses that they read."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any

from pydantic import AfterValidator, ValidationInfo

from reportgen.analyses import catalogue
from reportgen.config.findings import FindingSettings, rules_in_force
from reportgen.inputs.bundle import Inputs
from reportgen.results.register import Severity
from reportgen.review.gates import AnyGate, Gate
from reportgen.review.gates.base import OF_WINDOW, Context
from reportgen.settings import Settings


def _context(inputs: Inputs, suite: Any, findings: Mapping[str, FindingSettings]) -> Context:
    suited = {*suite.plan(inputs), *suite.suited_to(inputs)}
    return Context(
        inputs.task,
        inputs.test.features if inputs.model else None,
        suite.permutation_importance.groups if suite.permutation_importance else {},
        {name: [rule.severity for rule in rules_in_force(name, findings).values()] for name in suited},
    )


def _needs(
    gates: Sequence[Gate], inputs: Inputs, suite: Any, findings: Mapping[str, FindingSettings]
) -> list[tuple[str, Any]]:
    """Each analysis that a gate reads, with what the gate adds to its options."""
    if not gates:
        return []
    context = _context(inputs, suite, findings)
    return [need for gate in gates for need in gate.needs(context).items()]


def _checked(gate: Gate, info: ValidationInfo) -> Gate:
    if (inputs := (info.context or {}).get("inputs")) and {"suite", "findings"} <= info.data.keys():
        entries: list[Any] = info.data.get("register_entries", [])
        own: list[Severity] = [entry.severity or "warning" for entry in entries if entry.title]
        gate.check(replace(_context(inputs, info.data["suite"], info.data["findings"]), own_severities=own))
    return gate


CheckedGate = Annotated[AnyGate, AfterValidator(_checked)]


def compared_columns(gates: Sequence[Gate]) -> dict[str, str]:
    """The columns that gates compare groups by, each with the setting that names it."""
    return {column: f"gates.{place}.by" for place, gate in enumerate(gates) if (column := getattr(gate, "by", None))}


def plan_for_gates(
    inputs: Inputs, suite: Any, findings: Mapping[str, FindingSettings], gates: Sequence[Gate], *, baseline: bool
) -> dict[str, Settings]:
    """The suite's plan, with whatever the gates and the baseline need turned on."""
    needs = _needs(gates, inputs, suite, findings)
    needed = {name for name, _ in needs}
    if baseline:
        needed |= {"baseline", "performance"}
    plan = suite.plan(inputs, [name for name in catalogue() if name in needed])
    for name, additions in needs:
        for option, item in additions.items():
            items = list(dict.fromkeys([*getattr(plan[name], option), item]))
            plan[name] = plan[name].model_copy(update={option: items})
    return plan


def plan_for_current(
    inputs: Inputs,
    suite: Any,
    findings: Mapping[str, FindingSettings],
    gates: Sequence[Gate],
    plan: Mapping[str, Settings],
) -> list[str]:
    """The analyses of a plan to repeat on the current rows: those that monitoring reads, and what its gates need."""
    wanted = {"performance", "outcomes", "calibration"}
    if inputs.current and len(inputs.current.groups.columns):
        wanted.add("slices")
    on_current = [gate for gate in gates if gate.data == "current"]
    wanted |= {name for name, _ in _needs(on_current, inputs, suite, findings)}
    wanted |= {gate.source(inputs.task) for gate in on_current}
    return [name for name in plan if name in wanted and name not in OF_WINDOW]
