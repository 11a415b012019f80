"""The beeswarm: a strip of dots for each feature."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from reportgen.render import palette
from reportgen.render.charts import canvas, style
from reportgen.render.charts.labels import fitted_apart, widest
from reportgen.render.charts.specs import INCHES, Swarm
from reportgen.render.charts.ticks import number_ticks

_BINS = 110
_COLOURS = LinearSegmentedColormap.from_list("level", palette.LEVELS).with_extremes(bad=palette.GUIDE)


def draw(swarm: Swarm) -> Axes:
    names = fitted_apart([name for name, _, _ in swarm.strips], min(0.42 * INCHES[swarm.columns], 2))
    values = np.concatenate([values for _, values, _ in swarm.strips])
    levels = np.concatenate([np.array(levels, dtype=float) for _, _, levels in swarm.strips])
    limits = style.padded(swarm.x_limits or (min(values.min(), 0), max(values.max(), 0)), 0.02, 0.02)
    heights = np.concatenate([place + _spread(np.array(strip[1]), limits) for place, strip in enumerate(swarm.strips)])

    axes = canvas.frame(swarm, left=widest(names) + 0.1, bottom=2 * style.LINE_INCHES)
    axes.set(xlim=limits, ylim=(len(names) - 0.45, -0.55))
    canvas.label_x(axes, *number_ticks(limits, swarm.unit, 8 // swarm.columns))
    canvas.label_y(axes, range(len(names)), names, color=palette.INK)
    axes.axvline(0, color=palette.MUTED, linewidth=0.7, zorder=0)
    axes.hlines(range(len(names)), *limits, color=palette.RULE, linewidth=0.6, zorder=0)
    order = np.random.default_rng(0).permutation(len(values))
    axes.scatter(values[order], heights[order], s=5.5, c=_COLOURS(levels[order]), linewidth=0, rasterized=True)
    canvas.name_axes(axes, swarm.x_label, "")
    return axes


def _spread(values: np.ndarray, limits: tuple[float, float]) -> np.ndarray:
    """Heights that pile dots of nearly one value up and down from the strip's line."""
    bins = np.digitize(values, np.linspace(*limits, _BINS))
    order = np.lexsort((np.random.default_rng(0).random(len(values)), bins))
    rank = np.empty(len(values))
    rank[order] = np.arange(len(values)) - np.searchsorted(bins[order], bins[order])
    offsets = np.ceil(rank / 2) * np.where(rank % 2, 1, -1)
    return offsets * min(0.4 / max(np.abs(offsets).max(), 1), 0.07)
