"""The findings as a whole: their rules, order and merging, and a seeded part of the two studies."""

import numpy as np
import pytest

import reportgen
from reportgen.analyses import BUILT_IN, catalogue
from reportgen.render.document import Document
from reportgen.render.settings import Output
from reportgen.results import priority
from tests.benchmarks import planted_faults
from tests.benchmarks.interval_coverage import coverage
from tests.loans import fitted, loans

RULES = [(code, name, rule) for name in BUILT_IN for code, rule in getattr(catalogue()[name], "RULES", {}).items()]


def test_every_rule_has_a_sentence_and_advice():
    X, y = loans()
    report = reportgen.run(fitted(X, y), X, y, suite=["performance"])
    templates = Document(report, Output()).env
    for code, name, _ in RULES:
        macros = templates.get_template(f"sections/{name}.html.j2").module
        assert callable(getattr(macros, f"finding_{code}")) and callable(getattr(macros, f"advice_{code}"))


def test_order_and_merging_speak_only_of_rules_that_exist():
    assert set(priority._ORDER).union(*priority._SYMPTOMS) <= {
        f"{name}.{code}" for name, module in catalogue().items() for code in getattr(module, "RULES", ())
    }


def leaky_codes(**findings):
    X, y = loans()
    X["later"] = (y == "bad") + np.random.default_rng(0).normal(0, 0.1, len(y))
    suite = ["data", "permutation_importance"]
    return [finding.code for finding in reportgen.run(fitted(X, y), X, y, suite=suite, findings=findings).findings]


def test_a_leak_stands_for_its_features_dominance():
    assert leaky_codes() == ["leak"]


def test_an_accepted_or_lighter_finding_hides_no_other():
    assert leaky_codes(leak={"accept": {"later": "Known in time."}}) == ["dominant_feature", "leak"]
    lighter = leaky_codes(leak={"severity": "note"}, dominant_feature={"severity": "warning"})
    assert lighter == ["dominant_feature", "leak"]


def test_a_threshold_can_be_raised():
    assert leaky_codes(leak={"threshold": 1}) == ["dominant_feature"]


@pytest.mark.slow
@pytest.mark.parametrize("fault", planted_faults.FAULTS, ids=lambda fault: fault.__name__)
def test_a_planted_fault_is_on_page_one(fault):
    assert planted_faults.is_found(fault, seed=0)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["logistic regression", "three classes, logistic", "boosted regression"])
def test_a_sound_model_gets_no_warning(name):
    assert planted_faults.false_alarms(name, seed=0) == []


@pytest.mark.slow
def test_intervals_hold_the_truth_about_as_often_as_they_claim():
    held = coverage("small", simulations=40, population=40_000)
    assert 0.92 <= held.mean() <= 0.98
    assert held.groupby("table").mean().min() >= 0.85
