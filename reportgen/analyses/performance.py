"""How good the predictions are, beside a model with no skill and beside the training data."""

from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from reportgen.privacy.people import FEWEST_PEOPLE
from reportgen.results.long_tables import along, long_form, stack
from reportgen.rounding import significant
from reportgen.settings import Settings
from reportgen.stats.bins import equal_bins, rows_by_code, weighted_quantiles
from reportgen.stats.design import DRAWS, SampleDesign
from reportgen.stats.metrics import metrics_for
from reportgen.stats.scored import Scored, from_the_top
from reportgen.study import Evidence, Rule, Shape, Study, fields, only

RULES = {
    "no_skill": Rule("critical"),
    "one_class": Rule("warning"),
    "overfitting": Rule("warning", 0.1),
    "memorised": Rule("note", 0.1),
    "low_recall": Rule("warning", 0.5, ("label",)),
    "few_rows": Rule("note", 100),
}

# These reproduce their training rows by design, so a gap says little about them.
_MEMORISERS = ("RandomForest", "ExtraTrees", "Bagging", "KNeighbors")
_CURVE_POINTS = 120
_FULL_MATRIX_CLASSES = 100
"""With more, the confusion table leaves out its empty cells."""

_METRICS = fields(
    "metric value low high",
    no_skill="What a constant prediction gets.",
    train="The value on the training data.",
    train_low="Its interval's lower end.",
    train_high="Its upper end.",
)
_POINT = fields(
    recall="The share of positives found.",
    false_positive_rate="The share of negatives called positive.",
    precision="The share of positive calls that are right.",
)
_GAP = fields("metric", train="On the training data.", test="On the test data.")
SHAPE = Shape(
    fields(rows="The number of test rows used.", train_rows="And of training rows."),
    {
        "metrics": _METRICS,
        "confusion": fields(
            actual="The true class.",
            predicted="The class decided.",
            rows="Such rows.",
            weight="Their weight.",
            share="Their share of the true class.",
            right="Whether the two are the same.",
        ),
        "classes": fields("label", rows="Its rows.", share="Their share.") | only(_POINT, "recall precision"),
        "curves": _POINT,
        "in_use": _POINT,
        "residuals": fields(
            rows="The rows in a band of predictions.",
            predicted="Their mean prediction.",
            actual="Their mean outcome.",
            mean="Their mean error.",
            low="The error's 10th percentile.",
            high="Its 90th.",
        ),
        "errors": fields(start="Where a bar of errors begins.", end="Where it ends.", share="Its share of the rows."),
    },
    {
        "no_skill": only(_METRICS, "metric value low high no_skill"),
        "one_class": fields("label"),
        "overfitting": _GAP,
        "memorised": _GAP,
        "low_recall": fields("label", missed="The share of its rows that are missed."),
        "few_rows": fields(rows="The test rows."),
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
    if scored.task.kind == "regression":
        tables |= {"residuals": _residuals(scored), "errors": _errors(scored)}
    else:
        tables |= {"confusion": _confusion(scored), "classes": _classes(scored)}
    if scored.task.kind == "binary" and metrics["value"].notna().iloc[0]:
        in_use = metrics.set_index("metric")["value"][["recall", "false_positive_rate", "precision"]]
        tables |= {"curves": _curves(scored), "in_use": pd.DataFrame([in_use.to_dict()])}
    facts = {"rows": len(scored), "train_rows": len(train) if train else None}
    return Evidence(tables, facts, _findings(study, tables))


def _metrics(scored: Scored, design: SampleDesign) -> pd.DataFrame:
    lines = [(name, *design.estimate(metric, scored)) for name, metric in metrics_for(scored.task).items()]
    return pd.DataFrame(lines, columns=["metric", "value", "low", "high"])


def _without_skill(scored: Scored) -> list[float]:
    constant = scored.without_skill()
    # These two are zero by definition, where arithmetic would leave a trace.
    return [0.0 if name in ("r2", "bias") else metric(constant) for name, metric in metrics_for(scored.task).items()]


def _training_rows(study: Study) -> Scored | None:
    if study.training_predictions is None:
        return None
    sample, predictions = study.training_predictions
    return None if sample.y is None else Scored(study.task, sample.y, predictions, sample.weight, sample.clusters)


def _confusion_matrix(scored: Scored, weight: np.ndarray | None) -> np.ndarray:
    size = len(scored.task.classes)
    return np.bincount(scored.y.astype(int) * size + scored.decided, weight, size * size).reshape(size, size)


def _confusion(scored: Scored) -> pd.DataFrame:
    classes, weight = scored.task.classes, _confusion_matrix(scored, scored.weight)
    with np.errstate(invalid="ignore"):
        share = weight / weight.sum(axis=1, keepdims=True)
    rows = _confusion_matrix(scored, None)
    cells = {"rows": rows, "weight": weight, "share": share, "right": np.eye(len(classes), dtype=bool)}
    table = stack([long_form(actual=along(classes, 1), predicted=along(classes), **cells)])
    return table if len(classes) <= _FULL_MATRIX_CLASSES else table[table["rows"] > 0]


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


def _curves(scored: Scored) -> pd.DataFrame:
    """Points of the ROC and precision-recall curves, from the strictest threshold to the loosest."""
    ranking = scored.ranking()
    hits, alarms = from_the_top(ranking.positives)[::-1], from_the_top(ranking.negatives)[::-1]
    counted = hits + alarms > 0
    hits, alarms = np.append(0, hits[counted]), np.append(0, alarms[counted])
    recall, false_positive_rate = hits / hits[-1], alarms / alarms[-1]
    kept = np.unique(np.searchsorted(recall + false_positive_rate, np.linspace(0, 2, _CURVE_POINTS)))
    precision = np.append(np.nan, hits[1:] / (hits + alarms)[1:])
    return pd.DataFrame({"recall": recall, "false_positive_rate": false_positive_rate, "precision": precision}).iloc[
        kept
    ]


def _residuals(scored: Scored) -> pd.DataFrame:
    """The errors (predicted less actual) within bands of the prediction, each of several rows."""
    predicted = scored.predictions[:, 0]
    count = int(np.clip(len(scored) // (8 * FEWEST_PEOPLE), 2, 20))
    lines = []
    for _, rows in rows_by_code(equal_bins(predicted, scored.weight, count, rows=FEWEST_PEOPLE)):
        part = scored.take(rows)
        if np.count_nonzero(part.weight) >= FEWEST_PEOPLE:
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


def _findings(study: Study, tables: dict[str, pd.DataFrame]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    lead = tables["metrics"].iloc[0]
    if lead["low"] <= lead["no_skill"]:
        found["no_skill"] = dict(lead[["metric", "value", "low", "high", "no_skill"]])

    code = "memorised" if study.inputs.model and study.model.info.name.startswith(_MEMORISERS) else "overfitting"
    gap, noise = (
        lead["train"] - lead["value"],
        np.hypot(lead["high"] - lead["value"], lead["train"] - lead["train_low"]),
    )
    if gap > max(study.thresholds[code], noise):
        found[code] = {"metric": lead["metric"], "train": lead["train"], "test": lead["value"]}

    if len(study.scored) < study.thresholds["few_rows"]:
        found["few_rows"] = {"rows": len(study.scored)}
    if "classes" in tables:
        present = tables["classes"].query("share > 0")
        if len(present) == 1:
            found["one_class"] = {"label": present["label"].iloc[0]}
    if study.task.kind == "binary":
        recall = tables["metrics"].set_index("metric").loc["recall"]
        if recall["high"] < study.thresholds["low_recall"]:
            found["low_recall"] = {"missed": 1 - recall["value"]}
    elif study.task.kind == "multiclass":
        missed = _missed_classes(study, tables["classes"]).sort_values("recall", kind="stable")
        found["low_recall"] = [{"missed": 1 - line.recall, "label": line.label} for line in missed.itertuples()]
    return found


def _missed_classes(study: Study, classes: pd.DataFrame) -> pd.DataFrame:
    """The classes whose recall is clearly low. The threshold falls with their number, as a guess's recall does."""
    scored, highest = study.scored, np.ones(len(classes))
    for label, rows in rows_by_code(scored.y):
        if scored.weight[rows].any():
            highest[label] = study.design.take(rows).rate(scored.decided[rows] == label).high
    return classes[highest < study.thresholds["low_recall"] * 2 / len(classes)]
