import pytest

from reportgen.runner import suite


@pytest.fixture(autouse=True, scope="session")
def every_declaration_is_complete():
    """In every run of every test, an analysis that has a shape errs if it gives anything undeclared."""
    protected = suite.protected

    def checked(evidence, shape, policy):
        for tables in (evidence.tables, evidence.stand_ins) if shape.tables else ():
            if names := shape.undeclared(evidence.facts, tables, evidence.findings):
                pytest.fail(f"not declared in SHAPE: {names}")
        return protected(evidence, shape, policy)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(suite, "protected", checked)
        yield
