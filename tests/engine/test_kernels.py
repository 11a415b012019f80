"""Compiling ahead of need."""

import pytest
from catboost import CatBoostRegressor
from sklearn.tree import DecisionTreeRegressor

import reportgen
from reportgen.engine.trees import engine as tree_engine
from reportgen.engine.trees import shapley
from reportgen.kernels.compiling import KERNELS, Int, kernel, named
from tests.engine.support import assert_exact_shapley, opened, outcome, table
from tests.engine.test_terms import JOINT, QUIET


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_every_kernel_is_called_with_the_one_signature_that_is_compiled_ahead(monkeypatch):
    X = table(kinds="nnn")
    y = outcome(X, "regression")
    tree = DecisionTreeRegressor(max_depth=4).fit(X, y)
    opened(tree, X, y)
    monkeypatch.setattr(tree_engine, "masks_pay_off", lambda layout: False)
    monkeypatch.setattr(shapley.ForestShapley, "_plan", lambda *sizes: (1, 1.0))
    coded = X.assign(n0=X["n0"].round().astype(str))
    for estimator, rows in (tree, X), (CatBoostRegressor(cat_features=["n0"], **QUIET | JOINT).fit(coded, y), coded):
        model, rows, engine = opened(estimator, rows, y)
        assert_exact_shapley(engine, model, rows)
    for name in KERNELS:
        assert named(name).dispatcher.signatures == [named(name).signature]


@pytest.mark.parametrize(("pattern", "kept"), [("*.nbi", 0), ("*.nbi", 40), ("*.nbc", 0), ("*.nbc", 500)])
def test_a_damaged_cache_is_compiled_again_and_mended(pattern, kept, tmp_path, monkeypatch):
    def doubled():
        def double(number: Int):
            return 2 * number

        compiled = kernel(double)
        return compiled(21), compiled.dispatcher.stats.cache_hits.total()

    monkeypatch.setattr("numba.core.config.CACHE_DIR", str(tmp_path))
    assert doubled() == (42, 0)
    (path,) = tmp_path.rglob(pattern)
    path.write_bytes(path.read_bytes()[:kept])
    assert [doubled(), doubled()] == [(42, 0), (42, 1)]


def test_a_kernel_runs_where_the_disk_is_full(tmp_path, monkeypatch):
    def full(*arguments):
        raise OSError("No space left on device")

    def triple(number: Int):
        return 3 * number

    monkeypatch.setattr("numba.core.config.CACHE_DIR", str(tmp_path))
    monkeypatch.setattr("numba.core.caching.IndexDataCacheFile._open_for_write", full)
    assert kernel(triple)(14) == 42


def test_a_failure_of_ours_is_logged_as_ours(monkeypatch, caplog):
    monkeypatch.setattr(tree_engine, "masks_pay_off", lambda layout: 1 / 0)
    X = table(kinds="nnn")
    y = outcome(X, "regression")
    report = reportgen.run(DecisionTreeRegressor(max_depth=4).fit(X, y), X, y, suite=["partial_dependence"])
    assert (report.engine.name, report.engine.reason) == ("general", "engine_error")
    assert "ZeroDivisionError" in caplog.text and "reportgen's, not the model's" in caplog.text
