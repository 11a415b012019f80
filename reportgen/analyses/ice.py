"""Individual conditional expectation: partial dependence before the averaging (Goldstein et al. 2015).

Curves that are not parallel show that a feature's effect depends on other features. Like
partial dependence, it asks the model about rows that may not occur.
"""

import numpy as np
import pandas as pd
from pydantic import Field

from reportgen.data.dataset import Dataset
from reportgen.results.long_tables import along, long_form, stack
from reportgen.settings import Feature, OneOrMore, Settings
from reportgen.stats.bins import weighted_quantiles
from reportgen.study import Column, Evidence, Shape, Study, categories, only, statistics
from reportgen.study.effects import DISTRIBUTION, GRID_VALUE, Trace, distribution, traces

_DEFAULT_FEATURES = 6
_LINES_DRAWN = 30
_FEATURES_DRAWN = 12

_POINT = GRID_VALUE | statistics("feature", centered="The prediction less that at the first value.")
SHAPE = Shape(
    statistics(rows="The number of test rows used.", lines="Those drawn."),
    {
        "curves": _POINT | statistics("row output shown", prediction="The row's prediction there."),
        "effects": categories(start="Where the mean curve's widest move begins.", end="Where it ends.")
        | statistics(
            "feature kind output",
            mean="The size of that move.",
            low="The 10th percentile of the rows' own moves between the same two values.",
            high="Their 90th percentile.",
            unevenness="`high` less `low`: 0 where the curves are parallel.",
        ),
        "summary": only(_POINT, "feature value")
        | statistics(
            form="plain or centered.", mean="The mean curve.", low="The rows' 10th percentile.", high="Their 90th."
        ),
        "distribution": DISTRIBUTION,
        "lines": _POINT | statistics(line=Column("Which of the drawn curves.", "curve"), plain="The prediction."),
    },
)


class Options(Settings):
    features: OneOrMore[Feature] | None = Field(None, min_length=1)
    """Features to draw, up to 12. Default: the leading six."""
    rows: int | None = Field(None, ge=1)
    """Test rows to follow. Default: 200, fewer for a slow model. Up to 30 are drawn."""
    grid: int = Field(30, ge=2, le=1000)
    """The most values to try for one feature."""


def run(study: Study, options: Options, rng: np.random.Generator) -> Evidence:
    features = list(dict.fromkeys(options.features or study.ranking[:_DEFAULT_FEATURES]))
    data = study.rows(options.rows or study.affordable(len(features) * options.grid, most=200, least=30))
    curves = []
    effects = []
    found = {}
    for trace in traces(study, data, features, options.grid):
        curves.append(
            long_form(
                row=data.X.index.to_numpy()[:, None, None],
                feature=trace.feature,
                value=along(study.profile(trace.feature).saved(trace.grid), 1),
                output=along(study.task.outputs),
                prediction=trace.predictions,
                centered=trace.predictions - trace.predictions[:, :1],
                shown=False,
            )
        )
        output, effect = _effect(study, trace, data.weight)
        effects.append(effect)
        found[trace.feature] = trace, output

    table = pd.DataFrame(effects, dtype=object).sort_values("unevenness", ascending=False, kind="stable")
    # Curves show more than rows of categories do.
    table = table.sort_values("kind", key=lambda kinds: kinds == "category", kind="stable")
    drawn = [found[name] for name in table["feature"][:_FEATURES_DRAWN]]
    tables = {
        "curves": stack(curves),
        "effects": table,
        "summary": stack([_summary(study, trace, output, data.weight) for trace, output in drawn]),
        "distribution": distribution(study, {trace.feature: trace.grid for trace, _ in drawn}),
    }
    weights = [_drawable(study, data, trace.predictions[:, :, output]) for trace, output in drawn]
    count = min(_LINES_DRAWN, *(int(np.count_nonzero(own)) for own in weights))
    lines = []
    for (trace, output), weight in zip(drawn, weights, strict=True):
        lines.append(_lines(study, trace, output, weight, count, rng))
    tables["lines"] = stack(lines)
    return Evidence(tables, {"rows": len(data), "lines": count})


def _effect(study: Study, trace: Trace, weight: np.ndarray) -> tuple[int, dict]:
    """How much rows differ in their response, for the output where the average response is largest."""
    predictions = trace.predictions[:, : trace.grid.count()]
    mean = np.einsum("r,rgo->go", weight / weight.sum(), predictions)
    output = int(np.ptp(mean, axis=0).argmax())
    curves = predictions[:, :, output]
    mean = mean[:, output]
    start, end = sorted([int(mean.argmin()), int(mean.argmax())])
    change = curves[:, end] - curves[:, start]
    low, high = weighted_quantiles(change, weight, [0.1, 0.9])
    values = study.profile(trace.feature).saved(trace.grid)
    return output, {
        "feature": trace.feature,
        "kind": study.profile(trace.feature).kind,
        "output": study.task.outputs[output],
        "start": values[start],
        "end": values[end],
        "mean": float(mean[end] - mean[start]),
        "low": float(low),
        "high": float(high),
        # Parallel curves differ by rounding alone.
        "unevenness": float(high - low) if high - low > 1e-6 * np.abs(curves).max() else 0.0,
    }


def _summary(study: Study, trace: Trace, output: int, weight: np.ndarray) -> dict[str, np.ndarray]:
    """The mean curve and the middle 80% of the rows, plain and centred."""
    curves = trace.predictions[:, :, output]
    forms = np.stack([curves, curves - curves[:, :1]], axis=1)
    # numpy is several times quicker without weights.
    low, high = np.quantile(forms, [0.1, 0.9], 0, method="inverted_cdf", weights=weight if np.ptp(weight) else None)
    return long_form(
        feature=trace.feature,
        form=along(["plain", "centered"], 1),
        value=along(study.profile(trace.feature).saved(trace.grid)),
        mean=np.einsum("r,rfg->fg", weight / weight.sum(), forms),
        low=low,
        high=high,
    )


def _drawable(study: Study, data: Dataset, curves: np.ndarray) -> np.ndarray:
    """The rows' weights, with none for those whose curve lies so high or low that it would stand alone."""
    heights = curves.mean(axis=1)
    low, high = study.policy.people(data).usual_range(heights, len(data)) or (np.inf, -np.inf)
    return np.where((heights >= low) & (heights <= high), data.weight, 0)


def _lines(
    study: Study, trace: Trace, output: int, weight: np.ndarray, count: int, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Curves to draw. Each feature has its own rows in its own order, so that they cannot be joined."""
    if count:
        rows = rng.choice(len(weight), count, replace=False, p=weight / weight.sum())
    else:
        rows = np.zeros(0, int)
    curves = trace.predictions[rows, :, output]
    return long_form(
        feature=trace.feature,
        line=np.arange(count)[:, None],
        value=along(study.profile(trace.feature).saved(trace.grid)),
        plain=_as_drawn(curves),
        centered=_as_drawn(curves - curves[:, :1]),
    )


def _as_drawn(curves: np.ndarray) -> np.ndarray:
    """The curves to three figures of their range. With all its digits, one could be solved for the row's values."""
    span = np.ptp(curves) if curves.size else 0
    first_digit = int(np.floor(np.log10(span or 1)))
    return curves.round(2 - first_digit)
