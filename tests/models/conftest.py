import sys

import pytest

from reportgen.models.optional import switch_off_telemetry

# The tests import MLflow and ONNX Runtime themselves, to make models.
switch_off_telemetry()


@pytest.fixture(autouse=True)
def own_import_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
