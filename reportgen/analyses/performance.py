"""How good the predictions are, beside a model with no skill and beside the training data."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from reportgen.privacy.pooling import equal_parts, merged, spaced_cuts
from reportgen.results.long_tables import along, long_form, stack
from reportgen.results.rounding import significant
from reportgen.settings import Settings
from reportgen.stats.bins import equal_bins, rows_by_code, weighted_quantiles
from reportgen.stats.comparisons import unpaired_difference
from reportgen.stats.design import DRAWS, SampleDesign
from reportgen.stats.metrics import metrics_for
from reportgen.stats.ranking import lorenz, rates_by_band
from reportgen.stats.scored import Scored, from_the_top
from reportgen.stats.yardstick import has_fallen, yardstick
from reportgen.study import Evidence, Rule, Shape, Study, only, statistics

RULES = {
    "no_skill": Rule(
        "critical",
        when="The interval of ROC AUC, R² or D² reaches down to that of a constant prediction, unless D² is positive "
        "and Gini clearly above 0, with or without large claims capped.",
    ),
    "one_class": Rule("warning", when="Every test row has the same class."),
    "overfitting": Rule(
        "warning",
        0.1,
        when="On the training data, ROC AUC, R² or D² is clearly higher by more than `threshold`, or log loss is "
        "clearly lower by more than twice that share of a constant's.",
    ),
    "memorised": Rule(
        "note",
        0.1,
        when="Forests, bagging and nearest neighbours, which reproduce their training rows by design, get this in "
        "place of `overfitting`.",
    ),
    "low_recall": Rule(
        "warning",
        0.5,
        ("label",),
        when="The whole interval of recall is below `threshold`, or with k classes below 2/k of it for any class.",
    ),
    "no_threshold": Rule(
        "note", when="Recall is low, but no decision threshold was chosen and under 40% of the rows are positive."
    ),
    "miscalibrated": Rule(
        "warning",
        0.05,
        when="The whole interval of a quantile's coverage is off by more than twice `threshold` of the smaller tail.",
    ),
    "few_rows": Rule("note", 100, when="There are fewer than `threshold` test rows."),
}

# These reproduce their training rows by design, so a gap says little about them.
_MEMORISERS = ("RandomForest", "ExtraTrees", "Bagging", "KNeighbors")
_CURVE_POINTS = 120
_LORENZ_STEPS = 100
_LIFT_BANDS = 10
_RESIDUAL_BANDS = 20
_BAND_ROWS = 40
_MINORITY = 0.4
"""Below this share of the rows, even the true probabilities may put most of a class under even odds."""
_FULL_MATRIX_CLASSES = 100
"""With more, the confusion table leaves out its empty cells."""

_METRICS = statistics(
    "metric value low high",
    no_skill="What a constant prediction gets.",
    train="The value on the training data.",
    train_low="Its interval's lower end.",
    train_high="Its upper end.",
)
_POINT = statistics(
    recall="The share of positives found.",
    false_positive_rate="The share of negatives called positive.",
    precision="The share of positive calls that are right.",
)
BANDS = statistics(
    "rows",
    band="The band's place, from 1.",
    exposure="Its rows' exposure, or weight.",
    observed="Their outcome for each unit of that.",
    predicted="Their mean prediction.",
    low="The lower end of the observed rate's 95% interval.",
    high="Its upper end.",
)
_GAP = statistics("metric", train="On the training data.", test="On the test data.")
SHAPE = Shape(
    statistics(
        rows="The number of test rows used.",
        train_rows="The number of training rows used.",
        observed="The target's weighted total, for counts and costs.",
        expected="The predicted total.",
        exposure="The total exposure, or weight.",
    ),
    {
        "metrics": _METRICS,
        "confusion": statistics(
            actual="The true class.",
            predicted="The class decided.",
            rows="The rows of that true class that got that decision.",
            weight="Their weight.",
            share="Their share of the true class.",
            right="Whether the two are the same.",
        ),
        "classes": statistics("label", rows="Its rows.", share="Their share.") | only(_POINT, "recall precision"),
        "curves": _POINT,
        "in_use": _POINT,
        "residuals": statistics(
            rows="The rows in a band of predictions.",
            predicted="Their mean prediction.",
            actual="Their mean outcome.",
            mean="Their mean error.",
            low="The error's 10th percentile.",
            high="Its 90th.",
        ),
        "errors": statistics(
            start="Where a bar of errors begins.", end="Where it ends.", share="Its share of the rows."
        ),
        "lorenz": statistics(
            exposure="A share of the exposure, from the lowest predictions up.",
            outcome="The share of all outcomes that falls in it.",
        ),
        "lift": BANDS,
    },
    {
        "no_skill": only(_METRICS, "metric value low high no_skill"),
        "one_class": statistics("label"),
        "overfitting": _GAP,
        "memorised": _GAP,
        "low_recall": statistics("label", missed="The share of its rows that are missed."),
        "no_threshold": statistics(missed="The share of positives that are missed at even odds."),
        "miscalibrated": statistics("low high", coverage="The share of outcomes up to the predicted quantile."),
        "few_rows": statistics(rows="The test rows."),
    },
)


class Options(Settings):
    draws: int = Field(DRAWS, ge=100, le=20_000)
    """Bootstrap resamples behind each interval on the whole test data, in any analysis."""


def run(study: Study, options: Options, rng: np.random.Generator) -> Evidence:
    scored = study.scored
    metrics = _metrics(scored, study.design)
    metrics["no_skill"] = _without_skill(scored)

    train = _training_rows(study)
    on_train = _metrics(train, SampleDesign.of(train, rng, options.draws)) if train else None
    for name, column in {"train": "value", "train_low": "low", "train_high": "high"}.items():
        metrics[name] = np.nan if on_train is None else on_train[column]

    tables = {"metrics": metrics}
    if "gini" in metrics_for(scored.task) and scored.weight @ scored.y > 0:
        predicted = scored.predictions[:, 0]
        tables["lorenz"] = lorenz(scored, equal_parts(predicted, scored.weight, _LORENZ_STEPS, study.people.strict))
        tables["lift"] = rates_by_band(scored, lift_bands(study, predicted), rng)
    if scored.task.kind == "regression":
        tables |= {"residuals": _residuals(study), "errors": _errors(scored)}
    else:
        tables |= {"confusion": _confusion(scored), "classes": _classes(scored)}
    if scored.task.kind == "binary" and metrics["value"].notna().iloc[0]:
        in_use = metrics.set_index("metric")["value"][["recall", "false_positive_rate", "precision"]]
        tables |= {"curves": _curves(study), "in_use": pd.DataFrame([in_use.to_dict()])}
    facts: dict[str, Any] = {"rows": len(scored), "train_rows": len(train) if train else None}
    if "gini" in metrics_for(scored.task):
        weight = scored.weight
        facts |= {
            "observed": weight @ scored.y,
            "expected": weight @ scored.predictions[:, 0],
            "exposure": weight.sum(),
        }
    return Evidence(tables, facts, _findings(study, tables, train))


def _metrics(scored: Scored, design: SampleDesign) -> pd.DataFrame:
    lines = [(name, *design.estimate(metric, scored)) for name, metric in metrics_for(scored.task).items()]
    return pd.DataFrame(lines, columns=["metric", "value", "low", "high"])


def _without_skill(scored: Scored) -> list[float]:
    """Each metric's value for the best constant prediction."""
    constant = scored.without_skill()
    # These are zero by definition, where arithmetic would leave a trace.
    zero = ("d2",) if scored.task.quantile else ("r2", "bias", "d2", "gini")
    return [0.0 if name in zero else metric(constant) for name, metric in metrics_for(scored.task).items()]


def _training_rows(study: Study) -> Scored | None:
    if study.training_predictions is None:
        return None
    sample, predictions = study.training_predictions
    if sample.y is None:
        return None
    return Scored(study.task, sample.y, predictions, sample.weight, sample.clusters)


def _confusion_matrix(scored: Scored, weight: np.ndarray | None) -> np.ndarray:
    size = len(scored.task.classes)
    return np.bincount(np.asarray(scored.y, int) * size + scored.decided, weight, size * size).reshape(size, size)


def _confusion(scored: Scored) -> pd.DataFrame:
    classes = scored.task.classes
    weight = _confusion_matrix(scored, scored.weight)
    with np.errstate(invalid="ignore"):
        share = weight / weight.sum(axis=1, keepdims=True)
    rows = _confusion_matrix(scored, None)
    cells = {"rows": rows, "weight": weight, "share": share, "right": np.eye(len(classes), dtype=bool)}
    table = stack([long_form(actual=along(classes, 1), predicted=along(classes), **cells)])
    if len(classes) <= _FULL_MATRIX_CLASSES:
        return table
    return table[table["rows"] > 0]


def _classes(scored: Scored) -> pd.DataFrame:
    weight = _confusion_matrix(scored, scored.weight)
    with np.errstate(invalid="ignore"):
        columns = long_form(
            label=along(scored.task.classes),
            rows=_confusion_matrix(scored, None).sum(axis=1),
            share=weight.sum(axis=1) / weight.sum(),
            recall=weight.diagonal() / weight.sum(axis=1),
            precision=weight.diagonal() / weight.sum(axis=0),
        )
    return stack([columns])


def lift_bands(study: Study, order: np.ndarray) -> np.ndarray:
    """Each test row's band of about equal exposure, by rising `order`."""
    return merged(equal_bins(order, study.test.weight, _LIFT_BANDS, rows=_BAND_ROWS), study.people)


def _curves(study: Study) -> pd.DataFrame:
    """Points of the ROC and precision-recall curves, from the strictest threshold to the loosest."""
    ranking = study.scored.ranking()
    hits = from_the_top(ranking.positives)[::-1]
    alarms = from_the_top(ranking.negatives)[::-1]
    along_curve = hits / hits[-1]
    along_curve += alarms / alarms[-1]
    evenly = np.unique(np.searchsorted(along_curve, np.linspace(0, 2, _CURVE_POINTS)[1:]))
    # The curve counts scores from the top, and cuts count them from the bottom.
    top = len(hits) - 1
    in_use = ranking.left_out(study.task)
    wanted = np.union1d(top - evenly, 0)[::-1]
    kept = top - np.array(spaced_cuts(ranking.level, wanted, study.people, fixed=[in_use]))
    hits = np.append(0, hits[kept])
    alarms = np.append(0, alarms[kept])
    precision = np.append(np.nan, hits[1:] / (hits + alarms)[1:])
    return pd.DataFrame({"recall": hits / hits[-1], "false_positive_rate": alarms / alarms[-1], "precision": precision})


def _residuals(study: Study) -> pd.DataFrame:
    """The errors (predicted less actual) within bands of the prediction."""
    scored = study.scored
    lines = []
    count = int(np.clip(len(scored) // _BAND_ROWS, 2, _RESIDUAL_BANDS))
    bands = merged(equal_bins(scored.predictions[:, 0], scored.weight, count, rows=1), study.people.strict)
    for _, rows in rows_by_code(bands):
        part = scored.take(rows)
        error = part.predictions[:, 0] - part.y
        means = np.average([part.predictions[:, 0], part.y, error], weights=part.weight, axis=1)
        lines.append((len(part), *means, *weighted_quantiles(error, part.weight, [0.1, 0.9])))
    return pd.DataFrame(lines, columns=["rows", "predicted", "actual", "mean", "low", "high"])


def _errors(scored: Scored) -> pd.DataFrame:
    """A histogram of the middle 98% of the errors."""
    error = scored.predictions[:, 0] - scored.y
    limit = significant(np.abs(weighted_quantiles(error, scored.weight, [0.01, 0.99])).max(), 2) or 1.0
    shares, edges = np.histogram(error, np.linspace(-limit, limit, 42), weights=scored.weight / scored.weight.sum())
    return pd.DataFrame({"start": edges[:-1], "end": edges[1:], "share": shares})


def _findings(study: Study, tables: dict[str, pd.DataFrame], train: Scored | None) -> dict[str, Any]:
    found: dict[str, Any] = {}
    metrics = tables["metrics"].set_index("metric")
    skill = yardstick(study.task).skill
    if not _beats_guessing(study, metrics, skill):
        found["no_skill"] = {"metric": skill, **metrics.loc[skill, ["value", "low", "high", "no_skill"]]}

    if study.inputs.model and study.model.info.name.startswith(_MEMORISERS):
        code = "memorised"
    else:
        code = "overfitting"
    gap = train and _overfitted(metrics, skill, train, study.thresholds[code])
    if gap:
        found[code] = gap

    if len(study.scored) < study.thresholds["few_rows"]:
        found["few_rows"] = {"rows": len(study.scored)}
    if "classes" in tables:
        present = tables["classes"].query("share > 0")
        if len(present) == 1:
            found["one_class"] = {"label": present["label"].iloc[0]}
    if study.task.quantile and _is_miscovered(study):
        found["miscalibrated"] = dict(metrics.loc["coverage", ["value", "low", "high"]].rename({"value": "coverage"}))
    if study.task.kind == "binary":
        if metrics.at["recall", "high"] < study.thresholds["low_recall"]:
            is_expected = study.task.default_threshold and metrics.at["average_precision", "no_skill"] < _MINORITY
            code = "no_threshold" if is_expected else "low_recall"
            found[code] = {"missed": 1 - metrics.at["recall", "value"]}
    elif study.task.kind == "multiclass":
        missed = _missed_classes(study, tables["classes"]).sort_values("recall", kind="stable")
        found["low_recall"] = [{"missed": 1 - line.recall, "label": line.label} for line in missed.itertuples()]
    return found


def _beats_guessing(study: Study, metrics: pd.DataFrame, skill: str) -> bool:
    """Whether the model is shown to beat a constant.

    Where claims are few, a gain in ranking shows with a quarter of the rows that a gain in deviance takes.
    """
    own = metrics.loc[skill]
    if not own["low"] <= own["no_skill"]:
        return True
    if "gini" not in metrics.index:
        return False
    if own["value"] > own["no_skill"] and metrics.at["gini", "low"] > 0:
        return True
    # A few large claims add more noise than a sound model has skill.
    capped = _with_claims_capped(study.scored)
    measures = metrics_for(study.task)
    return measures[skill](capped) > 0 and study.design.estimate(measures["gini"], capped).low > 0


def _with_claims_capped(scored: Scored) -> Scored:
    """The rows with each total capped at the median of those above zero, and all scaled up to the same sum."""
    totals = scored.weight * scored.y
    if not (totals > 0).any() or (totals < 0).any():
        return scored
    capped = np.minimum(totals, np.median(totals[totals > 0]))
    capped *= totals.sum() / capped.sum()
    return replace(scored, y=np.divide(capped, scored.weight, out=scored.y.astype(float), where=scored.weight > 0))


def _overfitted(metrics: pd.DataFrame, skill: str, train: Scored, threshold: float) -> dict[str, Any] | None:
    """The metric that is much and clearly better on the training rows, if one is."""

    def is_clear(name: str) -> bool:
        line = metrics.loc[name]
        gap = unpaired_difference(line[["value", "low", "high"]], line[["train", "train_low", "train_high"]])
        if metrics_for(train.task)[name].better > 0:
            return gap.low > 0
        return gap.high < 0

    def values(name: str) -> dict[str, Any]:
        return {"metric": name, "train": metrics.at[name, "train"], "test": metrics.at[name, "value"]}

    if has_fallen(skill, metrics.at[skill, "train"], metrics.at[skill, "value"], threshold) and is_clear(skill):
        return values(skill)
    if "log_loss" not in metrics.index or not is_clear("log_loss") or np.isnan(metrics.at[skill, "value"]):
        return None
    # As shares of each side's loss without skill, since their classes may be mixed differently.
    loss = metrics.loc["log_loss"]
    guessing = metrics_for(train.task)["log_loss"](train.without_skill())
    # The share runs over twice the range of ROC AUC.
    if loss["value"] / loss["no_skill"] - loss["train"] / guessing > 2 * threshold:
        return values("log_loss")
    return None


def _is_miscovered(study: Study) -> bool:
    """Whether clearly too many or too few outcomes lie under the quantile, however ties with it are counted."""
    scored = study.scored
    quantile = study.task.quantile or 0
    below = scored.y < scored.predictions[:, 0]
    tied = scored.tied
    # Five points matter more at the 99th percentile than at the median.
    room = study.thresholds["miscalibrated"] * 2 * min(quantile, 1 - quantile)
    least = study.design.rate(below & ~tied).low
    most = study.design.rate(below | tied).high
    return least > quantile + room or most < quantile - room


def _missed_classes(study: Study, classes: pd.DataFrame) -> pd.DataFrame:
    """The classes whose recall is clearly low. The threshold falls with their number, as a guess's recall does."""
    scored = study.scored
    highest = np.ones(len(classes))
    for label, rows in rows_by_code(scored.y):
        if scored.weight[rows].any():
            highest[label] = study.design.take(rows).rate(scored.decided[rows] == label).high
    return classes[highest < study.thresholds["low_recall"] * 2 / len(classes)]
