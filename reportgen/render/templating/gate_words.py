"""The macros that word a gate: those of templates/gates/KIND.html.j2, and for the rest those of default.html.j2."""

from types import SimpleNamespace
from typing import Any

from jinja2 import Environment

_DEFAULT = "gates/default.html.j2"


class GateWords:
    def __init__(self, env: Environment) -> None:
        self._env = env
        self._by_kind: dict[str, SimpleNamespace] = {}

    def of(self, gate: Any) -> SimpleNamespace:
        """The macros for a gate's kind, as attributes. Templates call this as `wording(gate)`."""
        if gate.kind not in self._by_kind:
            default = self._env.get_template(_DEFAULT).module
            own = self._env.select_template([f"gates/{gate.kind}.html.j2", _DEFAULT]).module
            self._by_kind[gate.kind] = SimpleNamespace(**vars(default) | vars(own))
        return self._by_kind[gate.kind]
