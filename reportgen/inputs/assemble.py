"""Matching a model with its tables. Files and Python objects both come through here."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from reportgen.inputs import outcomes
from reportgen.inputs.bundle import Inputs
from reportgen.inputs.calling import Call
from reportgen.inputs.dataset import Dataset
from reportgen.inputs.features import lay_out, read_features
from reportgen.inputs.model import Model
from reportgen.inputs.predictor import Predictor
from reportgen.inputs.source import Source
from reportgen.inputs.specs import DataSpec, ModelSpec
from reportgen.inputs.tasks import find_task
from reportgen.results.subject import DataInfo


def assemble(
    predictor: Predictor | None, sources: Sequence[Source], model: ModelSpec, data: DataSpec, baseline: Predictor | None
) -> Inputs:
    """The first source is the test data."""
    assert predictor is not None
    test = sources[0]
    targets = [outcomes.read_target(one, data, predictor, model.classes or predictor.classes or ()) for one in sources]
    assert targets[0] is not None
    kept = [
        np.ones(s.table.rows, bool) if t is None or s.table.key == "data.current" else t.notna().to_numpy()
        for s, t in zip(sources, targets)
    ]
    layout = lay_out(predictor.signature, test, data, model.features, key="model")
    features = read_features(layout, [source.table for source in sources], kept, data)
    call = Call(predictor.ask, layout.prepare)
    answer = call.raw(pd.DataFrame(features[0].columns).head(200))
    task = find_task(predictor, answer, str(targets[0].name), outcomes.distinct_labels(targets), model)
    sets = {}
    for source, target, keep, found in zip(sources, targets, kept, features, strict=True):
        table = source.table
        X = pd.DataFrame(found.columns)
        weight = outcomes.read_weight(source, data, keep)
        groups = {
            name: X[name]
            if name in X
            else outcomes.read_plain(table.column(name, key="data.groups")[keep], table, data)
            for name in data.groups
            if source.is_test or table.find(name) is not None
        }
        groups |= {name: cells[keep] for name, cells in source.groups.items()}
        y = None if target is None or target[keep].hasnans else outcomes.encode_target(target[keep], task, table, data)
        info = DataInfo(
            rows=len(X),
            file=table.file,
            sha256=source.sha256(),
            weighted=weight is not None,
            rows_without_target=int((~keep).sum()),
            unseen_categories=found.unseen,
        )
        sets[table.key] = Dataset(
            X,
            y,
            np.ones(len(X)) if weight is None else weight,
            pd.DataFrame(groups, index=X.index),
            info,
            outcomes.read_ids(source, data, keep),
            outcomes.read_row_dates(source, data, keep),
        )
    made = Model(predictor.estimator, task, predictor.method, call, predictor.info, layout.prepare)
    return Inputs(task, made, sets["data.test"], sets.get("data.train"), sets.get("data.current"))
