"""Writes docs/reference.md from what the source declares: `python -m tests.reference`."""

import json
from functools import cache
from pathlib import Path
from typing import Literal, get_args, get_origin

import typer
from pydantic_core import to_jsonable_python

from reportgen.analyses import BUILT_IN, catalogue, shape_of
from reportgen.cli.commands import app
from reportgen.config import Config
from reportgen.config.purposes import PurposeFile
from reportgen.results.card_fields import PROMPTS
from reportgen.results.purpose import CrossReference, Item
from reportgen.results.shapes import COMMON
from reportgen.review.gates.base import KINDS, Gate
from reportgen.settings import Settings
from reportgen.stats.metrics import ALL_METRICS
from reportgen.study.cases import CaseOptions

PAGE = Path(__file__).parent.parent / "docs/reference.md"
GATES = [kind for kind in KINDS if kind.__module__.startswith("reportgen.")]
_BLOCKS = ("model", "data", "features", "output", "register_entries")
_NESTED = ("compute", "costs", "waiver", "scaling")


def _within(annotation):
    """A type and all the types that it is made of."""
    return [annotation, *(part for argument in get_args(annotation) for part in _within(argument))]


def _block(field):
    """The class of a setting that holds further settings; None for any other."""
    return next((part for part in _within(field.annotation) if Settings in getattr(part, "__mro__", ())), None)


def _code(names):
    return ", ".join(f"`{name}`" for name in names)


def _value(value):
    return f"`{value}`" if isinstance(value, str) else f"`{json.dumps(to_jsonable_python(value))}`".replace('"', "")


@cache
def _descriptions(kind):
    """Each setting's description, as the JSON Schema has it."""
    properties = kind.model_json_schema()["properties"]
    return {name: properties[field.alias or name].get("description") for name, field in kind.model_fields.items()}


def _setting(name, field, description):
    """A list item: the name, the description, any choices that it does not name, and the default."""
    assert description, f"{name} needs a docstring"
    text, _, default = description.partition(" Default: ")
    choices = [choice for part in _within(field.annotation) if get_origin(part) is Literal for choice in get_args(part)]
    if len(choices) > 1 and not all(f"`{choice}`" in text for choice in choices):
        text += f" Choices: {_code(choices)}."
    if not (field.is_required() or _block(field) or field.default in (None, [], {})):
        default = f"{_value(to_jsonable_python(field.default))}."
    return f"- `{name}`: {text} Default: {default}" if default else f"- `{name}`: {text}"


def _settings(kind, prefix="", *, but=()):
    """The list of a block's settings. A small block within it is listed under dotted names."""
    return "\n".join(
        _settings(_block(field), f"{name}.")
        if name in _NESTED
        else _setting(prefix + (field.alias or name), field, _descriptions(kind)[name])
        for name, field in kind.model_fields.items()
        if name not in but
    )


def _parameter(parameter):
    if parameter.param_type_name == "argument":
        return parameter.metavar or parameter.name.upper()
    return " ".join([*parameter.opts, *([] if parameter.is_flag else [parameter.metavar])])


def _commands():
    yield "## Commands"
    yield f"{app.info.epilog} Ctrl-C gives 130."
    told = set()
    for name, command in typer.main.get_command(app).commands.items():
        yield f"### reportgen {name}"
        described = {f"- `{_parameter(given)}`: {given.help}": given.opts[0] for given in command.params}
        repeated = [option for line, option in described.items() if line in told]
        yield command.help.partition("\n")[0] + (f" As above, it takes {_code(repeated)}." if repeated else "")
        yield "\n".join(line for line in described if line not in told)
        told.update(described)


def _config():
    yield "## report.yaml"
    yield (
        "Only `model`, `data.test` and `data.target` are needed, and paths are relative to the file. Values are read "
        "as typed, so `no` is a label and `1.10` a version. The file may be UTF-8 or UTF-16, up to 1 MB. "
        "`reportgen schema config` prints a JSON Schema for editors."
    )
    yield _settings(Config, but=[*_BLOCKS, "card", "suite", "gates", "findings"])
    for name in _BLOCKS:
        field = Config.model_fields[name]
        yield f"### {field.alias or name}"
        yield _descriptions(Config)[name]
        yield _settings(_block(field))
    yield "### card"
    yield f"`reportgen init` writes a prompt for each field that a document needs. The fields are {_code(PROMPTS)}."


def _purpose():
    yield "## A purpose's file"
    yield "See [purposes](purposes.md). Every key is optional."
    yield _settings(PurposeFile)
    yield "Each of `cross_references` has:"
    yield _settings(CrossReference)
    yield "And each of its `items`:"
    yield _settings(Item)


def _suite():
    yield "## suite"
    yield (
        "This is a list of [analyses](methods.md), or their options by name. Without it, all that fit the model and "
        "data run. With it, only those named run, unless `defaults: true` adds the rest; "
        "`lime: false` then turns one off."
    )
    yield _settings(CaseOptions)
    for name in BUILT_IN:
        yield f"### suite.{name}"
        yield _descriptions(_block(Config.model_fields["suite"]))[name]
        yield _settings(catalogue()[name].Options, but=CaseOptions.model_fields)


def _gates():
    yield "## gates"
    yield "A gate's settings pick its kind; see [how gates are judged](ci.md#how-gates-are-judged). Any gate takes:"
    yield _settings(Gate)
    yield f"The metrics are {_code(ALL_METRICS)}, as far as they suit the model."
    told = set(_descriptions(Gate).items())
    for kind in GATES:
        described = set(_descriptions(kind).items())
        repeated = [name for name, _ in sorted(described & told) if name not in Gate.model_fields]
        also = [name for name in repeated if f"{name}:" not in kind.example]
        yield f"**`{kind.example}`** {kind.__doc__}" + (f" It also takes {_code(also)}." if also else "")
        yield _settings(kind, but=[*Gate.model_fields, *repeated])
        told |= described


def _findings():
    yield "## findings"
    yield "Each code takes:"
    yield _settings(_block(Config.model_fields["findings"]))
    yield (
        "The severity `critical` (printed as Serious) means that the report's other numbers may not be believable, and "
        "`warning` (Review) that someone should look before the model is used. *Clearly* means "
        "[beyond chance](methods.md#findings), whatever the threshold."
    )
    lines = ["|Code|Analysis|Severity|`threshold`|Subject|Raised when|", "|---|---|---|--:|---|---|"]
    for name in BUILT_IN:
        for code, rule in getattr(catalogue()[name], "RULES", {}).items():
            assert rule.when, f"{name}.{code} needs `when`"
            threshold = "" if rule.threshold is None else f"{rule.threshold:g}"
            lines.append(f"|`{code}`|{name}|{rule.severity}|{threshold}|{' / '.join(rule.subject)}|{rule.when}|")
    yield "\n".join(lines)


def _results():
    yield "## Results"
    yield (
        'These are the tables, as `report.table("performance.metrics")` gives them. More columns may follow. '
        "[Methods](methods.md) has the formulas, and `reportgen schema` also describes each fact and finding. "
        "A column that is not described under its table means this:"
    )
    yield "\n".join(f"- `{name}`: {meaning}" for name, meaning in COMMON.items())
    for analysis in BUILT_IN:
        if tables := shape_of(analysis).tables:
            yield f"### Tables of {analysis}"
            yield "\n".join(line for name, columns in tables.items() for line in _table(f"{analysis}.{name}", columns))


def _table(name, columns):
    """A list item with the table's columns, and an inner item for each whose meaning is not the common one."""
    yield f"- **`{name}`**: {', '.join(columns)}"
    for column, (meaning, _) in columns.items():
        assert meaning, f"{name}.{column} needs a meaning"
        if meaning != COMMON.get(column):
            yield f"  - `{column}`: {meaning}"


def page():
    opening = [
        "<!-- Made from the source by `python -m tests.reference`. -->",
        "# Reference",
        "[Commands](#commands) · [report.yaml](#reportyaml) · [suite](#suite) · [gates](#gates) · "
        "[findings](#findings) · [Results](#results)",
    ]
    parts = [*opening, *_commands(), *_config(), *_suite(), *_gates(), *_findings(), *_purpose(), *_results()]
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
