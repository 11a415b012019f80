"""The table of bins and points of a model that adds up a step for each feature, and features of the wrong sign.

It is read from the model's answers, so it holds for any way of binning: each feature is varied with the others held
still, and the steps are checked to add up to the model's own answers. Bins that no row reaches are not found.
"""

import numpy as np
import pandas as pd
from pydantic import Field

from reportgen.data.dataset import Dataset
from reportgen.errors import InputError
from reportgen.inputs.bundle import Inputs
from reportgen.models.adapter import Points
from reportgen.models.libraries import acting_steps, adapter_for
from reportgen.models.model import Model
from reportgen.privacy.pooling import merged
from reportgen.results.task import Scaling
from reportgen.settings import Settings
from reportgen.stats.design import SampleDesign
from reportgen.study import Column, Evidence, NotApplicable, Rule, Shape, Study, statistics
from reportgen.study.columns.steps import Anchored, bins_of
from reportgen.study.study import REFERENCE_ROWS

RULES = {
    "wrong_sign": Rule(
        "warning",
        None,
        ("feature",),
        when="A feature's points run against its bins' outcomes in the training data, or else clearly in the test "
        "data.",
    ),
}

_MOST_FEATURES = 60
_MOST_STEPS = 30
_TRIAL_ROWS = 300
_CLEARLY = 2
"""The standard errors by which points must oppose outcomes that they were not fitted to."""

SHAPE = Shape(
    statistics(
        rows="The number of rows that the bins are filled with.",
        source="train or test.",
        base="The points that every row starts with.",
        own_points="Whether the points are the model's own, and not made from its odds.",
        higher_is="safer if more points make the positive class less likely; else riskier.",
        cut_off="The points that the threshold stands for, where they were made from the odds.",
        scaling="The options that made points of the odds.",
    ),
    {
        "bins": statistics(
            "feature band",
            rows="The rows in the bin.",
            share="Their share of all.",
            rate="The share of them that is positive.",
            woe="Their weight of evidence: the log-odds of being negative, less those of all rows.",
            points="What the bin adds.",
            counted_with=Column("For a bin of too few people, the one whose numbers include its rows.", "name"),
        ),
        "features": statistics(
            "feature",
            information_value="The sum over its bins of the share of negatives less that of positives, times `woe`.",
        ),
    },
    {"wrong_sign": statistics("feature")},
)


class Options(Settings):
    points: float | None = None
    """For a model without points of its own: the score at `odds`. Default: that of `model.scaling`, or 600."""
    odds: float | None = Field(None, gt=0)
    """The odds of the safe class at that score. Default: likewise, or 50."""
    pdo: float | None = Field(None, gt=0)
    """The points that double the odds. Default: likewise, or 20."""


def by_default(inputs: Inputs) -> bool:
    model = inputs.model
    if model is None or inputs.task.kind != "binary" or not 0 < len(inputs.test.features) <= _MOST_FEATURES:
        return False
    final = acting_steps(model.estimator)[-1]
    if not (adapter_for(final).is_linear(final) or _own_points(model) or inputs.task.sign < 0):
        return False
    rows = inputs.test.sample(_TRIAL_ROWS, np.random.default_rng(0)).X
    try:
        _, steps = _read(model, rows)
    except (NotApplicable, InputError):
        return False
    return bool(_own_points(model)) or any(_is_binned(rows[name], own) for name, own in steps.items())


def run(study: Study, options: Options, rng: np.random.Generator) -> Evidence:
    task = study.task
    model = study.model
    train = study.inputs.train
    if task.kind != "binary":
        raise NotApplicable("not_binary")
    on_train = train is not None and train.y is not None
    data = study.background(REFERENCE_ROWS) if on_train else study.reference
    card, steps = _read(model, data.X)
    own = _own_points(model)
    is_positive = np.asarray(data.y) == task.positive
    (start,) = card.total(card.anchor)
    factor = 1.0
    scaling = (task.scaling or Scaling()).model_copy(update=options.model_dump(exclude_none=True))
    cut_off = None
    is_scaled = own is None and task.unit == "probability"
    if is_scaled:
        # Points rise with the odds of the safe class.
        factor = scaling.pdo / np.log(2)
        if task.favourable != task.positive:
            factor = -factor
        start = scaling.at_even_odds + factor * start
        if task.threshold and task.threshold < 1:
            cut_off = scaling.at_even_odds + factor * np.log(task.threshold / (1 - task.threshold))
    floors = {name: -(factor * step).min() for name, step in steps.items()}
    if own:
        floors = dict.fromkeys(steps, 0.0) | dict(own.of(model.call.prepare(card.anchor)).iloc[0])  # type: ignore[attr-defined]
    points = {name: factor * step + floors[name] for name, step in steps.items() if step.any() or floors[name]}
    if not points:
        raise NotApplicable("not_binned")
    risk = np.cov(factor * sum(steps.values()), task.sign * study.predictions(data)[:, 0])[0, 1]
    tables = [_bins(study, card, data, name, own_points) for name, own_points in points.items()]
    if own:
        wrong = [name for name in points if name in own.wrong_sign]
    else:
        wrong = [name for name in points if _opposes(np.sign(risk) * points[name], is_positive, data, on_train)]
    facts = {
        "rows": len(data),
        "source": "train" if on_train else "test",
        "base": round(start - sum(floors.values()), 6),
        "own_points": not is_scaled,
        "higher_is": "safer" if risk < 0 else "riskier",
        "cut_off": cut_off,
        "scaling": scaling.model_dump() if is_scaled else None,
    }
    values = {"feature": list(points), "information_value": list(map(_information_value, tables))}
    found = {"bins": pd.concat(tables, ignore_index=True), "features": pd.DataFrame(values)}
    return Evidence(found, facts, {"wrong_sign": [{"feature": name} for name in wrong]})


def _information_value(bins: pd.DataFrame) -> float:
    """Σ (share of negatives − share of positives) × weight of evidence. A bin of one class alone adds nothing."""
    positives = bins["share"] * bins["rate"]
    negatives = bins["share"] * (1 - bins["rate"])
    return float(((negatives / negatives.sum() - positives / positives.sum()) * bins["woe"]).sum())


def _own_points(model: Model) -> Points | None:
    estimator = getattr(model.estimator, "__self__", model.estimator)
    return adapter_for(estimator).points(estimator)


def _read(model: Model, rows: pd.DataFrame) -> tuple[Anchored, dict[str, np.ndarray]]:
    """The card, and each feature's step for each row. Raises NotApplicable unless a few steps make up the model."""
    own = _own_points(model)

    def total(some: pd.DataFrame) -> np.ndarray:
        if own:
            return own.of(model.call.prepare(some)).sum(axis=1).to_numpy() + own.base  # type: ignore[attr-defined]
        answers = model.unchecked(some)[:, 0]
        with np.errstate(divide="ignore", invalid="ignore"):
            if model.task.unit != "probability":
                return answers
            return np.log(answers) - np.log1p(-answers)

    totals = total(rows)
    middle = np.argsort(totals)[len(rows) // 2]
    card = Anchored(total, rows.iloc[[middle]])
    steps = {}
    for name, column in rows.items():
        steps[name] = card.steps(column)
        if len(np.unique(steps[name])) > _MOST_STEPS and pd.api.types.is_numeric_dtype(column):
            raise NotApplicable("not_binned")
    # Near certainty, a probability has too few digits left to give its log-odds.
    is_log_odds = own is None and model.task.unit == "probability"
    usable = np.abs(totals) < (15 if is_log_odds else np.inf)
    added = totals[middle] + sum(steps.values())
    if not usable[middle] or not np.allclose(added[usable], totals[usable], rtol=0, atol=1e-3):
        raise NotApplicable("not_binned")
    return card, steps


def _is_binned(column: pd.Series, steps: np.ndarray) -> bool:
    """Whether a feature has several steps that are not merely a slope over a count or over a few rows."""
    count = len(np.unique(steps))
    if count < 2 or not pd.api.types.is_numeric_dtype(column):
        return 2 <= count <= len(column) // 5
    values = column.dropna().astype(float)
    if count < values.nunique():
        return True
    if not 2 < count <= len(column) // 10:
        return False
    # Weights of evidence are fractions on both sides of zero.
    if (values % 1 != 0).any() and values.min() < 0 < values.max():
        return True
    with np.errstate(invalid="ignore", divide="ignore"):
        return abs(np.corrcoef(values, steps[column.notna()])[0, 1]) < 0.999


def _opposes(risk: np.ndarray, is_positive: np.ndarray, data: Dataset, is_fitted_to: bool) -> bool:
    """Whether the bins that are scored as riskier hold fewer positives. For weights of evidence, that is the sign."""
    risk = risk - np.average(risk, weights=data.weight)
    outcome = is_positive - np.average(is_positive, weights=data.weight)
    covariance, error = SampleDesign.of(data).mean_and_error(risk * outcome)
    errors = 1e-9 if is_fitted_to else _CLEARLY
    return bool(covariance < -errors * error)


def _bins(study: Study, card: Anchored, data: Dataset, feature: str, points: np.ndarray) -> pd.DataFrame:
    """A line for each of a feature's bins, with its rows, outcomes and points."""
    profile = study.profile_of(data.X[feature], data, kind=study.inputs.kinds.get(feature))
    bands, members = zip(*bins_of(card, profile, points), strict=True)
    codes = np.empty(len(data), int)
    for place, rows in enumerate(members):
        codes[rows] = place
    # A bin of a few people keeps its points, and its rows count with those of the bin above or below it.
    first_rows = [rows[0] for rows in members]
    pools = merged(codes, study.policy.people(data))
    pool = pools[first_rows]
    sizes = np.bincount(codes)
    host = pd.Series(sizes).groupby(pool).transform("idxmax").to_numpy()
    is_host = host == np.arange(len(host))

    weight = np.bincount(pools, data.weight)
    positive = np.bincount(pools, data.weight * (data.y == study.task.positive))
    with np.errstate(invalid="ignore"):
        totals = {"rows": np.bincount(pools), "share": weight / weight.sum(), "rate": positive / weight}
    table = pd.DataFrame({name: pd.Series(values[pool]).where(is_host) for name, values in totals.items()})
    table.insert(0, "feature", feature)
    table.insert(1, "band", bands)
    table["points"] = points[first_rows].round(6)
    table["counted_with"] = [None if own else bands[other] for own, other in zip(is_host, host, strict=True)]
    rate = table["rate"]
    overall = positive.sum() / weight.sum()
    with np.errstate(divide="ignore", invalid="ignore"):
        woe = np.log((1 - rate) / rate * overall / (1 - overall))
    return table.assign(woe=woe.where(np.isfinite(woe)))
