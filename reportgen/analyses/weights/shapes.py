"""The terms of a model that is a sum of shape functions, such as an Explainable Boosting Machine."""

import numpy as np
import pandas as pd

from reportgen.analyses.weights.encoded_columns import Encoded
from reportgen.engine.scales import select_totals
from reportgen.models.adapter import ShapeFunction
from reportgen.results.long_tables import long_form, stack
from reportgen.study.effects import distribution, grid_of, reading_order
from reportgen.study.study import Study

_DRAWN = 4
_GRID = 40


def shape_tables(study: Study, seen: Encoded, terms: list[ShapeFunction]) -> dict[str, pd.DataFrame]:
    """Each term's share of the mean absolute score, and the curves of the leading terms that read one feature."""
    columns = seen.columns
    pool = study.pool
    task = study.task
    sizes = np.array([np.average(np.abs(score(seen.table)).mean(axis=1), weights=pool.weight) for _, score in terms])
    lines = []
    curves = []
    grids: dict[str, pd.Series] = {}
    for place in np.argsort(-sizes, kind="stable"):
        own = columns.iloc[list(terms[place][0])]
        score = terms[place][1]
        name = " × ".join(own["name"])
        line: dict = {"feature": None, "detail": name}
        if len(own) == 1:
            line = own.iloc[0][["feature", "detail"]].to_dict()
        lines.append(line | {"name": name, "shown": own["shown"].all(), "weight": sizes[place] / (sizes.sum() or 1)})
        if line["detail"] or len(grids) == _DRAWN:
            continue
        feature = line["feature"]
        grid = grid_of(study, feature, _GRID)
        if grid.isna().all():
            continue
        profile = study.profile(feature)
        rows = pool.X.iloc[np.zeros(len(grid), int)].reset_index(drop=True)
        rows[feature] = grid
        scores = select_totals(score(seen.parts.before_final(rows)), task)
        order = reading_order(profile, grid, scores)
        output = int(np.ptp(scores, axis=0).argmax())
        keys = {"feature": feature, "kind": profile.kind, "output": task.outputs[output]}
        values = np.array(profile.saved(grid.iloc[order]), dtype=object)
        curves.append(long_form(**keys, value=values, score=scores[order, output]))
        grids[feature] = grid
    tables = {"importances": pd.DataFrame(lines).assign(is_word=False, std=np.nan)}
    if curves:
        tables |= {"shapes": stack(curves), "distribution": distribution(study, grids)}
    return tables
