"""Which models get the longer checks that are meant for code of the user's own."""

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, scale
from skrub import TableVectorizer, ToCategorical

from reportgen.models.libraries import has_user_code
from tests.engine.support import table

BOOSTING = {"max_iter": 2}
MODELS = {
    "histogram boosting with categories": ([HistGradientBoostingRegressor(**BOOSTING)], False),
    "skrub's defaults": ([TableVectorizer(), Ridge()], False),
    "a logarithm": ([TableVectorizer(), FunctionTransformer(np.abs), FunctionTransformer(np.log1p), Ridge()], False),
    "scaling by the batch": ([TableVectorizer(), FunctionTransformer(scale), Ridge()], True),
    "a function inside skrub": ([TableVectorizer(numeric=FunctionTransformer(lambda X: X - X.mean())), Ridge()], True),
    "codes by the batch": (
        [TableVectorizer(low_cardinality=ToCategorical()), HistGradientBoostingRegressor(**BOOSTING)],
        True,
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_only_parts_that_may_look_across_rows_count_as_the_users_code(name):
    steps, expected = MODELS[name]
    X = table(rows=40, kinds="nc")
    assert has_user_code(make_pipeline(*steps).fit(X, X["n0"])) is expected
