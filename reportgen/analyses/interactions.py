"""Friedman's H²: the share of a pair's joint effect that their separate effects do not add up to.

Friedman and Popescu 2008. It is measured where the model adds up, so a logistic regression has none.
A pair with little effect can have a large H², so pairs are ranked by the size of the interaction itself.
Like partial dependence, it extrapolates where features are correlated, and can then exceed 1.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd
from pydantic import Field

from reportgen.data.dataset import Dataset
from reportgen.engine.base import Change
from reportgen.engine.composite.combined import unlinked
from reportgen.engine.scales import added_up
from reportgen.inputs.bundle import Inputs
from reportgen.runtime.progress import advance
from reportgen.settings import Feature, Settings
from reportgen.stats.design import SampleDesign
from reportgen.study import Evidence, NotApplicable, Shape, Study, statistics

_DEFAULT_FEATURES = 5
_DRAWS = 100

# Relative to the spread of the predictions. Boosters add in float32, which leaves a trace of rounding.
_ROUNDING = 1e-4
_NOTABLE = 0.05

_NOTABLE_H2 = 0.02

SHAPE = Shape(
    statistics("scale", rows="The number of test rows used.", features="The features paired."),
    {
        "pairs": statistics(
            "feature other_feature low high",
            strength="The root mean square of the joint effect less the two separate ones.",
            h2="Friedman's H².",
            h2_low="Its interval's lower end.",
            h2_high="Its upper end.",
            notable="Whether `low` is over 5% of the predictions' standard deviation, and H² at least 0.02.",
        )
    },
)


class Options(Settings):
    features: list[Feature] | None = Field(None, min_length=2, max_length=30)
    """Every pair of these is measured. Default: the leading five."""
    rows: int | None = Field(None, ge=2, le=1000)
    """Test rows to use; the work grows with their square. Default: 120, fewer for a slow model."""


def by_default(inputs: Inputs) -> bool:
    return len(inputs.test.features) > 1


def run(study: Study, options: Options, rng: np.random.Generator) -> Evidence:
    engine = unlinked(study.engine)
    features = list(dict.fromkeys(options.features or study.ranking[:_DEFAULT_FEATURES]))
    pairs = list(combinations(features, 2))
    if not pairs:
        raise NotApplicable("one_feature")
    squared = study.affordable(5 * (len(pairs) + len(features)), most=120**2, least=30**2)
    data = study.rows(options.rows or int(np.sqrt(squared)))
    # The rows as they are, and then their resamples.
    design = SampleDesign.of(data, rng, _DRAWS)
    shares = np.vstack([data.weight, design.resampled_weights()])
    shares = shares[shares.any(axis=1)]
    shares /= shares.sum(axis=1, keepdims=True)

    def mean_square(effects: np.ndarray) -> np.ndarray:
        return np.einsum("dr,dro,dro->d", shares, effects, effects) / effects.shape[2]

    own = added_up(engine.predict(data.X), engine.scale)
    spread = np.sqrt(shares[0] @ (own - shares[0] @ own) ** 2).mean()
    effects = _effects(study, data, [*([name] for name in features), *map(list, pairs)], shares)
    alone = {name: next(effects) for name in features}
    lines = []
    for (first, second), joint in zip(pairs, effects, strict=True):
        excess = mean_square(joint - alone[first] - alone[second])
        whole = mean_square(joint)
        # A probability of 1 has lost its log-odds, which would pass for an interaction in a model that has none.
        if (engine.info.name == "linear" and engine.exact) or np.sqrt(excess[0]) <= _ROUNDING * spread:
            excess = np.zeros_like(excess)
        h2 = np.divide(excess, whole, out=np.zeros_like(excess), where=whole > 0)
        size = np.sqrt(excess)
        strength = design.log_interval(size[0], size[1:])
        share = design.log_interval(h2[0], h2[1:])
        lines.append((first, second, *strength, *share))
        advance(1 / len(pairs))

    columns = ["feature", "other_feature", "strength", "low", "high", "h2", "h2_low", "h2_high"]
    table = pd.DataFrame(lines, columns=columns).sort_values("strength", ascending=False, kind="stable")
    table["notable"] = (table["low"] > _NOTABLE * spread) & (table["h2"] >= _NOTABLE_H2)
    return Evidence({"pairs": table}, {"rows": len(data), "features": features, "scale": str(study.engine.scale)})


def _effects(study: Study, data: Dataset, sets: list[list[str]], shares: np.ndarray) -> Iterator[np.ndarray]:
    """For each set of features, (draws, rows, outputs): its centred partial dependence at each row's own values."""
    engine = unlinked(study.engine)
    for answers in engine.vary(data.X, (Change(data.X[names]) for names in sets)):
        dependence = np.tensordot(shares, added_up(answers, engine.scale), 1)
        yield dependence - np.einsum("dr,dro->do", shares, dependence)[:, None]
