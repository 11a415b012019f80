"""A document's drawn charts. matplotlib is imported only by the process that draws."""

from collections.abc import Callable
from functools import cache, partial

from reportgen import worker
from reportgen.render.charts.specs import Chart, Drawing, Legend


class Drawings:
    """Each chart is drawn once for every format."""

    def __init__(self) -> None:
        self._batches: dict[Chart, tuple[Callable[[], list[Drawing]], int]] = {}

    def begin(self, charts: list[Chart]) -> None:
        """Have these drawn in the second process, if there is one."""
        batch = worker.start(_draw, charts)
        self._batches |= {chart: (batch, place) for place, chart in enumerate(charts)}

    def of(self, chart: Chart) -> Drawing:
        batch, place = self._batches.setdefault(chart, (cache(partial(_draw, [chart])), 0))
        return batch()[place]


def load_matplotlib() -> None:
    _draw([Legend(labels=("a",))])


def _draw(charts: list[Chart]) -> list[Drawing]:
    from reportgen.render.charts.svg import draw

    return draw(charts)
