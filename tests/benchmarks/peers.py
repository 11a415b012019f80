"""The four steps with the usual tools. Imports and shap's own compiling stay outside the timings."""

import numpy as np
import pandas as pd
import shap
from lime.lime_tabular import LimeTabularExplainer
from sklearn.base import is_classifier
from sklearn.inspection import partial_dependence, permutation_importance

from tests.benchmarks.measure import measured
from tests.benchmarks.workloads import BACKGROUND, CASES, EFFECT_ROWS, GRID, REPEATS, SAMPLES, TERMS

TIMED_ROWS = {"tree": 100, "sampler": 25, "woodelf": 1000}
"""shap takes one row at a time, so it is timed on fewer rows and its time is scaled up."""


class Numeric:
    """lime and shap's sampler take numbers only: text becomes codes, and missing numbers the median."""

    def __init__(self, workload):
        self.model, self.train = workload.model, workload.features(workload.train)
        both = pd.concat([workload.train, workload.test])
        self.levels = {name: pd.Index(both[name].astype(object).unique()) for name in workload.text}
        self.medians = self.train.median(numeric_only=True)

    def encode(self, rows):
        codes = {name: levels.get_indexer(rows[name].astype(object)) for name, levels in self.levels.items()}
        return rows.assign(**codes).fillna(self.medians).to_numpy(float)

    def decode(self, numbers):
        rows = pd.DataFrame(numbers, columns=self.train.columns)
        for name, levels in self.levels.items():
            rows[name] = pd.Series(levels.to_numpy()[rows[name].to_numpy(int)]).astype(self.train[name].dtype)
        return rows

    def predict(self, numbers):
        return (self.model.predict_proba if is_classifier(self.model) else self.model.predict)(self.decode(numbers))


def run(workload):
    return {
        "permutation": permutation(workload),
        "effects": effects(workload),
        "shap": shapley(workload),
        "lime": lime(workload),
    }


def permutation(workload):
    X, y = workload.features(workload.test), workload.test[workload.recipe.target]
    scoring = "neg_log_loss" if is_classifier(workload.model) else "r2"
    with measured() as found:
        result = permutation_importance(workload.model, X, y, scoring=scoring, n_repeats=REPEATS, random_state=0)
    return found | {"means": dict(zip(X, result.importances_mean.tolist(), strict=True))}


def effects(workload):
    X, text = workload.features(workload.test.head(EFFECT_ROWS)), workload.text
    X = X.astype(dict.fromkeys(X.columns.drop(text), float))
    points = 0
    with measured() as found:
        for name, column in X.items():
            known = column.dropna()
            grid = np.asarray(known.unique()) if name in text else np.unique(known.quantile(np.linspace(0, 1, GRID)))
            partial_dependence(workload.model, X, [name], custom_values={name: grid}, kind="both", method="brute")
            points += len(grid)
    return found | {"points": points}


def shapley(workload):
    tool = workload.recipe.shap_peer
    wanted = workload.features(workload.test.head(workload.recipe.shap_rows))
    rows, background = wanted.head(TIMED_ROWS[tool]), workload.features(workload.train.head(BACKGROUND))
    found = (_sampled if tool == "sampler" else _exact)(workload, rows, background)
    return found | {
        clock: found[clock] + found[f"rows {clock}"] * (len(wanted) / len(rows) - 1) for clock in ("wall", "cpu")
    }


def _exact(workload, rows, background):
    """Tree explainers take the final estimator and explain its encoded columns."""
    if workload.recipe.shap_peer == "woodelf":
        from woodelf import WoodelfExplainer as Explainer

        options, asked = {}, {}
    else:
        Explainer, options, asked = (
            shap.TreeExplainer,
            {"feature_perturbation": "interventional"},
            {"check_additivity": False},
        )
    model = workload.model
    with measured() as found:
        if workload.recipe.one_hot:
            rows, background = (
                pd.DataFrame(model[:-1].transform(part)).rename(columns=str) for part in (rows, background)
            )
            model = model[-1]
        explainer = Explainer(model, background, **options)
        with measured() as explaining:
            explainer.shap_values(rows, **asked)
    return found | {f"rows {clock}": explaining[clock] for clock in ("wall", "cpu")}


def _sampled(workload, rows, background):
    view = Numeric(workload)
    rows, background = view.encode(rows), view.encode(background)
    explainer = shap.PermutationExplainer(view.predict, background, seed=0)
    explainer(rows[:1], silent=True)
    with measured() as found:
        values = explainer(rows, silent=True).values
    return (
        found
        | {f"rows {clock}": found[clock] for clock in ("wall", "cpu")}
        | {"rows": view.decode(rows), "background": view.decode(background), "values": values.reshape(*rows.shape, -1)}
    )


def lime(workload):
    with measured() as found:
        view = Numeric(workload)
        explainer = LimeTabularExplainer(
            view.encode(view.train),
            mode="classification" if is_classifier(workload.model) else "regression",
            categorical_features=view.train.columns.get_indexer(workload.text).tolist(),
            random_state=0,
        )
        explanations = [
            explainer.explain_instance(row, view.predict, num_features=TERMS, num_samples=SAMPLES)
            for row in view.encode(workload.features(workload.test.head(CASES)))
        ]
    return found | {"leading": [view.train.columns[one.as_map()[1][0][0]] for one in explanations]}
