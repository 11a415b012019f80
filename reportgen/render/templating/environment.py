"""The filters and the translations that one report's templates are given."""

import re
from base64 import b64encode
from collections.abc import Iterable
from hashlib import sha256
from types import SimpleNamespace
from typing import Any

from babel.dates import format_date
from markupsafe import Markup, escape

from reportgen.render import palette
from reportgen.render.branding import legible
from reportgen.render.charts.gallery import Gallery
from reportgen.render.settings import Output
from reportgen.render.templating import fitting, media, moments, numbers
from reportgen.render.templating.gate_words import GateWords
from reportgen.render.templating.grid import Grid
from reportgen.render.templating.loading import loader
from reportgen.render.templating.sandbox import Macros, Missing, Sandbox
from reportgen.render.templating.text import isolated, markdown, plain_text, setting, shortened, shortened_apart
from reportgen.render.templating.translation import catalogue, spacing
from reportgen.render.templating.vocabulary import Vocabulary, is_bare
from reportgen.render.tracks import shade
from reportgen.render.views.gates import view_of_gate
from reportgen.results.card import entries
from reportgen.results.marks import LOG_SCALE, MISSING, RARE, TEXT, number_text, pooled_label, pooled_parts
from reportgen.results.record import Record

_LONGEST_NAME = 60
_LONGEST_VALUE = 100
"""More, since a value is written without knowing the others that it must be told from."""
_SHARED_MACROS = "words", "parts", "gates", "register", "decision", "rankings", "evaluation"
_FROM_BELOW_ZERO = re.compile(r"(?P<low>−[\d.,e+−]+) – (?P<high>[\d.,e+−]+)")
"""A band whose dash would be lost among minus signs."""


_PALETTE = SimpleNamespace(**{name: colour for name, colour in vars(palette).items() if name.isupper()})


def _short(name: str) -> str:
    return shortened(name, _LONGEST_NAME)


def environment(record: Record, output: Output) -> Sandbox:
    env = Sandbox(loader=loader(output.templates), undefined=Missing)
    translations = catalogue(output.language)
    _ = translations.gettext
    marks = {MISSING: _("missing"), RARE: _("other"), TEXT: _("text withheld"), LOG_SCALE: _("log scale")}
    comma = Markup(_(", "))
    locale = {"en": "en_GB"}.get(output.language, output.language)

    names = shortened_apart([(info.label or name) for name, info in record.features.items()], _short)

    def spell(value: Any) -> str:
        """A feature's value, a band or a class."""
        if isinstance(value, float):
            return number_text(value)
        if isinstance(value, str) and (ends := _FROM_BELOW_ZERO.fullmatch(value)):
            return spacing(lambda: _("between %(low)s and %(high)s") % ends.groupdict())()
        if value is None:
            return marks[MISSING]
        # Small groups are merged, as "married + (other)".
        text = pooled_label(marks.get(part, part) for part in pooled_parts(str(value)))
        return moments.spelt(text) or isolated(shortened(text, _LONGEST_VALUE))

    def label(feature: str, *, unit: bool = False) -> str:
        info = record.features.get(feature)
        whole = (info and info.label) or feature
        name = isolated(names.get(whole) or _short(whole))
        if unit and info and info.unit:
            return f"{name} ({info.unit})"
        return name

    def listing(items: Iterable[Any]) -> Markup:
        *others, last = [escape(item) for item in items] or [Markup()]
        if not others:
            return last
        # Unlike Babel's lists, a translation is spaced to suit what fills it.
        join = spacing(lambda: Markup(_("%(others)s and %(last)s")) % {"others": comma.join(others), "last": last})
        return Markup(join())

    def prediction(value: float | None, beside: float | None = None) -> str:
        is_share = record.task.unit == "probability"
        if is_share:
            return numbers.percent(value)
        return numbers.number(value, beside=beside)

    def expectation(value: float | None, beside: float | None = None) -> str:
        """A mean outcome, or what a model expects it to be. For classes that is a share, never points."""
        if record.task.classes:
            return numbers.percent(value)
        return numbers.number(value, beside=beside)

    vocabulary = Vocabulary(record.task, record.words, translations, spell)
    env.install_gettext_translations(vocabulary, newstyle=True)  # type: ignore[attr-defined]
    env.globals |= {name: spacing(env.globals[name]) for name in ("gettext", "ngettext")}  # type: ignore[arg-type]
    env.filters |= {
        "class_name": vocabulary.class_name,
        "is_bare": is_bare,
        "members": vocabulary.members,
        "decision": vocabulary.decision,
        "screen_only": media.screen_only,
        "paper_only": media.paper_only,
        "with_rest": media.with_rest,
        "num": numbers.number,
        "coefficient": numbers.coefficient,
        "last_place": numbers.last_place,
        "unrounded": numbers.unrounded,
        "against": numbers.against,
        "gate_view": view_of_gate,
        "gate_number": lambda gate, value, is_limit=False: view_of_gate(gate).number(value, is_limit),
        "measured": numbers.of_metric,
        "pct": numbers.percent,
        "int_text": numbers.count,
        "prediction": prediction,
        "expectation": expectation,
        "translated": lambda text: spacing(_)(text),
        "spell": spell,
        "label": label,
        "listing": listing,
        "quoted": lambda value: f"“{spell(value)}”",
        "strong": Markup("<strong>{}</strong>").format,
        "quiet": Markup('<span class="quiet">{}</span>').format,
        "setting": setting,
        "markdown": markdown,
        "plain": plain_text,
        "day": lambda moment: format_date(moment, "long", locale=locale),
        "shade": shade,
        "legible": legible,
        "length_in_print": fitting.length,
        "shortened": shortened,
        "clipped": fitting.clipped,
        "within": fitting.within,
        "first_sentence": fitting.first_sentence,
        "script_hash": lambda script: "sha256-" + b64encode(sha256(script.encode()).digest()).decode(),
        "entries": lambda field: entries(field, record.card.get(field, "")),
    }
    env.globals |= {name: Macros(env, f"{name}.html.j2") for name in _SHARED_MACROS}
    env.globals |= {
        "chart": Gallery(spell, label),
        "grid": Grid,
        "palette": _PALETTE,
        "wording": GateWords(env).of,
        "names_outcome": vocabulary.names_outcome,
        "most_lines": media.MOST_LINES,
        "rates": numbers.RATES,
    }
    return env
