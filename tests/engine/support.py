"""Small random tables, and slow but obvious answers to compare the engines with."""

import os
import subprocess
import sys
from itertools import product
from math import factorial

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from reportgen.engine import Change, choose_engine, to_prediction
from reportgen.inputs.entry import take_inputs


def table(seed=0, rows=240, *, kinds="nnic", missing=False):
    """One column for each letter: a number, an integer with many zeros, a category or a string."""
    rng = np.random.default_rng(seed)
    columns = {}
    for place, kind in enumerate(kinds):
        if kind == "n":
            values = pd.Series(rng.normal(size=rows))
        elif kind == "i":
            values = pd.Series(rng.integers(-1, 3, rows).astype(float))
        else:
            values = pd.Series(rng.choice(list("abcde"), rows, p=[0.3, 0.3, 0.2, 0.15, 0.05]))
        values = values.mask(rng.random(rows) < 0.12) if missing and place else values
        columns[f"{kind}{place}"] = values.astype("category") if kind == "c" else values
    return pd.DataFrame(columns)


def outcome(X, kind, seed=0):
    """A target that depends on every column, on missing values and on an interaction."""
    rng = np.random.default_rng(seed)
    terms = [
        column.fillna(2).to_numpy(float) if column.dtype.kind == "f" else column.isin(["a", "d"]) + 2.0 * column.isna()
        for _, column in X.items()
    ]
    signal = np.asarray(sum(terms) + terms[0] * terms[-1] + rng.normal(scale=0.5, size=len(X)))
    if kind == "regression":
        return signal + 100
    if kind == "count":
        return 800 * np.exp(signal / 5)
    return pd.qcut(signal, 2 if kind == "binary" else 3, labels=False)


def encoded(X, final, **one_hot):
    text = list(X.select_dtypes(exclude="number"))
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", **one_hot), text),
        (make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()), [name for name in X if name not in text]),
    )
    return make_pipeline(encoder, final)


def opened(estimator, X, y, **settings):
    """The model, its rows and its engine, as a run gets them."""
    inputs = take_inputs(estimator, X, y, **settings)
    return inputs.model, inputs.test.X, choose_engine(inputs.model, inputs.test.X)


def in_new_process(script, **variables):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} | variables
    return subprocess.check_output([sys.executable, "-c", script], text=True, env=environment).strip()


def mixed(rows, picks):
    return pd.DataFrame(
        {name: rows[name].iloc[picks[:, place]].reset_index(drop=True) for place, name in enumerate(rows)}
    )


def brute_shapley(score, rows, background, weight):
    """(rows, features, outputs) from the definition: every coalition, against every background row."""
    features = rows.shape[1]
    coalitions = list(product([False, True], repeat=features))
    own, other = np.arange(len(rows)), len(rows) + np.arange(len(background))
    picks = np.where(np.array(coalitions)[:, None, None], own[:, None, None], other[:, None])
    scores = score(mixed(pd.concat([rows, background]), picks.reshape(-1, features)))
    means = np.average(scores.reshape(len(coalitions), len(rows), len(background), -1), axis=2, weights=weight)
    worth = dict(zip(coalitions, means, strict=True))
    values = np.zeros((len(rows), features, means.shape[-1]))
    for coalition, feature in product(coalitions, range(features)):
        if not coalition[feature]:
            size = sum(coalition)
            joined = (*coalition[:feature], True, *coalition[feature + 1 :])
            chance = factorial(size) * factorial(features - size - 1) / factorial(features)
            values[:, feature] += chance * (worth[joined] - worth[coalition])
    return values


def on_scale(model, scale):
    """The model's own predictions on a scale. Log-odds of several classes are known only up to a shared term."""

    def score(rows):
        predictions = model.predict(rows)
        if scale == "log_odds":
            return np.log(predictions / (1 - predictions)) if predictions.shape[1] == 1 else np.log(predictions)
        return {"log": np.log, "log1p": np.log1p}.get(scale, np.asarray)(predictions)

    return score


def assert_predicts_as_the_model(engine, model, rows, *, within=1e-9, seed=0):
    rng = np.random.default_rng(seed)
    expected = model.predict(rows)
    close = {"rtol": 0, "atol": within * np.abs(expected).max()}
    np.testing.assert_allclose(engine.predict(rows), expected, **close)
    picks = rng.integers(len(rows), size=(300, rows.shape[1]))
    np.testing.assert_allclose(engine.predict(rows, picks), model.predict(mixed(rows, picks)), **close)

    some, names = rows.head(15), list(rows)
    changes = [Change(rows[[name]].tail(70)) for name in names]
    changes.append(
        Change(rows[list(dict.fromkeys([names[-1], names[0]]))], rng.integers(len(rows), size=(len(some), 4)))
    )
    changes.append(Change(some[names[:3]], rng.integers(len(some), size=(len(some), 3))))
    for change, answer in zip(changes, engine.vary(some, iter(changes)), strict=True):
        tries = np.tile(np.arange(len(change.values)), (len(some), 1)) if change.picks is None else change.picks
        frame = some.iloc[np.repeat(np.arange(len(some)), tries.shape[1])].reset_index(drop=True)
        for name, values in change.values.items():
            frame[name] = values.iloc[tries.ravel()].reset_index(drop=True)
        np.testing.assert_allclose(answer, model.predict(frame).reshape(*tries.shape, -1), **close)


def assert_exact_shapley(engine, model, rows, *, within=1e-8, seed=0):
    rng = np.random.default_rng(seed)
    explained, background, weight = rows.sample(6, random_state=rng), rows.sample(7, random_state=rng), rng.random(7)
    found = engine.shapley(explained, background, weight, rng=rng)
    score = on_scale(model, found.scale)
    values, expected = found.values, brute_shapley(score, explained, background, weight)
    if found.scale == "log_odds" and values.shape[2] > 1:
        values, expected = (part - part.mean(axis=2, keepdims=True) for part in (values, expected))
    np.testing.assert_allclose(values, expected, rtol=0, atol=within * (1 + np.abs(score(rows)).max()))
    rebuilt = to_prediction(found.baseline + found.values.sum(axis=1), found.scale)
    np.testing.assert_allclose(rebuilt, model.predict(explained), rtol=within, atol=within)
    assert found.error is None
    return found


def assert_sampled_shapley(engine, model, rows):
    rng, explained, background, weight = np.random.default_rng(0), rows[:4], rows[4:11], np.ones(7)
    found = engine.shapley(explained, background, weight, rng=rng)
    expected = brute_shapley(on_scale(model, found.scale), explained, background, weight)
    assert np.linalg.norm(found.values - expected) < 0.08 * np.linalg.norm(expected)
