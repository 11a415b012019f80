"""The features whose bins are shown, in two columns."""

import math
from itertools import accumulate

from reportgen.render.templating.fitting import in_parts
from reportgen.render.views.section import SectionView

_MOST_LINES = 110
_PANEL_LINES = 14
_MOST_OTHERS = 100


class View(SectionView):
    def select(self) -> None:
        features = self.tables["bins"].grouped("feature")
        ranges = [lines.extent("points") for lines in features]
        self.least, self.most = (self.facts.base + sum(ends) for ends in zip(*ranges, strict=True))
        widths = {lines[0].feature: most - least for lines, (least, most) in zip(features, ranges, strict=True)}
        self.total = len(features)
        ranked = sorted(features, key=lambda lines: -widths[lines[0].feature])
        self.leader = ranked[0][0].feature
        self.width = widths[self.leader]
        reached = accumulate(len(lines) + 2 for lines in ranked)
        fitting = [lines for lines, end in zip(ranked, reached, strict=True) if end <= _MOST_LINES]
        self.shown = fitting or [ranked[0][:_MOST_LINES]]
        self.panels = [some for lines in self.shown for some in in_parts(lines, math.ceil(len(lines) / _PANEL_LINES))]
        self.others = ranked[len(self.shown) :][:_MOST_OTHERS]
        """The features that only a screen has room for."""
        self.is_cut = sum(map(len, self.shown)) < len(self.tables["bins"])
        self.like = self.tables["bins"].largest("points")
        self.is_whole = all(line.points % 1 == 0 for line in self.tables["bins"])
