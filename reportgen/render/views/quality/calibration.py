"""The error that the answer names, and the range of both axes."""

from reportgen.render.views.section import SectionView


class View(SectionView):
    def select(self) -> None:
        self.error = self.tables["metrics"].one(metric="calibration_error")
        self.limits = self.tables["curve"].extent("predicted", "low", "high")
