"""Each case's Shapley values, and its way from the average to its own prediction. The cases are the first rows."""

import numpy as np
import pandas as pd

from reportgen.results.long_tables import along, long_form, stack
from reportgen.study.study import Study

_NAMED = 6


def case_values(study: Study, values: np.ndarray, errors: np.ndarray) -> pd.DataFrame:
    """Every feature's value for each case, for the output that the case is explained for."""
    cases = study.cases
    each = np.arange(len(study.cases))
    columns = long_form(
        case=each[:, None],
        feature=along(study.features),
        output=along(study.task.outputs)[cases.outputs, None],
        value=values[each, :, cases.outputs],
        error=errors[each, :, cases.outputs],
        band=np.array([study.profile(name).case_texts(cases.X[name]) for name in study.features], dtype=object).T,
    )
    return cases.keyed(stack([columns]))


def case_steps(study: Study, values: pd.DataFrame, baseline: np.ndarray) -> pd.DataFrame:
    """From `case_values`: a step for each leading feature, and then one, which has no feature, for all the others."""
    lines = []
    for case, (_, own) in enumerate(values.groupby("case")):
        output = study.cases.outputs[case]
        order = np.argsort(-own["value"].abs().to_numpy(), kind="stable")
        end = baseline[output]
        for places in np.split(order, range(1, min(_NAMED + 1, len(order)))):
            step = own.iloc[places]
            feature, band = step[["feature", "band"]].iloc[0] if len(step) == 1 else (None, None)
            end += step["value"].sum()
            lines.append((case, study.task.outputs[output], feature, band, len(step), step["value"].sum(), end))
    columns = ["case", "output", "feature", "band", "features", "value", "end"]
    return study.cases.keyed(pd.DataFrame(lines, columns=columns))
