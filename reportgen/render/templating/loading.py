"""Where templates are found, and where in a user's own a mistake is."""

import pickle
import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path

import jinja2
from jinja2 import (
    BaseLoader,
    ChoiceLoader,
    FileSystemBytecodeCache,
    FileSystemLoader,
    FunctionLoader,
    PrefixLoader,
    Template,
    TemplateNotFound,
    TemplateSyntaxError,
    UndefinedError,
)
from jinja2.bccache import Bucket
from jinja2.sandbox import SecurityError
from platformdirs import user_cache_path

from reportgen.errors import InputError
from reportgen.version import __version__

_PACKAGE = Path(__file__).parents[2]
TEMPLATES = _PACKAGE / "_templates" if (_PACKAGE / "_templates").is_dir() else _PACKAGE.parent / "templates"
SUFFIX = ".html.j2"
EXTENSIONS = ["jinja2.ext.i18n", "jinja2.ext.do"]


def loader(own: Path | None) -> BaseLoader:
    """The user's folder comes first. `builtin/NAME` reaches a template that it replaces."""
    built_in = ChoiceLoader([FileSystemLoader(TEMPLATES), FunctionLoader(_brought_by_analysis)])
    first = [FileSystemLoader(own.resolve())] if own else []
    return ChoiceLoader([*first, built_in, PrefixLoader({"builtin": built_in})])


def is_built_in(filename: str | None) -> bool:
    return Path(filename or "").is_relative_to(TEMPLATES)


class BuiltInCache(FileSystemBytecodeCache):
    """The compiled built-in templates, in the user's cache folder. Compiling takes five times as long as rendering."""

    def __init__(self) -> None:
        super().__init__(str(user_cache_path("reportgen") / f"templates-{__version__}-jinja-{jinja2.__version__}"))

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError, EOFError, pickle.PickleError):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        if bucket.code and is_built_in(bucket.code.co_filename):
            with suppress(OSError):
                Path(self.directory).mkdir(mode=0o700, parents=True, exist_ok=True)
                super().dump_bytecode(bucket)


def replaced_by(template: Template) -> Template | None:
    """The built-in file of macros that one from the user's folder is laid over."""
    env = template.environment
    name = template.name or ""
    own = env.loader.loaders[0]  # type: ignore[union-attr]
    if not isinstance(own, FileSystemLoader) or template.filename != str(Path(own.searchpath[0], name)):
        return None
    default = [f"builtin/sections/default{SUFFIX}"] if name.startswith("sections/") else []
    try:
        built_in = env.select_template([f"builtin/{name}", *default])
    except TemplateNotFound:
        return None
    return None if built_in.filename == template.filename else built_in


def _brought_by_analysis(name: str) -> tuple[str, str, None] | None:
    """The section of a third-party analysis in acme/lift.py is acme/lift.html.j2. Its package is not imported."""
    if not name.startswith("sections/"):
        return None
    for entry in entry_points(group="reportgen.analyses", name=name.removeprefix("sections/").removesuffix(SUFFIX)):
        package, *inner = entry.module.split(".")
        if spec := find_spec(package):
            for home in spec.submodule_search_locations or filter(None, [spec.origin]):
                if (path := Path(home, *inner).with_suffix(SUFFIX)).is_file():
                    return path.read_text(encoding="utf-8"), str(path), None
    return None


def check_syntax(own: Path) -> None:
    """Finds what can be found before any time is spent on a run."""
    from jinja2.sandbox import SandboxedEnvironment

    if not own.is_dir():
        raise InputError(f"{own} is not a folder. Name the folder that holds your templates.")
    env = SandboxedEnvironment(extensions=EXTENSIONS)
    for path in sorted([*own.glob("*.j2"), *own.glob("*/*.j2"), *own.glob("styles/*.css")]):
        try:
            env.parse(path.read_text(encoding="utf-8"))
        except TemplateSyntaxError as error:
            raise InputError(f"{path}, line {error.lineno}: {error.message}") from None
        except (OSError, UnicodeDecodeError):
            raise InputError(f"cannot read {path} as UTF-8 text.") from None


@contextmanager
def locating_mistakes(own: Path | None) -> Iterator[None]:
    """An error that passed through the user's templates becomes an InputError with the last such file and line."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        if not own or not (places := own_places(error, own)):
            raise
        file, line = places[-1]
        raise InputError(f"{own / file.relative_to(own.resolve())}, line {line}: {_in_words(error)}") from None


def own_places(error: Exception, own: Path | None) -> list[tuple[Path, int]]:
    """The files and lines of the user's templates that an error passed through."""
    return [(file, line) for file, line in _places(error) if own and file.is_relative_to(own.resolve())]


def _places(error: Exception) -> Iterator[tuple[Path, int]]:
    for frame, line in traceback.walk_tb(error.__traceback__):
        # Jinja turns the lines of compiled code into a template's own only for errors within `render`.
        template = frame.f_globals.get("__jinja_template__")
        yield Path(frame.f_code.co_filename), template.get_corresponding_lineno(line) if template else line
    if isinstance(error, TemplateSyntaxError) and error.filename:
        yield Path(error.filename), error.lineno


def _in_words(error: Exception) -> str:
    match error:
        case RecursionError():
            return 'the template leads back to itself. To reach the one that it replaces, name it "builtin/…".'
        case TemplateNotFound():
            return f"there is no template {error.name!r}."
        case SecurityError():
            return f"templates run in a sandbox, and {error}"
        case TemplateSyntaxError() | UndefinedError():
            return re.sub(r"'(types|reportgen)\.[\w.]+ object' has", "there is", str(error.message))
    return f"{type(error).__name__}: {error}"
