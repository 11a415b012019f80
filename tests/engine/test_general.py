import threading

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from imblearn.over_sampling import RandomOverSampler
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from sklearn import preprocessing as pre
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, TunedThresholdClassifierCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from reportgen.engine import Change, cells, choose_engine, general, sampling
from reportgen.engine.pipeline import split_model
from reportgen.models.calling import is_sparse
from reportgen.models.model import Model
from reportgen.results.subject import ModelInfo
from reportgen.results.task import Task
from reportgen.runtime import progress, threads
from tests.engine.support import (
    assert_exact_shapley,
    assert_predicts_as_the_model,
    brute_shapley,
    encoded,
    opened,
    outcome,
    table,
)

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning", "ignore::UserWarning")

NUMBERS, TEXT = ["n0", "i2"], ["s1", "s3"]


def network():
    return MLPClassifier((5,), max_iter=5, random_state=0)


def beside(numbers, text, **options):
    return make_column_transformer((text, TEXT), (make_pipeline(SimpleImputer(), numbers), NUMBERS), **options)


def function_engine(function, rows):
    task = Task(kind="regression", target="y", unit="target")
    model = Model(function, task, None, lambda some: np.asarray(function(some), float), ModelInfo(name="function"))
    return model, choose_engine(model, rows)


ENCODERS = {
    "first level dropped": lambda: beside(pre.RobustScaler(), pre.OneHotEncoder(drop="first")),
    "infrequent levels": lambda: beside(pre.PowerTransformer(), pre.OneHotEncoder(min_frequency=45, drop="first")),
    "sparse": lambda: beside(pre.KBinsDiscretizer(4, strategy="uniform"), pre.OneHotEncoder(), sparse_threshold=1),
    "splines": lambda: beside(pre.SplineTransformer(), pre.TargetEncoder()),
    "pandas output": lambda: beside(pre.MinMaxScaler(), pre.OneHotEncoder(sparse_output=False)).set_output(
        transform="pandas"
    ),
    "selection": lambda: make_pipeline(beside("passthrough", pre.OneHotEncoder()), SelectKBest(k=6)),
    "nested with a remainder": lambda: make_pipeline(
        make_column_transformer((SimpleImputer(add_indicator=True), NUMBERS), remainder="passthrough"),
        make_column_transformer((pre.OneHotEncoder(), [4, 3]), remainder=pre.StandardScaler()),
    ),
    "union": lambda: make_column_transformer(
        (make_union(SimpleImputer(), MissingIndicator()), NUMBERS), (pre.OneHotEncoder(), TEXT)
    ),
    "any function of one column": lambda: make_column_transformer(
        (make_pipeline(SimpleImputer(), pre.PolynomialFeatures(3)), ["i2"]),
        (pre.FunctionTransformer(lambda some: some**2), ["n0"]),
        (pre.OneHotEncoder(), TEXT),
    ),
}


@pytest.mark.parametrize("name", ENCODERS)
def test_each_encoded_column_moves_with_its_own_feature_alone(name):
    X = table(kinds="nsis", missing=True)
    y = outcome(X, "multiclass")
    model, rows, engine = opened(make_pipeline(ENCODERS[name](), network()).fit(X, y), X, y)
    parts = split_model(model, rows)
    assert not parts.rest

    def dense(some):
        found = parts.encode(some)
        return found.toarray() if is_sparse(found) else np.asarray(found, float)

    for place, feature in enumerate(rows):
        moved = (dense(rows.assign(**{feature: rows[feature].to_numpy()[::-1]})) != dense(rows)).any(axis=0)
        assert set(parts.sources[moved]) <= {place}
    assert_predicts_as_the_model(engine, model, rows)
    assert_exact_shapley(engine, model, rows)


WRAPPERS = {
    "search": lambda inner, X, y: GridSearchCV(inner, {"mlpclassifier__alpha": [0.1, 1]}, cv=2),
    "frozen": lambda inner, X, y: FrozenEstimator(inner.fit(X, y)),
    "fixed threshold": lambda inner, X, y: FixedThresholdClassifier(inner, threshold=0.3),
    "tuned threshold": lambda inner, X, y: TunedThresholdClassifierCV(inner, cv=2),
    "sampler": lambda inner, X, y: make_sampling_pipeline(inner[0], RandomOverSampler(random_state=0), inner[1]),
    "mixing step": lambda inner, X, y: make_pipeline(inner[0], PCA(3), inner[1]),
}


@pytest.mark.parametrize("name", WRAPPERS)
def test_the_encoder_sees_each_row_once_however_many_are_made_from_it(name, monkeypatch):
    X = table(kinds="nsis", missing=True)
    y = outcome(X, "binary")
    model, rows, engine = opened(WRAPPERS[name](encoded(X, network()), X, y).fit(X, y), X, y)
    assert_predicts_as_the_model(engine, model, rows)
    seen, transform = [], pre.OneHotEncoder.transform
    monkeypatch.setattr(pre.OneHotEncoder, "transform", lambda self, X: seen.append(len(X)) or transform(self, X))
    list(engine.vary(rows, [Change(rows[[feature]]) for feature in rows]))
    assert seen == [len(rows)]


def test_a_text_column_is_one_wide_sparse_block():
    X = table(kinds="nn")
    X["note"] = [f"word{row % 50} word{row % 7} common" for row in range(len(X))]
    y = outcome(X, "binary")
    encoder = make_column_transformer((TfidfVectorizer(), "note"), remainder="passthrough")
    model, rows, engine = opened(make_pipeline(encoder, network()).fit(X, y), X, y)
    assert split_model(model, rows).sources.tolist() == [2] * 51 + [0, 1]
    assert_predicts_as_the_model(engine, model, rows)


def test_an_encoder_that_secretly_mixes_columns_is_found_out():
    X = table(kinds="nnn")
    y = outcome(X, "binary")
    estimator = make_pipeline(pre.StandardScaler(), network()).fit(X, y)
    estimator[0].transform = lambda some: np.cumsum(np.asarray(some), axis=1)
    model, rows, engine = opened(estimator, X, y)
    assert_predicts_as_the_model(engine, model, rows)


@pytest.mark.parametrize("form", ["array", "numbered", "spare"])
def test_a_model_gets_its_columns_as_it_was_fitted_on_them(form):
    X = table(kinds="nnn")
    y = outcome(X, "binary")
    X = {"array": X.to_numpy(), "numbered": X.set_axis([5, 6, 7], axis=1), "spare": X}[form]
    encoder = make_column_transformer((pre.StandardScaler(), [2, 1]))
    model, rows, engine = opened(make_pipeline(encoder, network()).fit(X, y), X, y)
    assert [rows.shape[1] - source for source in split_model(model, rows).sources] == [1, 2]
    assert_predicts_as_the_model(engine, model, rows)


def test_a_function_gets_every_column_in_its_own_type():
    rows = pd.DataFrame(
        {
            "text": pd.Series(["a", None, "b"] * 30, dtype="string"),
            "object": pd.Series(["a", "c", None] * 30, dtype=object),
            "level": pd.Categorical(["x", "y", None] * 30, categories=["y", "x"]),
            "flag": [True, False] * 45,
            "count": pd.array([1, None, 3, 4, 5] * 18, dtype="Int64"),
            "day": pd.date_range("2020-01-01", periods=90, tz="UTC"),
        },
        index=np.arange(90)[::-1] // 2,
    )

    def function(some):
        assert some.dtypes.equals(rows.dtypes)
        known = some[["text", "object"]].notna().sum(axis=1) + some["level"].cat.codes
        return known * some["count"].fillna(9) + some["flag"] * some["day"].dt.day

    model, engine = function_engine(function, rows)
    assert (engine.info.reason, engine.info.detail) == ("unknown_model", "function")
    assert_predicts_as_the_model(engine, model, rows)


def test_picks_outside_the_table_are_refused():
    rows = table(kinds="nn")
    _, engine = function_engine(lambda some: some["n0"], rows)
    with pytest.raises(IndexError):
        engine.predict(rows, np.array([[0, len(rows)]]))
    with pytest.raises(IndexError):
        list(engine.vary(rows.head(1), [Change(rows[["n0"]].head(2), np.array([[2]]))]))


def test_changes_are_drawn_a_few_at_a_time(monkeypatch):
    rows = table(kinds="nn")
    _, engine = function_engine(lambda some: some["n0"], rows)
    monkeypatch.setattr(cells, "_CELLS_AT_ONCE", 30)
    changes = iter([Change(rows[["n0"]].head(5))] * 10)
    next(engine.vary(rows, changes))
    assert len(list(changes)) == 7


def tangled(some):
    x = some.to_numpy()
    return np.tanh(x[:, 0] * x[:, 1] + x[:, 2]) * x[:, 3] + np.maximum(x[:, 4] * x[:, 5], x[:, 6]) + x[:, 7]


@settings(max_examples=10, derandomize=True, deadline=None, database=None)
@given(seed=st.integers(0, 999), background=st.sampled_from([1, 3, 40]))
def test_sampled_values_add_up_and_lie_near_brute_force(seed, background):
    rows = table(seed, kinds="nnnniiin")
    model, engine = function_engine(tangled, rows)
    rng = np.random.default_rng(seed)
    game = rows.head(5), rows.tail(background), rng.random(background) + 0.1
    found = engine.shapley(*game, rng=rng)
    np.testing.assert_allclose(found.baseline + found.values.sum(axis=1), model.predict(game[0]), atol=1e-12)
    missed = np.linalg.norm(found.values - brute_shapley(model.predict, *game), axis=1)
    assert (missed <= 4 * np.linalg.norm(found.error, axis=1) + 1e-12).all()


@pytest.mark.parametrize("tolerance", [0.05, 0.015])
def test_standard_errors_match_the_true_errors_and_the_tolerance(tolerance):
    rows = table(kinds="nnnnnnnn")
    model, engine = function_engine(tangled, rows)
    game = rows.head(40), rows.tail(50), np.ones(50)
    found = engine.shapley(*game, rng=np.random.default_rng(0), tolerance=tolerance)
    missed = np.abs(found.values - brute_shapley(model.predict, *game))
    assert (missed <= 1.96 * found.error + 1e-12).mean() > 0.9
    assert np.linalg.norm(missed) > 0.5 * np.linalg.norm(found.error)
    assert np.linalg.norm(found.error) <= tolerance * np.linalg.norm(found.values)


def test_integer_weights_give_what_repeated_rows_give():
    rows = table(kinds="nnin")
    _, engine = function_engine(lambda some: some.prod(axis=1), rows)
    weight, rng = np.array([100, 1, 0, 3]), np.random.default_rng(0)
    weighted = engine.shapley(rows.head(3), rows.tail(4), weight, rng=rng)
    repeated = engine.shapley(rows.head(3), rows.tail(4).iloc[np.repeat(range(4), weight)], np.ones(104), rng=rng)
    np.testing.assert_allclose(weighted.values, repeated.values)
    np.testing.assert_allclose(weighted.baseline, repeated.baseline)


def test_batch_size_changes_no_value_and_progress_adds_up_to_one(monkeypatch):
    rows = table(kinds="nnnniiin")
    _, engine = function_engine(tangled, rows)
    game = rows.head(6), rows.tail(30), np.ones(30)
    whole = engine.shapley(*game, rng=np.random.default_rng(0))
    monkeypatch.setattr(general, "_MOST_ROWS", 97)
    monkeypatch.setattr(sampling, "_CELLS_AT_ONCE", 2000)
    shares = []
    with progress.listening(shares.append):
        pieces = engine.shapley(*game, rng=np.random.default_rng(0))
    np.testing.assert_array_equal(whole.values, pieces.values)
    assert len(shares) == 6
    assert sum(shares) == pytest.approx(1)


def test_a_value_that_is_tried_again_is_not_asked_again_and_kinds_of_missing_stay_apart():
    asked = []

    def model(rows):
        asked.append(len(rows))
        return rows["n0"] + [{"a": 1, "None": 10, "nan": 100}[str(cell)] for cell in rows["word"]]

    rows = table(rows=30, kinds="n").assign(word=pd.Series(["a", None, np.nan] * 10, dtype=object))
    _, _, engine = opened(model, rows, rows["n0"].to_numpy())
    picks = np.random.default_rng(0).integers(30, size=(30, 8))
    (answers,) = engine.vary(rows, [Change(rows[["word"]], picks)])
    assert asked[-1] == 30 * 3
    np.testing.assert_allclose(answers[:, :, 0], rows[["n0"]].to_numpy() + 10.0 ** (picks % 3))


@pytest.mark.parametrize("is_encoded", [False, True])
def test_a_support_vector_machine_in_threads_gives_its_own_answers(monkeypatch, is_encoded):
    X = table(rows=1500, kinds="nnn").fillna(0)
    y = outcome(X, "regression")
    estimator = make_pipeline(StandardScaler(), SVR()) if is_encoded else SVR()
    _, rows, engine = opened(estimator.fit(X, y), X, y)
    callers = set()
    predict = SVR._dense_predict
    monkeypatch.setattr(SVR, "_dense_predict", lambda *given: callers.add(threading.get_ident()) or predict(*given))
    monkeypatch.setattr(threads, "worker_count", lambda: 3)
    (varied,) = engine.vary(rows, [Change(rows[["n1"]].head(4))])
    assert callers and threading.get_ident() not in callers
    for place, value in enumerate(rows["n1"].head(4)):
        np.testing.assert_allclose(varied[:, place, 0], estimator.predict(rows.assign(n1=value)), rtol=1e-12)
