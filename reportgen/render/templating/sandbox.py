"""Jinja's sandbox, in which a user's file of macros is laid over the built-in file of the same name."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache, partial
from types import CodeType
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template, UndefinedError, pass_context
from jinja2.environment import TemplateModule
from jinja2.runtime import Context, Macro
from jinja2.sandbox import SandboxedEnvironment
from jinja2.utils import missing

from reportgen.render.templating.loading import EXTENSIONS, TEMPLATES, BuiltInCache, is_built_in, replaced_by


class _Layered(Template):
    environment: "Sandbox"

    def make_module(self, vars: Any = None, shared: bool = False, locals: Any = None) -> TemplateModule:
        if not (built_in := replaced_by(self)):
            return super().make_module(vars, shared, locals)
        module = built_in.make_module(vars, shared, locals)
        inherited = {name: value for name, value in module.__dict__.items() if name[0] != "_"}
        own = super().make_module(inherited | (vars or {}), shared, locals).__dict__
        self.environment.overrides[_scope(built_in.name, vars or {})] = own
        module.__dict__.update(own)
        return module


def _scope(template: str | None, variables: Any) -> tuple:
    """The default section's file serves many analyses, so its name alone is not enough."""
    return template, getattr(variables.get("section"), "key", None)


class NotSaved(UndefinedError):
    """A template asked for an attribute, such as a fact or a column, that is not there."""

    def __init__(self, message: str | None = None, *, name: str | None = None) -> None:
        super().__init__(message)
        self.name = name


class Missing(StrictUndefined):
    """What a template gets for a name that is not there. Any use raises an error that carries the name."""

    def __init__(self, hint: Any = None, obj: Any = missing, name: Any = None, exc: Any = UndefinedError) -> None:
        if obj is not missing and exc is UndefinedError:
            exc = partial(NotSaved, name=name)
        super().__init__(hint, obj, name, exc)


class Sandbox(SandboxedEnvironment):
    template_class = _Layered

    def __init__(self, **options: Any) -> None:
        super().__init__(extensions=EXTENSIONS, autoescape=True, auto_reload=False, **options)
        self.bytecode_cache = BuiltInCache()
        self.filters |= {"each": _each, "grouped_by": _grouped_by}
        self.policies["ext.i18n.trimmed"] = self.newstyle_gettext = True
        self.overrides: dict[tuple, dict[str, Any]] = {}

    def call(self, context: Context, callee: Any, /, *args: Any, **kwargs: Any) -> Any:
        """A macro's result has no space around it, however the macro is laid out."""
        if not isinstance(callee, Macro):
            return super().call(context, callee, *args, **kwargs)
        # Jinja binds a call within one file when it compiles it, which would pass the user's macro by.
        if context.vars.get(name := callee.name) is callee:
            callee = self.overrides.get(_scope(context.name, context.parent), {}).get(name, callee)
        return super().call(context, callee, *args, **kwargs).strip()

    def compile(self, source: Any, name: Any = None, filename: Any = None, *_: Any) -> CodeType:  # type: ignore[override]
        return _compiled(source, name, filename, None if is_built_in(filename) else frozenset(self.filters))


@pass_context
def _each(context: Context, items: Iterable[Any], macro: Any, *arguments: Any) -> list[Any]:
    """What a macro gives for each item."""
    return [context.environment.call(context, macro, item, *arguments) for item in items]  # type: ignore[attr-defined]


@pass_context
def _grouped_by(context: Context, items: Sequence[Any], macro: Any) -> list[tuple[Any, list[Any]]]:
    """Each text that a macro gives, with the items that it gives it for."""
    groups: dict[Any, list[Any]] = {}
    for text, item in zip(_each(context, items, macro), items, strict=True):
        groups.setdefault(text, []).append(item)
    return list(groups.items())


@lru_cache(maxsize=256)
def _compiled(source: str, name: str | None, filename: str | None, filters: frozenset[str] | None) -> CodeType:
    """Code that holds nothing of any report or language. `filters` are those that exist; None trusts the template.

    Jinja applies filters to constants as it compiles, so it is given stand-ins that cannot be applied.
    """
    bare = Sandbox(optimized=False)
    named = re.findall(r"\w+", source) if filters is None else filters
    bare.filters = dict.fromkeys(named, object()) | bare.filters
    return Environment.compile(bare, source, name, filename)


def compile_built_in() -> None:
    """Fill the cache with the built-in templates."""
    env = Sandbox(loader=FileSystemLoader(TEMPLATES))
    for name in env.list_templates(extensions=["j2", "css", "js"]):
        env.get_template(name)


class Macros:
    """A file's macros as attributes. It is loaded when first used."""

    def __init__(self, env: Environment, template: str) -> None:
        self._env = env
        self._template = template

    @cached_property
    def _module(self) -> TemplateModule:
        return self._env.get_template(self._template).module

    def __getattr__(self, name: str) -> Any:
        return getattr(self._module, name)
