import gc
import os

import pytest

from reportgen.analyses import shape_of
from reportgen.runner import suite


def pytest_configure():
    # The workers inherit this. They run side by side, where spinning thread pools only get in each other's way.
    for name in "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS":
        os.environ.setdefault(name, "1")


def pytest_collection_finish():
    # The libraries are imported by now and live to the end, so searching them for garbage only takes time.
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True, scope="session")
def every_declaration_is_complete():
    """In every run of every test, an analysis that has a shape errs if it gives anything undeclared."""
    result_of = suite._Run.result_of

    def checked(run, name, evidence):
        shape = shape_of(name)
        for tables in (evidence.tables, evidence.stand_ins) if shape.tables else ():
            if names := shape.undeclared(evidence.facts, tables, evidence.findings):
                pytest.fail(f"not declared in SHAPE: {names}")
        return result_of(run, name, evidence)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(suite._Run, "result_of", checked)
        yield
