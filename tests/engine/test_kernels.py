"""Compiling ahead of need."""

import pytest
from catboost import CatBoostRegressor
from sklearn.tree import DecisionTreeRegressor

from reportgen.engine.trees import engine as tree_engine
from reportgen.engine.trees import shapley
from reportgen.kernels.compiling import KERNELS, named, signature
from tests.engine.support import assert_exact_shapley, opened, outcome, table
from tests.engine.test_terms import JOINT, QUIET


@pytest.mark.filterwarnings("ignore")
def test_every_kernel_is_called_with_the_one_signature_that_is_compiled_ahead(monkeypatch):
    X = table(kinds="nnn")
    y = outcome(X, "regression")
    tree = DecisionTreeRegressor(max_depth=4).fit(X, y)
    opened(tree, X, y)
    monkeypatch.setattr(tree_engine, "masks_pay_off", lambda layout: False)
    monkeypatch.setattr(shapley.ForestShapley, "_plan", lambda *sizes: (1, 1.0))
    coded = X.assign(n0=X["n0"].round().astype(str))
    for estimator, rows in (tree, X), (CatBoostRegressor(cat_features=["n0"], **QUIET | JOINT).fit(coded, y), coded):
        model, rows, engine = opened(estimator, rows, y)
        assert_exact_shapley(engine, model, rows)
    assert {name: named(name).signatures for name in KERNELS} == {name: [signature(name)] for name in KERNELS}
