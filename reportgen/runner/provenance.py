"""What a report records of how it was made: the time, the settings in force and the libraries' versions."""

import os
import platform
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from importlib import metadata
from typing import Any

from reportgen.config import Config
from reportgen.errors import InputError
from reportgen.inputs.bundle import Inputs
from reportgen.results.record import Result
from reportgen.settings import Settings
from reportgen.study import Study
from reportgen.study.cases.choice import CaseOptions
from reportgen.version import __version__

_LIBRARIES = ("numpy", "pandas", "scikit-learn", "eli5", "numba")
_NOT_RECORDED: dict[str, Any] = {
    # The report holds these in fields of their own.
    "title": True,
    "words": True,
    "card": True,
    "gates": True,
    "suite": True,
    # These name a place or a host.
    "output": {"dir", "formats"},
    "compute": True,
    # The effort alone repeats a timed run.
    "time_budget": True,
}


def now() -> datetime:
    """The time, or SOURCE_DATE_EPOCH where a reproducible build sets it."""
    if not (epoch := os.environ.get("SOURCE_DATE_EPOCH")):
        return datetime.now(UTC).replace(microsecond=0)
    try:
        return datetime.fromtimestamp(int(epoch), UTC)
    except (ValueError, OverflowError, OSError):
        raise InputError(f"SOURCE_DATE_EPOCH must be whole seconds since 1970, not {epoch!r}.") from None


def versions(inputs: Inputs) -> dict[str, str]:
    """The versions of reportgen, Python, the libraries that it computes with and the model's own."""
    found = {"reportgen": __version__, "python": platform.python_version()}
    names = list(_LIBRARIES)
    if inputs.model and inputs.model.info.library:
        library = inputs.model.info.library
        names += [library, f"{library}-cpu"]
    for name in names:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


def settings_in_force(config: Config, study: Study, results: Mapping[str, Result]) -> dict[str, Any]:
    """The settings with all that the run chose filled in, and nothing of where files were or went."""
    task = study.task
    settings = config.model_dump(mode="json", exclude=_NOT_RECORDED, exclude_none=True)
    if config.purpose:
        settings["purpose"] = config.purpose.name
    settings["effort"] = study.effort
    settings["data"] |= {"target": task.target, "groups": list(study.test.groups)}
    if task.kind == "binary":
        settings["model"] |= {"positive_class": task.outputs[0], "threshold": task.threshold}
    if not config.metrics:
        del settings["metrics"]
    settings["suite"] = {name: _options_in_force(options, results[name], study) for name, options in study.plan.items()}
    return settings


def _options_in_force(options: Settings, result: Result, study: Study) -> dict[str, Any]:
    """An analysis's options. One that was left open, such as a sample's size, is taken from the fact of its name."""
    chosen = options.model_dump()
    for key, value in chosen.items():
        if value is None:
            chosen[key] = result.facts.get(key)
    if isinstance(options, CaseOptions):
        choice = study.case_choice
        chosen["cases"] = len(choice.ids or choice.rows or choice.named) or choice.count
        # Only an exact report may say which rows were named.
        if study.policy.level == "exact":
            chosen["cases"] = choice.model_dump(exclude_unset=True) or chosen["cases"]
    return {key: value for key, value in chosen.items() if value is not None}
