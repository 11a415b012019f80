"""scikit-learn's trees split on categories from 1.10."""

import pytest
from sklearn.ensemble import ExtraTreesClassifier, RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier

from tests.engine.support import assert_exact_shapley, assert_predicts_as_the_model, opened, outcome, table

pytest.importorskip("sklearn", minversion="1.10")

TREES = {
    "binary": DecisionTreeClassifier(max_depth=5),
    "regression": RandomForestRegressor(4),
    "multiclass": ExtraTreesClassifier(4),
}


@pytest.mark.parametrize("kind", TREES)
@pytest.mark.parametrize("declared", ["from_dtype", ["c1", "i2", "c3"]])
def test_categorical_splits_are_followed(kind, declared):
    X = table(kinds="ncic", missing=True)
    y = outcome(X, kind)
    seen = X["c1"] != "e"
    estimator = TREES[kind].set_params(categorical_features=declared, random_state=0).fit(X[seen], y[seen])
    model, rows, engine = opened(estimator, X, y)
    assert (engine.info.name, engine.info.reason) == ("tree", "")
    assert_predicts_as_the_model(engine, model, rows)
    assert_exact_shapley(engine, model, rows)
