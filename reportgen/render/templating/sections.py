"""Each analysis's result together with the template that puts it into words.

A section template is a set of macros: `name`, `question`, `answer`, `figure`, `details`, `more` and `how`, and for
each finding `finding_<code>` and `advice_<code>`. It sets `topic`, which documents arrange sections by.
What it selects, ranks or counts comes from its `view`.
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from functools import cache, cached_property
from itertools import product
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from jinja2 import Environment
from markupsafe import Markup

from reportgen.errors import InputError
from reportgen.render.templating.loading import own_places
from reportgen.render.templating.rows import Rows
from reportgen.render.templating.sandbox import NotSaved
from reportgen.render.views.overview import TOPICS
from reportgen.render.views.section import view_of
from reportgen.results.keys import split_key
from reportgen.results.record import Finding, Result
from reportgen.results.tables import to_columns

_PRINTED = {"question", "answer", "figure", "details"}


class Values(SimpleNamespace):
    """Facts, or a finding's values, as attributes."""

    def get(self, name: str, default: Any = None) -> Any:
        """For one that an older report may lack."""
        return vars(self).get(name, default)


class Tables(Mapping[str, Rows]):
    def __init__(self, result: Result) -> None:
        self._names = list(result.tables)
        self._rows = cache(lambda name: Rows.from_columns(to_columns(result.tables[name])))

    def __getitem__(self, name: str) -> Rows:
        return self._rows(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


class Section:
    def __init__(self, env: Environment, key: str, result: Result) -> None:
        self.key = key
        self.data, self._analysis = split_key(key)
        """Whether it is about the "test" or the "current" rows."""
        self.raised = [Values(code=finding.code, values=finding.values) for finding in result.findings]
        """The code and values of each finding of its analysis."""
        self.status = result.status
        self.reason = result.reason
        self.facts = Values(**result.facts)
        self.tables = Tables(result)
        self.fact_names = list(result.facts)
        self.withheld = sum(result.withheld.values())
        """The lines of its tables that privacy left out."""
        self.undrawn = False
        """Whether it counts as errored only because its saved results could not be drawn."""
        self._env = env
        self.said: dict[str, Markup] = {}
        """What each macro without arguments has given so far."""

    @contextmanager
    def _tagging_errors(self) -> Iterator[None]:
        """Notes on an error the section that it arose in: one section's macro may call another's."""
        try:
            yield
        except Exception as error:
            vars(error).setdefault("section", self)
            raise

    @cached_property
    def view(self) -> Any:
        with self._tagging_errors():
            if not self.done:
                return None
            return view_of(self._analysis)(self, self._env.globals)

    @cached_property
    def _macros(self) -> Any:
        template = self._env.select_template([f"sections/{self._analysis}.html.j2", "sections/default.html.j2"])
        module = template.make_module({"section": self, "facts": self.facts, "tables": self.tables, "view": self.view})
        if stray := str(module).strip():
            remedy = "Put it in one, such as {% macro answer() %}…{% endmacro %}."
            raise InputError(f"{template.filename}: {stray[:40]!r} is outside any macro. {remedy}")
        return module

    def _give_up(self, error: Exception) -> None:
        if isinstance(error, KeyError):
            self.reason = f"its saved results have no {error}"
        elif isinstance(error, NotSaved | AttributeError) and error.name:
            self.reason = f"its saved results have no {error.name!r}"
        else:
            self.reason = f"{type(error).__name__}: {error}"
        self.status = "errored"
        self.undrawn = True

    def _forget(self) -> None:
        self.said.clear()
        for name in "view", "_macros":
            vars(self).pop(name, None)

    @property
    def done(self) -> bool:
        return self.status == "done"

    @property
    def topic(self) -> str:
        topic = "drift" if self.data == "current" else getattr(self._macros, "topic", None)
        return topic if topic in TOPICS else "other"

    @property
    def is_cited(self) -> bool:
        """Whether a finding, a gate or an error points to it."""
        gates = self._env.globals["report"].gates  # type: ignore[attr-defined]
        return bool(self.raised) or self.status == "errored" or any(gate.analysis == self.key for gate in gates)

    @property
    def form(self) -> str:
        """How a document gives it: "whole", as a line among the "checks" or the "skipped", or as "part" of another."""
        if self.status == "skipped":
            return "skipped"
        overview: Any = self._env.globals["overview"]
        if not self.done or self.raised or overview.unmet_gates_on(self.key) or self._is_customised:
            return "whole"
        in_brief = self._env.globals["report"].purpose.in_brief  # type: ignore[attr-defined]
        if host := overview.done(self.view.part_of):
            if host.key in in_brief and host.form == "checks":
                return "checks"
            return "part"
        if self.key in in_brief:
            return "checks"
        if self.view.is_check and not self.view.has_found:
            return "checks"
        return "whole"

    @property
    def _is_customised(self) -> bool:
        """Whether the user's templates replace what it prints, which must then be printed."""
        overrides = self._macros and self._env.overrides  # type: ignore[attr-defined]
        return any(key == self.key and own.keys() & _PRINTED for (_, key), own in overrides.items())

    def shows(self, **about: Any) -> Markup:
        """A placeholder for each finding and gate that is about these things, on the line or chart that shows them."""
        overview: Any = self._env.globals["overview"]
        return Markup().join(
            concern.placeholder for concern in overview.concerns_on(self.key) if concern.is_about(about)
        )

    @property
    def name(self) -> Markup:
        return self.say("name")

    def has(self, macro: str) -> bool:
        return hasattr(self._macros, macro)

    def say(self, macro: str, *arguments: Any) -> Markup:
        """What one of the template's macros gives; nothing if it has no such macro."""
        if not self.has(macro):
            return Markup()
        if not arguments and macro in self.said:
            return self.said[macro]
        with self._tagging_errors():
            said = Markup(getattr(self._macros, macro)(*arguments)).strip()
        if self.data == "current" and (macro in ("name", "question") or macro.startswith("finding_")):
            said = Markup(self._env.globals["words"].on_current(said))  # type: ignore[attr-defined]
        return said if arguments else self.said.setdefault(macro, said)


def set_aside(error: Exception, sections: Collection[Section], own: Path | None) -> bool:
    """Marks the sections that cannot be drawn as errored, and says whether there were any.

    An error that passed through the user's templates marks none. It may still have come from saved results, as may
    one that arose outside any section, so each section is tried by itself too.
    """
    errors = [error]
    for section, macro in product(sections, ("answer", "figure", "details", "slide")):
        try:
            if section.done:
                section.say(macro)
        except Exception as found:
            errors.append(found)
    failed = {vars(raised).get("section"): raised for raised in reversed(errors) if not own_places(raised, own)}
    newly = [section for section in sections if section.done and section in failed]
    for section in sections:
        if section in newly:
            section._give_up(failed[section])
        section._forget()
    return bool(newly)


def worded(finding: Finding, section: Section | None) -> SimpleNamespace:
    """A finding with its sentence and its advice. A reviewer's own has no section, and its title for a sentence."""
    if section is None:
        title = Markup("<strong>{}</strong>").format(" ".join(finding.subjects))
        return SimpleNamespace(**dict(finding), sentence=title, advice=Markup())
    values = Values(**finding.values)
    sentence = advice = Markup()
    # A finding is never lost with its section: at worst it is shown bare.
    with suppress(Exception) if section.undrawn else nullcontext():
        sentence = section.say(f"finding_{finding.code}", values)
        advice = section.say(f"advice_{finding.code}", values)
    return SimpleNamespace(**dict(finding), sentence=sentence or _bare(finding), advice=advice)


def _bare(finding: Finding) -> Markup:
    values = ", ".join(
        f"{name} {value:.3g}" if isinstance(value, float) else f"{name} {value}"
        for name, value in finding.values.items()
    )
    return Markup("<strong>{}.</strong> {}").format(finding.code.replace("_", " ").capitalize(), values)
