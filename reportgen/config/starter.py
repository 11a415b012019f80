"""The commented config that `reportgen init` writes."""

import json
import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from reportgen.analyses import catalogue
from reportgen.config.purposes import read_purpose
from reportgen.config.schema import Config
from reportgen.data.spec import DataSpec
from reportgen.inputs.bundle import Inputs
from reportgen.models.spec import address_in
from reportgen.render.purposes import PURPOSES, built_in_purposes
from reportgen.render.settings import DOCUMENTS
from reportgen.results.card_fields import PROMPTS, needed_by
from reportgen.review.gates.metrics import known_metrics
from reportgen.settings import Settings
from reportgen.settings.documented import description
from reportgen.stats.yardstick import yardstick


def _line(setting: str, comment: str) -> str:
    return f"{setting:<32} # {' '.join(comment.split())}"


def _quoted(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _optional(block: Settings, name: str) -> str:
    if name in block.model_fields_set:
        setting = f"{name}: {_quoted(getattr(block, name))}"
    else:
        setting = f"# {name}:"
    return _line(f"  {setting}", description(type(block), name))


def _gates(config: Config, inputs: Inputs) -> list[str]:
    """The purpose's gates that suit the task, as comments."""
    task = inputs.task
    purpose = config.purpose
    if purpose is None or not purpose.gates:
        # Counts and costs are mostly chance, so that even a perfect model's D² is near 0.
        purpose = read_purpose(PURPOSES / ("pricing.yaml" if task.family else "general.yaml"))
    placeholders = {"SKILL": yardstick(task).skill, "COLUMN": _scalar(next(iter(inputs.test.groups), "COLUMN"))}
    lines = [_line("# gates:", "Conditions that the model must meet. If one fails, the exit code is 1.")]
    for gate in purpose.gates:
        if gate.get("metric", "SKILL") not in ("SKILL", *known_metrics(task, elsewhere=True)):
            continue
        settings = [
            f"{key}: {placeholders.get(str(value), _scalar(value))}" for key, value in gate.items() if key != "name"
        ]
        lines.append(_line(f"#   - {{{', '.join(settings)}}}".ljust(50), gate.get("name", "")))
    return lines


def _scalar(value: Any) -> str:
    """A value as YAML, in quotes unless it is a plain word or number."""
    if isinstance(value, str) and re.fullmatch(r"-?[\w.]+", value):
        return value
    return _quoted(value)


def _suite(config: Config, inputs: Inputs) -> list[str]:
    lines = [
        "# Nothing below needs changing. Turn an analysis off with, for example, `lime: false`.",
        "suite:",
        _line("  defaults: true", "Remove this to run only the analyses listed."),
    ]
    for name in config.suite.plan(inputs):
        options = catalogue()[name].Options
        if options.model_fields:
            lines.append(f"  # {name}:")
            for option, field in options.model_fields.items():
                default = "" if field.default is None else f" {_quoted(field.default)}"
                lines.append(_line(f"  #   {option}:{default}", description(options, option)))
    return lines


def majority_remark(config: Config, inputs: Inputs) -> str | None:
    """A warning that the positive class, which no one chose, is the commoner; None if it is not."""
    task = inputs.task
    test = inputs.test
    if task.kind != "binary" or config.model.positive_class is not None:
        return None
    share = np.average(test.y == task.positive, weights=test.weight)
    if share <= 0.5:
        return None
    return (
        f"The positive class, {_quoted(task.outputs[0])}, is the majority: {share:.0%} of the test data. "
        f"If the model is meant to find {_quoted(task.classes[1 - task.positive])}, make that the positive_class."
    )


def _path(location: Path | None, file: Path) -> str:
    """A path as the config `file` must spell it."""
    location = location or Path()
    return _quoted(address_in(location) or Path(os.path.relpath(location, file.parent)).as_posix())


def _model(config: Config, inputs: Inputs, file: Path) -> list[str]:
    """The block `model:`; no lines if there is nothing to say in it."""
    model = config.model
    task = inputs.task
    lines = []
    if model.path:
        lines.append(f"  path: {_path(model.path, file)}")
    if model.key:
        lines.append(f"  key: {_quoted(model.key)}")
    if isinstance(model.prepare, Path):
        # The name of a dict's entry is no path.
        is_file = inputs.model and inputs.model.info.prepare_sha256
        prepare = _path(model.prepare, file) if is_file else _quoted(model.prepare.name)
        lines.append(f"  prepare: {prepare}")
    if remark := majority_remark(config, inputs):
        lines.append(f"  # {' '.join(remark.split())}")
    if task.kind == "binary":
        if model.threshold is not None:
            threshold = f"threshold: {model.threshold}"
        elif inputs.needs_threshold:
            threshold = "# threshold:"
        else:
            threshold = f"# threshold: {task.threshold:.9g}"
        lines += [
            _line(f"  positive_class: {_quoted(task.outputs[0])}", f"One of {_quoted(task.classes)}."),
            _line("  # favourable_class:", "The decision that people want. Default: both are judged."),
            _line(f"  {threshold}", "The prediction from which a row counts as positive."),
        ]
    return ["model:", *lines] if lines else []


def _data(data: DataSpec, file: Path) -> list[str]:
    """The block `data:`."""
    tested_on = f"test: {_path(data.test, file)}" if data.cv is None else f"cv: {_quoted(data.cv)}"
    train = f"train: {_path(data.train, file)}" if data.train else "# train:"
    lines = [
        "data:",
        f"  {tested_on}",
        _line(f"  {train}", "The rows that the model was trained on."),
        f"  target: {_quoted(data.target)}",
    ]
    if data.time:
        lines += [f"  time: {_quoted(data.time)}", f"  horizon: {data.horizon}"]
    if data.predictions:
        lines.append(f"  predictions: {_quoted(data.predictions)}")
    return lines + [_optional(data, name) for name in ("weight", "exposure", "id", "groups")]


def starter(config: Config, inputs: Inputs, file: Path, purpose: str | None) -> str:
    """YAML to save as `file`. As written, it runs the default suite. `purpose` is a name or a path, as typed."""
    output = config.output
    if purpose and purpose.lower() not in built_in_purposes():
        purpose = _path(Path(purpose), file)
    lines = [
        f"# Run with: reportgen run {' '.join(file.name.split())}",
        "# Paths are relative to this file. Remove a leading `# ` to use a setting.",
        "",
        _line("# title:", "The report's title."),
        _line(f"purpose: {purpose or 'general'}", f"One of {', '.join(built_in_purposes())}; or your own file."),
        _line("# words:", "What the report calls a row, the outcomes and the decisions."),
        "#   row: application",
    ]
    if inputs.task.kind == "binary":
        lines += ["#   positive: default", "#   flagged: referred"]
    lines += ["", *_model(config, inputs, file), "", *_data(config.data, file)]
    lines += ["", _line("card:", "Markdown, or the path of a .md file. The report says where a field is empty.")]
    lines += [_line(f"  {name}:", PROMPTS[name]) for name in needed_by(output.template)]
    lines += [
        "",
        _line("# features:", "A label and unit to show. A fixed feature is never offered as something to change."),
        "#   FEATURE: {label: Age, unit: years, fixed: true}",
        "",
        _line("# baseline: champion.joblib", "The model in service, or an earlier report.json, to compare with."),
        "",
        *_gates(config, inputs),
        "",
        "# Your own findings, and who is doing what about any finding.",
        "# register: [{title: No fallback when a source is down, owner: Model owner, due: 2030-06-30}]",
        "",
        "output:",
        "  dir: report",
        "  formats: [html, pdf]",
        _line(f"  template: {_quoted(output.template)}", f"One of {', '.join(DOCUMENTS)}."),
        *([f"  templates: {_path(output.templates, file)}"] if output.templates else []),
        _line(f"  language: {output.language}", "en or zh."),
        _line(f"  paper: {output.paper}", "a4 or letter."),
        *(_optional(output, name) for name in ("logo", "accent", "footer")),
        "",
        _line("privacy: bands", "Cases are blends. Or aggregate (no cases), or exact (real rows and ids)."),
        "seed: 0",
        "",
        *_suite(config, inputs),
    ]
    return "\n".join(lines) + "\n"
