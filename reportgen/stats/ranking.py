"""Measures of how well predictions rank the rows that are no weighted sums: KS, lift and the Lorenz curve."""

import numpy as np
import pandas as pd

from reportgen.stats.bins import rows_by_code
from reportgen.stats.design import SampleDesign
from reportgen.stats.intervals import Z95, Estimate, wilson
from reportgen.stats.metrics import ALL_METRICS
from reportgen.stats.scored import Ranking, Scored

_KS_BIAS = 0.57
"""In simulations, a sample's KS runs high by this times its size to the power of −2/3."""
_KS_FEW_SCORES = 10
_KS_CRITICAL = 1.48
"""Kolmogorov's 97.5% point: below it, the classes may not differ at all."""


def ks(scored: Scored) -> Estimate:
    """The widest gap between the classes' score distributions. A maximum runs high, so its interval is moved down."""
    ranking = scored.ranking()
    truth = scored.truth()
    place = _widest_place(ranking)
    below = np.array([np.cumsum(side[: place + 1])[-1] / side.sum() for side in (ranking.positives, ranking.negatives)])
    value = float(abs(below[0] - below[1]))
    design = SampleDesign.of(scored)
    effect = 1.0
    sizes = np.array([design.take(rows).effective_rows() for rows in (truth, ~truth)])
    if design.clusters is not None:
        side = np.where(truth, 1 / ranking.positives.sum(), -1 / ranking.negatives.sum())
        effect = design.design_effect(side * ((ranking.level <= place) - np.where(truth, *below)))
    sizes /= effect
    # One more row on each side of the cut, or classes that do not overlap would claim certainty.
    shares = (below * sizes + 1) / (sizes + 2)
    half_width = Z95 * np.sqrt((shares * (1 - shares) / (sizes + 2)).sum())
    size = 1 / (1 / sizes).sum()
    # With few distinct scores, there are few places where noise could raise the gap.
    bias = _KS_BIAS * size ** (-2 / 3) if len(ranking.scores) > _KS_FEW_SCORES else 0
    low = value - bias - half_width if value * np.sqrt(size) > _KS_CRITICAL else 0
    # Clusters raise the bias by less than they raise the variance, unless their rows are all alike.
    high = value - bias / effect ** (2 / 3) + half_width
    return Estimate(value, float(max(low, 0)), float(np.clip(high, value, 1)))


def _widest_place(ranking: Ranking) -> int:
    gap = np.cumsum(ranking.positives) / ranking.positives.sum()
    gap -= np.cumsum(ranking.negatives) / ranking.negatives.sum()
    return int(np.abs(gap, out=gap).argmax())


def lift(scored: Scored, count: int) -> pd.DataFrame:
    """The lift in `count` equal parts of the rows, from the highest score down. Rows that tie are shared out."""
    ranking = scored.ranking()
    everyone = _reached(ranking.positives + ranking.negatives)
    positives = _reached(ranking.positives)
    reached = np.arange(1, count + 1) / count
    found = np.interp(reached, everyone, positives)
    design = SampleDesign.of(scored)
    truth = scored.truth()
    rates = []
    lifts = np.diff(found, prepend=0) * count
    overall = ranking.positives.sum() / scored.weight.sum()
    size = design.effective_rows() / count
    edges = everyone[::-1]
    effect = 1.0
    for end, rate in zip(reached, (lifts * overall).clip(0, 1), strict=True):
        if design.clusters is not None:
            rows = ((edges[1:] < end) & (edges[:-1] > end - 1 / count))[ranking.level]
            effect = design.take(rows).design_effect(truth[rows])
        rates.append(wilson(rate, size / effect))
    table = pd.DataFrame(rates, columns=["rate", "low", "high"])
    return table.assign(decile=np.arange(1, count + 1), reached=reached, found=found, lift=lifts)


def _reached(weights: np.ndarray) -> np.ndarray:
    """The share of the weight in none, one, two and so on of the highest levels."""
    shares = np.zeros(len(weights) + 1)
    np.cumsum(weights[::-1], out=shares[1:])
    shares /= shares[-1]
    return shares


def lorenz(scored: Scored, steps: int) -> pd.DataFrame:
    """The share of the target's total in each share of the exposure, from the lowest predictions up."""
    ranking = scored.ranking()
    reached = np.linspace(0, 1, steps + 1)
    exposure = np.append(0, np.cumsum(ranking.negatives)) / ranking.negatives.sum()
    outcome = np.append(0, np.cumsum(ranking.positives)) / ranking.positives.sum()
    return pd.DataFrame({"exposure": reached, "outcome": np.interp(reached, exposure, outcome)})


def rates_by_band(scored: Scored, bands: np.ndarray, rng: np.random.Generator, **others: np.ndarray) -> pd.DataFrame:
    """The observed and predicted rates in each band, and the means of `others`.

    With bands of the prediction, this is the lift chart; of two models' ratio, the double lift (Goldburd et al. 2020).
    """
    lines = []
    for band, rows in rows_by_code(bands):
        part = scored.take(rows)
        columns = {"observed": part.y, "predicted": part.predictions[:, 0]}
        columns |= {name: values[rows] for name, values in others.items()}
        means = {name: np.average(values, weights=part.weight) for name, values in columns.items()}
        ratio = SampleDesign.of(part, rng).estimate(ALL_METRICS["observed_over_expected"], part)
        ends = {"low": ratio.low * means["predicted"], "high": ratio.high * means["predicted"]}
        lines.append({"band": band + 1, "rows": len(rows), "exposure": part.weight.sum(), **means, **ends})
    return pd.DataFrame(lines)
