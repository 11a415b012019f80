"""LIME with quartiles, and what both neighbourhoods share."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import reportgen
from reportgen.analyses.lime.surrogate import Samples, fit_surrogates
from tests.loans import fitted, grades, loans

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(1000, 6)), columns=list("abcdef")).assign(kind=RNG.integers(3, size=1000))
BOTH = pytest.mark.parametrize("neighbourhood", ["local", "quartiles"])


def known(rows):
    return 4 * rows["a"] - 2.5 * rows["b"] + rows["c"] ** 2 + 3 * (rows["kind"] == 2)


def run(model=known, X=X, y=None, seed=0, **options):
    return reportgen.run(
        model, X, known(X) if y is None else y, suite={"lime": {"neighbourhood": "quartiles"} | options}, seed=seed
    )


def test_weights_agree_with_the_lime_package():
    from lime.lime_tabular import LimeTabularExplainer

    rows = X.index[(X["a"].abs() > 1) & (X["b"].abs() > 1)][:2].tolist()
    report = run(cases=rows, features=4, samples=20_000)
    explainer = LimeTabularExplainer(X.to_numpy(), mode="regression", categorical_features=[6], random_state=0)
    for row in rows:
        theirs = explainer.explain_instance(
            X.loc[row].to_numpy(),
            lambda array: known(pd.DataFrame(array, columns=X.columns)).to_numpy(),
            num_features=4,
            num_samples=10_000,
        )
        leading = {X.columns[place]: weight for place, weight in theirs.local_exp[1][:3]}
        ours = report.table("lime.weights").query(f"row == {row}").set_index("feature")["weight"]
        assert list(ours.index[:2]) == list(leading)[:2]
        # lime draws from a bell curve within each band, where we draw the data's own values.
        assert ours[list(leading)].to_dict() == pytest.approx(leading, rel=0.15, abs=0.3)
        assert report.table("lime.fits").set_index("row").loc[row, "r2"] == pytest.approx(theirs.score, abs=0.1)


def test_the_surrogate_is_scikit_learns_weighted_ridge():
    same = RNG.random((400, 5)) < 0.3
    answers = same @ [3, 0, -2, 0, 1] + RNG.normal(size=400) + 50
    kernel = np.sqrt(np.exp(-(5 - same.sum(axis=1)) / 1.5**2))
    every = Samples(same * 1.0, answers[:, None], kernel)
    seen, fresh = every.take(slice(300)), every.take(slice(300, None))
    (ours,) = fit_surrogates(seen, fresh, np.arange(5), size=3, ridge=1, redraws=np.ones((2, 4)))
    theirs = Ridge(alpha=1).fit(same[:300, [0, 2, 4]], answers[:300], sample_weight=kernel[:300])
    assert list(ours.terms) == [0, 2, 4]
    assert [*ours.weights, ours.intercept] == pytest.approx([*theirs.coef_, theirs.intercept_])
    assert ours.r2 == pytest.approx(theirs.score(same[300:, [0, 2, 4]], answers[300:], sample_weight=kernel[300:]))


@BOTH
def test_a_row_is_explained_alike_alone_or_after_others(neighbourhood):
    alone, after = (run(cases=rows, neighbourhood=neighbourhood).table("lime.weights") for rows in ([7], [3, 500, 7]))
    pd.testing.assert_frame_equal(alone, after[after["row"] == 7].reset_index(drop=True).assign(case=1))


@BOTH
def test_the_stated_spread_is_that_of_other_seeds(neighbourhood):
    options = {"cases": [0], "samples": 1000, "features": 2, "neighbourhood": neighbourhood}
    lines = pd.concat([run(seed=seed, **options).table("lime.weights") for seed in range(24)])
    leading = lines[lines["condition"] == lines["condition"].iloc[0]]
    assert leading["std"].mean() == pytest.approx(leading["weight"].std(), rel=0.35)


def test_a_model_that_no_short_sum_imitates_is_called_unreliable():
    report = run(lambda rows: np.sin(40 * rows["a"] * rows["b"]), cases=2)
    assert not report.table("lime.fits")["reliable"].any()
    assert "unreliable_lime" in [finding.code for finding in report.findings]
    assert run(lambda rows: 1.0 * (rows["kind"] == 2) + 0.01 * rows["a"], cases=2).table("lime.fits")["r2"].max() > 0.9


@BOTH
def test_the_leading_terms_are_found_among_hundreds_of_features(neighbourhood):
    wide = pd.DataFrame(RNG.integers(2, size=(300, 160))).add_prefix("x")
    report = run(
        lambda rows: 2.0 * rows["x150"] - rows["x7"],
        wide,
        RNG.normal(size=300),
        cases=[0],
        features=2,
        neighbourhood=neighbourhood,
    )
    assert list(report.table("lime.weights")["feature"]) == ["x150", "x7"]


def test_each_class_has_its_own_fit_and_missing_is_a_band():
    data, _ = loans()
    row = int(data.index[data["income"].isna()][0])
    report = run(fitted(data, grades(data)), data, grades(data), cases=[row])
    assert list(report.table("lime.fits")["output"]) == [1, 2, 3]
    assert "income (missing)" in set(report.table("lime.weights")["condition"])


def test_an_option_of_the_published_method_selects_it():
    report = reportgen.run(known, X, known(X), suite={"lime": {"bins": 10, "cases": 1}})
    assert set(report.table("lime.weights")["change"]) == {"same"}
    with pytest.raises(reportgen.InputError, match="bins and kernel_width are for quartiles"):
        run(neighbourhood="local", bins=10)
