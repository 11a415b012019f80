"""Models that come in parts, or that take rows in a form of their own."""

import sys

import joblib
import numpy as np
import onnx
import pandas as pd
import polars as pl
import pytest
import xgboost
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingRegressor, StackingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import reportgen
from reportgen import InputError
from reportgen.engine import choose_engine
from reportgen.inputs.entry import take_inputs
from reportgen.models.optional import need
from reportgen.models.spec import ModelSpec
from tests.commands import exit_code

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(3, 5, size=(200, 2)), columns=["a", "b"])
y = pd.Series(np.where(X["a"] + rng.normal(size=200) > 1, "good", "bad"), name="y")
SCALER = StandardScaler().fit(X)
MODEL = LogisticRegression().fit(SCALER.transform(X), y)
TRUTH = MODEL.predict_proba(SCALER.transform(X))[:, 1]
SOURCE = "def build(rows):\n    return rows.assign(square=rows['a'] ** 2)[['square', 'b', 'a']]\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.assign(y=y).to_csv("test.csv", index=False)


def predicted(model, rows="test.csv", target="y", **settings):
    inputs = take_inputs(model, rows, target, model_spec=ModelSpec(**settings))
    return inputs.model.predict(inputs.test.X)[:, 0]


def test_a_bundle_gives_its_model_and_its_scaler():
    joblib.dump({"classifier": MODEL, "scaler": SCALER, "version": 3}, "m.joblib")
    assert predicted("m.joblib", key="classifier", prepare="scaler") == pytest.approx(TRUTH)
    with pytest.raises(InputError, match=r"model\.key.*'classifier'"):
        predicted("m.joblib")
    with pytest.raises(InputError, match=r"model\.prepare to 'scaler'"):
        predicted("m.joblib", key="classifier")
    assert predicted("m.joblib", SCALER.transform(X), y, key="classifier", prepare=False) == pytest.approx(TRUTH)


def test_a_bundles_list_of_features_orders_the_columns():
    model = LogisticRegression().fit(X[["b", "a"]].to_numpy(), y)
    found = predicted({"model": model, "feature_names": ["b", "a"]}, key="model")
    assert found == pytest.approx(model.predict_proba(X[["b", "a"]].to_numpy())[:, 1])


def test_a_transformer_kept_outside_keeps_the_exact_engine():
    joblib.dump(SCALER, "scaler.joblib")
    assert predicted(MODEL, prepare="scaler.joblib") == pytest.approx(TRUTH)
    inputs = take_inputs(MODEL, X, y, prepare=SCALER)
    assert inputs.model.info.prepare == "StandardScaler"
    assert choose_engine(inputs.model, inputs.test.X).info.name == "linear"


def test_a_function_in_the_working_folder_prepares_rows_for_a_booster(tmp_path):
    (tmp_path / "building.py").write_text(SOURCE)
    built = X.assign(square=X["a"] ** 2)
    booster = xgboost.train({"objective": "binary:logistic"}, xgboost.DMatrix(built, y == "good"), 3)
    (tmp_path / "models").mkdir()
    booster.save_model("models/m.json")
    text = "model: {path: m.json, prepare: 'building:build'}\nbaseline: m.json\nsuite: [performance, shap, weights]\n"
    (tmp_path / "models/report.yaml").write_text(text + "data: {test: ../test.csv, target: y}")
    assert exit_code("run", "models/report.yaml", "--out", "out", "--format", "markdown") == 0
    report = reportgen.load("out")
    assert list(report.features) == ["a", "b"] and report.model.prepare_sha256
    assert report.results["baseline"].facts["flipped"] == 0
    assert predicted("models/m.json", prepare="building:build") == pytest.approx(
        booster.predict(xgboost.DMatrix(built))
    )


def test_a_baseline_that_may_need_preparing_is_not_guessed_at():
    with pytest.raises(InputError, match="nothing tells how"):
        take_inputs(MODEL, X, y, prepare=SCALER, baseline=MODEL)


def test_a_pickle_finds_its_module_in_the_working_folder(tmp_path, monkeypatch):
    (tmp_path / "cleaning.py").write_text(SOURCE)
    (tmp_path / "models").mkdir()
    with monkeypatch.context() as patch:
        patch.syspath_prepend(tmp_path)
        model = make_pipeline(FunctionTransformer(need("cleaning").build), LogisticRegression()).fit(X, y)
        joblib.dump(model, "models/m.joblib")
    del sys.modules["cleaning"]
    monkeypatch.setattr(sys, "path", [one for one in sys.path if one not in ("", ".")])
    assert predicted("models/m.joblib") == pytest.approx(model.predict_proba(X)[:, 1])


def add_product(rows):
    return rows.with_columns(product=pl.col("a") * pl.col("b"))


def test_a_polars_pipeline_is_given_polars():
    rows = pl.from_pandas(X)
    model = make_pipeline(FunctionTransformer(add_product), StandardScaler(), LogisticRegression()).fit(rows, y)
    assert predicted(model) == pytest.approx(model.predict_proba(rows)[:, 1])
    assert not reportgen.run(model, rows, y, suite=["permutation_importance", "shap", "weights"]).errored


def test_a_polars_null_stays_the_category_that_it_was():
    rows = pl.DataFrame({"kind": ["u", None, "v", None] * 50})
    amounts = rows["kind"].is_null().to_numpy() * 5 + X["a"].to_numpy()
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LinearRegression()).fit(rows, amounts)
    assert predicted(model, rows, amounts) == pytest.approx(model.predict(rows))


DATED = X.assign(day=pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 900, 200), unit="D"))
AMOUNTS = (X["a"] + 3 * DATED["day"].dt.month).rename("y")


def own_dates():
    return lambda rows: rows["a"] + rows["day"].dt.month


def with_skrub():
    vectorizer = need("skrub").TableVectorizer()
    return make_pipeline(vectorizer, HistGradientBoostingRegressor(max_iter=3)).fit(DATED, AMOUNTS)


def with_flaml():
    model = need("flaml").AutoML()
    model.fit(DATED, AMOUNTS, task="regression", max_iter=1, estimator_list=["lgbm"], verbose=0, n_jobs=1)
    return model


@pytest.mark.parametrize("fit", [own_dates, with_skrub, with_flaml])
def test_dates_in_a_text_file_reach_the_model_as_dates(fit):
    model = fit()
    for spelling in "%Y-%m-%d", "%d/%m/%Y":
        DATED.assign(y=AMOUNTS).to_csv("test.csv", index=False, date_format=spelling)
        assert predicted(model) == pytest.approx(np.asarray(getattr(model, "predict", model)(DATED)))


def test_a_model_that_reads_dates_as_text_is_given_text():
    DATED.assign(y=AMOUNTS).to_csv("test.csv", index=False, date_format="%d/%m/%Y")
    found = predicted(lambda rows: rows["day"].astype(str).str[:2].astype(float) + 0.5)
    assert found == pytest.approx(DATED["day"].dt.day + 0.5)


@pytest.mark.parametrize("values", [[10, 20, 30], [1, 2, 3], [0, 1, 2]])
def test_a_boosters_integer_categories_are_not_recoded(values):
    rows = pd.DataFrame({"count": rng.integers(0, 9, 200), "branch": rng.choice(values, 200)})
    amounts = (rows["count"] + 9 * (rows["branch"] - values[1]).abs() + rows["branch"] / 2).rename("y")
    matrix = xgboost.DMatrix(rows, amounts, feature_types=["int", "c"], enable_categorical=True)
    booster = xgboost.train({}, matrix, 5)
    joblib.dump(booster, "m.pkl")
    rows.assign(y=amounts).to_csv("test.csv", index=False)
    for model, table in (booster, rows.assign(y=amounts)), ("m.pkl", "test.csv"):
        inputs = take_inputs(model, table, "y", train=table)
        assert inputs.model.predict(inputs.test.X)[:, 0] == pytest.approx(booster.predict(matrix))
        assert inputs.kinds["branch"] == "category"


def test_a_pickle_that_did_lose_its_integer_levels_is_still_recoded():
    rows = pd.DataFrame({"branch": rng.choice([10, 20, 30], 200)})
    matrix = xgboost.DMatrix(rows // 10 - 1, rows["branch"] % 20, feature_types=["c"], enable_categorical=True)
    booster = xgboost.train({}, matrix, 5)
    rows.assign(y=booster.predict(matrix)).to_csv("test.csv", index=False)
    inputs = take_inputs(booster, "test.csv", "y", train="test.csv", model_spec=ModelSpec(task="regression"))
    assert inputs.model.predict(inputs.test.X)[:, 0] == pytest.approx(booster.predict(matrix))


def as_onnx(model, **options):
    return need("skl2onnx").to_onnx(model, X.to_numpy("float32")[:1], **options)


@pytest.mark.parametrize("options", [{}, {"zipmap": False}, {"zipmap": False, "output_class_labels": True}])
@pytest.mark.parametrize(
    "model", [StackingClassifier([("one", LogisticRegression())], cv=2), CalibratedClassifierCV(LogisticRegression())]
)
def test_onnx_labels_are_those_of_the_graphs_output(model, options):
    onnx.save(as_onnx(model.fit(X.to_numpy(), y), options={id(model): options}), "m.onnx")
    assert take_inputs("m.onnx", X, y).task.classes == ("bad", "good")
    assert predicted("m.onnx") == pytest.approx(model.predict_proba(X.to_numpy())[:, 1], abs=1e-4)


def test_onnx_weights_in_another_file_are_read_and_hashed(tmp_path):
    from sklearn.neural_network import MLPRegressor

    model = MLPRegressor(hidden_layer_sizes=[8], solver="lbfgs", tol=1, random_state=0).fit(X.to_numpy(), X["a"])
    graph = as_onnx(model)
    for tensor in graph.graph.initializer:
        tensor.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(tensor), tensor.name))
    (tmp_path / "saved").mkdir()
    onnx.save(graph, "saved/m.onnx", save_as_external_data=True, location="m.data", size_threshold=50)
    (tmp_path / "saved/MLmodel").write_text("flavors: {onnx: {data: m.onnx}}")
    for path in "saved/m.onnx", "saved":
        assert predicted(path, X, X["a"].rename("y")) == pytest.approx(model.predict(X.to_numpy()), abs=1e-4)
    pinned = take_inputs("saved/m.onnx", X, X["a"].rename("y")).model.info.sha256
    (tmp_path / "saved/m.data").write_bytes(b"other weights")
    with pytest.raises(InputError, match="was not opened"):
        predicted("saved/m.onnx", sha256=pinned)
    (tmp_path / "saved/m.data").unlink()
    with pytest.raises(InputError, match=r"keeps its weights in m\.data"):
        predicted("saved/m.onnx")


def test_an_old_champion_is_compared_by_its_predictions(tmp_path, capsys):
    (tmp_path / "old.pkl").write_bytes(b"csklearn.linear_model.logistic\nLogisticRegression\n.")
    model = make_pipeline(SCALER, MODEL)
    with pytest.raises(InputError, match="--predictions COLUMN --out champion"):
        take_inputs(model, X, y, baseline="old.pkl")
    X.assign(y=y, p=TRUTH).to_csv("scored.csv", index=False)
    options = ["--data", "scored.csv", "--target", "y", "--predictions", "p"]
    assert exit_code("init", *options) == 0
    assert "is the majority" in capsys.readouterr().out and "is the majority" in (tmp_path / "report.yaml").read_text()
    assert exit_code("run", "report.yaml", "--out", "champion", "--format", "json") == 0
    gates = [{"metric": "roc_auc", "max_drop": 0.001}]
    assert reportgen.run(model, X, y, suite=["performance"], baseline="champion", gates=gates).status == "passed"


def test_init_is_silent_on_a_positive_class_that_was_chosen(tmp_path, capsys):
    joblib.dump({"model": MODEL, "scaler": SCALER}, "m.joblib")
    options = ["--model", "m.joblib", "--key", "model", "--prepare", "scaler", "--positive-class", "good"]
    assert exit_code("init", "--data", "test.csv", "--target", "y", *options) == 0
    assert "majority" not in capsys.readouterr().out
    assert '  key: "model"\n  prepare: "scaler"\n' in (tmp_path / "report.yaml").read_text()
