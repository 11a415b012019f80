"""The sandbox that templates run in, and the filters that they may use."""

import re
from base64 import b64encode
from collections.abc import Iterable
from hashlib import sha256
from typing import Any

from babel.dates import format_date
from jinja2 import StrictUndefined, pass_context
from jinja2.bccache import Bucket, BytecodeCache
from jinja2.runtime import Context, Macro
from jinja2.sandbox import SandboxedEnvironment
from markupsafe import Markup, escape

from reportgen.outputs.markdown import inline
from reportgen.render.branding import legible
from reportgen.render.charts.gallery import Gallery
from reportgen.render.settings import Output
from reportgen.render.templating import fitting, numbers
from reportgen.render.templating.loading import EXTENSIONS, loader
from reportgen.render.templating.text import isolated, markdown, plain_text, shortened
from reportgen.render.templating.translation import catalogue, spacing
from reportgen.render.tracks import shade
from reportgen.results.card import entries
from reportgen.results.marks import MISSING, RARE, TEXT, number_text
from reportgen.results.record import Record

_LONGEST_NAME = 60
_FROM_BELOW_ZERO = re.compile(r"(?P<low>−[\d.,e+−]+) – (?P<high>[\d.,e+−]+)")
"""A band whose dash would be lost among minus signs."""


class _Sandbox(SandboxedEnvironment):
    def call(self, context: Context, callee: Any, /, *args: Any, **kwargs: Any) -> Any:
        """A macro's result has no space around it, however the macro is laid out."""
        result = super().call(context, callee, *args, **kwargs)
        return result.strip() if isinstance(callee, Macro) else result


class _Compiled(BytecodeCache):
    """Compiling takes as long as all the rest of a page, so it is done once in a process."""

    def __init__(self) -> None:
        self._code: dict[str, bytes] = {}

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.bytecode_from_string(self._code.get(bucket.key, b""))

    def dump_bytecode(self, bucket: Bucket) -> None:
        self._code[bucket.key] = bucket.bytecode_to_string()


_COMPILED = _Compiled()


def _never_folded(function: Any) -> Any:
    """Jinja applies a plain filter to a constant while compiling, which would leave one report's words in the next."""
    return pass_context(lambda _, *arguments, **options: function(*arguments, **options))


def environment(record: Record, output: Output) -> SandboxedEnvironment:
    env = _Sandbox(
        loader=loader(output.templates),
        extensions=EXTENSIONS,
        autoescape=True,
        undefined=StrictUndefined,
        bytecode_cache=_COMPILED,
    )
    env.policies["ext.i18n.trimmed"] = True
    translations = catalogue(output.language)
    env.install_gettext_translations(translations, newstyle=True)  # type: ignore[attr-defined]
    env.globals |= {name: spacing(env.globals[name]) for name in ("gettext", "ngettext")}  # type: ignore[arg-type]
    _ = translations.gettext
    marks = {MISSING: _("missing"), RARE: _("other"), TEXT: _("text withheld")}
    comma = Markup(_(", "))
    locale = {"en": "en_GB"}.get(output.language, output.language)

    def spell(value: Any) -> str:
        """A feature's value, a band or a class."""
        if isinstance(value, float):
            return number_text(value)
        if isinstance(value, str) and (ends := _FROM_BELOW_ZERO.fullmatch(value)):
            return spacing(lambda: _("between %(low)s and %(high)s") % ends.groupdict())()
        return marks[MISSING] if value is None else marks.get(value) or isolated(shortened(str(value), _LONGEST_NAME))

    def label(feature: str, *, unit: bool = False) -> str:
        info = record.features.get(feature)
        name = isolated(shortened((info and info.label) or feature, _LONGEST_NAME))
        return f"{name} ({info.unit})" if unit and info and info.unit else name

    def listing(items: Iterable[Any]) -> Markup:
        *others, last = [escape(item) for item in items] or [Markup()]
        if not others:
            return last
        # Unlike Babel's lists, a translation is spaced to suit what fills it.
        join = spacing(lambda: Markup(_("%(others)s and %(last)s")) % {"others": comma.join(others), "last": last})
        return Markup(join())

    def prediction(value: float | None, beside: float | None = None) -> str:
        is_share = record.task.unit == "probability"
        return numbers.percent(value) if is_share else numbers.number(value, beside=beside)

    filters: dict[str, Any] = {
        "num": numbers.number,
        "unrounded": numbers.unrounded,
        "against": numbers.against,
        "pct": numbers.percent,
        "int_text": numbers.count,
        "prediction": prediction,
        "spell": spell,
        "label": label,
        "listing": listing,
        "quoted": lambda value: f"“{spell(value)}”",
        "strong": Markup("<strong>{}</strong>").format,
        "markdown": markdown,
        "md": inline,
        "plain": plain_text,
        "day": lambda moment: format_date(moment, "long", locale=locale),
        "shade": shade,
        "legible": legible,
        "length_in_print": fitting.length,
        "clipped": fitting.clipped,
        "within": fitting.within,
        "first_sentence": fitting.first_sentence,
        "script_hash": lambda script: "sha256-" + b64encode(sha256(script.encode()).digest()).decode(),
        "entries": lambda field: entries(field, record.card.get(field, "")),
    }
    env.filters |= {name: _never_folded(function) for name, function in filters.items()}
    env.globals["chart"] = Gallery(spell)
    return env
