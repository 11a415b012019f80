"""Setting each gate's number against its limits."""

import math
from collections.abc import Sequence
from datetime import date
from functools import partial

from reportgen.results.gates import GateResult, Waived
from reportgen.results.record import Record
from reportgen.review.gate import Gate
from reportgen.review.readings import NotEvaluable, analysis_for, read


def evaluate(gates: Sequence[Gate], record: Record, *, today: date) -> list[GateResult]:
    return [_judged(gate, record, today) for gate in gates]


def _judged(gate: Gate, record: Record, today: date) -> GateResult:
    waiver = Waived(**dict(gate.waiver), expired=today > gate.waiver.expires) if gate.waiver else None
    least, most = _limits(gate)
    result = partial(
        GateResult, kind=gate.kind, rule=gate.rule, analysis=analysis_for(gate), min=least, max=most, waiver=waiver
    )
    try:
        value, details = read(gate, record)
        if not math.isfinite(value):
            raise NotEvaluable("undefined")
    except NotEvaluable as obstacle:
        return result(status="not_evaluable", reason=str(obstacle))
    # A gap between 0.65 and 0.5 comes to 0.15000000000000002, and meets a limit of 0.15.
    value = next((limit for limit in (least, most) if limit is not None and _is_rounding(value, limit)), value)
    met = (least is None or value >= least) and (most is None or value <= most)
    waived = waiver and not waiver.expired
    return result(status="passed" if met else "waived" if waived else "failed", value=value, details=details)


def _is_rounding(value: float, limit: float) -> bool:
    return math.isclose(value, limit, rel_tol=1e-11, abs_tol=1e-14)


def _limits(gate: Gate) -> tuple[float | None, float | None]:
    if gate.kind in ("metric", "group"):
        return gate.min, gate.max
    if gate.kind == "direction":
        return None, gate.tolerance
    return None, next((limit for name, limit in gate.rule.items() if name.startswith("max")), 0)
