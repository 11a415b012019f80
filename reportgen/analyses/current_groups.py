"""How often each group gets each decision now, on all the rows of the current data's window.

It needs no outcome, which those who were refused may never have.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.analyses import slices
from reportgen.inputs.bundle import Inputs
from reportgen.results.subject import EvaluationInfo
from reportgen.settings import Settings
from reportgen.study import Evidence, NotApplicable, Shape, Study, only
from reportgen.study.current import (
    current_predictions,
    current_window,
    has_enough_outcomes,
    part_of,
    window_to_describe,
)
from reportgen.study.partitions import every_group

RULES = {"selection_gap": slices.RULES["selection_gap"]}
SHAPE = Shape(
    only(slices.SHAPE.facts, "columns small pooled banded"),
    {
        "metrics": slices.SHAPE.tables["metrics"],
        "ratios": only(
            slices.SHAPE.tables["ratios"], "column group reference rows rate reference_rate ratio low high p_value"
        ),
    },
    {"selection_gap": slices.SHAPE.findings["selection_gap"]},
)


class Options(Settings):
    pass


def by_default(inputs: Inputs) -> bool:
    return inputs.task.kind == "binary" and inputs.current is not None and bool(len(inputs.current.groups.columns))


def run(study: Study, options: Options, rng: np.random.Generator) -> Evidence:
    current = study.inputs.current
    if current is None or not by_default(study.inputs):
        raise NotApplicable("no_groups")
    window = study.once(current_window).whole.places
    whole = _compared(study, window, rng)
    every_row = _study_of(study, np.arange(len(current)))
    groups = [every_group(every_row, name).codes for name in current.groups]
    described = window_to_describe(study, groups)
    if np.array_equal(described, window):
        return whole
    saved = _compared(study, described, rng)
    return replace(saved, tables=whole.tables, stand_ins=saved.tables | saved.stand_ins)


def _compared(study: Study, places: np.ndarray, rng: np.random.Generator) -> Evidence:
    """What `slices` finds of the decisions on some current rows."""
    now = _study_of(study, places)
    if not has_enough_outcomes(study, now.test, now.test.weight > 0):
        raise NotApplicable("too_few_rows")
    planned = study.plan.get("slices", slices.Options())
    options = slices.Options(**dict(planned) | {"every_group": list(now.test.groups)})
    found = slices.run(now, options, rng)
    facts = {name: found.facts[name] for name in SHAPE.facts}
    findings = {"selection_gap": found.findings["selection_gap"]}
    return Evidence(_declared(found.tables), facts, findings, stand_ins=_declared(found.stand_ins))


def _declared(tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """The tables and columns of `slices` that need no outcome."""
    return {name: tables[name][list(columns)] for name, columns in SHAPE.tables.items() if name in tables}


def _study_of(study: Study, places: np.ndarray) -> Study:
    """The study with some current rows as its test data. Nothing that is kept reads the outcomes that they get."""
    current = study.inputs.current
    predictions = study.once(current_predictions)
    if current is None or predictions is None:
        raise NotApplicable("no_model")
    rows = part_of(current, places, y=np.zeros(len(places), int), predictions=predictions[places])
    inputs = replace(study.inputs, test=rows, train=None, current=None, baseline=None, evaluation=EvaluationInfo())
    return replace(study, inputs=inputs, parent=study, gated_metrics={"selection_rate", "favourable_rate"})
