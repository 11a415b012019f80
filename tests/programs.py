"""System programs that some tests need."""

import os
import shutil

import pytest


def require(program):
    """The program's path. Without it the test is skipped, except in CI, where it fails."""
    if path := shutil.which(program):
        return path
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")


def require_pango():
    try:
        import weasyprint  # noqa: F401
    except OSError:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Pango is not installed")
