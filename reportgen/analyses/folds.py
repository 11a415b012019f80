"""The leading metrics in each fold of a cross-validation, beside all the folds and the apparent value.

The apparent value is that of the final model on the rows that it was fitted on, which flatters it.
"""

import numpy as np
import pandas as pd

from reportgen.inputs.bundle import Inputs
from reportgen.settings import Settings
from reportgen.stats.bins import rows_by_code
from reportgen.stats.design import SampleDesign
from reportgen.stats.metrics import metrics_for
from reportgen.stats.yardstick import judged_metrics
from reportgen.study import Column, Evidence, NotApplicable, Shape, Study, statistics
from reportgen.study.partitions import folds_of

_ALSO_SHOWN = "observed_over_expected", "brier", "accuracy", "rmse"

SHAPE = Shape(
    statistics(rows="The rows that were left out by a fold.", folds="The folds that are large enough to be shown."),
    {
        "overall": statistics("metric value low high", apparent="The final model's value on its own training rows."),
        "metrics": statistics("rows metric value low high", fold=Column("A fold's number or name.", "name")),
    },
)


class Options(Settings):
    pass


def by_default(inputs: Inputs) -> bool:
    return inputs.has_folds


def run(study: Study, options: Options, rng: np.random.Generator) -> Evidence:
    if study.test.folds is None:
        raise NotApplicable("no_folds")
    judged = judged_metrics(study.task)
    names = list(dict.fromkeys([judged[0], *(name for name in _ALSO_SHOWN if name in judged)]))[:3]
    metrics = {name: metrics_for(study.task)[name] for name in names}
    overall = []
    for name, metric in metrics.items():
        apparent = metric(study.explained) if study.inputs.model else np.nan
        overall.append((name, *study.design.estimate(metric, study.scored), apparent))
    folds = folds_of(study)
    lines = []
    for code, rows in rows_by_code(folds.codes):
        part = study.scored.take(rows)
        design = SampleDesign.of(part, rng)
        lines += [
            (folds.labels[code], len(rows), name, *design.estimate(metric, part)) for name, metric in metrics.items()
        ]
    tables = {
        "overall": pd.DataFrame(overall, columns=["metric", "value", "low", "high", "apparent"]),
        "metrics": pd.DataFrame(lines, columns=["fold", "rows", "metric", "value", "low", "high"]),
    }
    return Evidence(tables, {"rows": len(study.scored), "folds": len(lines) // len(metrics)})
