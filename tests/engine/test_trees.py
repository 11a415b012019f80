from functools import partial

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import ensemble, tree
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

from reportgen.engine import Change, choose_engine
from reportgen.engine.trees import engine as tree_engine
from reportgen.engine.trees import shapley
from reportgen.models.libraries import acting_steps, adapter_for
from reportgen.runtime import progress, threads
from tests.engine.support import (
    assert_exact_shapley,
    assert_predicts_as_the_model,
    brute_shapley,
    encoded,
    in_new_process,
    opened,
    outcome,
    table,
)

XGB = {"n_estimators": 6, "n_jobs": 1, "enable_categorical": True}
LGBM = {"n_estimators": 6, "n_jobs": 1, "verbose": -1, "min_child_samples": 3, "min_data_per_group": 3, "cat_smooth": 1}
CAT = {"iterations": 6, "thread_count": 1, "verbose": 0, "allow_writing_files": False, "one_hot_max_size": 9}
HIST = {"max_iter": 6, "min_samples_leaf": 3}


def family(classifier, regressor, **options):
    return lambda kind, **more: (regressor if kind in ("regression", "count") else classifier)(**options | more)


forest = family(ensemble.RandomForestClassifier, ensemble.RandomForestRegressor, n_estimators=4)
boosting = family(ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor, n_estimators=5)
histogram = family(ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor, **HIST)
xgb = family(xgboost.XGBClassifier, xgboost.XGBRegressor, **XGB)
lgbm = family(lightgbm.LGBMClassifier, lightgbm.LGBMRegressor, **LGBM)
cat = family(catboost.CatBoostClassifier, catboost.CatBoostRegressor, **CAT)

# The estimator, its columns, and whether it takes missing values.
FAMILIES = {
    "tree": (family(tree.DecisionTreeClassifier, tree.DecisionTreeRegressor), "nnii", True),
    "forest": (forest, "nnii", True),
    "extra": (family(ensemble.ExtraTreesClassifier, ensemble.ExtraTreesRegressor, n_estimators=4), "nnii", True),
    "boosting": (boosting, "nnii", False),
    "histogram": (histogram, "ncic", True),
    "xgboost": (xgb, "ncic", True),
    "lightgbm": (lgbm, "ncic", True),
    "catboost": (cat, "nnii", True),
}


def slack(model):
    return 2e-5 if "XGB" in model.info.name or model.info.library == "xgboost" else 1e-9


def beside_splits(estimator, rows, seed):
    """Rows whose numbers lie on split points, or one single- or double-precision step to either side."""
    rng = np.random.default_rng(seed)
    (final,) = acting_steps(estimator)
    read = adapter_for(final).trees(final)
    inputs = np.arange(rows.shape[1]) if read.inputs is None else read.inputs
    rows = rows.copy()
    for place, name in enumerate(rows):
        found = np.concatenate([t.threshold[t.left >= 0][inputs[t.column[t.left >= 0]] == place] for t in read.trees])
        if rows[name].dtype.kind == "f":
            points = np.append(found[np.abs(found) < 1e30].astype(float), 0)
            near = [
                np.nextafter(points.astype(kind), kind(way)) for kind in (np.float32, np.float64) for way in (-1e9, 1e9)
            ]
            rows[name] = rows[name].where(rows[name].isna(), rng.choice(np.concatenate([points, *near]), len(rows)))
    return rows


def assert_exact(estimator, X, y, *, scale=None, seed=0, **settings):
    model, rows, engine = opened(estimator, X, y, **settings)
    assert (engine.info.name, engine.info.reason, engine.exact) == ("tree", "", True)
    if len(acting_steps(estimator)) == 1:
        rows = pd.concat([rows, beside_splits(estimator, rows, seed)], ignore_index=True)
    assert_predicts_as_the_model(engine, model, rows, within=slack(model), seed=seed)
    found = assert_exact_shapley(engine, model, rows, within=5 * slack(model), seed=seed)
    assert scale in (None, found.scale)
    return model, rows, engine


@pytest.mark.slow
@pytest.mark.parametrize("name", FAMILIES)
@settings(max_examples=7, derandomize=True, deadline=None, database=None)
@given(
    seed=st.integers(0, 999),
    kind=st.sampled_from(["binary", "multiclass", "regression"]),
    depth=st.sampled_from([4, 1, 9]),
    first_is_positive=st.booleans(),
    missing=st.booleans(),
    walked=st.booleans(),
    piped=st.booleans(),
)
def test_random_models_agree_with_themselves_brute_force_and_the_general_engine(
    name, seed, kind, depth, first_is_positive, missing, walked, piped
):
    build, kinds, takes_missing = FAMILIES[name]
    X = table(seed, kinds="nsis" if piped else kinds, missing=missing and (takes_missing or piped))
    y = outcome(X, kind, seed)
    estimator = build(kind, max_depth=depth, random_state=seed)
    estimator = (encoded(X, estimator) if piped else estimator).fit(X, y)
    positive = 0 if kind == "binary" and first_is_positive else None
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tree_engine, "masks_pay_off", lambda layout: not walked)
        model, rows, engine = assert_exact(estimator, X, y, seed=seed, positive_class=positive)
    game = rows.tail(5), rows.head(9), np.ones(9)
    fast, general = (
        one.shapley(*game, rng=np.random.default_rng(0)) for one in (engine, choose_engine(model, rows, general=True))
    )
    assert fast.scale == general.scale
    np.testing.assert_allclose(fast.values, general.values, atol=200 * slack(model))
    np.testing.assert_allclose(fast.baseline, general.baseline, atol=200 * slack(model))


VARIANTS = {
    "exponential loss": (partial(boosting, loss="exponential"), "binary", "nnii", "log_odds"),
    "zero start": (partial(boosting, init="zero"), "regression", "nnii", "target"),
    "class weights": (partial(forest, class_weight={0: 5, 1: 1, 2: 2}), "multiclass", "nnii", "probability"),
    "histogram poisson": (partial(histogram, loss="poisson"), "count", "ncic", "log"),
    "histogram coded categories": (partial(histogram, categorical_features=[2]), "binary", "nnii", "log_odds"),
    "xgboost dart": (partial(xgb, booster="dart", rate_drop=0.5), "multiclass", "ncic", "log_odds"),
    "xgboost tweedie": (partial(xgb, objective="reg:tweedie"), "count", "ncic", "log"),
    "xgboost missing zero": (partial(xgb, missing=0), "regression", "nnii", "target"),
    "xgboost parallel trees": (partial(xgb, num_parallel_tree=3, subsample=0.6), "multiclass", "nnii", "log_odds"),
    "xgboost pruned": (
        partial(xgb, tree_method="exact", gamma=3, enable_categorical=False),
        "binary",
        "nnii",
        "log_odds",
    ),
    "xgboost one-hot splits": (partial(xgb, max_cat_to_onehot=9), "binary", "ncic", "log_odds"),
    "lightgbm zero as missing": (partial(lgbm, zero_as_missing=True), "regression", "ncic", "target"),
    "lightgbm no missing": (partial(lgbm, use_missing=False), "binary", "ncic", "log_odds"),
    "lightgbm dart": (partial(lgbm, boosting_type="dart", drop_rate=0.6, skip_drop=0), "binary", "ncic", "log_odds"),
    "lightgbm forest": (
        partial(lgbm, boosting_type="rf", subsample=0.6, subsample_freq=1),
        "binary",
        "ncic",
        "log_odds",
    ),
    "lightgbm sigmoid": (partial(lgbm, sigmoid=0.6), "binary", "ncic", "log_odds"),
    "lightgbm poisson": (partial(lgbm, objective="poisson"), "count", "ncic", "log"),
    "lightgbm many leaves": (partial(lgbm, num_leaves=150, min_child_samples=1), "regression", "ncic", "target"),
    "lightgbm no splits": (partial(lgbm, min_child_samples=999), "regression", "nnii", "target"),
    "catboost missing high": (partial(cat, nan_mode="Max"), "binary", "nnii", "log_odds"),
    "catboost depthwise": (partial(cat, grow_policy="Depthwise"), "multiclass", "nnii", "log_odds"),
    "catboost poisson": (partial(cat, loss_function="Poisson", learning_rate=0.001), "count", "nnii", "log"),
    "catboost two softmax classes": (partial(cat, loss_function="MultiClass"), "binary", "nnii", "log_odds"),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_each_librarys_own_rules_are_followed(name):
    build, kind, kinds, scale = VARIANTS[name]
    X = table(kinds=kinds, missing=build.func is not boosting)
    y = outcome(X, kind)
    assert_exact(build(kind, random_state=0).fit(X, y), X, y, scale=scale)


@pytest.mark.parametrize("build", [forest, histogram, xgb, lgbm, cat])
def test_missing_values_that_training_never_met_take_the_librarys_branch(build):
    X = table(kinds="nnii")
    y = outcome(X, "regression")
    assert_exact(build("regression", random_state=0).fit(X, y), table(1, kinds="nnii", missing=True), y)


@pytest.mark.parametrize("policy", ["SymmetricTree", "Lossguide"])
def test_catboost_one_hot_splits_know_their_categories(policy):
    X = table(kinds="nsis")
    y = outcome(X, "binary")
    model = cat("binary", cat_features=["s1", "s3"], grow_policy=policy).fit(X, y)
    model, rows, engine = assert_exact(model, X, y)
    assert_predicts_as_the_model(engine, model, rows.replace("b", "never seen"))


@pytest.mark.parametrize("build", [histogram, lgbm])
def test_unseen_and_reordered_categories_are_read_by_name(build):
    X = table(kinds="ncic")
    y = outcome(X, "regression")
    model, rows, engine = opened(build("regression").fit(X, y), X, y)
    rows["c1"] = rows["c1"].cat.set_categories(["new", *"edcba"]).mask(rows["n0"] > 1, "new")
    assert engine.info.name == "tree"
    assert_predicts_as_the_model(engine, model, rows)


@pytest.mark.parametrize("labels", [[3, 7, 9, 11, 20], ["é", "中", "c", "d", "ü"]])
def test_xgboost_categories_may_be_numbers_or_any_text(labels):
    X = table(kinds="ncic")
    y = outcome(X, "regression")
    X["c1"] = X["c1"].cat.rename_categories(labels)
    assert_exact(xgb("regression").fit(X, y), X, y)


def test_lightgbm_truncates_category_codes_and_sends_negative_ones_right():
    X = table(kinds="nnii")
    X["i2"] += 1
    y = outcome(X, "regression")
    model, rows, engine = opened(lgbm("regression").fit(X, y, categorical_feature=["i2"]), X, y)
    rows["i2"] = np.resize([0, 0.5, -0.5, -1, 1.9, 2, 3, 40, np.nan], len(rows))
    assert engine.info.name == "tree"
    assert_predicts_as_the_model(engine, model, rows)


@pytest.mark.parametrize("bare", [False, True])
def test_trees_after_the_best_iteration_are_left_out(bare):
    X = table(kinds="ncic")
    y = outcome(X, "regression")
    held_out = [(X.tail(60), np.random.default_rng(0).permutation(y[-60:]) / 2 + y[-60:] / 2)]
    first = xgb("regression", n_estimators=60, early_stopping_rounds=5).fit(X, y, eval_set=held_out, verbose=False)
    second = lgbm("regression", n_estimators=60, learning_rate=0.5, early_stopping_round=5).fit(X, y, eval_set=held_out)
    assert first.best_iteration + 1 < first.get_booster().num_boosted_rounds()
    assert second.best_iteration_ < 60
    for estimator in (first.get_booster(), second.booster_) if bare else (first, second):
        assert_exact(estimator, X, y)


@pytest.mark.parametrize("kind", ["binary", "multiclass"])
def test_bare_boosters_classify_in_log_odds(kind):
    X = table(kinds="ncic", missing=True)
    y = outcome(X, kind)
    for booster in (xgb(kind).fit(X, y).get_booster(), lgbm(kind).fit(X, y).booster_):
        assert_exact(booster, X, y, scale="log_odds")


def test_xgboost_takes_what_a_sparse_table_leaves_out_as_missing():
    X = table(kinds="ssss")
    y = outcome(X, "binary")
    estimator = encoded(X, xgb("binary")).fit(X, y)
    assert estimator[0].sparse_output_
    assert_exact(estimator, X, y)


def test_the_words_of_a_text_are_one_player():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"text": [" ".join(rng.choice(["good", "bad", "dull", "fine", "odd"], 3)) for _ in range(99)]})
    y = X["text"].str.contains("good").to_numpy(int)
    assert_exact(make_pipeline(CountVectorizer(), forest("binary", random_state=0)).fit(X["text"], y), X, y)


def test_a_path_may_hold_more_than_64_features():
    X = pd.DataFrame(np.eye(81, 80)).add_prefix("x")
    y = 1.5 ** np.arange(81) / 1.5**80 + np.arange(81)[::-1] * 1e3 * (np.arange(81) % 2 * 2 - 1)
    estimator = tree.DecisionTreeRegressor(random_state=0).fit(X, y)
    assert estimator.get_depth() == 80
    model, rows, engine = opened(estimator, X, y)
    # The two sides differ in a few features, high and low on the path, so brute force need try only those.
    players = rows.columns[estimator.tree_.feature[estimator.tree_.feature >= 0][[2, 40, 63, 64, 70, 79]]]
    game = rows.iloc[[80] * 30].reset_index(drop=True)
    game[players] = (np.random.default_rng(0).random((30, 6)) < 0.25).astype(float)
    found = engine.shapley(game.head(15), game.tail(15), np.ones(15), rng=None)
    expected = brute_shapley(
        lambda some: model.predict(some.reindex(columns=rows.columns, fill_value=0.0)),
        game[players].head(15), game[players].tail(15), np.ones(15),
    )  # fmt: skip
    assert np.abs(expected).max(axis=0).min() > 1
    np.testing.assert_allclose(found.values[:, rows.columns.get_indexer(players)], expected, atol=1e-7)
    np.testing.assert_allclose(np.abs(found.values).sum(), np.abs(expected).sum())


def test_values_agree_with_the_shap_package():
    import shap

    X = table(kinds="nnnnnnnniiii").astype(np.float32)
    y = outcome(X, "regression")
    estimator = xgb("regression", n_estimators=20, enable_categorical=False).fit(X, y)
    _, rows, engine = opened(estimator, X, y)
    fresh = table(1, rows=60, kinds="nnnnnnnniiii").astype(rows.dtypes)
    expected = shap.TreeExplainer(estimator, fresh.tail(40), feature_perturbation="interventional")(fresh.head(20))
    found = engine.shapley(fresh.head(20), fresh.tail(40), np.ones(40), rng=None)
    np.testing.assert_allclose(found.values[:, :, 0], expected.values, atol=1e-4)


def test_a_background_in_several_parts_counts_every_row(monkeypatch):
    X = table(kinds="nnii")
    y = outcome(X, "multiclass")
    model, rows, engine = opened(forest("multiclass", random_state=0).fit(X, y), X, y)
    for name, size in (("_ROWS_PER_JOB", 4), ("_BACKGROUND_PER_JOB", 3), ("_JOB_MICROSECONDS", 0)):
        monkeypatch.setattr(shapley, name, size)
    shares = []
    with progress.listening(shares.append):
        assert_exact_shapley(engine, model, rows)
    assert len(shares) == 2 * 3 * 4
    assert sum(shares) == pytest.approx(1)


@pytest.mark.parametrize("walked", [False, True])
def test_no_digit_depends_on_the_threads_or_the_kernel(monkeypatch, walked):
    X = table(rows=1500, kinds="nnii")
    y = outcome(X, "regression")
    monkeypatch.setattr(tree_engine, "masks_pay_off", lambda layout: not walked)
    _, rows, engine = opened(lgbm("regression", n_estimators=150).fit(X, y), X, y)
    answers = []
    for workers in (1, 3):
        monkeypatch.setattr(threads, "worker_count", lambda workers=workers: workers)
        (varied,) = engine.vary(rows, [Change(rows[["n1"]].head(60))])
        answers.append((varied, engine.shapley(rows, rows.head(50), np.ones(50), rng=None).values))
    for one, several in zip(*answers, strict=True):
        np.testing.assert_array_equal(one, several)
    np.testing.assert_array_equal(varied[np.arange(60), np.arange(60)], engine.predict(rows.head(60)))


def test_probability_of_a_boosted_model_is_sampled_from_the_fast_engine():
    X = table(kinds="nnnniii")
    y = outcome(X, "binary")
    model, rows, engine = opened(lgbm("binary", n_estimators=30).fit(X, y), X, y)
    game = rows.head(4), rows.tail(10), np.ones(10)
    found = engine.shapley(*game, rng=np.random.default_rng(0), as_predicted=True, tolerance=0.01)
    assert found.scale == "probability"
    assert (np.abs(found.values - brute_shapley(model.predict, *game)) <= 5 * found.error + 1e-12).all()


FIRST_RUN = """
import numpy as np
from sklearn.tree import DecisionTreeRegressor
from tests.engine.support import opened, table
from reportgen.engine import precompile
from reportgen.kernels import subsets
precompile.worker_count = lambda: 2
X = table(kinds="nn")
_, rows, engine = opened(DecisionTreeRegressor().fit(X, X["n0"]), X, X["n0"].to_numpy())
engine.shapley(rows, rows.head(3), np.ones(3), rng=None)
stats = subsets.share_by_subsets.dispatcher.stats
print(engine.info.name, stats.cache_path is not None, len(stats.cache_hits))
"""
READ_ONLY = """
from numba.core import caching
def refuse(self):
    raise PermissionError
caching._CacheLocator.ensure_cache_path = refuse
"""


@pytest.mark.slow
def test_a_cold_run_finds_the_shapley_kernel_compiled_for_it(tmp_path):
    assert in_new_process(FIRST_RUN, NUMBA_CACHE_DIR=str(tmp_path)) == "tree True 1"


@pytest.mark.slow
def test_kernels_compile_where_no_cache_can_be_written():
    assert in_new_process(READ_ONLY + FIRST_RUN) == "tree False 0"


@pytest.mark.parametrize("short", [0, 3, 16])
def test_both_shapley_kernels_agree_on_paths_of_every_length(monkeypatch, short):
    X = pd.DataFrame(np.eye(21, 20)).add_prefix("x")
    y = np.arange(21)[::-1] * (np.arange(21) % 2 * 2 - 1.0)
    model, rows, engine = opened(tree.DecisionTreeRegressor(random_state=0).fit(X, y), X, y)
    assert model.estimator.get_depth() > 16
    game = pd.DataFrame(np.random.default_rng(0).random((60, 20)) < 0.15, columns=rows.columns).astype(rows.dtypes)
    monkeypatch.setattr(shapley.ForestShapley, "_plan", lambda *sizes: (short, 1.0))
    monkeypatch.setattr(tree_engine, "_CELLS_AT_ONCE", 200)
    monkeypatch.setattr(tree_engine, "_ENCODED_AT_ONCE", 140)
    found = engine.shapley(game.head(20), game.tail(40), np.ones(40), rng=None)
    import shap

    explainer = shap.TreeExplainer(model.estimator, game.tail(40), feature_perturbation="interventional")
    np.testing.assert_allclose(found.values[:, :, 0], explainer.shap_values(game.head(20)), atol=1e-5)
    assert found.baseline == pytest.approx(model.predict(game.tail(40)).mean())
