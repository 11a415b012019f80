"""The curves, and the times at which the numbers at risk are printed."""

from typing import Any

from reportgen.render.charts.specs import Layer, Marks
from reportgen.render.views.section import SectionView

_COUNTS = 5


class View(SectionView):
    def select(self) -> None:
        self._curves = self.tables["curves"].split("band")
        times = self.tables["curves"].distinct("time")
        even = [times[-1] * step / _COUNTS for step in range(_COUNTS + 1)]
        self.counted = list(dict.fromkeys(min(times, key=lambda time: abs(time - wanted)) for wanted in even))

    def at_risk(self, band: Any) -> list[int]:
        return self._curves[band.band].where(time=self.counted).column("at_risk")

    def layers(self) -> list[Layer]:
        mark = Marks()
        curves = list(enumerate(self._curves.values()))
        bands = [mark.band(curve, "time", "low", "high", series) for series, curve in curves]
        return bands + [mark.line(curve, "time", "risk", series) for series, curve in curves]
