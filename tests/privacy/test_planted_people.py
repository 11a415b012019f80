"""Every analysis and a careless plugin, in every format, on data with people who must not be found.

The suite is read from the catalogue and the formats from their list, so new ones join by themselves.
"""

import io
import json
import re
import zipfile
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import reportgen
from reportgen.analyses import catalogue
from reportgen.render.settings import Format
from reportgen.study import Evidence, Shape, fields

ROWS, OWN_ROWS = 900, 23
"""No sound count is likely to equal the number of the busy customer's rows."""
NAMES = ["Archbishop", "Astronaut", "Atlantis", "Lighthouse", "xylophonist", "customer-"]
EXTREME = 98_765_432


def people(seed):
    """Row 0 has a unique job and word, row 1 a huge income, rows 2 to 4 a region. The next are one person's."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "income": rng.lognormal(10.4, 0.5, ROWS).astype(int),
            "debt": rng.normal(size=ROWS),
            "job": rng.choice(["clerk", "nurse", "driver"], ROWS),
            "home": rng.choice(["own", "rent"], ROWS),
            "note": [" ".join(rng.choice([f"word{n}" for n in range(60)], 8)) for _ in range(ROWS)],
            "region": rng.choice(["north", "south"], ROWS),
            "day": pd.Timestamp("2026-01-01") + pd.to_timedelta(rng.integers(0, 200, ROWS), "D"),
            "who": [f"customer-{seed}-{number}" for number in range(ROWS)],
        }
    )
    busy = X.index[5 : 5 + OWN_ROWS]
    X.loc[0, ["job", "note", "home"]] = "Archbishop", "word1 xylophonist word2", "Lighthouse"
    X.loc[1, "income"] = EXTREME
    X.loc[2:4, "region"] = "Atlantis"
    X.loc[busy, ["job", "who", "note"]] = "Astronaut", f"customer-{seed}-busy", "word3 xylophonist word4"
    X.loc[busy, "debt"] = 9 + rng.random(OWN_ROWS)
    y = rng.random(ROWS) < expit(X["debt"].clip(upper=3) + (X["job"] == "nurse") - 0.8)
    y[: 5 + OWN_ROWS] = True
    return pd.get_dummies(X, columns=["home"], dtype=int).assign(y=y.astype(int))


TEST, TRAIN, CURRENT = people(0), people(1), people(2)
DUMMIES = ["home_Lighthouse", "home_own", "home_rent"]
FEATURES = ["income", "debt", "job", "note", *DUMMIES]


def model(final, numbers=None, text=False):
    steps = [(numbers or StandardScaler(), ["income", "debt"]), (OneHotEncoder(), ["job"]), ("passthrough", DUMMIES)]
    encode = make_column_transformer(*steps, *[(CountVectorizer(), "note")] * text, sparse_threshold=0)
    return make_pipeline(encode, final).fit(TRAIN[FEATURES], TRAIN["y"])


def careless(study, options, rng):
    X, right = study.test.X, pd.Series(study.scored.predictions[:, 0])
    tables = {
        "worst": X.head(6)[["income", "job"]],
        "renamed": pd.DataFrame({"who": study.test.ids[:6], "pay": X["income"][:6]}),
        "top": pd.DataFrame({"pay": X["income"].nlargest(3)}),
        "regions": right.groupby(study.test.groups["region"]).agg(rows="size", mean="mean").reset_index(),
        "jobs": right.groupby(X["job"]).agg(rows="size", mean="mean").reset_index(),
    }
    return Evidence(tables, {"richest": X["income"].max(), "rarest": X["job"].value_counts().idxmin()})


CARELESS = Shape(
    fields(richest="An income.", rarest="A job."),
    {
        "worst": fields(income="Theirs.", job="Theirs."),
        "renamed": fields(who="An id.", pay="An income."),
        "top": fields(pay="An income."),
        "regions": fields("rows", region="A region.", mean="Its prediction."),
        "jobs": fields("rows", job="A job.", mean="Its prediction."),
    },
)

MODELS = {
    "linear": lambda: model(LogisticRegression(), text=True),
    "tree": lambda: model(DecisionTreeClassifier(max_depth=5, random_state=0)),
    "scorecard": lambda: model(LogisticRegression(), KBinsDiscretizer(6, strategy="uniform")),
    "counts": lambda: model(PoissonRegressor(alpha=0.01)),
}


def run(name, monkeypatch, person="id", **settings):
    """For counts, the plugin takes the place of an analysis that does not apply to them."""
    if name == "counts":
        plugin = catalogue()["thresholds"]
        monkeypatch.setattr(plugin, "run", careless)
        monkeypatch.setattr(plugin, "SHAPE", CARELESS)
    suite = {analysis: {} for analysis in catalogue()}
    gates = [
        {"metric": "mae" if name == "counts" else "accuracy", "by": by, "max_gap": 0.01} for by in ("region", "job")
    ]
    report = reportgen.run(
        MODELS[name](),
        TEST,
        "y",
        train=TRAIN,
        current=CURRENT,
        baseline=MODELS["counts" if name == "counts" else "tree"](),
        groups=["region", "job"],
        date="day",
        suite=suite,
        gates=gates,
        **{person: "who"},
        **settings,
    )
    assert not report.errored
    if name == "counts":
        report.results["careless"] = report.results.pop("thresholds")
    return report


def texts(folder):
    """All that can be read in each file."""
    for path in sorted(one for one in folder.rglob("*") if one.is_file()):
        content = path.read_bytes()
        if path.suffix == ".pdf":
            reader = PdfReader(io.BytesIO(content))
            parts = [page.extract_text().encode() for page in reader.pages] + reader.attachments["report.json"]
        elif zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                parts = [archive.read(name) for name in archive.namelist() if name.endswith(".xml")]
        else:
            parts = [re.sub(rb"base64,[\w+/=]+", b"", content)]
        yield path.name, b" ".join(parts).decode(errors="replace")


def found_in(text):
    """The planted names, and the extreme income to three figures or more."""
    income = re.findall(r"(?<![\d.])98,?(?:76\d|770|800),?\d{3}(?!\d)|9\.8[78]\d*e\+?0?7", text)
    return [name for name in NAMES if name.lower() in text.lower()] + income


def small_groups(saved):
    """The lines whose count of rows is that of the tiny group or of the busy customer."""
    lines = []
    for name in saved.tables:
        table = saved.table(name)
        if "rows" in table and not {"actual", "predicted", "right"} <= set(table) and "old" not in table:
            lines += [(name, rows) for rows in table["rows"] if rows in (1, 2, 3, 4)]
            for column in {"group", "band", "job"} & set(table):
                lines += [(name, label) for label in table.loc[table["rows"] == OWN_ROWS, column] if label == "(other)"]
    return lines


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "person", "privacy"),
    [
        ("linear", "id", "bands"),
        ("tree", "cluster", "bands"),
        ("scorecard", "cluster", "aggregate"),
        ("counts", "id", "bands"),
    ],
)
def test_no_planted_person_is_in_any_saved_file(name, person, privacy, monkeypatch, tmp_path):
    report = run(name, monkeypatch, person, privacy=privacy)
    report.save(tmp_path, get_args(Format) if name == "linear" else ["html"])
    assert {file: found for file, text in texts(tmp_path) if (found := found_in(text))} == {}
    saved = reportgen.load(tmp_path)
    assert small_groups(saved) == []
    assert all(saved.table(table)["row"].isna().all() for table in saved.tables if "row" in saved.table(table))
    if name == "counts":
        assert "lines of these results are left out" in (tmp_path / "report.html").read_text()
    if name == "scorecard":
        assert saved.table("scorecard.bins")["counted_with"].notna().any()


@pytest.mark.slow
def test_nor_with_folds_censored_times_and_recorded_predictions(tmp_path):
    rng, own = np.random.default_rng(0), MODELS["linear"]()
    wrong = TRAIN["job"].isin(["Archbishop", "Astronaut"]) | (TRAIN["region"] == "Atlantis") | (TRAIN.index == 1)
    log = TRAIN.assign(years=rng.exponential(5, ROWS), kept=own.predict_proba(TRAIN[FEATURES])[:, 1] * (1 - wrong / 2))
    settings = {"id": "who", "groups": ["region", "job"], "predictions": "kept", "time": "years", "horizon": 4}
    for name, folds in {"recorded": None, "folds": "region"}.items():
        report = reportgen.run(own, log, "y", cv=folds, **settings)
        assert not report.errored and {name, "survival"} <= set(report.results)
        report.save(tmp_path / name, ["html"])
        assert {file: found for file, text in texts(tmp_path / name) if (found := found_in(text))} == {}
        assert small_groups(reportgen.load(tmp_path / name)) == []


def test_the_search_finds_them_all_where_privacy_is_exact(monkeypatch, tmp_path):
    run("counts", monkeypatch, privacy="exact").save(tmp_path, "json")
    text = (tmp_path / "report.json").read_text()
    assert len(found_in(text)) >= len(NAMES) and str(EXTREME) in found_in(text)
    assert small_groups(reportgen.load(tmp_path))
    assert json.loads(text)["data"]["test"]["people"] == ROWS - OWN_ROWS + 1
