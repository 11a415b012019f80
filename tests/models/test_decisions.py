import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from reportgen.errors import InputError
from reportgen.inputs.entry import take_inputs
from reportgen.models.spec import ModelSpec


def table(rows=3000, classes=("no", "yes")):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["a", "b"])
    return X, pd.qcut(X.a + rng.logistic(size=rows), len(classes), labels=classes).astype(str).rename("y")


X, y = table()


class Cut(LogisticRegression):
    def __init__(self, cut=0.2):
        super().__init__()
        self.cut = cut

    def predict(self, X):
        self.asked = getattr(self, "asked", 0) + len(X)
        cut = self.cut(X) if callable(self.cut) else self.cut
        return self.classes_[(self.predict_proba(X)[:, 1] >= cut).astype(int)]


class TiesArePositive(RandomForestClassifier):
    def predict(self, X):
        return self.classes_[(self.predict_proba(X)[:, 1] >= 0.5).astype(int)]


class CutScores(RidgeClassifier):
    def predict(self, X):
        return self.classes_[(self.decision_function(X) > -0.3).astype(int)]


class NoClasses:
    def fit(self, X, y):
        self.inner = LogisticRegression().fit(X, y)
        return self

    def predict_proba(self, X):
        return self.inner.predict_proba(X)

    def predict(self, X):
        return np.where(self.predict_proba(X)[:, 1] > 0.7, "yes", "no")


def decided(model, rows):
    return np.array(model.task.classes)[model.task.decide(model.predict(rows))]


@pytest.mark.parametrize("positive", ["no", "yes"])
@pytest.mark.parametrize(
    "model",
    [
        Cut(),
        Cut(0.502),
        Cut(0),
        Cut(1),
        make_pipeline(StandardScaler(), Cut(0.731)),
        GridSearchCV(Cut(), {"cut": [0.3]}, cv=2),
        TiesArePositive(4, random_state=0),
        CutScores(),
        NoClasses(),
    ],
)
def test_every_row_is_decided_as_predict_decides_it(model, positive):
    inputs = take_inputs(model.fit(X, y), X, y, positive_class=positive)
    assert inputs.task == inputs.model.task
    assert_array_equal(decided(inputs.model, X), model.predict(X))


def test_a_round_cut_off_is_found_as_written_and_a_baseline_keeps_its_own():
    inputs = take_inputs(Cut(0.25).fit(X, y), X, y, baseline=Cut(0.6).fit(X, y))
    assert (inputs.task.threshold, inputs.baseline.model.task.threshold) == (0.25, 0.6)


def test_a_large_table_is_decided_exactly_without_asking_predict_for_all_of_it():
    rows, target = table(400_000)
    model = Cut(0.3141592653).fit(X, y)
    inputs = take_inputs(model, rows, target)
    assert model.asked < 101_000
    assert_array_equal(decided(inputs.model, rows), model.predict(rows))


def test_cut_offs_by_group_are_refused_until_a_threshold_is_given():
    model = Cut(lambda rows: np.where(rows.b > 2.5, 0.1, 0.5)).fit(X, y)
    with pytest.raises(InputError, match=r"^model\.threshold: .*no single threshold"):
        take_inputs(model, X, y)
    with pytest.raises(InputError, match=r"^baseline: .*model\.threshold"):
        take_inputs(Cut().fit(X, y), X, y, baseline=model)
    assert take_inputs(model, X, y, threshold=0.4).task.threshold == 0.4


def test_a_multiclass_predict_that_is_not_the_most_probable_class_is_refused():
    class Weighted(LogisticRegression):
        def predict(self, X):
            return self.classes_[(self.predict_proba(X) * [1, 1.02, 1]).argmax(axis=1)]

    rows, target = table(classes=list("pqr"))
    model = Weighted().fit(rows, target)
    with pytest.raises(InputError, match="does not choose the class that is highest"):
        take_inputs(model, rows, target)
    assert_array_equal(decided(take_inputs(model.predict, rows, target).model, rows), model.predict(rows))


def test_an_svc_decides_tied_votes_as_it_does_itself():
    rows, target = table(400, list("pqrst"))
    model = SVC().fit(rows, target)
    assert (model.classes_[model.decision_function(rows).argmax(axis=1)] != model.predict(rows)).any()
    assert_array_equal(decided(take_inputs(model, rows, target).model, rows), model.predict(rows))


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("positive", ["no", "yes"])
def test_an_svc_with_probabilities_decides_as_its_predict_does(positive):
    rows, target = X.head(400), y.head(400).where(X.b.head(400) > -0.5, "no")
    model = SVC(probability=True, class_weight="balanced", random_state=0).fit(rows, target)
    assert (model.classes_[model.predict_proba(rows).argmax(axis=1)] != model.predict(rows)).any()
    assert_array_equal(
        decided(take_inputs(model, rows, target, positive_class=positive).model, rows), model.predict(rows)
    )


def test_the_favourable_class_is_one_of_a_binary_models_own():
    model = Cut().fit(X, y)
    assert take_inputs(model, X, y, model_spec=ModelSpec(favourable_class="No")).task.favourable == 0
    for given, target in ((model, y), (lambda rows: rows.a, X.b.to_numpy())):
        with pytest.raises(InputError, match=r"^model\.favourable_class"):
            take_inputs(given, X, target, model_spec=ModelSpec(favourable_class="maybe"))
