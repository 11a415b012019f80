import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import reportgen
from reportgen.engine import Change, choose_engine
from reportgen.errors import InputError
from reportgen.inputs.entry import take_inputs

rng = np.random.default_rng(0)
X = pd.DataFrame({"a": rng.normal(size=6000), "n": rng.poisson(1, 6000) * 1.0, "shop": rng.choice(["p", "q"], 6000)})
X.loc[[1001, 4003], "n"] = np.nan
X.loc[2002, "shop"] = "rare"
y = (X.a + rng.normal(size=6000)).rename("y")


class Exits:
    def __reduce__(self):
        return sys.exit, (0,)


def test_exiting_while_loading_is_an_input_error(tmp_path):
    (tmp_path / "leaves.py").write_text("import sys\nsys.exit()\n")
    (tmp_path / "model.pkl").write_bytes(pickle.dumps(Exits()))
    for model in (tmp_path / "leaves:risk", tmp_path / "model.pkl", lambda rows: sys.exit(0)):
        with pytest.raises(InputError, match=r"sys\.exit"):
            take_inputs(model, X, y)


def test_exiting_later_is_an_errored_analysis():
    report = reportgen.run(lambda rows: rows.a if len(rows) < 3000 else sys.exit(0), X, y, suite={"performance": {}})
    assert report.errored


BY_BATCH = {
    "clipped at quantiles": lambda rows: rows.a.clip(*rows.a.quantile([0.001, 0.999])),
    "capped at three deviations": lambda rows: rows.a.clip(upper=rows.a.mean() + 3 * rows.a.std()),
    "filled with the mean": lambda rows: rows.a + rows.n.fillna(rows.n.mean()),
    "filled with the median": lambda rows: rows.a + rows.n.fillna(rows.n.median()),
    "the top rank": lambda rows: rows.a + (rows.a.rank(pct=True) > 0.999),
    "dummies": lambda rows: rows.a + pd.get_dummies(rows.shop, drop_first=True).get("rare", 0),
}


@pytest.mark.parametrize("name", BY_BATCH)
def test_dependence_on_the_batch_is_caught_on_a_few_rows(name):
    step = FunctionTransformer(lambda rows: BY_BATCH[name](rows).to_frame("x"))
    for model in (BY_BATCH[name], make_pipeline(step, Ridge()).fit(X, y)):
        with pytest.raises(InputError, match="depends on the other rows"):
            take_inputs(model, X, y)


def test_gaps_that_only_the_current_data_has_are_tried_too():
    with pytest.raises(InputError, match="depends on the other rows"):
        take_inputs(BY_BATCH["filled with the mean"], X.fillna(0), y, current=X)


def test_a_wide_table_is_checked_in_few_calls():
    wide, calls = pd.DataFrame(rng.normal(size=(2000, 300))).add_prefix("x"), []
    take_inputs(lambda rows: calls.append(len(rows)) or rows.x7.clip(-2, 2), wide, wide.x0.to_numpy())
    assert len(calls) < 60
    with pytest.raises(InputError, match="depends on the other rows"):
        take_inputs(lambda rows: rows.x299.clip(upper=rows.x299.quantile(0.999)), wide, wide.x0.to_numpy())


def test_a_made_up_row_is_not_named_as_one_of_the_users():
    rows = pd.DataFrame({"debt": X.a, "limit": X.a + 1, "other": X.a})
    model = take_inputs(lambda some: np.log(some.limit - some.debt), rows, y).model
    engine = choose_engine(model, rows)
    with pytest.raises(InputError, match=r"a row that was made up by changing 'debt'\."):
        list(engine.vary(rows, [Change(rows[["debt"]].head(3))]))
    with pytest.raises(InputError, match=r"made up by changing 'limit'\."):
        engine.predict(rows, np.array([[rows.debt.argmax(), rows.debt.argmin(), rows.debt.argmax()]]))
