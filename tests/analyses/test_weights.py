import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

import reportgen
from tests.loans import amounts, fitted, grades, loans

X, y = loans()


def run(model, X=X, y=y, **settings):
    return reportgen.run(model, X, y, suite=["weights"], **settings)


@pytest.mark.parametrize(("positive", "sign"), [("good", 1), ("bad", -1)])
def test_coefficients_are_the_models_own_towards_the_positive_class(positive, sign):
    model = fitted(X, y)
    table = run(model, positive_class=positive).table("weights.coefficients").set_index("name")
    assert table.loc[model[0].get_feature_names_out(), "weight"].to_numpy() == pytest.approx(sign * model[-1].coef_[0])
    assert table.loc["remainder__job_fixed", ["feature", "detail"]].tolist() == ["job", "fixed"]


@pytest.mark.parametrize(("target", "estimator"), [(grades(X), None), (amounts(X), PoissonRegressor())])
def test_every_output_has_its_coefficients(target, estimator):
    model = fitted(X, target, estimator)
    ages = run(model, y=target).table("weights.coefficients").query("feature == 'age'").sort_values("output")
    assert ages["weight"].to_numpy() == pytest.approx(np.atleast_2d(model[-1].coef_)[:, 1])


@pytest.mark.parametrize(
    "estimator",
    [
        RandomForestClassifier(5, random_state=0),
        XGBClassifier(n_estimators=5),
        LGBMClassifier(n_estimators=5, importance_type="gain", verbose=-1),
    ],
)
def test_importances_are_the_models_own(estimator):
    target = (y == "bad").astype(int)
    model = fitted(X, target, estimator)
    table = run(model, y=target).table("weights.importances").set_index("name")
    own = model[-1].feature_importances_
    assert table.loc[model[0].get_feature_names_out(), "weight"].to_numpy() == pytest.approx(own / own.sum(), abs=1e-6)


def test_a_trees_rules_pick_out_the_rows_and_predictions_that_they_state():
    numbers = X[["age", "noise"]]
    model = DecisionTreeClassifier(max_depth=3, min_samples_leaf=10, random_state=0).fit(numbers, y)
    rules = run(model, numbers, positive_class="bad").table("weights.rules")
    assert rules["rule"].nunique() == model.get_n_leaves()
    for _, steps in rules.groupby("rule"):
        inside = np.all([numbers[s.feature].between(s.above, s.up_to, "right") for s in steps.itertuples()], axis=0)
        assert inside.sum() == steps["rows"].iloc[0]
        assert model.predict_proba(numbers[inside])[:, 0] == pytest.approx(steps["prediction"].iloc[0])


def test_a_model_with_nothing_to_tell_is_skipped():
    result = run(fitted(X, y, HistGradientBoostingClassifier(max_iter=3))).results["weights"]
    assert (result.status, result.reason) == ("skipped", "no_weights")


def test_free_text_shows_its_strongest_words_and_marks_them_only_when_exact(tmp_path):
    notes = [
        f"the client <i>{'defaulted' if s == 'bad' else 'paid'}</i> on loan number ref{n}" for n, s in enumerate(y)
    ]
    data = pd.DataFrame({"note": notes, "age": X["age"]})
    encode = make_column_transformer((TfidfVectorizer(), "note"), remainder="passthrough")
    model = make_pipeline(encode, LogisticRegression(max_iter=500)).fit(data, y)
    pages = {}
    for privacy in "bands", "exact":
        report = reportgen.run(model, data, y, suite=["weights", "lime"], privacy=privacy)
        assert list(report.features) == ["note", "age"]
        assert set(report.table("weights.coefficients")["detail"][:2]) == {"defaulted", "paid"}
        report.save(tmp_path / privacy, "html")
        pages[privacy] = "".join((tmp_path / privacy / name).read_text() for name in ("report.html", "report.json"))
    assert "&lt;i&gt;<mark>defaulted</mark>" in pages["exact"]
    assert "<mark>" not in pages["bands"]
    assert not any(f"ref{number}" in pages["bands"] for number in range(100, 600))


def test_eli5_loads_beside_a_scikit_learn_that_has_dropped_classes_it_names():
    script = (
        "from sklearn import linear_model as lm; from reportgen.analyses.weights import import_eli5\n"
        "[vars(lm).pop(f'PassiveAggressive{kind}', None) for kind in ('Classifier', 'Regressor')]\n"
        "assert import_eli5().explain_weights and not hasattr(lm, 'PassiveAggressiveRegressor')"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
