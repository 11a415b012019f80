import sys

import pytest

from tests.benchmarks import suite


def test_a_target_that_is_missed_says_so():
    peers = {step: {"wall": 30.0, "peak": 100} for step in suite.STEPS}
    ours = {step: {"wall": 1.0, "peak": 90} for step in suite.STEPS} | {"together": {"wall": 8.0, "peak": 95}}
    met, missed = "30.0 / 1.00 = 30×", "30.0 / 1.00 = **30×**"
    assert list(suite.cells(peers, ours, "wall")) == [met, met, missed, met, "120.0 / 8.00 = **15.0×**", "100 / 95"]


@pytest.mark.skipif(sys.platform != "linux", reason="the benchmark reads memory from /proc")
def test_the_benchmark_runs_the_real_analyses_and_checks_their_answers(monkeypatch):
    from tests.benchmarks import ours, peers, workloads

    monkeypatch.setattr(ours, "RUNS", 1)
    workload = workloads.fit("iris_tiny")
    workload.model.set_params(n_estimators=3).fit(workload.features(workload.train), workload.train["Species"])
    found = ours.run(workload, peers.run(workload))
    assert float(found["effects"]["error"].partition(";")[0]) < 1e-12
    assert found["shap"]["error"].startswith("exact")
