"""Running a suite: every analysis gets its own seed, and one that fails stops no other."""

import logging
import os
import platform
from contextlib import suppress
from datetime import UTC, datetime
from importlib import metadata
from typing import Any

from reportgen.analyses import catalogue
from reportgen.cluster import computing
from reportgen.config import Config
from reportgen.config.gates import plan_for_gates
from reportgen.config.suite import FindingSettings, rules
from reportgen.engine.pipeline import unwrap
from reportgen.errors import InputError
from reportgen.gc_threshold import collecting_seldom
from reportgen.inputs.bundle import Inputs
from reportgen.privacy.scrub import scrubbed
from reportgen.progress import Progress
from reportgen.report import Report
from reportgen.results.record import FeatureInfo, Finding, Record, Result
from reportgen.review.comparison import check_comparable, compare_reports
from reportgen.review.gates import evaluate
from reportgen.runner.time_budget import effort_for
from reportgen.study import NotApplicable, Study
from reportgen.study.cases import named_places
from reportgen.version import __version__

log = logging.getLogger(__name__)

_LIBRARIES = ("numpy", "pandas", "scikit-learn", "eli5", "numba")


def run_suite(inputs: Inputs, config: Config, progress: Progress, earlier: Record | None = None) -> Report:
    """`earlier` is a report to compare with, in place of a baseline model."""
    created = _now()
    if earlier:
        check_comparable(earlier.task, inputs.task, key="baseline")
    run = _Run(inputs, config, progress, baseline=bool(inputs.baseline or earlier))
    with computing(config.compute, _model_parts(inputs)), collecting_seldom():
        if config.time_budget:
            with progress.step("timing the model"):
                run.fit_budget(config.time_budget)
        results = {name: run.result(name) for name in run.plan}
    study = run.study
    roles = {"test": inputs.test, "train": inputs.train, "current": inputs.current}
    report = Report(
        title=config.title,
        created=created,
        task=inputs.task,
        model=inputs.model.info if inputs.model else None,
        engine=study.engine.info if "engine" in vars(study) else None,
        data={role: data.info for role, data in roles.items() if data is not None},
        features={
            name: FeatureInfo(label=given.label, unit=given.unit)
            if (given := config.features.get(name))
            else FeatureInfo()
            for name in study.features
        },
        card=config.card,
        privacy=config.privacy,
        results=results,
        config=run.resolved_config(),
        versions=_versions(inputs),
    )
    if earlier:
        report = report.model_copy(update={"results": results | {"baseline": run.compared(earlier, report)}})
    # The real date, or an old SOURCE_DATE_EPOCH would keep a waiver alive.
    return report.model_copy(update={"gates": evaluate(config.gates, report, today=datetime.now(UTC).date())})


def _model_parts(inputs: Inputs) -> list[Any]:
    """What is too large to send to a worker more than once."""
    models = filter(None, [inputs.model, inputs.baseline.model if inputs.baseline else None])
    return [part for model in models for part in (model.call, model.estimator, *unwrap(model.estimator))]


class _Run:
    def __init__(self, inputs: Inputs, config: Config, progress: Progress, *, baseline: bool) -> None:
        self.config, self.progress = config, progress
        self.plan = plan_for_gates(config.suite.plan(inputs), config.gates, baseline=baseline)
        self.results: dict[str, Result] = {}
        thresholds = {code: rule.threshold for code, rule in rules().items() if rule.threshold is not None}
        thresholds |= {code: given.threshold for code, given in config.findings.items() if given.threshold is not None}
        self.study = Study(
            inputs, config.seed, config.privacy, thresholds, config.features, config.suite.case_choice(), self.finished
        )
        self.study.effort = config.effort
        try:
            named_places(self.study.case_choice, inputs.test)
        except InputError as error:
            name = next(name for name, options in self.plan.items() if getattr(options, "cases", None))
            raise InputError(error.problem, key=f"suite.{name}.cases") from None

    def fit_budget(self, seconds: float) -> None:
        sampling = sum(not {"rows", "samples", "background"}.isdisjoint(dict(one)) for one in self.plan.values())
        self.study.effort = effort_for(self.study, seconds, sampling)

    def finished(self, name: str) -> Result | None:
        return result if name in self.plan and (result := self.result(name)).status == "done" else None

    def result(self, name: str) -> Result:
        if name not in self.results:
            with self.progress.step(name):
                self.results[name] = self.attempt(name)
        return self.results[name]

    def attempt(self, name: str) -> Result:
        try:
            evidence = catalogue()[name].run(self.study, self.plan[name], self.study.rng(name))
            findings = [self.finding(name, code, values) for code, values in evidence.findings.items()]
            return Result(**vars(evidence) | {"findings": findings})
        except NotApplicable as skip:
            return Result(status="skipped", reason=str(skip))
        except Exception as error:
            return self.errored(name, error)

    def compared(self, earlier: Record, report: Record) -> Result:
        try:
            return compare_reports(earlier, report)
        except Exception as error:
            return self.errored("baseline", error)

    def errored(self, name: str, error: Exception) -> Result:
        log.error("%s failed: %s: %s", name, type(error).__name__, error)
        log.debug("where it failed", exc_info=True)
        return Result(status="errored", reason=scrubbed(error, self.config.privacy))

    def finding(self, analysis: str, code: str, values: dict[str, Any]) -> Finding:
        given = self.config.findings.get(code, FindingSettings())
        severity = given.severity or rules()[code].severity
        return Finding(analysis=analysis, code=code, severity=severity, values=values, accepted=given.accept)

    def resolved_config(self) -> dict[str, Any]:
        """The settings in force, with the sizes that were chosen, and nothing of where files were or went."""
        config, task = self.config, self.study.task
        left_out: dict[str, Any] = {
            "title": True,
            "card": True,
            "gates": True,
            "suite": True,
            "output": {"dir", "formats"},
        }
        resolved = config.model_dump(mode="json", exclude=left_out, exclude_none=True)
        # A scheduler's address names a host, and the effort alone repeats a timed run.
        resolved = {key: value for key, value in resolved.items() if key not in ("compute", "time_budget")}
        resolved["effort"] = self.study.effort
        resolved["data"] |= {"target": task.target, "groups": list(self.study.test.groups)}
        if task.kind == "binary":
            resolved["model"] |= {"positive_class": task.outputs[0], "threshold": task.threshold}
        resolved["suite"] = {}
        for name, options in self.plan.items():
            facts = self.results[name].facts
            chosen = {key: facts.get(key) if value is None else value for key, value in options.model_dump().items()}
            if "cases" in chosen:
                choice = self.study.case_choice
                count = len(choice.ids or choice.rows or choice.named) or choice.count
                chosen["cases"] = choice.model_dump(exclude_unset=True) or count if config.privacy == "exact" else count
            resolved["suite"][name] = {key: value for key, value in chosen.items() if value is not None}
        return resolved


def _now() -> datetime:
    """The time, or SOURCE_DATE_EPOCH where a reproducible build sets it."""
    if not (epoch := os.environ.get("SOURCE_DATE_EPOCH")):
        return datetime.now(UTC).replace(microsecond=0)
    try:
        return datetime.fromtimestamp(int(epoch), UTC)
    except (ValueError, OverflowError, OSError):
        raise InputError(f"SOURCE_DATE_EPOCH must be whole seconds since 1970, not {epoch!r}.") from None


def _versions(inputs: Inputs) -> dict[str, str]:
    versions = {"reportgen": __version__, "python": platform.python_version()}
    library = inputs.model.info.library if inputs.model else ""
    for name in filter(None, (*_LIBRARIES, library, library and f"{library}-cpu")):
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions
