"""What is on page one, and how full the other pages are."""

import subprocess

import numpy as np
import pytest
from lxml import html
from PIL import Image

from tests.browser import pdf_text
from tests.programs import require, require_pango
from tests.render import samples


def crowded(**changes):
    """A long title, long labels and five failed gates."""
    report = samples.report("binary")
    (failed,) = report.unmet_gates
    named = failed.model_copy(update={"rule": failed.rule | {"name": "The floor agreed with the committee " * 3}})
    features = {
        name: info.model_copy(update={"label": f"{name}_as_recorded_by_the_bureau_over_the_last_12_months"})
        for name, info in report.features.items()
    }
    title = "Probability of default for personal lending to new and existing customers " * 2 + "second refresh"
    card = dict.fromkeys(["intended_use", "conclusion"], "Ranks applications for manual review. " * 7 + "Nothing else.")
    return report.model_copy(
        update={"title": title, "gates": [named] * 5, "features": features, "card": card} | changes
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("template", "paper", "end"),
    [
        ("model_card", "a4", "Nothing else."),
        ("eu_annex_iv", "letter", "around it."),
        ("validation", "a4", "framework."),
    ],
)
def test_a_crowded_page_one_keeps_its_bars_and_does_not_spill(tmp_path, template, paper, end):
    require_pango()
    results = {name: samples.report("binary").results[name] for name in ("performance", "permutation_importance")}
    pdf, _ = crowded(results=results).save(tmp_path, "pdf", template=template, paper=paper, footer="Confidential")
    first = " ".join(pdf_text(pdf, "-l", "1").split())
    assert end in first
    assert "permutation importance" in first
    assert first.count("second refresh") == 1, "the footer cuts the title to one line"


@pytest.mark.slow
def test_no_page_of_a_crowded_card_but_the_last_is_mostly_empty(tmp_path):
    require_pango()
    pdf, _ = crowded().save(tmp_path, "pdf", paper="letter")
    subprocess.run([require("pdftoppm"), "-gray", "-r", "25.4", pdf, tmp_path / "page"], check=True)
    # A dot is a millimetre, and the margins are cut off.
    pages = [np.array(Image.open(path))[17:-19] for path in sorted(tmp_path.glob("page-*"))]
    filled = [np.flatnonzero(page.min(axis=1) < 250)[-1] / len(page) for page in pages]
    assert len(filled) > 7
    assert min(filled[:-1]) > 0.4
    assert pdf_text(pdf, "-f", str(len(pages))).count("Appendix: resolved configuration") == 1


@pytest.mark.parametrize("kind", samples.KINDS)
def test_no_figure_of_a_card_may_be_split_over_two_pages(kind):
    page = html.fromstring(samples.html(samples.report(kind)))
    assert len(page.xpath("//figure")) > 7
    assert page.xpath("//figure[@class='long']") == []


def test_a_page_one_that_spills_is_followed_at_once_by_the_contents(tmp_path):
    require_pango()
    pdf, _ = crowded().save(tmp_path, "pdf", template="validation", paper="letter")
    second = pdf_text(pdf, "-f", "2", "-l", "2")
    assert "framework." in second and "Contents" in second


def test_contents_follow_on_a_page_one_that_has_little_to_say():
    whole = samples.report("regression")
    bare = whole.model_copy(update={"results": {"performance": whole.results["performance"]}})
    assert [bool(html.fromstring(samples.html(one)).find_class("runs-on")) for one in (bare, whole)] == [
        True,
        False,
    ]
