"""Tabular LIME: a short linear model that imitates the real one around a case (Ribeiro, Singh and Guestrin 2016).

Each term is the effect of a small change to the case or, with `quartiles`, of being in the case's band. It misleads
when the imitation is poor or changes with the seed, so both are measured.
"""

from dataclasses import asdict, replace
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from reportgen.analyses.lime.neighbourhood import WIDTH, Local, Neighbourhood, Neighbourhoods, Quartiles
from reportgen.analyses.lime.samplers import RATE
from reportgen.analyses.lime.surrogate import Surrogate, fit_surrogates
from reportgen.analyses.lime.terms import Effect
from reportgen.errors import InputError
from reportgen.results.rounding import significant
from reportgen.runtime.progress import advance
from reportgen.study import Column, Evidence, NotApplicable, Rule, Shape, Study, statistics
from reportgen.study.cases import CASE, OWN_VALUE, CaseOptions
from reportgen.study.columns.profile import Profile

RULES = {
    "unreliable_lime": Rule("note", 0.3, when="A LIME explanation fits with an R² below `threshold`, or is unstable."),
}

_STABLE = 0.7
"""The least share of an explanation that another seed must pick too."""
_MOST_OUTPUTS = 10
_BY_CHANCE = 3
"""A weight within so many standard deviations of zero may be chance."""

_COUNTS = statistics(cases="The number of cases.", unreliable="Those whose explanation is unreliable.")
_TERM = statistics(
    "output feature",
    condition="The term in words.",
    weight="How far that change moves the prediction, on average; under `quartiles`, the band's effect.",
    std="The weight's standard deviation over seeds.",
    band=OWN_VALUE._replace(meaning="The case's own value as text; under `quartiles`, its band."),
    change="higher, lower, later, earlier, to, other, rest, or under `quartiles` same.",
    to=Column("The value changed to.", "name"),
    step="The size of a step.",
    step_unit="Its unit, for a date or a duration.",
    both_ways="Whether the opposite step has the opposite effect.",
    alone="For the output explained: the effect of that change with no other.",
    needs_others="Whether that is under half the weight.",
    by_chance="Whether the weight is under three times its spread.",
) | statistics("shown")
SHAPE = Shape(
    _COUNTS
    | statistics(
        neighbourhood="local or quartiles.",
        samples="Made-up rows that each imitation is fitted on.",
        fresh_samples="Others, that its fit is measured on.",
        width="The share of the rows that a step passes.",
        rate="The share of the samples in which a feature changes.",
        variation="The standard deviation of predictions around the median case, over that in the test data.",
        bins="Bands of each number.",
        kernel_width="How far from the case rows count.",
        least_fit="The R² that is reliable.",
        least_stability="The stability that is reliable.",
    ),
    {
        "weights": CASE | _TERM,
        "fits": CASE
        | statistics(
            "output shown",
            r2="The regression's R² on samples that it did not see; empty where the model is flat.",
            stability="The share of the weights, by size, whose features another seed also picks.",
            intercept="The regression's intercept.",
            local_prediction="The regression's prediction for the case.",
            reliable="Whether `r2` reaches `unreliable_lime`'s threshold and `stability` 0.7, or the model is flat.",
            leading="Whether this output is the one explained.",
        ),
    },
    {"unreliable_lime": _COUNTS},
)


class Options(CaseOptions):
    neighbourhood: Literal["local", "quartiles"] | None = None
    """`local` (the default) makes small changes to the case; `quartiles` is the lime package's default."""
    samples: int | None = Field(None, ge=100, le=1_000_000)
    """Made-up rows that the imitation is fitted on. Default: 2,000 a case, fewer for a slow model; or 5,000 in all."""
    features: int = Field(6, ge=1, le=50)
    """The most terms in each explanation."""
    width: float | None = Field(None, ge=0.01, le=0.4)
    """For `local`: the share of the rows that a step passes. Default: 0.15."""
    bins: int | None = Field(None, ge=2, le=100)
    """For `quartiles`, which it selects: bands of each numeric feature. Default: 4."""
    kernel_width: float | None = Field(None, gt=0)
    """For `quartiles`, which it selects: how far from the case rows still count. Default: 0.75 × √features."""
    seeds: int = Field(20, ge=2, le=50)
    """Independent draws that the samples are made in; their disagreement gives the stability."""

    @property
    def is_local(self) -> bool:
        return self.neighbourhood == "local" or not (self.neighbourhood or self.bins or self.kernel_width)

    @model_validator(mode="after")
    def _one_neighbourhood(self) -> "Options":
        if (self.width and not self.is_local) or (self.is_local and (self.bins or self.kernel_width)):
            raise InputError(
                "width is for the local neighbourhood, and bins and kernel_width are for quartiles. "
                "Leave out those of the one that you do not want."
            )
        return self


def run(study: Study, options: Options, rng: np.random.Generator) -> Evidence:
    _ = study.model  # without one, that is the reason to skip
    cases = study.cases
    features = study.features
    if not len(cases):
        raise NotApplicable("no_cases")
    method: Local | Quartiles
    if options.is_local:
        method = Local(options.width or WIDTH)
        samples = options.samples or study.affordable(6, most=2000, least=500)
    else:
        method = Quartiles(options.bins or 4, options.kernel_width or 0.75 * np.sqrt(len(features)))
        samples = options.samples or 5000
    fresh = min(samples, 1000)
    neighbourhoods = Neighbourhoods(study, cases.X, features, method, samples + fresh, rng)
    redraws = rng.multinomial(options.seeds, np.full(options.seeds, 1 / options.seeds), size=40)

    def fitted(near: Neighbourhood, outputs: np.ndarray) -> list[Surrogate]:
        every = replace(near.samples, answers=near.answers[:, outputs])
        seen = every.take(slice(-fresh))
        unseen = every.take(slice(-fresh, None))
        return fit_surrogates(seen, unseen, near.features, size=options.features, ridge=method.ridge, redraws=redraws)

    weights = []
    fits = []
    spreads = []
    for case, near in enumerate(neighbourhoods):
        outputs = np.sort(np.argsort(-near.answers[0], kind="stable")[:_MOST_OUTPUTS])
        found = fitted(near, outputs)
        first = int(near.answers[0, outputs].argmax())
        spreads.append(near.answers[:, cases.outputs[case]].std())
        # In copies where a switch has changed, the other features act as they would for some other case. The fresh
        # copies stay as they were drawn, so the fit still falls where features act on each other.
        switches = near.switches(case, found[first], outputs[first]) if options.is_local else np.zeros(0, int)
        if len(switches):
            apart = neighbourhoods.set_apart(case, near, switches, samples)
            refitted = fitted(apart, outputs)
            # If no change tells by itself, those that tell together are still worth showing.
            if len(refitted[first].terms):
                near = apart
                found = refitted
        for output, surrogate in zip(outputs, found, strict=True):
            key = {"case": case, "output": study.task.outputs[output]}
            leading = output == cases.outputs[case]
            effects = near.effects(surrogate)
            if leading and options.is_local:
                effects = neighbourhoods.tried_alone(case, near, effects, output)
            for effect in effects:
                name = features[effect.feature]
                sampler = neighbourhoods.samplers[effect.feature]
                possible = _down_to_zero(effect, sampler.profile, cases.X[name].iloc[[case]])
                weights.append(key | _line(possible, name, sampler.bands[case], sampler.profile.is_ordered, leading))
            own = surrogate.intercept + near.samples.columns[0, surrogate.terms] @ surrogate.weights
            fits.append(key | _fit(study, surrogate) | {"local_prediction": own, "leading": leading, "shown": True})
        advance(1 / len(cases))

    tables = {
        "weights": cases.keyed(pd.DataFrame(weights, columns=["case", *_TERM])),
        "fits": cases.keyed(pd.DataFrame(fits)),
    }
    unreliable = [fit for fit in fits if fit["leading"] and not fit["reliable"]]
    counts = {"unreliable": len(unreliable), "cases": len(cases)}
    facts = asdict(method) | counts
    facts |= {
        "neighbourhood": "local" if options.is_local else "quartiles",
        "samples": samples,
        "fresh_samples": fresh,
        "rate": RATE if options.is_local else 1.0,
        "variation": _variation(study, np.array(spreads)),
        "least_fit": study.thresholds["unreliable_lime"],
        "least_stability": _STABLE,
    }
    return Evidence(tables, facts, {"unreliable_lime": counts} if counts["unreliable"] else {})


def _down_to_zero(effect: Effect, profile: Profile, own: pd.Series) -> Effect:
    """The effect, cut short in proportion if its step down would take an amount that is never negative below zero."""
    step = effect.term.step
    if effect.term.change != "lower" or effect.term.step_unit or not step:
        return effect
    value = float(profile.numbers(own)[0])
    if not 0 < value < step or (profile.numbers(profile.column) < 0).any():
        return effect
    share = value / step
    term = replace(effect.term, step=value)
    return replace(effect, term=term, weight=share * effect.weight, std=share * effect.std, alone=share * effect.alone)


def _line(effect: Effect, feature: str, band: str, is_ordered: bool, shown: bool) -> dict:
    return asdict(effect.term) | {
        "feature": feature,
        "band": band,
        "condition": effect.term.condition(feature, band, is_ordered),
        "weight": effect.weight,
        "std": effect.std,
        "alone": effect.alone,
        "by_chance": abs(effect.weight) < _BY_CHANCE * effect.std,
        "needs_others": bool(effect.alone / effect.weight < 0.5),
        "shown": shown,
    }


def _fit(study: Study, surrogate: Surrogate) -> dict:
    is_flat = np.isnan(surrogate.r2) and not len(surrogate.terms)
    is_close = surrogate.r2 >= study.thresholds["unreliable_lime"] and surrogate.stability >= _STABLE
    fit = {"r2": surrogate.r2, "stability": surrogate.stability, "intercept": surrogate.intercept}
    return fit | {"reliable": bool(is_flat or is_close)}


def _variation(study: Study, spreads: np.ndarray) -> float | None:
    """How much predictions vary around the median case beside the whole data, to one figure."""
    outputs, places = np.unique(study.cases.outputs, return_inverse=True)
    data = study.rows(study.affordable(20, most=2000, least=200))
    columns = study.engine.predict(data.X).T[outputs]
    means = np.average(columns, axis=1, weights=data.weight, keepdims=True)
    deviations = np.sqrt(np.average((columns - means) ** 2, axis=1, weights=data.weight))
    whole = deviations[places]
    if not whole.all():
        return None
    return significant(np.median(spreads / whole), 1)
