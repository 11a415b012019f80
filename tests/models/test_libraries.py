import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from reportgen.engine import choose_engine
from reportgen.inputs.entry import take_inputs
from reportgen.models import libraries
from tests.engine.support import assert_exact_shapley, in_new_process

TOY_LIBRARY = """
import numpy as np

class Stump:
    def __init__(self, column, cut):
        self.column, self.cut = column, cut

    def run(self, rows):
        return np.exp(np.where(rows[self.column] <= self.cut, 1.0, 3.0))
"""
TOY_ADAPTER = """
import numpy as np

from reportgen.models.adapter import Adapter, Objective, PredictMethod
from reportgen.models.forest import Forest, Tree, as_numbers
from reportgen.models.optional import need

class Toy(Adapter):
    packages = ("toy",)

    def load(self, raw, path):
        return need("toy").Stump(raw.split()[1].decode(), float(raw.split()[2])) if raw.startswith(b"TOY ") else None

    def predict_method(self, model):
        return PredictMethod(model.run, "target")

    def inputs(self, step):
        return [step.column], 1

    def objective(self, model):
        return Objective("counts", link="log")

    def structure(self, model):
        return "trees"

    def trees(self, model):
        nodes = [1, -1, -1], [2, -1, -1], [0, 0, 0], [model.cut, 0, 0], [False] * 3, [[0.0], [1.0], [3.0]]
        return Forest([Tree(*map(np.array, nodes))], np.zeros(1), lambda rows, used: as_numbers(rows, used, float))

ADAPTER = Toy()
"""


@pytest.fixture
def toy(tmp_path, monkeypatch):
    for folder, text in (("installed", TOY_LIBRARY), ("adapters", TOY_ADAPTER)):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "toy.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path / "installed")
    monkeypatch.setattr(libraries, "__path__", [*libraries.__path__, str(tmp_path / "adapters")])
    caches = libraries.adapters, libraries._defining
    for one in caches:
        one.cache_clear()
    yield
    for one in caches:
        one.cache_clear()
    for name in ("toy", f"{libraries.__name__}.toy"):
        sys.modules.pop(name, None)


def test_one_new_file_gives_a_library_its_format_and_exact_shap(toy, tmp_path):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 2)), columns=["a", "b"])
    (tmp_path / "model.toy").write_text("TOY b 0.5")
    inputs = take_inputs(tmp_path / "model.toy", X, X.a.abs().to_numpy())
    assert (inputs.model.info.name, inputs.model.info.library, inputs.test.features) == ("Stump", "toy", ["b"])
    engine = choose_engine(inputs.model, inputs.test.X)
    assert (engine.info.name, engine.scale) == ("tree", "log")
    assert_allclose(engine.predict(inputs.test.X)[:, 0], np.exp(1 + 2 * (X.b > 0.5)))
    assert_exact_shapley(engine, inputs.model, inputs.test.X)


def test_no_adapter_imports_its_library():
    script = """
import sys
from reportgen.models.libraries import adapters
print(len(adapters()) > 5, [name for one in adapters() for name in one.packages if name in sys.modules])
"""
    assert in_new_process(script) == "True []"
