import pytest

from reportgen import InputError
from reportgen.config import Draft

BASE = "model: model.joblib\ndata:\n  test: test.csv\n  target: status\n"


def read(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "report.yaml"
    path.write_bytes(text.encode(encoding))
    draft = Draft.read(path)
    with draft.locating_errors():
        return draft.config()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sede: 1", "line 5: sede: there is no such setting; did you mean 'seed'"),
        ("suite:\n  shap:\n    row: 5", "line 7: suite.shap.row: .* did you mean 'rows'"),
        ("suite:\n  permutation_importanse:", "line 6: .* did you mean 'permutation_importance'"),
        ("suite:\n  lime: {samples: many}", "line 6: suite.lime.samples: should be a valid integer, not 'many'"),
        ("suite:\n  ice:\n    rows: -1", "line 7: suite.ice.rows: should be greater than or equal to 1"),
        ("suite:\n  shap: off", "no analysis is on"),
        ("privacy: exakt", "line 5: privacy: .* did you mean 'exact'"),
        ("output: {formats: [html, pfd]}", "output.formats.1: .* did you mean 'pdf'"),
        ("card:\n  caveat: x", "line 6: card.caveat: .* did you mean 'caveats'"),
        ("findings:\n  overfiting: {accept: ok}", "line 6: .* did you mean 'overfitting'"),
        ("seed: 1\nseed: 2", "line 6: seed is already set on line 5"),
        ("card:\n\towner: x", "line 6: .* Indent with spaces"),
        ('title: "C:\\data\\x"', "line 5: .* single quotes"),
        ("title: {{ x }}", "line 5: .* single quotes"),
        ("card: &a {owner: *a}", "expands past"),
        ("#" * 1_000_001, "over 1,000,000 bytes"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_reported_with_its_key_and_line(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, BASE + text)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows_reads_the_same(tmp_path, encoding):
    text = BASE + "title: Crédit 模型\ncard:\n  caveats: |\n    One.\n    Two.\n"
    assert read(tmp_path, text.replace("\n", "\r\n"), encoding) == read(tmp_path, text)


def test_values_are_kept_as_typed(tmp_path):
    config = read(
        tmp_path, "model: {path: models\\new.joblib, positive_class: yes}\ncard: {version: 1.10, date: 2024-01-02}"
    )
    assert config.model.path == tmp_path / "models" / "new.joblib"
    assert config.model.positive_class == "yes"
    assert config.card == {"version": "1.10", "date": "2024-01-02"}


def test_output_goes_beside_the_config_unless_overridden(tmp_path, monkeypatch):
    assert read(tmp_path, BASE).output.dir == tmp_path / "report"
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    draft = Draft.read(tmp_path / "report.yaml").overridden({"output.dir": type(tmp_path)("out")})
    assert draft.config().output.dir == tmp_path / "elsewhere" / "out"
