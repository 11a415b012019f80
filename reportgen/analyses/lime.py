"""Tabular LIME: a short linear model that imitates the real one around a case (Ribeiro, Singh and Guestrin 2016).

Each term says whether a feature is in the same band or category as the case. It misleads when the
imitation is poor or changes with the seed, so both are measured.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import Field

from reportgen.progress import advance
from reportgen.results.marks import MISSING, RARE, TEXT
from reportgen.stats.surrogate import Surrogate, draw_cells, fit_surrogates, usual_width
from reportgen.study import Evidence, NotApplicable, Rule, Shape, Study, fields
from reportgen.study.cases import CaseOptions
from reportgen.study.profile import Profile

RULES = {"unreliable_lime": Rule("note", 0.3)}

_STABLE = 0.7
_MOST_OUTPUTS = 10

_COUNTS = fields(cases="The number of cases.", unreliable="Those whose explanation is unreliable.")
SHAPE = Shape(
    _COUNTS
    | fields(
        samples="Made-up rows.",
        kernel_width="How far from the case they count.",
        least_fit="The R² that is reliable.",
        least_stability="The stability that is.",
    ),
    {
        "weights": fields(
            "row output feature band shown",
            condition="The term in words.",
            weight="Its weight.",
            std="Its spread over seeds.",
        ),
        "fits": fields(
            "row output shown",
            r2="How well the imitation fits.",
            stability="The share of it that another seed also picks.",
            intercept="Its intercept.",
            local_prediction="What it gives the case.",
            reliable="Whether it may be relied on.",
            leading="Whether this output is the one explained.",
        ),
    },
    {"unreliable_lime": _COUNTS},
)


class Options(CaseOptions):
    samples: int = Field(5000, ge=100, le=1_000_000)
    """Made-up rows that the imitation is fitted on."""
    features: int = Field(6, ge=1, le=50)
    """Terms in each explanation."""
    bins: int = Field(4, ge=2, le=100)
    """Bands of each numeric feature: 4 for quartiles, 10 for deciles."""
    kernel_width: float | None = Field(None, gt=0)
    """How far from the case rows still count. Default: 0.75 × √features."""
    seeds: int = Field(20, ge=2, le=50)
    """Independent draws that the samples are made in; their disagreement gives the stability."""


@dataclass(frozen=True)
class _Terms:
    """For one feature: the band of each row of the pool, the cases first, and each case's band in words."""

    codes: np.ndarray
    bands: list[str]
    is_ordered: bool


def run(study: Study, options: Options, rng: np.random.Generator) -> Evidence:
    engine, cases, features = study.engine, study.cases, study.features
    if not len(cases):
        raise NotApplicable("no_cases")
    source = study.pool
    pool = pd.concat([cases.data.X, source.X], ignore_index=True)
    terms = [_terms(study.case_profile(name), pool[name], len(cases), options.bins) for name in features]

    drawn = draw_cells(source.weight, (options.samples, len(features)), rng) + len(cases)
    themselves = np.repeat(np.arange(len(cases))[:, None], len(features), axis=1)
    predictions = engine.predict(pool, np.vstack([themselves, drawn]))
    codes = np.column_stack([term.codes[drawn[:, place]] for place, term in enumerate(terms)])
    width = options.kernel_width or usual_width(len(features))
    redraws = rng.multinomial(options.seeds, np.full(options.seeds, 1 / options.seeds), size=40)

    weights, fits = [], []
    for case, row in enumerate(cases.rows):
        outputs = np.sort(np.argsort(-predictions[case], kind="stable")[:_MOST_OUTPUTS])
        same = codes == np.array([term.codes[case] for term in terms])
        surrogates = fit_surrogates(
            same, predictions[len(cases) :, outputs], predictions[case, outputs], width, options.features, redraws
        )
        for output, surrogate in zip(outputs, surrogates, strict=True):
            key = {"row": row, "output": study.task.outputs[output]}
            for place, weight, std in zip(surrogate.terms, surrogate.weights, surrogate.spread, strict=True):
                name, band = features[place], terms[place].bands[case]
                line = {"feature": name, "condition": _condition(name, band, terms[place].is_ordered)}
                weights.append(
                    key | line | {"weight": weight, "std": std, "band": band, "shown": output == cases.outputs[case]}
                )
            fits.append(key | _fit(study, surrogate) | {"leading": output == cases.outputs[case], "shown": True})
        advance(1 / len(cases))

    table = pd.DataFrame(fits)
    leading = table[table["leading"]]
    poor = int((~leading["reliable"]).sum())
    return Evidence(
        {
            "weights": pd.DataFrame(
                weights, columns=["row", "output", "feature", "condition", "weight", "std", "band", "shown"]
            ),
            "fits": table,
        },
        {
            "samples": options.samples,
            "kernel_width": width,
            "cases": len(cases),
            "unreliable": poor,
            "least_fit": study.thresholds["unreliable_lime"],
            "least_stability": _STABLE,
        },
        {"unreliable_lime": {"unreliable": poor, "cases": len(cases)}} if poor else {},
    )


def _terms(profile: Profile, column: pd.Series, cases: int, bins: int) -> _Terms:
    """Bands come from the data alone, so a case is explained alike whichever others are."""
    if profile.is_ordered:
        bands = profile.bands(bins)
        codes = bands.codes(column)
        return _Terms(codes, [bands.labels[code] for code in codes[:cases]], True)
    return _Terms(pd.factorize(column)[0], profile.describe(column.iloc[:cases]), False)


def _condition(feature: str, band: str, is_ordered: bool) -> str:
    if band in (MISSING, RARE, TEXT) or (is_ordered and " " in band):
        return f"{feature} {band}"
    return f"{feature} = {band}"


def _fit(study: Study, surrogate: Surrogate) -> dict:
    return {
        "r2": surrogate.r2,
        "stability": surrogate.stability,
        "intercept": surrogate.intercept,
        "local_prediction": surrogate.intercept + surrogate.weights.sum(),
        "reliable": bool(surrogate.r2 >= study.thresholds["unreliable_lime"] and surrogate.stability >= _STABLE),
    }
