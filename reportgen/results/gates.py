"""What became of each gate. The words are in templates/gates.html.j2."""

from datetime import date
from typing import Literal

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from reportgen.results.keys import Role
from reportgen.results.subject import Saved
from reportgen.results.tables import Values


class Waived(Saved):
    reason: str
    expires: date
    """The last day on which it holds, in UTC."""
    expired: bool


class Extent(Saved):
    """How much of one thing a gate was asked to judge, and how much of it was seen."""

    of: str
    """A code for the thing, such as "rows", "dates", "groups" or "features"."""
    asked: int
    seen: int
    excused: int = 0
    """What was not seen for a reason that cannot favour the model, as a group in which nobody has the outcome."""
    names: list[str] = []
    """Those of what was neither seen nor excused, where it has names."""

    @property
    def missed(self) -> int:
        return self.asked - self.seen - self.excused


class Scope(Saved):
    """What a gate's judgement covers."""

    data: Role | None = None
    """The table whose rows it rests on, if any."""
    since: str | None = None
    """The first day of the current rows that it rests on."""
    until: str | None = None
    """Their last."""
    is_part: bool = False
    """Whether those rows are a part of the window, which failed although the whole did not."""
    value_of_whole: float | None = None
    """The gate's number on the whole window, if so."""
    extents: list[Extent] = []

    @property
    def is_whole(self) -> bool:
        """Whether all that was asked for was seen, or is excused."""
        return not any(extent.missed for extent in self.extents)

    def including(self, *extents: Extent) -> "Scope":
        return self.model_copy(update={"extents": [*self.extents, *extents]})

    def without_names(self) -> "Scope":
        return self.model_copy(update={"extents": [extent.model_copy(update={"names": []}) for extent in self.extents]})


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
    scope: Scope | None = None
    """Empty where there was nothing to judge, and in reports before format 3."""
    waiver: Waived | None = None
    stand_in: SkipJsonSchema["GateResult | None"] = Field(default=None, exclude=True, repr=False)
    """What is saved in its place, where its own number would describe too few people."""

    @property
    def blocks(self) -> bool:
        return self.status in ("failed", "not_evaluable")
