"""The features that the data checks name and list."""

from reportgen.render.views.section import SectionView


class View(SectionView):
    is_check = True

    def select(self) -> None:
        every = self.tables["features"]
        self.best = every.having("alone").one()
        self.emptiest = every.by("missing", falling=True)[:3]
        infinite = every.by("infinite", falling=True) if "infinite" in every.names else []
        self.infinite = [line for line in infinite if line.infinite]
        leading = every if len(every) <= 10 else every[:7]
        kept = leading.column("feature")
        kept += [line.feature for line in self.infinite[:3]]
        self.listed = every.where(feature=kept + [line.feature for line in self.emptiest if line.missing])
        # A formal document describes the data whether or not anything is wrong with it.
        self.has_found = bool(self.infinite) or self.document != "model_card"
        self.no_skill = 0.5 if self.task.classes else 0
