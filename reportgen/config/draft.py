"""Settings as the user gave them, and messages that point back at the place of a mistake."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from reportgen.config.schema import Config
from reportgen.config.yaml_file import located, read_yaml
from reportgen.inputs.bundle import Inputs
from reportgen.settings import validated


@dataclass(frozen=True)
class Draft:
    values: dict[str, Any]
    file: Path | None = None
    lines: dict[str, int] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> Self:
        values, lines = read_yaml(path)
        return cls(values, path, lines)

    def overridden(self, changes: dict[str, Any]) -> Self:
        """With values from elsewhere, by key or `block.key`. None changes nothing."""
        values = dict(self.values)
        lines = dict(self.lines)
        if isinstance(values.get("model"), str):
            values["model"] = {"path": values["model"]}
        for key, value in changes.items():
            block, _, inner = key.partition(".")
            if value is None or (inner and not isinstance(values.get(block) or {}, dict)):
                continue
            if self.file and isinstance(value, Path):
                value = value.absolute()
            if inner:
                value = (values.get(block) or {}) | {inner: value}
            values[block] = value
            lines[key] = 0
        return replace(self, values=values, lines=lines)

    def config(self, inputs: Inputs | None = None) -> Config:
        """With `inputs`, the names of features and metrics are checked too."""
        context: dict[str, Any] = {"folder": self.file.parent if self.file else Path()}
        if inputs:
            context |= {"features": inputs.test.features, "task": inputs.task, "inputs": inputs}
        return validated(Config, {key: value for key, value in self.values.items() if value is not None}, context)

    def locating_errors(self) -> AbstractContextManager[None]:
        """Puts the file and line in front of errors about its settings."""
        return located(self.file, self.lines)
