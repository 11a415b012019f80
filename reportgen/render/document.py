"""A saved report, put through the templates."""

from functools import cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import cast

from pydantic import BaseModel

from reportgen.render import fonts
from reportgen.render.branding import logo_asset
from reportgen.render.charts.gallery import Gallery
from reportgen.render.charts.specs import Marks
from reportgen.render.page import Page
from reportgen.render.settings import Output
from reportgen.render.templating.environment import environment
from reportgen.render.templating.loading import locating_mistakes
from reportgen.render.templating.outline import Outline
from reportgen.render.templating.sections import Section, worded
from reportgen.render.templating.text import printable
from reportgen.render.templating.translation import closed_up
from reportgen.render.tracks import Track
from reportgen.results.card_fields import needed_by
from reportgen.results.record import Record
from reportgen.results.storage import from_json, to_json


class Document:
    """Even straight after a run, everything is drawn from the saved form, so no output can show more than it holds."""

    def __init__(self, record: Record, output: Output) -> None:
        self.json = to_json(record)
        self.record = saved = from_json(self.json, Record)
        self.output = output
        self.env = env = environment(saved, output)
        self._gallery = cast(Gallery, env.globals["chart"])
        self._pictures = dict([logo_asset(output.logo)]) if output.logo else {}
        self.sections = {name: Section(env, name, result) for name, result in saved.results.items()}
        env.globals |= {
            "report": _view(saved, unmet_gates=_view(saved.unmet_gates), status=saved.status),
            "task": _view(saved.task, outputs=saved.task.outputs),
            "output": _view(output),
            "sections": self.sections,
            "card_fields": needed_by,
            "logo": next((f"assets/{name}" for name in self._pictures), None),
            "own_font": bool(output.font),
            "mark": Marks(),
            "track": Track.over,
            "font_stack": fonts.STACK,
        }

    @cached_property
    def findings(self) -> list[SimpleNamespace]:
        with locating_mistakes(self.output.templates):
            return [worded(finding, self.sections[finding.analysis]) for finding in self.record.findings]

    def render(self, template: str) -> str:
        """Any template, with this report as its context."""
        with locating_mistakes(self.output.templates):
            loaded, first = self.env.get_template(template), Outline()
            loaded.render(findings=self.findings, outline=first)
            return printable(loaded.render(findings=self.findings, outline=Outline(first))).strip() + "\n"

    @cached_property
    def page(self) -> Page:
        """The chosen document, with its charts drawn once for every format."""
        from reportgen.render.charts.svg import draw_all

        html = closed_up(self.render(f"{self.output.template}.html.j2"))
        used = {chart: name for chart, name in self._gallery.charts.items() if f'src="assets/{name}"' in html}
        return Page(html, dict(zip(used.values(), draw_all(used), strict=True)), self._pictures, self.output.font)


def _view(value: object, **more: object) -> object:
    """Plain attributes in place of a pydantic model, whose methods can read files. Results come through sections."""
    if isinstance(value, dict):
        return {name: _view(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_view(item) for item in value]
    if isinstance(value, BaseModel):
        fields = {name: _view(item) for name, item in value if name != "results" and not isinstance(item, Path)}
        return SimpleNamespace(**fields, **more)
    return value
