"""Who the single cases are. It runs whenever something explains them."""

from typing import Any

import numpy as np
import pandas as pd

from reportgen.inputs.bundle import Inputs
from reportgen.rounding import significant
from reportgen.settings import Settings
from reportgen.stats.scored import Scored
from reportgen.study import Evidence, NotApplicable, Study
from reportgen.study.blur import Blur
from reportgen.study.profile import Profile


class Options(Settings):
    pass


def by_default(inputs: Inputs) -> bool:
    return False


def run(study: Study, options: Options, rng: np.random.Generator) -> Evidence:
    task, cases, exact = study.task, study.cases, study.privacy == "exact"
    if study.inputs.model is None:
        raise NotApplicable("no_model")
    if not len(cases):
        raise NotApplicable("no_cases")
    actual: list[Any]
    if task.kind == "regression":
        target = Profile(pd.Series(study.reference.y), study.reference.weight, exact=exact)
        actual, decided = target.describe(pd.Series(cases.scored.y)), None
    else:
        actual, decided = (
            [task.classes[place] for place in places] for places in (cases.scored.y, cases.scored.decided)
        )
    table = pd.DataFrame(
        {
            "row": cases.rows,
            "kind": cases.kinds,
            "id": cases.data.ids.astype(str).to_numpy() if exact and cases.data.ids is not None else None,
            "output": [task.outputs[output] for output in cases.outputs],
            "prediction": cases.scored.predictions[np.arange(len(cases)), cases.outputs],
            "decided": decided,
            "actual": actual,
            "error": [_rough_error(cases.scored, place, kind) for place, kind in enumerate(cases.kinds)],
            "shown": True,
        }
    )
    blurred = study.once(Blur).predictions(table, cases.outputs)
    return Evidence({"list": table}, {"count": len(cases)}, stand_ins={} if blurred is None else {"list": blurred})


def _rough_error(scored: Scored, place: int, kind: str) -> float | None:
    """For the worst misses of a regression, to one figure: more would give the true value away."""
    return significant(scored.predictions[place, 0] - scored.y[place], 1) if kind in ("too_high", "too_low") else None
