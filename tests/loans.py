"""Made-up loans, and small models of them."""

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def loans(rows=600, seed=0):
    """Features and a "bad"/"good" outcome. Income has gaps, and noise has no bearing on it."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "income": rng.lognormal(10.5, 0.4, rows).round(2),
            "age": rng.integers(18, 75, rows),
            "job": rng.choice(["fixed", "freelance", "part-time"], rows, p=[0.6, 0.25, 0.15]),
            "noise": rng.normal(size=rows),
        }
    )
    risk = -3 * (np.log(X["income"]) - 10.5) - 0.03 * (X["age"] - 45) + 1.5 * (X["job"] == "part-time") - 0.7
    y = pd.Series(np.where(rng.random(rows) < 1 / (1 + np.exp(-risk)), "bad", "good"), name="status")
    X.loc[rng.random(rows) < 0.08, "income"] = np.nan
    return X, y


def fitted(X, y, estimator=None, **encoder):
    numbers = list(X.select_dtypes("number"))
    encode = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), numbers),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False, **encoder),
    )
    return make_pipeline(encode, LogisticRegression() if estimator is None else estimator).fit(X, y)


def grades(X):
    """Three classes, labelled 1, 2 and 3."""
    score = X["age"] + 20 * (X["job"] == "fixed") + 8 * X["noise"]
    return pd.Series(np.digitize(score, [45, 70]) + 1, name="grade")


def amounts(X):
    return (50 * X["age"] + 900 * (X["job"] == "fixed") + 200 * np.sin(7 * X["noise"])).rename("amount")
