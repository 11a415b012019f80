import lightgbm
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import xgboost
from catboost import CatBoostRegressor
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

import reportgen
from reportgen.inputs.entry import take_inputs
from tests.inputs.samples import predictions, write_csv

rng = np.random.default_rng(0)
X = pd.DataFrame({"visits": rng.integers(0, 30, 900), "branch": 3 * rng.integers(1, 31, 900)})
y = (X.visits / 10 + X.branch % 7 + rng.normal(size=900)).rename("y")
KINDS = {"visits": "number", "branch": "category"}


def one_hot(*before, column="branch"):
    return make_column_transformer((make_pipeline(*before, OneHotEncoder()), [column]), remainder="passthrough")


def boosted(types):
    return xgboost.XGBRegressor(n_estimators=3, feature_types=types, enable_categorical=True)


MODELS = {
    "lightgbm": lambda rows: lightgbm.LGBMRegressor(n_estimators=3, verbose=-1).fit(rows, y, categorical_feature=[1]),
    "xgboost": lambda rows: boosted(["q", "c"]).fit(rows, y),
    "catboost": lambda rows: CatBoostRegressor(3, cat_features=[1], verbose=0, allow_writing_files=False).fit(rows, y),
    "histogram": lambda rows: HistGradientBoostingRegressor(max_iter=3, categorical_features=[1]).fit(rows, y),
    "imputer": lambda rows: make_pipeline(one_hot(SimpleImputer(), column=1), Ridge()).fit(rows, y),
    "neighbours": lambda rows: make_pipeline(KNNImputer(), one_hot(column=1), Ridge()).fit(rows, y),
    "unknown first": lambda rows: make_pipeline(FunctionTransformer(np.asarray), one_hot(column=1), Ridge()).fit(
        rows, y
    ),
    "to text": lambda rows: make_pipeline(
        one_hot(FunctionTransformer(lambda some: np.asarray(some).astype(str)), column=1), Ridge()
    ).fit(rows, y),
}


def check(model, expected, tmp_path, rows=X, kinds=KINDS):
    for inputs in (take_inputs(model, rows, y), take_inputs(model, write_csv(tmp_path, rows, y), "y")):
        assert inputs.kinds == kinds
        assert_allclose(predictions(inputs), expected, rtol=1e-4)


@pytest.mark.parametrize("rows", [X, X.to_numpy()], ids=["frame", "array"])
@pytest.mark.parametrize("name", MODELS)
def test_encoded_integers_are_categories_and_predict_as_fitted(name, rows, tmp_path):
    model = MODELS[name](rows)
    check(model, model.predict(rows), tmp_path)


@pytest.mark.parametrize("suffix", ["json", "ubj"])
def test_a_saved_xgboost_model_takes_its_codes_as_they_are(suffix, tmp_path):
    model = boosted(["int", "c"]).fit(X, y)
    model.save_model(tmp_path / f"model.{suffix}")
    check(tmp_path / f"model.{suffix}", model.predict(X), tmp_path)


@pytest.mark.parametrize("declared", [["branch"], ["branch", "home"]])
def test_lightgbm_tells_codes_from_a_column_of_the_category_type(declared, tmp_path):
    rows = X.assign(home=pd.Categorical(np.where(y > 4, "own", "rent")))
    model = lightgbm.LGBMRegressor(n_estimators=3, verbose=-1).fit(rows, y, categorical_feature=declared)
    check(model, model.predict(rows), tmp_path, rows, KINDS | {"home": "category"})


@pytest.mark.parametrize(
    "terms", ["visits + C(branch)", "C(visits > 3) + C(Q('branch'), Sum)", "bs(visits, df=3) + visits:C(branch)"]
)
def test_a_formulas_factors_are_categories(terms, tmp_path):
    model = sm.OLS.from_formula(f"y ~ {terms}", X.assign(y=y)).fit()
    check(model, model.predict(X), tmp_path)


def test_integers_that_an_onnx_graph_encodes_are_categories(tmp_path):
    from skl2onnx import to_onnx

    rows = X.astype({"visits": "float32"})
    model = make_pipeline(one_hot(), Ridge()).fit(rows, y)
    (tmp_path / "model.onnx").write_bytes(to_onnx(model, rows.head(1)).SerializeToString())
    check(tmp_path / "model.onnx", model.predict(rows), tmp_path)


def test_a_number_that_an_unknown_step_cuts_into_codes_stays_a_number(tmp_path):
    model = make_pipeline(one_hot(FunctionTransformer(lambda some: np.asarray(some) // 10)), Ridge()).fit(X, y)
    check(model, model.predict(X), tmp_path, kinds=dict.fromkeys(X, "number"))


def test_a_vector_of_groups_does_not_take_the_kind_of_a_feature_of_its_name():
    rows = pd.DataFrame({"group": rng.normal(size=len(y))})
    inputs = take_inputs(Ridge().fit(rows, y), rows, y, groups=np.where(y > 4, "north", "south"))
    assert (inputs.kinds, inputs.group_kinds) == ({"group": "number"}, {"group": "category"})


def test_no_analysis_gives_a_booster_a_code_or_type_that_it_was_not_fitted_on():
    seen = []

    class Watched(lightgbm.LGBMRegressor):
        def predict(self, rows, **options):
            seen.append(rows.branch.dropna().unique())
            return super().predict(rows, **options)

    report = reportgen.run(Watched(n_estimators=3, verbose=-1).fit(X, y, categorical_feature=[1]), X, y)
    assert not report.errored
    assert all(isinstance(codes, np.ndarray) for codes in seen)
    assert set(np.concatenate(seen)) <= set(X.branch)
