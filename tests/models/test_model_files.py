import hashlib
import pickle
import subprocess
import sys

import catboost
import cloudpickle
import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
import skops.io
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

from reportgen.errors import InputError
from reportgen.inputs.entry import take_inputs
from tests.inputs.samples import (
    NUMBERS,
    TEXT,
    as_categories,
    fitted,
    loans,
    numeric_loans,
    pipeline,
    predictions,
    read,
    write_csv,
)

X, y = loans()
GOOD = (y == "good").astype(int)
SAVERS = {
    "m.joblib": joblib.dump,
    "m.joblib.gz": lambda model, path: joblib.dump(model, path, compress=3),
    "m.pkl": lambda model, path: path.write_bytes(pickle.dumps(model)),
    "m": lambda model, path: path.write_bytes(cloudpickle.dumps(model)),
    "m.skops": skops.io.dump,
}


@pytest.fixture
def csv(tmp_path):
    return write_csv(tmp_path, X, y)


def assert_survives_pickling(inputs):
    again = cloudpickle.loads(cloudpickle.dumps(inputs.model))
    assert_array_equal(again.predict(inputs.test.X).squeeze(), predictions(inputs))


@pytest.mark.parametrize("name", SAVERS)
def test_a_saved_pipeline_predicts_what_it_did_in_memory(name, tmp_path, csv):
    model = pipeline(RandomForestClassifier(5, random_state=0)).fit(X, y)
    SAVERS[name](model, tmp_path / name)
    inputs = read(tmp_path / name, csv)
    assert_array_equal(predictions(inputs), model.predict_proba(X)[:, 1])
    assert inputs.model.info.file == name
    assert inputs.model.info.sha256 == hashlib.sha256((tmp_path / name).read_bytes()).hexdigest()
    assert_survives_pickling(inputs)


@pytest.mark.parametrize("name", ["m.json", "m.ubj"])
def test_an_xgboost_file_keeps_its_categories_and_early_stop(name, tmp_path):
    rows = as_categories(X)
    model = xgboost.XGBClassifier(n_estimators=60, learning_rate=1, enable_categorical=True, early_stopping_rounds=5)
    model.fit(rows[:150], GOOD[:150], eval_set=[(rows[150:], GOOD[150:])], verbose=False).save_model(tmp_path / name)
    some = X.code != "01"
    inputs = read(tmp_path / name, write_csv(tmp_path, X[some], GOOD[some]))
    assert_array_equal(predictions(inputs), model.predict_proba(rows[some])[:, 1])
    assert isinstance(inputs.model.estimator, xgboost.Booster) and inputs.model.method is None
    assert_survives_pickling(inputs)


def test_a_softmax_booster_gives_probabilities():
    rows, labels = numeric_loans()[0], X.age // 30
    model = xgboost.XGBClassifier(n_estimators=3, objective="multi:softmax").fit(rows, labels)
    inputs = take_inputs(model.get_booster(), rows, labels)
    assert (inputs.task.classes, inputs.task.unit) == ((0, 1, 2), "probability")
    assert_allclose(predictions(inputs), model.predict_proba(rows), atol=1e-6)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_lightgbm_file_takes_text_labels_and_categories(ending, tmp_path, csv):
    model = lightgbm.LGBMClassifier(n_estimators=10, verbose=-1).fit(as_categories(X), y)
    (tmp_path / "m.txt").write_bytes(model.booster_.model_to_string().replace("\n", ending).encode())
    inputs = read(tmp_path / "m.txt", csv)
    assert inputs.task.classes == ("bad", "good")
    assert_array_equal(predictions(inputs), model.predict_proba(as_categories(X))[:, 1])
    assert_survives_pickling(inputs)


def test_a_booster_fitted_on_the_other_class_is_refused_until_the_order_is_given(tmp_path, csv):
    model = lightgbm.LGBMClassifier(n_estimators=10, verbose=-1).fit(as_categories(X), y == "bad")
    model.booster_.save_model(tmp_path / "m.txt")
    with pytest.raises(InputError, match=r"model\.classes.*seem to be for another"):
        read(tmp_path / "m.txt", csv)
    inputs = read(tmp_path / "m.txt", csv, classes=["good", "bad"])
    assert inputs.task.outputs == ("bad",)
    assert_array_equal(inputs.test.y, y == "bad")


@pytest.mark.parametrize("form", ["cbm", "json"])
def test_a_catboost_file_keeps_levels_that_look_like_numbers(form, tmp_path, csv):
    model = catboost.CatBoostClassifier(15, cat_features=TEXT, verbose=0, allow_writing_files=False, thread_count=1)
    model.fit(X, y).save_model(str(tmp_path / f"m.{form}"), format=form)
    assert_allclose(predictions(read(tmp_path / f"m.{form}", csv)), model.predict_proba(X)[:, 1], rtol=1e-12)


def test_a_catboost_poisson_file_predicts_counts(tmp_path):
    rows = numeric_loans()[0]
    model = catboost.CatBoostRegressor(5, loss_function="Poisson", verbose=0, allow_writing_files=False, thread_count=1)
    model.fit(rows, X.age // 20).save_model(str(tmp_path / "m.cbm"))
    assert_allclose(predictions(take_inputs(tmp_path / "m.cbm", rows, X.age // 20)), model.predict(rows))


def save_onnx(model, rows, folder, **options):
    from skl2onnx import to_onnx

    (folder / "m.onnx").write_bytes(to_onnx(model, rows[:1], **options).SerializeToString())
    return folder / "m.onnx"


@pytest.mark.parametrize("zipmap", [True, False])
def test_an_onnx_pipeline_reads_named_text_and_numbers(zipmap, tmp_path):
    rows = X.astype(dict.fromkeys(NUMBERS, "float32"))
    model = pipeline().fit(rows, y)
    path = save_onnx(model, rows.astype(dict.fromkeys(TEXT, object)), tmp_path, options={"zipmap": zipmap})
    inputs = read(path, write_csv(tmp_path, X[X.columns[::-1]], y))
    assert (inputs.task.classes, inputs.task.unit) == (("bad", "good"), "probability")
    assert_allclose(predictions(inputs), model.predict_proba(rows)[:, 1], atol=1e-5)
    assert_survives_pickling(inputs)


@pytest.mark.parametrize("final", [SVC(), RidgeClassifier()], ids=["kernel", "linear"])
def test_an_onnx_svc_gives_scores_with_the_right_sign(final, tmp_path):
    rows = numeric_loans()[0]
    model = make_pipeline(StandardScaler(), final).fit(rows.to_numpy(), y)
    inputs = read(save_onnx(model, rows.to_numpy("float32"), tmp_path), write_csv(tmp_path, rows, y))
    assert (inputs.task.unit, inputs.task.threshold) == ("score", 0)
    assert_allclose(predictions(inputs), model.decision_function(rows.to_numpy()), atol=1e-4)


def test_an_onnx_regression_takes_columns_in_order(tmp_path):
    rows = numeric_loans()[0].to_numpy("float32")
    model = LinearRegression().fit(rows, rows[:, 1] * 2)
    inputs = take_inputs(save_onnx(model, rows, tmp_path), rows, rows[:, 1] * 2)
    assert_allclose(predictions(inputs), model.predict(rows), rtol=1e-5)


@pytest.mark.parametrize("flavor", ["sklearn", "xgboost", "lightgbm"])
def test_an_mlflow_folder_yields_the_model_inside(flavor, tmp_path):
    import mlflow

    rows = as_categories(X)
    model = {
        "sklearn": pipeline(),
        "xgboost": xgboost.XGBClassifier(n_estimators=5, enable_categorical=True),
        "lightgbm": lightgbm.LGBMClassifier(n_estimators=5, verbose=-1),
    }[flavor].fit(rows, GOOD)
    options = {"serialization_format": "cloudpickle"} if flavor == "sklearn" else {}
    getattr(mlflow, flavor).save_model(model, tmp_path / "m", pip_requirements=[], **options)
    inputs = read(tmp_path / "m", write_csv(tmp_path, X, GOOD))
    assert type(inputs.model.estimator).__module__.startswith(flavor)
    assert_array_equal(predictions(inputs), model.predict_proba(rows)[:, 1])


def test_an_mlflow_python_model_is_given_the_columns_of_its_signature(tmp_path, csv):
    import mlflow.pyfunc

    class Rule(mlflow.pyfunc.PythonModel):
        def predict(self, context, model_input, params=None):
            return model_input.age / 100 * (model_input.code != "01")

    signature = mlflow.models.infer_signature(X[["code", "age"]].astype({"age": float}))
    mlflow.pyfunc.save_model(tmp_path / "m", python_model=Rule(), signature=signature, pip_requirements=[])
    inputs = read(tmp_path / "m", csv)
    assert inputs.test.features == ["code", "age"]
    assert_array_equal(predictions(inputs), X.age / 100 * (X.code != "01"))


def test_a_function_is_found_beside_the_config_even_under_a_taken_name(tmp_path, csv):
    (tmp_path / "json.py").write_text("def risk(rows):\n    return rows.age / 100\n")
    inputs = read(tmp_path / "json:risk", csv)
    assert_array_equal(predictions(inputs), X.age / 100)
    assert (inputs.model.info.name, inputs.model.info.file) == ("risk", "json.py")
    assert hasattr(sys.modules["json"], "loads")
    assert_survives_pickling(inputs)
    with pytest.raises(InputError, match="did you mean 'risk'"):
        read(tmp_path / "json.py:risky", csv)


class Marks:
    """Makes a file when it is unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [("m.pkl", {"sha256": "0" * 64}, "was not opened"), ("m.onnx", {}, "is a pickle"), ("m.skops", {}, "is a pickle")],
)
def test_a_refused_pickle_is_never_run(name, settings, message, tmp_path, csv):
    (tmp_path / name).write_bytes(pickle.dumps(Marks(tmp_path / "ran")))
    with pytest.raises(InputError, match=message):
        read(tmp_path / name, csv, **settings)
    assert not (tmp_path / "ran").exists()


def test_the_right_sha256_is_accepted(tmp_path, csv):
    joblib.dump(fitted(), tmp_path / "m.joblib")
    sha256 = hashlib.sha256((tmp_path / "m.joblib").read_bytes()).hexdigest()
    assert read(tmp_path / "m.joblib", csv, sha256=sha256.upper()).model.info.sha256 == sha256


def test_skops_loads_other_types_only_when_they_are_trusted(tmp_path):
    rows = numeric_loans()[0]
    skops.io.dump(
        make_pipeline(FunctionTransformer(pd.DataFrame.abs), LogisticRegression()).fit(rows, y), tmp_path / "m"
    )
    with pytest.raises(InputError, match=r"model\.trusted.*abs"):
        read(tmp_path / "m", write_csv(tmp_path, rows, y))
    skops.io.dump(make_pipeline(FunctionTransformer(np.sort), LogisticRegression()).fit(rows, y), tmp_path / "m")
    assert read(tmp_path / "m", tmp_path / "test.csv", trusted="numpy.sort").task.kind == "binary"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"c__main__\nClipper\n.", "Move Clipper to a module"),
        (b"cmy_features\nClipper\n.", "needs the module my_features"),
        (b"ctensorflow.keras\nWinsorizer\n.", "pip install tensorflow"),
        (b"csklearn.ensemble._gb_losses\nBinomialDeviance\n.", "another version of sklearn"),
        (pickle.dumps(LogisticRegression()), "not fitted"),
        (pickle.dumps({"model": 1}), "a dict cannot predict"),
        (pickle.dumps(LogisticRegression())[:40], "could not be loaded"),
        (b"tree\nversion=v4\n", "cut short"),
        (b"", "is empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_model_that_cannot_be_used_gets_a_remedy(content, message, tmp_path, csv):
    (tmp_path / "m.pkl").write_bytes(content)
    with pytest.raises(InputError, match=message) as caught:
        read(tmp_path / "m.pkl", csv)
    assert caught.value.key == "model.path"


def test_a_missing_library_is_named(tmp_path, csv, monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    (tmp_path / "m.txt").write_text("tree\nend of trees\n")
    with pytest.raises(InputError, match="pip install lightgbm"):
        read(tmp_path / "m.txt", csv)


def test_another_release_of_scikit_learn_is_refused_unless_allowed(tmp_path, csv, monkeypatch, recwarn):
    with monkeypatch.context() as patch:
        patch.setattr("sklearn.base.__version__", "1.3.2")
        joblib.dump(fitted(), tmp_path / "m.joblib")
    with pytest.raises(InputError, match=r"pip install scikit-learn==1\.3\.2"):
        read(tmp_path / "m.joblib", csv)
    assert read(tmp_path / "m.joblib", csv, allow_version_mismatch=True).model.info.saved_with == "scikit-learn 1.3.2"
    assert not recwarn.list


def test_a_function_needs_no_model_library(tmp_path, csv):
    code = (
        "import sys; from reportgen.inputs.entry import take_inputs;"
        f"take_inputs(lambda rows: rows.age / 100, {str(csv)!r}, 'status');"
        "print({'sklearn', 'xgboost', 'lightgbm', 'catboost', 'onnxruntime', 'mlflow', 'skops'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "set()\n"
