"""A picture of a bar chart, for formats that cannot show the tracks that a page draws."""

from matplotlib.axes import Axes

from reportgen.render.charts import style
from reportgen.render.charts.specs import INCHES, Bars

_TONES = {"up": style.ORANGE, "faint": style.FAINT}


def draw(chart: Bars) -> Axes:
    room = 0.35 * INCHES[chart.columns]
    labels, texts = ([style.fitted(row[side], room) for row in chart.rows] for side in (0, 2))
    left, right = style.widest(labels) + 0.1, style.widest(texts) + 0.1
    axes = style.frame(chart, left=left, right=right, bottom=style.LINE_INCHES)
    axes.set(xlim=style.padded(chart.limits, 0.01, 0.01), ylim=(len(labels) - 0.5, -0.5), xticks=[])
    axes.set_yticks(range(len(labels)), labels, color=style.INK)
    for place, (_, bars, _) in enumerate(chart.rows):
        axes.annotate(texts[place], (0.995, place), xycoords=("figure fraction", "data"), ha="right", va="center")
        for step, bar in enumerate(bars):
            y = place + 0.7 * ((step + 0.5) / len(bars) - 0.5)
            axes.vlines(bar.rules, place - 0.5, place + 0.5, color=style.FAINT, linewidth=0.7)
            if bar.end is not None:
                axes.barh(y, bar.end - bar.start, 0.7 / len(bars), bar.start, color=_TONES.get(bar.tone, style.BLUE))
            if bar.whisker:
                axes.plot(bar.whisker, [y, y], color=style.INK, linewidth=0.9)
    style.name_axes(axes, chart.x_label, "")
    return axes
