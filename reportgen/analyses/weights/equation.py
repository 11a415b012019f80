"""A linear model's whole equation, in its features' own units and against a base level for each category.

Each term is a weighted sum of the model's coefficients, so it gives the same predictions and has an interval.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.analyses.weights.covariance import Covariance
from reportgen.analyses.weights.linear import Linear
from reportgen.study import Column, Study, statistics
from reportgen.study.columns.steps import Anchored, bins_of

EQUATION = statistics(
    "feature output low high shown",
    form="intercept; slope, for one of the feature's own units; base or level; or encoded, for a column as it is.",
    term=Column("A level's category or range; a slope's formula, if any; or an encoded column's name.", "name"),
    coefficient="What it adds to the sum.",
    trend="For an encoded column: 1 if it rises with its feature, -1 if it falls, 0 if it does neither.",
    vif="Its variance inflation factor; empty where the other terms give it exactly.",
)
MOST_COLUMNS = 500
_LARGEST_VIF = 1e6
_FORMULAS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "": lambda x: x,
    "ln(x)": np.log,
    "ln(1 + x)": np.log1p,
    "√x": np.sqrt,
    "x²": np.square,
    "x³": lambda x: x**3,
}


@dataclass(frozen=True)
class _Term:
    feature: str | None
    form: str
    term: str
    contrast: np.ndarray
    """The weights by which the model's coefficients add up to it."""
    values: np.ndarray
    """What it is multiplied by, in each row of the pool."""
    at_zero: np.ndarray | float = 0
    """The encoded columns where it is zero, which the intercept takes over."""
    shown: bool = True
    trend: int = 1


def equation(
    study: Study, linear: Linear, columns: pd.DataFrame, constant: float, covariance: Covariance | None
) -> tuple[pd.DataFrame, int]:
    """The table of `EQUATION`, and the number of free parameters. `constant` is added to the intercept."""
    design = linear.design(study.pool.X)
    terms = list(_terms(study, linear, columns.reset_index(drop=True), design))
    intercept = np.eye(design.shape[1])[0] + sum(term.at_zero for term in terms)
    contrasts = np.array([intercept, *(term.contrast for term in terms)])
    lines: list[tuple] = [(None, "intercept", "", True, 1)]
    lines += [(term.feature, term.form, term.term, term.shown, term.trend) for term in terms]
    table = pd.DataFrame(lines, columns=["feature", "form", "term", "shown", "trend"])
    table["vif"] = [np.nan, *_variance_inflation(terms, study.pool.weight)]
    half = covariance.half_widths(contrasts) if covariance else np.full(len(table), np.nan)
    half[table["form"] == "base"] = np.nan
    outputs = []
    for output, coefficients in zip(study.task.outputs, linear.coefficients, strict=True):
        values = contrasts @ coefficients
        values[0] += constant
        outputs.append(table.assign(output=output, coefficient=values, low=values - half, high=values + half))
    sizes = np.abs(design).max(axis=0)
    free = np.linalg.matrix_rank(design / np.where(sizes > 0, sizes, 1), tol=1e-7 * np.sqrt(len(design))) - 1
    return pd.concat(outputs, ignore_index=True), int(free) * max(len(outputs) - 1, 1)


def _terms(study: Study, linear: Linear, columns: pd.DataFrame, design: np.ndarray) -> Iterator[_Term]:
    """The equation's terms, feature by feature, and last the columns that belong to no one feature."""
    of_feature = columns.groupby("feature").indices
    for feature in (name for name in study.features if name in of_feature):
        places = of_feature[feature] + 1
        slopes = {place: _slope(study, feature, design, place) for place in places}
        kinds = {place: len(np.unique(design[:, place])) for place in places}
        is_lone = len(places) == 1
        has_slope = any(slopes[place] and (is_lone or kinds[place] > 2) for place in places)
        is_category = not study.case_profile(feature).is_ordered and not is_lone
        if not has_slope and (is_category or max(kinds.values()) == 2):
            are_flags = bool(columns["detail"].iloc[places - 1].all())
            yield from _levels(study, linear, feature, design, places, are_flags=are_flags)
        else:
            yield from (slopes[place] or _encoded(columns, design, place) for place in places)
    yield from (_encoded(columns, design, place + 1) for place in np.flatnonzero(columns["feature"].isna()).tolist())


def _unit(size: int, place: int) -> np.ndarray:
    return np.eye(1, size, place)[0]


def _slope(study: Study, feature: str, design: np.ndarray, place: int) -> _Term | None:
    """The term of a column that is a number or one of its `_FORMULAS`, perhaps scaled and shifted; else None."""
    profile = study.case_profile(feature)
    if profile.kind != "number":
        return None
    numbers = profile.numbers(study.pool.X[feature])
    is_known = np.isfinite(numbers)
    numbers = numbers[is_known]
    cells = design[is_known, place]
    if not len(cells) or not np.ptp(cells):
        return None
    for name, formula in _FORMULAS.items():
        with np.errstate(all="ignore"):
            own = formula(numbers)
            scale = (cells[own.argmax()] - cells[own.argmin()]) / np.ptp(own)
            shifts = cells - scale * own
        if np.isfinite(shifts).all() and np.ptp(shifts) <= 1e-6 * np.ptp(cells):
            unit = _unit(design.shape[1], place)
            return _Term(feature, "slope", name, scale * unit, design[:, place], at_zero=np.median(shifts) * unit)
    return None


def _encoded(columns: pd.DataFrame, design: np.ndarray, place: int) -> _Term:
    column = columns.iloc[place - 1]
    cells = design[:, place]
    unit = _unit(design.shape[1], place)
    feature = None if pd.isna(column["feature"]) else column["feature"]
    # A flag beside a slope, such as one for missing values, is for being set.
    if feature and column["detail"] and len(np.unique(cells)) == 2:
        return _Term(
            feature, "level", column["detail"], np.ptp(cells) * unit, cells, cells.min() * unit, column["shown"]
        )
    return _Term(feature, "encoded", column["detail"], unit, cells, shown=column["shown"], trend=column["trend"])


def _levels(
    study: Study, linear: Linear, feature: str, design: np.ndarray, places: np.ndarray, *, are_flags: bool
) -> Iterator[_Term]:
    """A term for each category or range, against the one that has no flag of its own, or else the commonest."""
    mixture = np.random.default_rng(0).uniform(1, 2, len(places))

    def level_of(cells: np.ndarray) -> np.ndarray:
        """A number that tells apart the rows whose columns differ."""
        return (cells[:, places] * mixture).sum(axis=1)

    levels = level_of(design)
    people = study.policy.people(study.pool)
    without_column = np.flatnonzero((design[:, places] == design[:, places].min(axis=0)).all(axis=1))
    is_common = people.suffice(people.among(np.isin(np.arange(len(levels)), without_column)))
    commonest = pd.Series(study.pool.weight).groupby(levels).sum().idxmax()
    if are_flags and is_common:
        base = without_column[0]
    else:
        base = np.flatnonzero(levels == commonest)[0]
    own = np.isin(np.arange(design.shape[1]), places)
    anchored = Anchored(lambda rows: level_of(linear.design(rows)), study.pool.X.iloc[[base]])
    profile = study.case_profile(feature)
    bins = list(bins_of(anchored, profile, levels))
    if not profile.is_ordered:
        order = {value: place for place, value in enumerate(profile.levels(MOST_COLUMNS))}
        bins.sort(key=lambda pair: order.get(profile.column.iloc[pair[1][0]], len(order)))
    for number, (name, rows) in enumerate(bins):
        level = levels[rows[0]]
        form = "base" if level == levels[base] else "level"
        contrast = np.where(own, design[rows[0]] - design[base], 0)
        shown = bool(people.suffice(people.among(levels == level)))
        # The intercept takes the base level over once, with the first term.
        at_zero = np.where(own, design[base], 0) if number == 0 else 0
        yield _Term(feature, form, name, contrast, levels == level, at_zero, shown)


def _variance_inflation(terms: list[_Term], weight: np.ndarray) -> list[float]:
    """For each term, 1 / (1 - R²) of its regression on the others; NaN for a base level."""
    # Bins that the model does not tell apart are one term.
    keys = [term.contrast.tobytes() for term in terms]
    distinct = {key: term.values for key, term in zip(keys, terms, strict=True) if term.form != "base"}
    varied = {key: values for key, values in distinct.items() if np.ptp(values.astype(float))}
    if not varied:
        return [np.nan] * len(terms)
    covariance = np.atleast_2d(np.cov(np.array(list(varied.values()), float), aweights=weight))
    deviations = np.sqrt(covariance.diagonal()).clip(1e-150)
    correlation = covariance / np.outer(deviations, deviations)
    factors = np.linalg.inv(correlation + 1e-12 * np.eye(len(varied))).diagonal()
    known = {key: factor for key, factor in zip(varied, factors, strict=True) if 0 < factor < _LARGEST_VIF}
    return [known.get(key, np.nan) for key in keys]
