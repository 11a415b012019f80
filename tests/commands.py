"""The command line, run in this process."""

import sys
from unittest import mock

import pytest

from reportgen.cli import main


def exit_code(*arguments):
    with mock.patch.object(sys, "argv", ["reportgen", *map(str, arguments)]), pytest.raises(SystemExit) as stop:
        main()
    return stop.value.code
