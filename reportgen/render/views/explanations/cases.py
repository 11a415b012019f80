"""The lines of a case's table: each feature's value, its SHAP step and its LIME terms."""

from types import SimpleNamespace
from typing import Any

from reportgen.render.templating.rows import Rows
from reportgen.render.views.section import SectionView


def of_case(table: Rows, case: Any) -> Rows:
    """A table's lines about one case. Formats 1 and 2 know a case only by its row."""
    if hasattr(case, "case"):
        return table.where(case=case.case)
    return table.where(row=case.row)


class View(SectionView):
    of_case = staticmethod(of_case)

    def select(self) -> None:
        self.are_blends = bool(self.facts.get("people"))
        self.are_banded = "values" not in self.tables and self.report.privacy == "bands"
        """Whether they are real rows whose values are shown as bands, as in formats 1 and 2."""

    def table(self, case: Any, leading: int = 6) -> tuple[list[SimpleNamespace], Any, Any, Rows]:
        """A case's lines, with SHAP's leading features first; its waterfall; and its LIME fit and terms."""
        shap = self.overview.done("shap")
        lime = self.overview.done("lime")
        terms, fit = lime.view.terms(case) if lime else (Rows([]), None)
        cited = terms.distinct("feature")
        if reasons := self.overview.done("reasons"):
            cited += reasons.view.features(case)
        fall = shap.view.waterfall(case, leading, cited) if shap else None
        lines = []
        if fall:
            for step, start, end in zip(fall.steps, fall.ends, fall.ends[1:], strict=False):
                lines.append(SimpleNamespace(feature=step.feature, value=step.band, step=step, start=start, end=end))
        named = {line.feature for line in lines}
        lines += [
            SimpleNamespace(feature=own[0].feature, value=own[0].band, step=None)
            for own in terms.grouped("feature")
            if own[0].feature not in named
        ]
        for line in lines:
            line.terms = terms.where(feature=line.feature)
        return lines, fall, fit, terms
