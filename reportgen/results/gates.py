"""What became of each gate. The words are in templates/gates.html.j2."""

from datetime import date
from typing import Literal

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from reportgen.results.subject import Saved
from reportgen.results.tables import Values


class Waived(Saved):
    reason: str
    expires: date
    """The last day on which it holds, in UTC."""
    expired: bool


class GateResult(Saved):
    kind: str
    rule: Values
    """The gate's settings as they were written, less its waiver."""
    status: Literal["passed", "failed", "waived", "not_evaluable"]
    """Only a gate that was evaluated, and failed, can be waived."""
    analysis: str = ""
    """The analysis that holds its evidence."""
    value: float | None = None
    """The number that was set against the limits."""
    min: float | None = None
    max: float | None = None
    reason: str = ""
    """A code for why it has no value."""
    details: Values = Field(default={})
    waiver: Waived | None = None
    stand_in: SkipJsonSchema["GateResult | None"] = Field(default=None, exclude=True, repr=False)
    """What is saved in its place, where its own number would describe too few people."""

    @property
    def blocks(self) -> bool:
        return self.status in ("failed", "not_evaluable")
