"""Changes to the user's process that last only as long as one call to reportgen."""

import csv
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from pathlib import Path

_undo: ContextVar[ExitStack | None] = ContextVar("undo", default=None)


@contextmanager
def restoring_process() -> Iterator[None]:
    """A context at whose end all that was lent within it is taken back. Outside one, it stays."""
    with ExitStack() as undo:
        token = _undo.set(undo)
        try:
            yield
        finally:
            _undo.reset(token)


def lend_import_folder(folder: Path) -> None:
    """Let modules be imported from a folder, after every installed one."""
    name = str(folder)
    if name not in sys.path:
        sys.path.append(name)
        _at_the_end(partial(_remove_import_folder, name))


def lend_environment(variables: Mapping[str, str]) -> None:
    """Set some environment variables."""
    for name, value in variables.items():
        _at_the_end(partial(_set_variable, name, os.environ.get(name)))
        os.environ[name] = value


def lend_csv_field_limit(characters: int) -> None:
    """Let the csv module read cells of up to so many characters. It has only one limit, for the whole process."""
    before = csv.field_size_limit(characters)
    _at_the_end(partial(csv.field_size_limit, before))


def _at_the_end(action: Callable[[], object]) -> None:
    if undo := _undo.get():
        undo.callback(action)


def _remove_import_folder(name: str) -> None:
    # The model's own code may have taken it out.
    with suppress(ValueError):
        sys.path.remove(name)


def _set_variable(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value
