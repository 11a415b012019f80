"""Models are read as their own libraries read them."""

import shlex

import lightgbm
import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from catboost import CatBoostClassifier, CatBoostRegressor, sum_models
from interpret.glassbox import ExplainableBoostingRegressor
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, Schema
from scipy.special import expit
from skl2onnx import to_onnx
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, mean_pinball_loss, mean_tweedie_deviance, roc_auc_score
from statsmodels.miscmodels.ordinal_model import OrderedModel

import reportgen
from reportgen import InputError

rng = np.random.default_rng(0)
X = pd.DataFrame({"a": rng.normal(size=800), "b": rng.normal(size=800)})
LATENT = 1.5 * X["a"] - X["b"] + rng.logistic(size=len(X)) / 2
ARREARS = pd.cut(LATENT, [-99, 0, 1.2, 2.4, 99], labels=["0", "1-30", "31-90", "180+"]).rename("y")
FALLING = ARREARS.cat.rename_categories([40, 30, 20, 10])
DEFAULTS = (LATENT > 1.5).astype(int).rename("y")
COSTS = (rng.gamma(2, 50 * np.exp(X["a"] / 2)) + 0 * LATENT).rename("y")
CATBOOST = {"iterations": 30, "verbose": 0, "allow_writing_files": False, "thread_count": 1}


def judged(model, y, rows=X, suite=("performance", "shap", "weights"), **more):
    """The report, and its metrics by name."""
    report = reportgen.run(model, rows, y, suite=list(suite), **more)
    assert not report.errored
    return report, report.table("performance.metrics").set_index("metric")["value"]


@pytest.mark.parametrize("y", [ARREARS, FALLING], ids=["text", "numbers"])
@pytest.mark.parametrize("kind", ["multinomial", "dummies", "ordered", "ordered by formula"])
def test_statsmodels_keeps_its_own_order_of_classes(kind, y):
    rows = X if kind.startswith("ordered") else sm.add_constant(X)
    model = {
        "multinomial": lambda: sm.MNLogit(y, rows),
        "dummies": lambda: sm.MNLogit(pd.get_dummies(y, dtype=float), rows),
        "ordered": lambda: OrderedModel(y, rows),
        "ordered by formula": lambda: OrderedModel.from_formula("y ~ a + b", X.assign(y=y)),
    }[kind]().fit(method="bfgs", maxiter=500, disp=0)
    report, metrics = judged(model, y.astype(object))
    assert report.task.classes == tuple(y.cat.categories)
    assert metrics["log_loss"] == pytest.approx(log_loss(y.cat.codes, model.predict(rows)))


def test_a_multinomial_model_of_codes_asks_for_their_labels():
    model = sm.MNLogit(ARREARS.cat.codes, sm.add_constant(X)).fit(disp=0)
    with pytest.raises(InputError, match=r"model\.classes"):
        judged(model, ARREARS)
    assert judged(model, ARREARS, classes=ARREARS.cat.categories)[1]["accuracy"] > 0.65


@pytest.mark.parametrize(
    ("objective", "power"),
    [("poisson_deviance", 1), ("tweedie_deviance", 1.5), ("Tweedie_Deviance: variance_power = 1.2", 1.2)],
)
def test_an_ebm_is_judged_by_its_own_deviance(objective, power):
    model = ExplainableBoostingRegressor(objective=objective, outer_bags=1, interactions=0, max_rounds=30, n_jobs=1)
    metrics = judged(model.fit(X, COSTS), COSTS)[1]
    assert metrics["deviance"] == pytest.approx(mean_tweedie_deviance(COSTS, model.predict(X), power=power))


@pytest.mark.parametrize("is_saved", [False, True])
@pytest.mark.parametrize("loss", ["Logloss", "MultiClass", "RMSE", "Tweedie:variance_power=1.3"])
def test_catboost_models_that_were_summed_keep_their_members_loss(loss, is_saved, tmp_path):
    y = {"Logloss": DEFAULTS, "MultiClass": ARREARS.cat.codes.rename("y")}.get(loss, COSTS)
    kind, rows = CatBoostRegressor if y is COSTS else CatBoostClassifier, X.assign(c=np.arange(len(X)) % 3)
    folds = [kind(loss_function=loss, random_seed=seed, **CATBOOST).fit(rows, y, cat_features=["c"]) for seed in (0, 1)]
    model = sum_models(folds, [0.5, 0.5])
    model.save_model(tmp_path / "model.cbm")
    report, metrics = judged(tmp_path / "model.cbm" if is_saved else model, y, rows)
    totals = np.mean([fold.predict(rows, prediction_type="RawFormulaVal") for fold in folds], axis=0)
    name, expected = {
        "Logloss": lambda: ("log_loss", log_loss(y, expit(totals))),
        "MultiClass": lambda: ("accuracy", np.mean(totals.argmax(axis=1) == y)),
        "RMSE": lambda: ("mae", np.abs(totals - y).mean()),
    }.get(loss, lambda: ("deviance", mean_tweedie_deviance(y, np.exp(totals), power=1.3)))()
    assert metrics[name] == pytest.approx(expected)
    assert report.engine.reason not in ("engine_error", "mismatch")


def test_catboosts_log_linear_quantile_is_a_quantile_of_the_target():
    model = CatBoostRegressor(loss_function="LogLinQuantile:alpha=0.8", **CATBOOST | {"iterations": 150})
    report, metrics = judged(model.fit(X, COSTS / 100), COSTS / 100)
    assert metrics["pinball"] == pytest.approx(mean_pinball_loss(COSTS / 100, np.exp(model.predict(X)), alpha=0.8))
    assert report.engine.name == "tree"


BAGGED = {"bagging_fraction": 0.7, "bagging_freq": 1}
ENTROPY = {"objective": "cross_entropy"}


def evened(settings, weights, init_score=None):
    """A booster of 150 defaults and 450 other rows, with a weight for each class."""
    rows = np.r_[np.flatnonzero(DEFAULTS == 1)[:150], np.flatnonzero(DEFAULTS == 0)[:450]]
    weight = np.take(weights, DEFAULTS[rows])
    data = lightgbm.Dataset(X.iloc[rows], DEFAULTS[rows], weight=weight, init_score=init_score)
    return lightgbm.train({"objective": "binary", "verbose": -1, "num_threads": 1} | settings, data, 10)


@pytest.mark.parametrize("weights", [(1, 3), (0.25, 0.75)])
@pytest.mark.parametrize(
    "settings",
    [
        BAGGED,
        BAGGED | {"lambda_l1": 0.5, "lambda_l2": 2},
        ENTROPY,
        {"objective": "xentropy"} | BAGGED,
    ],
    ids=str,
)
def test_lightgbm_on_evened_classes_has_no_init_score(settings, weights):
    model = evened(settings, weights)
    assert judged(model, DEFAULTS)[1]["roc_auc"] == pytest.approx(roc_auc_score(DEFAULTS, model.predict(X)))


@pytest.mark.parametrize("init_score", [np.full(600, -1.1), rng.normal(-1, 1, 600)], ids=["constant", "varying"])
@pytest.mark.parametrize("settings", [BAGGED, ENTROPY], ids=str)
def test_a_real_init_score_is_still_refused(settings, init_score):
    with pytest.raises(InputError, match="init_score"):
        judged(evened(settings, (1, 1), init_score), DEFAULTS)


@pytest.mark.parametrize("y", [DEFAULTS, DEFAULTS.map({0: "good", 1: "bad"}), ARREARS.astype(object)])
def test_onnx_may_give_each_class_an_output_of_its_own(y, tmp_path):
    model = LogisticRegression().fit(X.to_numpy(), y)
    graph = to_onnx(model, X.to_numpy(np.float32), options={"zipmap": "columns"})
    (tmp_path / "model.onnx").write_bytes(graph.SerializeToString())
    metrics = judged(tmp_path / "model.onnx", y, suite=["performance"])[1]
    assert metrics["log_loss"] == pytest.approx(log_loss(y, model.predict_proba(X.to_numpy())), rel=1e-4)


class WithDefaults(mlflow.pyfunc.PythonModel):
    def predict(self, context, model_input, params=None):
        bonus = model_input["flag"].fillna(False).astype(float) if "flag" in model_input else 0
        return expit(model_input["a"] - model_input.get("b", 0) + bonus).to_numpy()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("columns", [["a"], ["a", "b"], ["a", "flag"]])
def test_mlflows_optional_columns_are_passed_where_the_data_has_them(columns, tmp_path):
    specs = [ColSpec("double", "a"), ColSpec("double", "b", required=False), ColSpec("boolean", "flag", required=False)]
    signature = ModelSignature(Schema(specs))
    mlflow.pyfunc.save_model(tmp_path / "model", python_model=WithDefaults(), signature=signature, pip_requirements=[])
    rows = X.assign(flag=X["b"] > 0)[columns]
    report, metrics = judged(tmp_path / "model", DEFAULTS, rows, suite=["performance"])
    assert list(report.features) == columns
    assert metrics["log_loss"] == pytest.approx(log_loss(DEFAULTS, WithDefaults().predict(None, rows)))


@pytest.mark.parametrize("name", ["# of loans", 'say "#1"', "it's\\#"])
def test_gitlab_reads_the_metrics_whatever_a_name_holds(name, tmp_path):
    """It cuts each line at a #, and splits the rest as a shell would."""
    rows = X.rename(columns={"b": name})
    gates = [{"name": name, "metric": "roc_auc", "min": 0.6}]
    model = LogisticRegression().fit(rows, DEFAULTS)
    judged(model, DEFAULTS, rows, ["performance", "permutation_importance"], gates=gates)[0].save(tmp_path, "metrics")
    samples = [line for line in (tmp_path / "metrics.txt").read_text("utf-8").splitlines() if line[0] != "#"]
    assert {len(shlex.split(line.partition("#")[0])) for line in samples} == {2}
