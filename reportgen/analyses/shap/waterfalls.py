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
    features = values["feature"].to_numpy()
    bands = values["band"].to_numpy()
    effects = values["value"].to_numpy()
    lines = []
    for case, own in enumerate(values.groupby("case").indices.values()):
        output = study.cases.outputs[case]
        order = own[np.argsort(-np.abs(effects[own]), kind="stable")]
        end = baseline[output]
        for step in np.split(order, range(1, min(_NAMED + 1, len(order)))):
            feature = band = None
            if len(step) == 1:
                feature = features[step[0]]
                band = bands[step[0]]
            effect = effects[step].sum()
            end += effect
            lines.append((case, study.task.outputs[output], feature, band, len(step), effect, end))
    columns = ["case", "output", "feature", "band", "features", "value", "end"]
    return study.cases.keyed(pd.DataFrame(lines, columns=columns))
