"""What gates ask of a run: names that exist, and the analyses that they read."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any

from pydantic import AfterValidator, ValidationInfo

from reportgen.analyses import catalogue
from reportgen.errors import InputError, suggest
from reportgen.results.card_fields import near_miss
from reportgen.review.gate import Gate
from reportgen.review.readings import OTHER_METRICS, analysis_for
from reportgen.settings import Settings
from reportgen.stats.metrics import ALL_METRICS, metrics_for
from reportgen.task import Task


def _check_name(given: str | None, known: Iterable[Any], what: str, key: str) -> None:
    names = [str(name) for name in known]
    if given is not None and given not in names:
        raise InputError(f"{what} {given!r}; {suggest(given, names)}", key=key)


def _check_task(gate: Gate, task: Task) -> None:
    # A metric of probabilities is no misspelling for a model that gives scores; its gate is not evaluable.
    metrics = [*metrics_for(task.model_copy(update={"unit": "probability"}))]
    metrics += list(OTHER_METRICS) if gate.kind == "metric" and task.kind != "regression" else []
    _check_name(gate.metric, metrics, f"a {task.kind} model has no metric", "metric")
    if gate.kind == "drop" and not ALL_METRICS[str(gate.metric)].better:
        raise InputError(f"neither more nor less {gate.metric} is better. Give it a min and a max.", key="max_drop")
    if gate.kind == "flips" and task.kind == "regression":
        raise InputError("a regression makes no decisions. Use max_drop on a metric.", key="max_flips")
    if gate.kind == "direction" and task.kind == "multiclass" and gate.output is None:
        raise InputError(f"name the class that must move this way, as `output`; {suggest('', task.outputs)}")
    _check_name(gate.output, task.outputs, "the report has no curve for", "output")


def _check_limits(gate: Gate) -> None:
    """A limit typed as a percentage would let every model through."""
    known = ALL_METRICS.get(str(gate.metric))
    if gate.metric in OTHER_METRICS or (known and known.bounds == (0, 1)):
        for key in "max", "max_gap", "max_drop":
            if (limit := getattr(gate, key) or 0) > 1:
                problem = f"{gate.metric} is never above 1, so this gate could not fail."
                raise InputError(f"{problem} For {limit:g}%, write {limit / 100:g}.", key=key)


def _checked(gate: Gate, info: ValidationInfo) -> Gate:
    for field in gate.card or ():
        if meant := near_miss(field):
            raise InputError(f"there is no field {field!r}; did you mean {meant!r}?", key="card")
    _check_limits(gate)
    if not (inputs := (info.context or {}).get("inputs")):
        return gate
    _check_task(gate, inputs.task)
    _check_name(gate.by, inputs.test.groups, "the test data has no column", "by")
    importance = getattr(info.data.get("suite"), "permutation_importance", None)
    sets = importance.groups if importance and gate.kind == "share" else {}
    if inputs.model:
        _check_name(gate.feature, [*inputs.test.features, *sets], "the model has no feature", "feature")
    for name, members in sets.items():
        if gate.feature in members and gate.feature not in sets:
            raise InputError(f"it is shuffled as part of {name!r}, so name that instead.", key="feature")
    return gate


CheckedGate = Annotated[Gate, AfterValidator(_checked)]


def compared_columns(gates: Sequence[Gate]) -> dict[str, str]:
    """The columns that gates compare groups by, each with the setting that names it."""
    return {gate.by: f"gates.{place}.by" for place, gate in enumerate(gates) if gate.by}


def plan_for_gates(plan: dict[str, Settings], gates: Sequence[Gate], *, baseline: bool) -> dict[str, Settings]:
    """The suite's plan, with whatever the gates and the baseline need turned on."""
    needed = {analysis_for(gate) for gate in gates} - {"baseline"}
    if baseline:
        needed |= {"baseline", "performance"}
        needed |= {"permutation_importance" for gate in gates if gate.kind == "top_features"}
    plan = {
        name: plan.get(name) or module.Options() for name, module in catalogue().items() if name in {*plan, *needed}
    }
    for gate in gates:
        if gate.kind == "direction":
            plan["partial_dependence"] = _including(plan["partial_dependence"], "also", gate.feature)
    return plan


def _including(options: Settings, field: str, name: str | None) -> Settings:
    return options.model_copy(update={field: list(dict.fromkeys([*(getattr(options, field) or ()), name]))})
