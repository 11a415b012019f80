"""Conditions that a model must meet. Each kind is a subclass of `base.Gate`, and its words are in gates.html.j2."""

from functools import reduce
from operator import or_
from typing import Annotated, Any

from pydantic import PlainValidator, ValidationInfo

from reportgen.errors import InputError, suggest
from reportgen.review.gates import baseline, features, metrics, report
from reportgen.review.gates.base import KINDS, Gate
from reportgen.settings import validated

__all__ = ["AnyGate", "Gate", "baseline", "features", "metrics", "report"]


def _as_gate(given: Any, info: ValidationInfo) -> Gate:
    """The gate of the kind whose settings fit those given best."""
    if not isinstance(given, dict):
        raise InputError(f"should be settings, as in {KINDS[0].example}, not {given!r:.80}.")
    given = {key: value for key, value in given.items() if value is not None}
    known = dict.fromkeys(key for kind in KINDS for key in kind.model_fields)
    if unknown := [key for key in given if key not in known]:
        raise InputError(f"there is no such setting; {suggest(unknown[0], known)}", key=str(unknown[0]))
    if given.keys() <= Gate.model_fields.keys():
        raise InputError(f"this gate sets no condition. Write it as, say, {KINDS[0].example}.")

    def misfit(kind: type[Gate]) -> tuple[list[str], list[str]]:
        """The settings that a kind has no use for, and those that it needs and was not given."""
        missing = [key for key, field in kind.model_fields.items() if field.is_required() and key not in given]
        spare = [key for key in given if key not in kind.model_fields]
        return spare, missing

    kind = min(KINDS, key=lambda kind: tuple(map(len, misfit(kind))))
    spare, missing = misfit(kind)
    if spare:
        problem = f"has no meaning in a gate like {kind.example}. Give each condition a gate of its own."
        raise InputError(problem, key=spare[0])
    if missing:
        raise InputError(f"this gate also needs `{missing[0]}`, as in {kind.example}.")
    return validated(kind, given, info.context)


AnyGate = Annotated[Gate, PlainValidator(_as_gate, json_schema_input_type=reduce(or_, KINDS))]
