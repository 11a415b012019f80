import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

import reportgen
from reportgen.render.document import Document
from reportgen.render.settings import Output
from reportgen.render.templating.text import plain_text
from tests.browser import opened, pdf_text
from tests.loans import amounts, fitted, grades, loans
from tests.programs import require_pango

X, y = loans()
MODEL = fitted(X, y)
MITCHELL = [
    "Model details", "Intended use", "Factors", "Metrics", "Evaluation data", "Training data",
    "Quantitative analyses", "Ethical considerations", "Caveats and recommendations",
]  # fmt: skip


@pytest.fixture(scope="module")
def report():
    card = {"owner": "Credit risk", "intended_use": "Ranks **applications**.", "sign_off_route": "Via the committee."}
    suite = {"defaults": True, "partial_dependence": {"pairs": [["income", "job"]]}}
    return reportgen.run(MODEL, X, y, positive_class="bad", card=card, suite=suite, title="Loans")


@pytest.fixture(scope="module")
def page(report, tmp_path_factory):
    return report.save(tmp_path_factory.mktemp("card"), "html")[0]


def test_the_card_has_the_nine_sections_and_says_what_is_not_provided(page):
    html = page.read_text()
    covered = " · ".join(re.findall('<p class="covers[^>]*>(.*?)</p>', html))
    assert sorted(covered.split(" · ")) == sorted(MITCHELL)
    assert "Ranks <strong>applications</strong>." in html
    assert "Via the committee." in html
    assert re.search(r"Not provided by the author: [^.]*(card\.\w+[^.]*)*\(card\.caveats\)", plain_text(html))
    assert page.stat().st_size < 2_000_000


def test_every_link_leads_somewhere(page):
    html = page.read_text()
    links = set(re.findall('href="#([^"]*)"', html))
    assert len(links) > 15
    assert links <= set(re.findall(' id="([^"]*)"', html))


@pytest.mark.slow
@pytest.mark.parametrize("width", [1280, 375])
def test_chromium_shows_it_with_no_request_no_error_and_no_sideways_scroll(page, width):
    with opened(page, width) as (tab, requests, complaints):
        charts = tab.eval_on_selector_all(
            "svg.chart", "all => all.map(chart => chart.childElementCount > 3 && chart.ariaLabel.length > 10)"
        )
        assert len(charts) > 10
        assert all(charts)
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
        assert [url for url in requests if not url.startswith("data:")] == [page.as_uri()]
        assert complaints == []


def test_the_pdfs_first_page_holds_the_headline_numbers(report, tmp_path):
    require_pango()
    (pdf, _) = report.save(tmp_path, "pdf")
    first = pdf_text(pdf, "-l", "1")
    assert f"{roc_auc_score(y == 'bad', MODEL.predict_proba(X)[:, 0]):.3f}" in first
    assert f"{MODEL.score(X, y):.1%}" in first
    assert "What drives the probability of “bad”?" in first
    assert report.data["test"].sha256 in pdf_text(pdf)
    assert "False positive rate" in pdf_text(pdf)


def test_text_stays_text_in_pages_and_charts():
    nasty = "<script>alert(1)</script> {{ 7*7 }} $5_$10 | \x07\x00 & _x"
    data = X.rename(columns={"age": nasty}).assign(job=X["job"].replace("fixed", "</text><script>\x1b"))
    target = y.replace("bad", "<b>'\"{% raw %}")
    card = {
        "owner": nasty,
        "caveats": "<img src=x onerror=alert(1)> [a](javascript:alert(1)) ![b](http://localhost/b.png)",
    }
    model = fitted(data, target, DecisionTreeClassifier(max_depth=3, random_state=0))
    report = reportgen.run(model, data, target, title=nasty, card=card, groups="job", privacy="exact")
    page = Document(report, Output()).page
    assert not report.errored
    assert not re.search(r'<script|<b>|<img src=x|href="javascript|src="http|[\x00\x07\x1b]', page.html)
    assert "&lt;script&gt;alert(1)&lt;/script&gt; {{ 7*7 }} $5_$10 |" in page.html
    drawings = [ElementTree.fromstring(svg) for svg in page.charts.values()]
    assert not any(element.tag.endswith("script") for drawing in drawings for element in drawing.iter())
    assert any("<script>" in "".join(drawing.itertext()) for drawing in drawings)


def awkward():
    rng = np.random.default_rng(0)
    odd = X.assign(
        constant=1, flag=X["age"] > 40, id=[f"id{n}" for n in range(len(X))], **{"名" * 120: X["noise"] ** 2}
    )
    many = pd.Series(rng.integers(50, size=len(X)), name="kind")
    yield pytest.param(fitted(X, grades(X)), X, grades(X), {}, id="multiclass")
    yield pytest.param(
        fitted(X, amounts(X), LinearRegression()), X, amounts(X), {"privacy": "aggregate"}, id="regression"
    )
    yield pytest.param(MODEL, X[y == "good"], y[y == "good"], {}, id="one class")
    yield pytest.param(MODEL, X[:20], y[:20], {"train": (X, y)}, id="20 rows")
    yield pytest.param(fitted(X, many), X, many, {}, id="50 classes")
    yield pytest.param(fitted(odd, y), odd, y, {"sample_weight": rng.integers(3, size=len(X))}, id="odd columns")
    yield pytest.param(lambda rows: np.full(len(rows), 2.5), X[["age"]], amounts(X), {}, id="constant model")
    yield pytest.param(None, X, y, {"predictions": MODEL.predict_proba(X)[:, 1], "groups": "job"}, id="no model")


@pytest.mark.slow
@pytest.mark.parametrize(("model", "data", "target", "settings"), list(awkward()))
def test_awkward_inputs_give_a_page_with_no_raw_value_in_it(model, data, target, settings):
    report = reportgen.run(model, data, target, **settings)
    assert {name: report.results[name].reason for name in report.errored} == {}
    html = Document(report, Output()).page.html
    text = plain_text(html.partition("</style>")[2].partition('id="provenance"')[0])
    assert not re.search(r"\b(None|nan|NaN|inf|Undefined|namespace)\b|%\(|\(missing\)|\(other\)", text)


def test_compiled_templates_carry_nothing_from_one_report_to_the_next(tmp_path):
    (tmp_path / "own.html.j2").write_text('{{ "income"|label }}')
    output = Output(templates=tmp_path)
    for label in "Pay", "Earnings":
        report = reportgen.run(MODEL, X, y, suite=["performance"], features={"income": label})
        assert Document(report, output).render("own.html.j2").strip() == label


def test_a_waterfall_keeps_its_steps_where_the_baseline_dwarfs_them(tmp_path):
    rows = pd.DataFrame({"a": [0.0, 40.0] * 10, "b": [0.0, 20.0] * 10})
    suite = {"shap": {"cases": {"rows": [1]}}}
    report = reportgen.run(lambda rows: 1e6 + rows.a + rows.b, rows, 1e6 + np.arange(20), suite=suite, privacy="exact")
    html = report.save(tmp_path, "html")[0].read_text()
    assert "1,000,030" in html
    assert "1,000,060" in html
    assert "left:66.7%;width:33.3%" in html


def test_the_appendix_says_when_another_release_saved_the_model(tmp_path):
    report = reportgen.run(MODEL, X, y, suite={"performance": None})
    assert "Version mismatch" not in report.save(tmp_path, "html")[0].read_text()
    older = report.model_copy(update={"model": report.model.model_copy(update={"saved_with": "scikit-learn 1.3.2"})})
    assert "saved with scikit-learn 1.3.2" in older.save(tmp_path, "html")[0].read_text()
