"""The settings of one gate. Which of them are given decides its kind."""

from datetime import date
from typing import Any, Literal, NamedTuple, Self

from pydantic import Field, field_validator, model_validator

from reportgen.errors import InputError
from reportgen.results.gates import Kind
from reportgen.results.record import Severity
from reportgen.settings import OneOrMore, Settings


class _Form(NamedTuple):
    needs: set[str]
    allows: set[str]
    example: str


# A gate has the first kind whose first word, in `_TELLS`, it holds.
_TELLS: dict[str, Kind] = {
    "max_gap": "gap",
    "max_drop": "drop",
    "direction": "direction",
    "max_share": "share",
    "max_drift": "drift",
    "max_flips": "flips",
    "findings": "findings",
    "card": "card",
    "top_features": "top_features",
    "max_changed": "top_features",
    "by": "group",
    "metric": "metric",
}
_FORMS: dict[Kind, _Form] = {
    "metric": _Form({"metric"}, {"min", "max", "interval"}, "{metric: roc_auc, min: 0.8}"),
    "group": _Form({"metric", "by"}, {"min", "max", "interval"}, "{metric: recall, by: COLUMN, min: 0.6}"),
    "gap": _Form({"metric", "by", "max_gap"}, set(), "{metric: recall, by: COLUMN, max_gap: 0.15}"),
    "drop": _Form({"metric", "max_drop"}, {"interval"}, "{metric: roc_auc, max_drop: 0.01}"),
    "direction": _Form({"feature", "direction"}, {"tolerance", "output"}, "{feature: NAME, direction: decreasing}"),
    "share": _Form({"feature", "max_share"}, set(), "{feature: NAME, max_share: 0.05}"),
    "drift": _Form({"max_drift"}, {"feature"}, "{max_drift: 0.2}"),
    "findings": _Form({"findings"}, {"max"}, "{findings: warning, max: 0}"),
    "card": _Form({"card"}, set(), "{card: [owner, intended_use]}"),
    "top_features": _Form({"top_features", "max_changed"}, set(), "{top_features: 5, max_changed: 1}"),
    "flips": _Form({"max_flips"}, set(), "{max_flips: 0.05}"),
}


class Waiver(Settings):
    reason: str = Field(pattern=r"\S")
    """Why the failure is accepted, and by whom. The report prints it."""
    expires: date
    """The last day on which the waiver holds, as 2030-06-30, in UTC."""


class Gate(Settings):
    name: str | None = Field(None, min_length=1)
    """What to call the gate. Default: a name made from its settings."""
    metric: str | None = None
    by: str | None = None
    """A column of the test data, whose groups are compared."""
    feature: str | None = None
    min: float | None = None
    """The least that the metric may be; with `by`, in every group."""
    max: float | None = None
    """The most that the metric, or the number of findings, may be."""
    interval: bool = False
    """Hold the whole 95% interval to the limit, not only the value."""
    max_gap: float | None = Field(None, ge=0)
    """The most that the metric may differ between two groups."""
    max_drop: float | None = None
    """The most that the metric may be worse than the baseline's. Below zero, it asks for a gain."""
    direction: Literal["increasing", "decreasing"] | None = None
    """The way that the average prediction must move as the feature rises."""
    tolerance: float = Field(0.1, ge=0, lt=1)
    """The largest move against `direction`, as a share of the curve's whole range."""
    output: str | None = None
    """The class whose curve `direction` is about, where there are more than two."""
    max_share: float | None = Field(None, ge=0, le=1)
    """The most that the feature may have of all permutation importance."""
    max_drift: float | None = Field(None, ge=0)
    """The largest population stability index of the feature, or of any feature."""
    max_flips: float | None = Field(None, ge=0, le=1)
    """The largest share of decisions that may differ from the baseline model's."""
    top_features: int | None = Field(None, ge=1)
    """How many leading features to compare with the baseline's."""
    max_changed: int | None = Field(None, ge=0)
    """How many of `top_features` may be new among them."""
    findings: Severity | None = None
    """Count the findings of this severity or graver that nobody has accepted."""
    card: OneOrMore[str] | None = Field(None, min_length=1)
    """Fields of the card that must be filled in."""
    waiver: Waiver | None = None
    """Lets a failure through until a date."""

    @field_validator("output", mode="before")
    @classmethod
    def _label_as_text(cls, output: Any) -> Any:
        return None if output is None else str(output)

    @property
    def rule(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True, exclude_none=True, exclude={"waiver"})

    @property
    def kind(self) -> Kind:
        for setting, kind in _TELLS.items():
            if setting in self.rule:
                return kind
        examples = [_FORMS[kind].example for kind in ("metric", "direction", "share")]
        raise InputError(f"this gate sets no condition. Write it as, say, {' or '.join(examples)}.")

    @model_validator(mode="after")
    def _one_whole_condition(self) -> Self:
        form, given = _FORMS[self.kind], set(self.rule) - {"name"}
        if missing := sorted(form.needs - given):
            raise InputError(f"this gate also needs `{missing[0]}`, as in {form.example}.")
        if spare := sorted(given - form.needs - form.allows):
            problem = f"has no meaning in a gate like {form.example}. Give each condition a gate of its own."
            raise InputError(problem, key=spare[0])
        if self.kind in ("metric", "group") and self.min is None and self.max is None:
            raise InputError(f"this gate also needs a limit, as in {form.example}.")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise InputError(f"no value is at least {self.min:g} and at most {self.max:g}.", key="min")
        return self
