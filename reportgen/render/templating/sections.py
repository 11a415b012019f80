"""Each analysis's result together with the template that puts it into words.

A section template is a set of macros: `name`, `question`, `answer`, `figure` and `details`, and for
each finding `finding_<code>` and `advice_<code>`. It sets `topic`, which documents arrange sections by.
"""

from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from types import SimpleNamespace
from typing import Any

from jinja2 import Environment
from markupsafe import Markup

from reportgen.errors import InputError
from reportgen.render.templating.loading import is_own
from reportgen.render.templating.rows import Rows
from reportgen.results.record import Finding, Result
from reportgen.results.tables import to_columns

TOPICS = ("data", "drift", "performance", "behaviour", "cases")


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
        self.status, self.reason = result.status, result.reason
        self.facts, self.tables = SimpleNamespace(**result.facts), Tables(result)
        self.fact_names = list(result.facts)
        self._env = env
        self._said: dict[str, Markup] = {}

    @cached_property
    def _macros(self) -> Any:
        """A user's template need only hold the macros that it changes."""
        name, default = f"sections/{self.key}.html.j2", "sections/default.html.j2"
        layers = [self._env.select_template([name, default])]
        if is_own(self._env, layers[0]):
            layers.insert(0, self._env.select_template([f"builtin/{name}", f"builtin/{default}"]))
        macros: dict[str, Any] = {}
        for template in layers:
            module = template.make_module({"section": self, "facts": self.facts, "tables": self.tables})
            if stray := str(module).strip():
                remedy = "Put it in one, such as {% macro answer() %}…{% endmacro %}."
                raise InputError(f"{template.filename}: {stray[:40]!r} is outside any macro. {remedy}")
            macros |= vars(module)
        return SimpleNamespace(**macros)

    @property
    def done(self) -> bool:
        return self.status == "done"

    @property
    def topic(self) -> str:
        topic = getattr(self._macros, "topic", None)
        return topic if topic in TOPICS else "other"

    def has(self, macro: str) -> bool:
        return hasattr(self._macros, macro)

    def say(self, macro: str, *arguments: Any) -> Markup:
        """What one of the template's macros gives; nothing if it has no such macro."""
        if not self.has(macro):
            return Markup()
        if arguments or macro not in self._said:
            self._said[macro] = Markup(getattr(self._macros, macro)(*arguments)).strip()
        return self._said[macro]


def worded(finding: Finding, section: Section) -> SimpleNamespace:
    """A finding with its sentence and its advice."""
    values = SimpleNamespace(**finding.values)
    sentence = section.say(f"finding_{finding.code}", values) or _bare(finding)
    advice = section.say(f"advice_{finding.code}", values)
    return SimpleNamespace(**dict(finding), sentence=sentence, advice=advice)


def _bare(finding: Finding) -> Markup:
    values = ", ".join(
        f"{name} {value:.3g}" if isinstance(value, float) else f"{name} {value}"
        for name, value in finding.values.items()
    )
    return Markup("<strong>{}.</strong> {}").format(finding.code.replace("_", " ").capitalize(), values)
