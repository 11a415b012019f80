import sys

import pytest

from tests.benchmarks import suite


def test_a_target_that_is_missed_says_so():
    steps = {step: {"wall": 1.0, "peak": 100} for step in suite.STEPS}
    peers = {step: {"wall": 10.0, "peak": 100} for step in suite.STEPS}
    ours = steps | {"setup": {"wall": 1.0, "peak": 100, "engine": "tree"}}
    verdicts = {line[0]: line[4] for line in suite.lines(peers, ours, {"wall": 39.0, "peak": 100}, "wall")}
    assert verdicts["Permutation"] == "6×"
    assert verdicts["SHAP"] == "**50× missed**"
    assert verdicts["All four, with set-up"] == "**10× missed**"
    assert verdicts["Whole command, cold"] == "1×"


@pytest.mark.skipif(sys.platform != "linux", reason="the benchmark reads memory from /proc")
def test_the_benchmark_runs_the_real_analyses_and_checks_their_answers(monkeypatch):
    from tests.benchmarks import ours, peers, workloads

    monkeypatch.setattr(ours, "RUNS", 1)
    workload = workloads.fit("iris_tiny")
    workload.model.set_params(n_estimators=3).fit(workload.features(workload.train), workload.train["Species"])
    found = ours.run(workload, peers.run(workload))
    assert found["setup"]["engine"] == "tree"
    assert float(found["effects"]["error"].partition(";")[0]) < 1e-12
    assert found["shap"]["error"].startswith("exact")
