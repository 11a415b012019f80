import re
import shutil

import pytest
from markupsafe import Markup

from reportgen.render.document import Document
from reportgen.render.settings import DOCUMENTS, Output
from reportgen.render.templating.text import plain_text
from reportgen.render.templating.translation import CATALOGUES, closed_up
from tests import translations
from tests.render.samples import KINDS, report

CATALOGUE = translations.read(CATALOGUES / "zh.po")
REMEDY = "run `python -m tests.translations`, and translate what it lists"
NAMES = """JavaScript HTML decision yaml
AI RMF NIST MEASURE ROC AUC RMSE KS PSI SHAP LIME ALE ICE SHA VIF IV Brier Wilson Friedman eli report json reportgen
python numpy pandas scikit learn numba Pipeline ColumnTransformer LogisticRegression DecisionTreeClassifier UTC"""


def forms(message):
    return (message.id,) if isinstance(message.id, str) else tuple(message.id)


def test_every_message_is_translated_and_none_is_stale():
    used, held = ({forms(one) for one in messages if one.id} for messages in (translations.used(), CATALOGUE))
    assert (used - held, held - used, translations.untranslated(CATALOGUE)) == (set(), set(), []), REMEDY


def test_a_translation_keeps_its_placeholders_and_tags():
    def parts(text):
        return set(re.findall(r"%\(\w+\)s|</?\w+>|(?<=<code>)[^<]*|%", text.replace("%%", "")))

    assert [
        one.id for one in CATALOGUE if one.id and parts(translations.translation(one)) != parts(forms(one)[-1])
    ] == []


def test_the_update_adds_what_is_new_drops_what_is_stale_and_keeps_the_rest(tmp_path):
    path = shutil.copy(CATALOGUES / "zh.po", tmp_path / "zh.po")
    path.write_text(path.read_text().replace('msgid "Random forest"', 'msgid "Random forests"'))
    assert "Random forest" in translations.update(path)
    updated = translations.read(path)
    assert ("Random forests" in updated, updated["Model card"].string) == (False, "模型卡")


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_no_english_and_no_stray_space_is_left_in_a_chinese_page_or_chart(kind):
    document = Document(report(kind, True), Output(language="zh"))
    for template in DOCUMENTS:
        page = closed_up(document.render(f"{template}.html.j2")).partition("<body>")[2]
        # Settings are shown as they are typed.
        page = re.sub(r"<(code|script)>.*?</\1>|card\.\w+", "0", page, flags=re.S)
        text = " ".join(
            [Markup(page.replace("<t", " | <t")).striptags(), *re.findall('(?:alt|label|head)="([^"]*)"', page)]
        )
        assert set(re.findall("[A-Za-z]{2,}", text)) - set(NAMES.split()) == set(), template
        sentences = re.findall(r"<(?:p|figcaption)\b[^>]*>(.*?)</(?:p|figcaption)>", page, re.S)
        spaced = [text for one in sentences if re.search("[。，；：] .", text := Markup(one).striptags())]
        assert spaced == [], template
    labels = [getattr(chart, axis, "") for chart in document._gallery.charts for axis in ("x_label", "y_label")]
    assert set(re.findall("[A-Za-z]{2,}", " ".join(labels))) <= set(NAMES.split())


def test_a_placeholder_is_spaced_for_latin_letters_and_not_for_chinese_and_a_name_keeps_its_own_space():
    env = Document(report("binary", True), Output(language="zh")).env
    said = env.from_string('{{ _("The feature is %(feature)s.", feature=name|strong) }} {{ [name, name]|listing }}')
    assert plain_text(said.render(name="Income")) == "该特征为 Income。Income 和 Income"
    assert plain_text(said.render(name="月 收入")) == "该特征为月 收入。月 收入和月 收入"
    bold = env.from_string('{{ _("%(column)s is missing", column=name|strong) }}')
    assert bold.render(name="<收入") == "<strong>&lt;收入</strong>缺失"
