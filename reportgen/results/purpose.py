"""What a model's purpose changes in its documents. A report holds this, so it needs no file to be rendered."""

from collections.abc import Callable
from typing import Any, Literal

from pydantic import Field

from reportgen.results.task import Task
from reportgen.results.words import Words
from reportgen.settings import OneOrMore, Settings, Text

Exhibit = Literal["equation", "group_ratios", "every_factor", "reason_counts", "decision_curve"]
_PAIRS = ("positive", "negative"), ("flagged", "cleared")


class Item(Settings):
    item: Text
    """Its number in the source."""
    subject: Text
    """What it is about, in a few words."""
    text: str | None = None
    """The field of the card that speaks to it."""
    evidence: OneOrMore[str] = Field([])
    """The analyses that speak to it, or their tables, as `outcomes.grades`. `current` stands for all monitoring."""
    expected: OneOrMore[str] = Field([])
    """The analyses whose absence a reader should be told of."""


class CrossReference(Settings):
    name: Text
    """The source's short name, for the appendix's heading."""
    source: Text
    """A sentence that says which document the items are from."""
    items: list[Item] = Field(min_length=1, max_length=200)
    """What the source asks about."""


class Purpose(Settings):
    name: str = ""
    """What to call it. Default: the file's name."""
    words: Words = Words()
    """The words to use where report.yaml gives none."""
    positive_is: Literal["unfavourable", "any"] = "any"
    """`unfavourable` if `words` take the positive class for the bad outcome. They then need `favourable_class`."""
    key_numbers: OneOrMore[str] = Field([])
    """Metrics for page one, which shows the first four that the report has."""
    metrics: OneOrMore[str] = Field([])
    """The metrics that tables print beside those; the HTML report has the others. Default: all."""
    order: OneOrMore[str] = Field([])
    """The analyses that come first in their chapter, in this order."""
    in_brief: OneOrMore[str] = Field([])
    """The analyses that take one line, unless they raise a finding or miss a gate."""
    exhibits: OneOrMore[Exhibit] = Field([])
    """What to print whole. The HTML report holds the others."""
    cross_references: list[CrossReference] = Field([])
    """The appendices of the validation report that say where evidence is."""

    def words_for(self, task: Task, own: Words, translate: Callable[[str], str]) -> Words:
        """The owner's words, with the purpose's for the row and for each pair that the owner left alone."""
        offered: dict[str, Any] = {name: _translated(word, translate) for name, word in self.words}
        assumes_bad_outcome = self.positive_is == "unfavourable"
        is_outcome_unknown = assumes_bad_outcome and task.favourable is None
        for first, second in _PAIRS:
            # "default" would be a false name for a class that may be the repaid loans.
            if getattr(own, first) or getattr(own, second) or is_outcome_unknown:
                del offered[first], offered[second]
            elif assumes_bad_outcome and task.favourable == task.positive:
                offered[first], offered[second] = offered[second], offered[first]
        return own.model_copy(update=offered | own.model_dump(exclude_none=True))


def _translated(word: tuple[str, ...] | str | None, translate: Callable[[str], str]) -> tuple[str, ...] | str | None:
    if isinstance(word, tuple):
        return tuple(map(translate, word))
    return word and translate(word)
