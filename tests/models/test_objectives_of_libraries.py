"""Each library's objective is read from its model, and its offset is honoured or refused."""

import numpy as np
import pytest
import statsmodels.api as sm
from catboost import CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from numpy.testing import assert_allclose
from sklearn import ensemble, linear_model
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier, XGBRegressor

import reportgen
from reportgen import InputError
from reportgen.inputs.entry import take_inputs
from tests.policies import policies

DATA = policies(4000).assign(age=lambda rows: rows["age"] / 2)
X, CLAIMS, YEARS = DATA[["age", "power"]], DATA["claims"], DATA["years"]
TREES = {"n_estimators": 5}
LIGHT = {"verbose": -1, **TREES}
CAT = {"verbose": 0, "allow_writing_files": False, **TREES}
POISSON = sm.families.Poisson()


def rates(model, **settings):
    inputs = take_inputs(model, DATA, "claims", exposure="years", **settings)
    return inputs.model.predict(inputs.test.X)[:, 0]


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (make_pipeline(StandardScaler(), linear_model.PoissonRegressor()), ("poisson", 1, None)),
        (linear_model.TweedieRegressor(power=1.3), ("tweedie", 1.3, None)),
        (linear_model.TweedieRegressor(power=0), (None, None, None)),
        (TransformedTargetRegressor(linear_model.GammaRegressor(), func=np.sqrt, inverse_func=np.square), (None,) * 3),
        (ensemble.HistGradientBoostingRegressor(loss="gamma", max_iter=2), ("gamma", 2, None)),
        (ensemble.HistGradientBoostingRegressor(loss="quantile", quantile=0.2, max_iter=2), (None, None, 0.2)),
        (ensemble.GradientBoostingRegressor(loss="quantile", alpha=0.8, **TREES), (None, None, 0.8)),
        (ensemble.RandomForestRegressor(criterion="poisson", **TREES), ("poisson", 1, None)),
        (LGBMRegressor(objective="tweedie", tweedie_variance_power=1.3, **LIGHT), ("tweedie", 1.3, None)),
        (LGBMRegressor(objective="quantile", alpha=0.8, **LIGHT), (None, None, 0.8)),
        (LGBMRegressor(objective="huber", **LIGHT), (None, None, None)),
        (XGBRegressor(objective="reg:tweedie", tweedie_variance_power=1.3, **TREES), ("tweedie", 1.3, None)),
        (XGBRegressor(objective="reg:quantileerror", quantile_alpha=0.9, **TREES), (None, None, 0.9)),
        (CatBoostRegressor(loss_function="Tweedie:variance_power=1.3", **CAT), ("tweedie", 1.3, None)),
        (CatBoostRegressor(loss_function="Quantile:alpha=0.9", **CAT), (None, None, 0.9)),
    ],
    ids=lambda one: type(one).__name__,
)
def test_the_family_or_quantile_is_read_from_the_model(model, expected):
    rows, y = X[:300], CLAIMS[:300] + 1.5
    task = take_inputs(model.fit(rows, y), rows, y).task
    assert (task.family, task.power, task.quantile) == expected


def test_statsmodels_tells_its_quantile():
    assert take_inputs(sm.QuantReg.from_formula("power ~ age", X).fit(q=0.3), X, "power").task.quantile == 0.3


@pytest.mark.parametrize("term", [{"exposure": YEARS}, {"offset": np.log(YEARS)}], ids=["exposure", "offset"])
def test_a_statsmodels_exposure_gives_its_own_fitted_values_and_deviance(term):
    model = sm.GLM.from_formula("claims ~ age + power", DATA, family=POISSON, **term).fit()
    for one in model, sm.Poisson(CLAIMS, sm.add_constant(X), **term).fit(disp=0):
        assert_allclose(rates(one) * YEARS, model.fittedvalues, 1e-5)
    metrics = reportgen.run(model, DATA, "claims", exposure="years", suite=["performance"]).table("performance.metrics")
    value = metrics.set_index("metric")["value"]
    assert value["deviance"] * YEARS.sum() == pytest.approx(model.deviance)
    assert value["d2"] == pytest.approx(1 - model.deviance / model.null_deviance)


def test_a_statsmodels_offset_that_is_more_than_the_exposure_is_refused():
    offset = np.log(YEARS) + 0.05 * X["power"]
    with pytest.raises(InputError, match="'years' alone"):
        rates(sm.GLM.from_formula("claims ~ age", DATA, family=POISSON, offset=offset).fit())


def boosted(library, offset):
    """A Poisson booster with this offset, and its own predictions of the totals."""
    if library == "lightgbm":
        model = LGBMRegressor(objective="poisson", n_estimators=60, learning_rate=0.3, num_leaves=4, verbose=-1)
        return model.fit(X, CLAIMS, init_score=offset), np.exp(model.predict(X, raw_score=True) + offset)
    model = XGBRegressor(objective="count:poisson", n_estimators=40, max_depth=2).fit(X, CLAIMS, base_margin=offset)
    return model, model.predict(X, base_margin=offset)


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_a_boosters_offset_is_honoured_as_an_exposure_and_else_refused(library):
    model, totals = boosted(library, np.log(YEARS))
    before = model.predict(X)
    for given in model, model.booster_ if library == "lightgbm" else model.get_booster():
        assert_allclose(rates(given) * YEARS, totals, 1e-4)
    assert_allclose(model.predict(X), before)
    with pytest.raises(InputError, match=r"data\.exposure"):
        take_inputs(model, X, CLAIMS)
    with pytest.raises(InputError, match="'years' alone"):
        rates(boosted(library, np.log(YEARS * CLAIMS.sum() / YEARS.sum()))[0])


@pytest.mark.parametrize(("kind", "term"), [(LGBMClassifier, "init_score"), (XGBClassifier, "base_margin")])
def test_a_classifiers_offset_is_refused_and_even_classes_are_not_taken_for_one(kind, term):
    settings, claimed = LIGHT if kind is LGBMClassifier else TREES, CLAIMS > 0
    with pytest.raises(InputError, match=term):
        take_inputs(kind(**settings).fit(X, claimed, **{term: np.log(YEARS)}), X, claimed)
    even = X["age"] > X["age"].median()
    model = kind(subsample=0.5, **settings).fit(X, even)
    assert take_inputs(model, X, claimed).task.kind == "binary"


def test_a_booster_of_rates_that_undercharges_is_not_taken_to_have_an_offset():
    model = XGBRegressor(objective="count:poisson", subsample=0.5, **TREES)
    model.fit(X, 0.75 * CLAIMS / YEARS, sample_weight=YEARS)
    assert_allclose(rates(model), model.predict(X))
