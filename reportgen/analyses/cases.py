"""The single cases that SHAP, LIME and reasons explain. It runs whenever one of those does."""

import numpy as np
import pandas as pd

from reportgen.inputs.bundle import Inputs
from reportgen.results.long_tables import along, long_form, stack
from reportgen.settings import Settings
from reportgen.study import Column, Evidence, NotApplicable, Shape, Study, statistics
from reportgen.study.cases import CASE
from reportgen.study.cases.blends import BLEND_PEOPLE

SHAPE = Shape(
    statistics(
        count="The number of cases.",
        people="The people in each blend; empty where the cases are real rows.",
        left_out="For each kind with no blend, why: too_few people, or unblended if each try failed.",
    ),
    {
        "list": CASE
        | statistics(
            "output",
            kind="Why it was picked.",
            id=Column("A real row's id.", "id"),
            prediction="Its prediction.",
            decided="The class decided.",
            actual="Its outcome. A blend has its people's commonest class, or their rounded median.",
            error="For a large error, the prediction less the outcome.",
        ),
        "values": CASE | statistics("feature", value="The case's value; empty for missing."),
    },
)


class Options(Settings):
    pass


def by_default(inputs: Inputs) -> bool:
    return False


def run(study: Study, options: Options, rng: np.random.Generator) -> Evidence:
    if study.inputs.model is None:
        raise NotApplicable("no_model")
    cases = study.cases
    if not len(cases) and not cases.left_out:
        raise NotApplicable("no_cases")
    facts = {"count": len(cases), "people": BLEND_PEOPLE if cases.are_blends or cases.left_out else None}
    tables = {"list": _list(study), "values": _values(study)}
    return Evidence({name: cases.keyed(table) for name, table in tables.items()}, facts | {"left_out": cases.left_out})


def _list(study: Study) -> pd.DataFrame:
    """A line for each case, with its prediction for the output that it is explained for."""
    task = study.task
    cases = study.cases
    each = np.arange(len(cases))
    decided = None
    actual = cases.y
    if task.classes:
        decided = along(task.classes)[task.decide(cases.predictions)]
    if task.classes and cases.y is not None:
        actual = along(task.classes)[cases.y]
    table = pd.DataFrame(
        {
            "case": each,
            "kind": cases.kinds,
            "id": None if cases.ids is None else cases.ids.astype(str).to_numpy(),
            "output": along(task.outputs)[cases.outputs],
            "prediction": cases.predictions[each, cases.outputs],
            "decided": decided,
            "actual": actual,
            "error": np.nan,
        }
    )
    if task.kind == "regression":
        is_error = table["kind"].isin(["too_high", "too_low"])
        table["error"] = (table["prediction"] - table["actual"].astype(float)).where(is_error)
    return table


def _values(study: Study) -> pd.DataFrame:
    X = study.cases.X
    values = np.array([study.profile(name).saved(X[name]) for name in study.features], dtype=object)
    return stack([long_form(case=np.arange(len(X))[:, None], feature=along(study.features), value=values.T)])
