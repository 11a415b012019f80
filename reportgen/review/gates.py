"""Setting each gate's number against its limits."""

import math
from collections.abc import Sequence
from datetime import date

from reportgen.results.gates import GateResult, Waived
from reportgen.results.record import Record
from reportgen.review.gate import Gate
from reportgen.review.readings import NotEvaluable, analysis_for, read


def evaluate(gates: Sequence[Gate], record: Record, *, today: date) -> list[GateResult]:
    return [_judged(gate, record, today) for gate in gates]


def _judged(gate: Gate, record: Record, today: date) -> GateResult:
    waiver = gate.waiver and Waived(**dict(gate.waiver), expired=today > gate.waiver.expires)
    least, most = _limits(gate)
    about = {"kind": gate.kind, "rule": gate.rule, "analysis": analysis_for(gate), "min": least, "max": most}
    try:
        value, details = read(gate, record)
        if not math.isfinite(value):
            raise NotEvaluable("undefined")
    except NotEvaluable as obstacle:
        return GateResult(**about, status="not_evaluable", reason=str(obstacle), waiver=waiver)
    # A gap between 0.65 and 0.5 comes to 0.15000000000000002, and meets a limit of 0.15.
    value = next((limit for limit in (least, most) if limit is not None and _is_rounding(value, limit)), value)
    met = (least is None or value >= least) and (most is None or value <= most)
    status = "passed" if met else "waived" if waiver and not waiver.expired else "failed"
    return GateResult(**about, status=status, value=value, details=details, waiver=waiver)


def _is_rounding(value: float, limit: float) -> bool:
    return math.isclose(value, limit, rel_tol=1e-11, abs_tol=1e-14)


def _limits(gate: Gate) -> tuple[float | None, float | None]:
    if gate.kind in ("metric", "group"):
        return gate.min, gate.max
    if gate.kind == "direction":
        return None, gate.tolerance
    return None, next((limit for name, limit in gate.rule.items() if name.startswith("max")), 0)
