"""The files and columns that settings and arguments name as inputs."""

# Unlike Path's methods, these functions take any text, however long.
# ruff: noqa: PTH111, PTH113

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from reportgen.config.draft import Draft
from reportgen.config.schema import Config
from reportgen.inputs.dummies import DummySettings


def input_files(draft: Draft, config: Config, *arguments: Any) -> list[Path]:
    """The files that a run reads, but for those of `output:`. `arguments` may be paths, as in `reportgen.run`."""
    settings = _leaves([value for name, value in config if name != "output"])
    given = [item for value in arguments for item in (value[:1] if isinstance(value, tuple) else [value])]
    return named_files(*given, *(path for path in settings if isinstance(path, Path))) + wording_files(draft)


def dummy_settings(config: Config) -> DummySettings:
    """The sets of dummies that `features` declares, and every name that the settings may use as a feature."""
    declared = {name: feature.columns for name, feature in config.features.items() if feature.columns}
    named = [*config.features, *_leaves([config.suite, [getattr(gate, "feature", None) for gate in config.gates]])]
    return DummySettings(declared, {name for name in named if isinstance(name, str)})


def wording_files(draft: Draft) -> list[Path]:
    """The draft's own file, and those that hold the card's text."""
    folder = draft.file.parent if draft.file else Path()
    names = (str(text).replace("\\", "/") for text in _leaves(draft.values.get("card")))
    return named_files(draft.file, *(folder / os.path.expanduser(name) for name in names))


def named_files(*values: Any) -> list[Path]:
    """The absolute paths of the files among these values. A folder stands for the report in it."""
    paths = [Path(os.path.expanduser(value)).absolute() for value in values if isinstance(value, str | os.PathLike)]
    return [file for path in paths for file in (path, path / "report.json") if os.path.isfile(file)]


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, BaseModel | dict):
        value = list(dict(value).values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from _leaves(item)
    else:
        yield value
