"""The names that a report gives its rows, outcomes and decisions: the owner's `words`, or else its own.

A message writes them as {row}, {rows}, {positive}, {positives}, {negative}, {negatives}, {flagged} and {cleared}, with
a capital where it needs one. They are filled in after it is translated.
"""

import gettext
import re
from collections.abc import Callable
from typing import Any

from markupsafe import escape

from reportgen.results.task import Label, Task
from reportgen.results.words import Words

_BARE_PAIRS = [("0", "1"), ("0.0", "1.0"), ("-1", "1"), ("false", "true"), ("no", "yes"), ("n", "y")]
"""Labels for "no" and for "yes" that say nothing without their column's name."""
_TERM = re.compile(r"(?P<article>\b[Aa] )?\{(?P<name>\w+)\}")
_VOWEL_SOUND = re.compile("[aeio]|u(?!s[eu]|ni[tov])|hour", re.IGNORECASE)


def is_bare(value: Any) -> bool:
    """Whether a label is a mere yes or no, such as 1 or "True"."""
    return any(str(value).lower() in pair for pair in _BARE_PAIRS)


class Vocabulary(gettext.NullTranslations):
    """The translations of `catalogue`, with the terms filled in. `spell` writes a label."""

    def __init__(
        self, task: Task, words: Words, catalogue: gettext.NullTranslations, spell: Callable[[Any], str]
    ) -> None:
        super().__init__()
        self._task = task
        self._catalogue = catalogue
        self._spell = spell
        _ = catalogue.gettext
        self._row, self._rows = words.row or (_("row"), _("rows"))
        self._nouns: dict[Label, tuple[str, str] | None] = {}
        # A page may word the choices for every kind of task before it picks one.
        positive = negative = task.outputs[0]
        if task.kind == "binary":
            negative = task.classes[1 - task.positive]
            self._nouns = {positive: words.positive, negative: words.negative}
        # Only the owner knows whether a positive prediction is good news, so no word for it is assumed.
        flagged = words.flagged or _("predicted %(label)s") % {"label": self.class_name(positive)}
        cleared = _("predicted %(label)s") % {"label": self.class_name(negative)}
        if words.flagged:
            cleared = _("not %(flagged)s") % {"flagged": flagged}
        cleared = words.cleared or cleared
        self._decisions = {positive: flagged, negative: cleared} if task.kind == "binary" else {}
        self._terms = {"row": self._row, "rows": self._rows}
        self._terms |= {"positive": self.class_name(positive), "positives": self.members(positive)}
        self._terms |= {"negative": self.class_name(negative), "negatives": self.members(negative)}
        self._terms |= {"flagged": flagged, "cleared": cleared}

    def class_name(self, label: Label) -> str:
        """A class in a sentence: default, “bad”, or for a bare 1 or 3 “churned” or “grade 3”."""
        _ = self._catalogue.gettext
        if noun := self._nouns.get(label):
            return noun[0]
        target = self._spell(self._task.target)
        if pair := self._bare_pair:
            is_yes = str(label).lower() == pair[1]
            if is_yes:
                return f"“{target}”"
            return "“" + _("not %(target)s") % {"target": target} + "”"
        if isinstance(label, int | float):
            return f"“{target} {self._spell(label)}”"
        return f"“{self._spell(label)}”"

    def members(self, label: Label, count: int | None = None) -> str:
        """The rows of a class: defaults, or “bad” rows. For a `count` of one, the singular."""
        _ = self._catalogue.gettext
        if noun := self._nouns.get(label):
            return noun[0] if count == 1 else noun[1]
        return _("%(label)s %(rows)s") % {
            "label": self.class_name(label),
            "rows": self._row if count == 1 else self._rows,
        }

    @property
    def names_outcome(self) -> bool:
        """Whether the positive class's name says what happens, without the target's beside it."""
        return self._task.kind == "binary" and bool(self._nouns[self._task.outputs[0]] or self._bare_pair)

    @property
    def _bare_pair(self) -> tuple[str, ...] | None:
        pair = tuple(sorted(str(label).lower() for label in self._task.classes))
        return pair if pair in _BARE_PAIRS else None

    def decision(self, label: Label) -> str:
        """What a row is said to be when a class is chosen for it: referred; among several classes, “high”."""
        return self._decisions.get(label) or self.class_name(label)

    def gettext(self, message: str) -> str:
        return _TERM.sub(self._filled, self._catalogue.gettext(message))

    def ngettext(self, msgid1: str, msgid2: str, n: int) -> str:
        return _TERM.sub(self._filled, self._catalogue.ngettext(msgid1, msgid2, n))

    def _filled(self, found: re.Match[str]) -> str:
        """One term, as it can stand in a message: that is HTML, and has yet to be formatted with %."""
        name = found["name"]
        article = found["article"] or ""
        if (word := self._terms.get(name.lower())) is None:
            return found[0]
        if name[0].isupper():
            word = word[0].upper() + word[1:]
        if article and _VOWEL_SOUND.match(word.lstrip("“")):
            article = f"{article[0]}n "
        return article + str(escape(word)).replace("%", "%%")
