"""The thresholds and the band that the answer names."""

from itertools import groupby
from typing import Any

from reportgen.render.templating.rows import Rows
from reportgen.render.views.section import SectionView

_BELOW_ZERO = 0.15
"""How far the decision curve's axis goes below zero, as a share of its height."""
_LEAST_BENEFIT = 1e-6


class View(SectionView):
    def select(self) -> None:
        self.in_use = self.tables["table"].one(in_use=True)
        self.cheapest = self.tables["table"].one(cheapest=True) if self.facts.priced else None
        table = self.tables["table"]
        shows_benefit = "net_benefit" in table.names and not self.facts.priced
        self.benefit = max(table.extent("net_benefit")[1], 0) if shows_benefit else 0
        """The highest net benefit, where that is shown."""
        self.gini, self.ks = self.tables["metrics"]
        steps = self.tables.get("steps", Rows([]))
        self.curve = steps.having("net_benefit") if "net_benefit" in steps.names else Rows([])
        """The steps of the decision curve."""
        self.has_curve = len(self.curve) > 2
        self.leads_with_curve = self.has_curve and "decision_curve" in self.exhibits
        if self.has_curve:
            highest = max(self.curve.extent("net_benefit_high", "net_benefit_all")[1], _LEAST_BENEFIT)
            self.limits = -_BELOW_ZERO * highest, highest
            self.useful = max(_runs(self.curve), key=len, default=None)
            """The longest run of thresholds at which the model beats both picking every row and picking none."""

    def visible(self, name: str) -> Rows:
        """The steps at which one of the curves is within the chart. Far below zero, it would flatten the others."""
        return Rows(step for step in self.curve if getattr(step, name) >= self.limits[0])


def _runs(curve: Rows) -> list[list[Any]]:
    def is_useful(step: Any) -> bool:
        return step.net_benefit > max(step.net_benefit_all, 0)

    return [list(steps) for useful, steps in groupby(curve, is_useful) if useful]
