"""Steps of unknown structure keep the exact engines, unless they mix features."""

import category_encoders as ce
import numpy as np
import pandas as pd
import pytest
from feature_engine import encoding, imputation, outliers
from flaml import AutoML
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from skrub import ApplyToCols, StringEncoder, TableVectorizer, ToCategorical

import reportgen
from reportgen.engine import Change, choose_engine
from reportgen.engine.pipeline import split_model
from reportgen.engine.sources.probing import MIXED, trace_columns
from tests.engine.support import (
    assert_exact_shapley,
    assert_predicts_as_the_model,
    assert_sampled_shapley,
    opened,
    outcome,
    table,
)

pytestmark = pytest.mark.filterwarnings("ignore")


def trees():
    return HistGradientBoostingRegressor(max_iter=8, min_samples_leaf=3)


def after(function, *steps):
    return make_pipeline(FunctionTransformer(function), *steps)


def tidied(X):
    return X.assign(square=X["n0"] ** 2, s1=X["s1"].str.upper(), n2=X["n2"].fillna(0).clip(-1, 1))


ONE_HOT = make_column_transformer((OneHotEncoder(sparse_output=False), ["s1"]), remainder="passthrough")
PER_COLUMN = {
    "a function": [FunctionTransformer(tidied), ONE_HOT],
    "a branch": [
        make_column_transformer(
            (FunctionTransformer(lambda X: X.fillna(0)), ["n2", "n0"]), (ce.BinaryEncoder(), ["s1"])
        )
    ],
    "records": [
        FunctionTransformer(lambda X: X.fillna({"n2": 0, "s1": "?"}).to_dict("records")),
        DictVectorizer(sparse=False),
    ],
    "category_encoders": [ce.TargetEncoder(), FunctionTransformer(lambda X: X.fillna(0))],
    "feature-engine": [
        imputation.AddMissingIndicator(),
        imputation.MeanMedianImputer(),
        imputation.CategoricalImputer(),
        outliers.Winsorizer(variables=["n0"], fold=1),
        encoding.OneHotEncoder(),
    ],
    "skrub": [
        TableVectorizer(cardinality_threshold=3, high_cardinality=StringEncoder(2)),
        FunctionTransformer(lambda X: X.fillna(0).astype(float)),
    ],
}


@pytest.mark.parametrize("name", PER_COLUMN)
@pytest.mark.parametrize("final", [trees, Ridge])
def test_any_per_column_step_is_explained_exactly(name, final):
    X = table(kinds="nsn", missing=True)
    y = outcome(X, "regression")
    model, rows, engine = opened(make_pipeline(*PER_COLUMN[name], final()).fit(X, y), X, y)
    assert (engine.info.name, engine.info.reason, engine.exact) == ("tree" if final is trees else "linear", "", True)
    assert_predicts_as_the_model(engine, model, rows)
    assert_exact_shapley(engine, model, rows)


RARE = {
    "one row": lambda X: X["n1"].mask(X["n0"] == 0.123456, 9),
    "a missing value": lambda X: X["n1"].fillna(X["n0"]),
    "two extremes that no row has together": lambda X: X["n1"].mask((X["n0"] > 50) & (X["n1"] > 50), 0),
}


@pytest.mark.parametrize("name", RARE)
def test_a_step_that_mixes_features_on_few_rows_is_caught(name):
    X = table(rows=6000, kinds="nnnn")
    y = outcome(X, "regression")
    X.loc[4321, "n0"], X.loc[77, "n1"], X.loc[5, "n0"], X.loc[6, "n1"] = 0.123456, np.nan, 60, 60
    estimator = after(lambda X: X.assign(n1=RARE[name](X).fillna(0)), Ridge()).fit(X, y)
    model, rows, engine = opened(estimator, X, y)
    trace = trace_columns(split_model(model, rows.head()), rows)
    assert (trace.sources.tolist(), trace.mixed_features) == ([0, MIXED, 2, 3], (0, 1))
    assert (engine.exact, engine.info.reason, engine.info.detail) == (False, "mixed_columns", "FunctionTransformer")
    assert_predicts_as_the_model(engine, model, rows.loc[[4321, 77, 5, 6, 0]])


def test_mixing_on_a_training_row_alone_is_caught():
    X = table(kinds="nnn")
    train = X.assign(n1=X["n1"].mask(X.index == 9))
    y = outcome(X, "regression")
    estimator = after(lambda X: X.assign(n1=X["n1"].fillna(X["n0"])), Ridge()).fit(train, y)
    assert reportgen.run(estimator, X, y, train=(train, y), suite={"shap": {}}).engine.reason == "mixed_columns"


@pytest.mark.parametrize("value", [np.nan, 1e6])
def test_values_that_the_probe_never_met_get_the_models_own_answer(value):
    X = table(kinds="nnn")
    y = outcome(X, "regression")
    estimator = after(lambda X: X.assign(n1=X["n1"].where(X["n1"] < 1000, X["n0"])), Ridge()).fit(X, y)
    model, rows, engine = opened(estimator, X, y)
    assert engine.exact
    (answers,) = engine.vary(rows, [Change(pd.DataFrame({"n1": [value]}))])
    np.testing.assert_allclose(answers[:, 0], model.predict(rows.assign(n1=value)))


def test_a_column_that_the_probe_never_moved_is_followed_when_it_does():
    X = table(kinds="nsn")
    y = outcome(X, "regression")
    model, rows, _ = opened(make_pipeline(ce.OneHotEncoder(), Ridge()).fit(X, y), X, y)
    common = rows[rows["s1"] != "d"]
    engine = choose_engine(model, common)
    assert_exact_shapley(engine, model, common)
    rare = common.assign(s1=common["s1"].replace("a", "d"))
    assert_predicts_as_the_model(engine, model, rare)
    assert_sampled_shapley(engine, model, rare)


@pytest.mark.parametrize("final", [trees, Ridge])
def test_a_few_ratios_keep_the_fast_engine_and_sample_shap(final):
    X = table(kinds="nnnnnii")
    y = outcome(X, "regression") + 3 * X["n0"] / (1 + X["n1"] ** 2)
    estimator = after(lambda X: X.assign(a=X["n0"] / (1 + X["n1"] ** 2), b=X["n1"] * X["i5"]), final()).fit(X, y)
    model, rows, engine = opened(estimator, X, y)
    assert engine.info.name != "general" and not engine.exact
    assert_predicts_as_the_model(engine, model, rows)
    assert_sampled_shapley(engine, model, rows)


def test_only_a_mixed_feature_sends_tries_through_the_steps():
    X, counts = table(kinds="nnnn"), []
    y = outcome(X, "regression")

    def with_product(X):
        counts.append(len(X))
        return X.assign(product=X["n0"] * X["n1"])

    _, rows, engine = opened(after(with_product, trees()).fit(X, y), X, y)
    counts.clear()
    list(engine.vary(rows, [Change(rows[["n2"]].head(50)), Change(rows[["n3"]].head(50))]))
    assert sum(counts) == len(rows) + 50


@pytest.mark.parametrize(("learner", "kind"), [("lgbm", "binary"), ("rf", "regression")])
def test_the_estimator_inside_flaml_is_explained_exactly(learner, kind):
    X = table(kinds="nsn", missing=True)
    y = outcome(X, kind)
    search = AutoML()
    search.fit(X, y, task=kind, estimator_list=[learner], max_iter=1, n_jobs=1, verbose=0, mlflow_logging=False)
    model, rows, engine = opened(search, X, y)
    assert (engine.info.name, engine.exact) == ("tree", True)
    assert_exact_shapley(engine, model, rows)


CODES = {
    "category_encoders": [ce.TargetEncoder(cols=["code"])],
    "feature-engine": [encoding.MeanEncoder(variables=["code"], ignore_format=True)],
    "after an imputer": [imputation.MeanMedianImputer(variables=["n0"]), ce.CountEncoder(cols=["code"])],
    "skrub": [TableVectorizer(specific_transformers=[(OneHotEncoder(sparse_output=False), ["code"])])],
    "skrub on chosen columns": [ApplyToCols(ToCategorical(accept_int=True), cols=["code"]), TableVectorizer()],
}


@pytest.mark.parametrize("name", CODES)
def test_integers_that_an_encoder_takes_for_categories_are_known_as_codes(name):
    X = table(kinds="nn").assign(code=np.arange(240) % 40, count=np.arange(240) % 30)
    y = outcome(X, "regression")
    report = reportgen.run(make_pipeline(*CODES[name], Ridge()).fit(X, y), X, y, suite={"data": {}})
    kinds = report.table("data.features").set_index("feature")["kind"]
    assert kinds[["code", "count"]].tolist() == ["category", "number"]


def test_values_that_the_data_hold_are_encoded_only_once():
    X, calls = table(kinds="nsn", missing=True), []
    y = outcome(X, "regression")
    estimator = after(lambda X: calls.append(len(X)) or tidied(X), ONE_HOT, Ridge()).fit(X, y)
    model, rows, engine = opened(estimator, X, y)
    calls.clear()
    predictions = engine.predict(rows[::-1])
    assert not calls
    np.testing.assert_allclose(predictions, model.predict(rows[::-1]))
