"""A saved report, put through the templates."""

import logging
import re
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeVar, cast

from jinja2 import TemplateNotFound
from pydantic import BaseModel

from reportgen.render import fonts
from reportgen.render.branding import logo_asset
from reportgen.render.charts.drawings import Drawings
from reportgen.render.charts.gallery import Gallery
from reportgen.render.charts.specs import Chart, Marks
from reportgen.render.page import Page
from reportgen.render.purposes import general_purpose
from reportgen.render.settings import Output
from reportgen.render.templating.environment import environment
from reportgen.render.templating.fitting import headline
from reportgen.render.templating.loading import locating_mistakes, own_places
from reportgen.render.templating.media import for_paper, for_screen
from reportgen.render.templating.outline import Outline
from reportgen.render.templating.sections import Section, set_aside, worded
from reportgen.render.templating.text import printable
from reportgen.render.templating.translation import catalogue, closed_up
from reportgen.render.tracks import Track
from reportgen.render.views import explore
from reportgen.render.views.monitoring import Monitoring
from reportgen.render.views.overview import Overview, finding_anchor
from reportgen.render.views.register import conditions_for, items_of
from reportgen.results.card_fields import needed_by
from reportgen.results.record import Record
from reportgen.results.storage import from_json, to_json
from reportgen.review.decision import check_decision, results_hash
from reportgen.review.register import as_of_today

log = logging.getLogger(__name__)

T = TypeVar("T")

_BROWSER_ONLY = re.compile(r"<!-- browser only: (?P<template>\S+)(?: (?P<section>\S+))? -->")
"""Stands for a template that no other format should spend time on, and may name the section that it is to show."""


class Document:
    """Even straight after a run, everything is drawn from the saved form, so no output can show more than it holds."""

    def __init__(self, record: Record, output: Output) -> None:
        self.json = to_json(record)
        self.record = saved = from_json(self.json, Record)
        check_decision(saved)
        self.output = output
        purpose = saved.purpose or general_purpose()
        words = purpose.words_for(saved.task, saved.words, catalogue(output.language).gettext)
        shown = as_of_today(saved).model_copy(update={"purpose": purpose, "words": words})
        self.env = env = environment(shown, output)
        self._gallery = cast(Gallery, env.globals["chart"])
        self._drawings = Drawings()
        self._made: dict[Callable[[Document], Any], Any] = {}
        self._pictures = dict([logo_asset(output.logo)]) if output.logo else {}
        self.sections = {name: Section(env, name, result) for name, result in saved.results.items()}
        self._register = items_of(saved)
        report = _plain(
            shown,
            unmet_gates=_plain(shown.unmet_gates),
            status=shown.status,
            headline=shown.headline,
            reference_groups=shown.reference_groups,
        )
        self._listed = saved.findings
        overview = Overview(report, self._listed, self.sections, self._register, lambda: self._raised)
        task = saved.task.as_shown()
        env.globals |= {
            "report": report,
            "overview": overview,
            "conditions": conditions_for(saved),
            "monitoring": Monitoring(report, overview, self.sections),
            "results_hash": cache(lambda: results_hash(saved)),
            "task": _plain(task, outputs=task.outputs, gives_probabilities=task.gives_probabilities),
            "output": _plain(output),
            "sections": self.sections,
            "card_fields": needed_by,
            "logo": next((f"assets/{name}" for name in self._pictures), None),
            "own_font": bool(output.font),
            "mark": Marks(),
            "track": Track.over,
            "font_stack": fonts.STACK,
        }

    @property
    def failures(self) -> list[str]:
        """A sentence for each section that could not be drawn in what has been rendered so far."""
        return [
            f"The section {key} was not drawn: {section.reason}."
            for key, section in self.sections.items()
            if section.undrawn
        ]

    @property
    def findings(self) -> list[SimpleNamespace]:
        """Those that are listed, each with its words, its anchor, and its entries in the register."""
        return self._attempt(lambda: self._raised)[: len(self._listed)]

    @cached_property
    def _raised(self) -> list[SimpleNamespace]:
        """The listed findings, and then those that only restate one of them."""
        every = self._listed + [raised for raised in self.record.raised if raised not in self._listed]
        found = []
        for place, finding in enumerate(every):
            shown = worded(finding, self.sections.get(finding.analysis))
            shown.anchor = finding_anchor(place)
            shown.standing = finding.standing
            shown.headline = headline(shown.sentence)
            shown.entries = [item for item in self._register if place in item.places]
            found.append(shown)
        return found

    def once(self, make: Callable[["Document"], T]) -> T:
        """What a function makes of this document, which is kept for the next time."""
        if make not in self._made:
            self._made[make] = make(self)
        return self._made[make]

    def render(self, template: str, **context: Any) -> str:
        """Any template, with this report as its context."""

        def twice() -> str:
            loaded = self.env.get_template(template)
            first = Outline()
            html = loaded.render(context, findings=self.findings, outline=first)
            if first.is_empty:
                return html
            return loaded.render(context, findings=self.findings, outline=Outline(first, html))

        return printable(self._attempt(twice)).strip() + "\n"

    def _attempt(self, draw: Callable[[], T]) -> T:
        """What `draw` gives. It starts again without any section that cannot be drawn, so that counts allow for it."""
        with locating_mistakes(self.output.templates):
            while True:
                try:
                    return draw()
                except Exception as error:
                    if not set_aside(error, self.sections.values(), self.output.templates):
                        raise

    @cached_property
    def source(self) -> str:
        """The chosen document as its template gives it."""
        self._gallery.on_picture = self._drawings.begin
        return self.render(f"{self.output.template}.html.j2")

    @cached_property
    def _html(self) -> str:
        return closed_up(self.source)

    @property
    def _specs(self) -> dict[str, Chart]:
        return {name: chart for chart, name in self._gallery.charts.items()}

    @cached_property
    def page(self) -> Page:
        """The chosen document as it is printed, with its charts as pictures."""
        html = for_paper(self._html)
        specs = self._specs
        drawn = {name: self._drawings.of(chart).svg for name, chart in specs.items() if f'src="assets/{name}"' in html}
        return Page(html, drawn, self._pictures, self.output.font, specs)

    @cached_property
    def screen(self) -> Page:
        """The chosen document for a browser, with its charts inline and all that can be explored."""
        from reportgen.render.screen import page as screen
        from reportgen.render.screen.charts import Charts

        html = _BROWSER_ONLY.sub(self._for_browser, self._html)
        with locating_mistakes(self.output.templates):
            if explorable := screen.is_explorable(html):
                html = screen.with_controls(screen.with_explorers(html, self.sections, self._explorer), self.env)
            html = Charts(self.env, self._specs, self._drawings).placed(for_screen(html), explorable=explorable)
            return Page(printable(screen.with_theme(html, self.env)), {}, self._pictures, self.output.font, self._specs)

    def _for_browser(self, placeholder: re.Match[str]) -> str:
        section = self.sections.get(placeholder["section"])
        return closed_up(self.render(placeholder["template"], section=section))

    def _explorer(self, section: Section) -> str:
        """What templates/explore adds to a section. The section is whole without it."""
        name = f"explore/sections/{section.key}.html.j2"
        try:
            context = {"section": section, "facts": section.facts, "tables": section.tables, "view": section.view}
            return closed_up(self.env.get_template(name).render(context, explore=explore.VIEWS))
        except Exception as error:
            if own_places(error, self.output.templates):
                raise
            if not isinstance(error, TemplateNotFound):
                log.warning("warning: the section %s cannot be explored: %r", section.key, error)
            return ""


def _plain(value: object, **more: object) -> object:
    """Plain attributes in place of a pydantic model, whose methods can read files. Results come through sections."""
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, BaseModel):
        fields = {name: _plain(item) for name, item in value if name != "results" and not isinstance(item, Path)}
        return SimpleNamespace(**fields, **more)
    return value
