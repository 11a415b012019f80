"""Running a suite: every analysis gets its own seed, and one that fails stops no other."""

import logging
from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from datetime import datetime
from typing import Any

import pandas as pd

from reportgen.analyses import BUILT_IN, catalogue, shape_of
from reportgen.config import Config
from reportgen.config.findings import rules_in_force, settings_for
from reportgen.config.gates import plan_for_current, plan_for_gates
from reportgen.config.history import of_same_model, read_history
from reportgen.config.register import saved_entries
from reportgen.data.dataset import Dataset
from reportgen.errors import InputError, OutputError
from reportgen.evaluation import evaluated
from reportgen.inputs.bundle import Inputs
from reportgen.inputs.dummies import dummy_columns
from reportgen.models.libraries import acting_steps
from reportgen.privacy.policy import Policy
from reportgen.privacy.scrub import scrubbed
from reportgen.report import Report
from reportgen.results.keys import Role, result_key, split_key
from reportgen.results.record import FeatureInfo, Finding, Record, Result
from reportgen.results.subject import WindowInfo
from reportgen.review.comparison import change_in_total, check_comparable, compare_reports
from reportgen.review.history import with_history
from reportgen.review.register import today, with_register
from reportgen.runner import provenance
from reportgen.runner.findings import findings_of
from reportgen.runner.time_budget import effort_for
from reportgen.runtime.dask_cluster import computing
from reportgen.runtime.progress import Progress
from reportgen.study import Evidence, NotApplicable, Study
from reportgen.study.cases.choice import CaseChoice, CaseOptions, named_places
from reportgen.study.current import current_info, known_inputs, known_parts
from reportgen.study.study import FeatureSettings

log = logging.getLogger(__name__)

_NOT_ON_CURRENT = "no_skill", "no_threshold", "selection_gap", "proxy"
"""The first few outcomes cannot show skill, and a clear loss of it is a `decline`. The threshold is a setting.
Decisions are compared on all the current rows, by `current_groups`, and proxies on the test rows."""


def run_suite(inputs: Inputs, config: Config, progress: Progress, earlier: Record | None = None) -> Report:
    """The report of a whole run. `earlier` is a report to compare with, in place of a baseline model."""
    created = provenance.now()
    named, found = read_history(config.history)
    if earlier:
        check_comparable(earlier.task, inputs.task, key="baseline")
    policy = Policy(config.privacy, _datasets(inputs))
    _check_named_cases(inputs, config)
    with computing(config.compute, _model_parts(inputs)):
        inputs = evaluated(inputs, config.model, config.seed, progress)
        # A case that was named may be among the rows that cannot be judged.
        _check_named_cases(inputs, config)
        run = _Run(inputs, config, progress, policy, baseline=bool(inputs.baseline or earlier))
        if config.time_budget:
            with progress.step("timing the model"):
                run.fit_budget(config.time_budget)
        results = {name: run.result(name) for name in run.plan}
        monitored = plan_for_current(inputs, config.suite, config.findings, config.gates, run.plan)
        current = None
        try:
            current = run.on_current() if monitored else None
        except (Exception, SystemExit) as error:
            results[result_key(monitored[0], "current")] = run.errored("predicting the current data", error)
        on_parts = []
        if current:
            results |= current.keyed(monitored)
            on_parts = run.on_parts()
    report = run.report(results, created)
    if earlier:
        results["baseline"] = run.compared(earlier, report)
        compares_current = any(gate.data == "current" and gate.analysis == "baseline" for gate in config.gates)
        if current and compares_current:
            recent = report.model_copy(update={"results": current.results, "data": {"test": current.study.test.info}})
            results[result_key("baseline", "current")] = current.compared(earlier, recent)
        report = report.model_copy(update={"results": results})
    report = with_register(run.protected(report), saved_entries(config.register_entries))
    parts = [(part, report.model_copy(update={"results": found})) for part, found in on_parts]
    gates = [gate.judge(report, today(), parts if gate.judges_parts else ()) for gate in config.gates]
    report = report.model_copy(update={"gates": gates})
    return with_history(report, [*filter(None, [earlier]), *named, *of_same_model(report, found)])


def run_one_case(inputs: Inputs, config: Config, progress: Progress, row: Dataset) -> Report:
    """The report on one real row. It shows that person's values, and protects everyone else as by default."""
    policy = Policy("bands", _datasets(inputs), is_for_one_person=True)
    alone = {"suite": config.suite.for_one_case(), "gates": [], "findings": {}}
    with computing(config.compute, _model_parts(inputs)):
        inputs = evaluated(inputs, config.model, config.seed, progress, is_for_one_case=True)
        run = _Run(inputs, config.model_copy(update=alone), progress, policy, baseline=False)
        run.study.cases = run.study.named_cases(row)
        results = {name: run.result(name) for name in run.plan}
    for name, result in results.items():
        if result.status != "done":
            raise OutputError(f"the case cannot be explained, since {name} failed: {result.reason}")
    return run.protected(run.report(results, provenance.now()))


def _check_named_cases(inputs: Inputs, config: Config) -> None:
    try:
        named_places(config.suite.case_choice(), inputs.test)
    except InputError as error:
        name = next(name for name, options in config.suite if isinstance(options, CaseOptions) and options.cases)
        raise InputError(error.problem, key=f"suite.{name}.cases") from None


def _datasets(inputs: Inputs) -> list[tuple[Dataset, pd.DataFrame]]:
    roles = {"test": inputs.test, "train": inputs.train, "current": inputs.current}
    return [(data, inputs.breakdowns.get(role, pd.DataFrame())) for role, data in roles.items() if data]


def _feature_info(study: Study, name: str) -> FeatureInfo:
    given = study.feature_settings.get(name, FeatureSettings())
    if study.reference.X[name].dtype.kind in "mO":
        own_unit = study.profile(name).units.name
    else:
        own_unit = None
    return FeatureInfo(label=given.label, unit=own_unit or given.unit)


def _model_parts(inputs: Inputs) -> list[Any]:
    """The models and their steps, which are too large to send to a worker more than once."""
    models = filter(None, [inputs.model, inputs.baseline.model if inputs.baseline else None])
    return [part for model in models for part in (model.call, model.estimator, *acting_steps(model.estimator))]


class _Run:
    def __init__(self, inputs: Inputs, config: Config, progress: Progress, policy: Policy, *, baseline: bool) -> None:
        self.config = config
        self.progress = progress
        self.data: Role = "test"
        self.plan = plan_for_gates(inputs, config.suite, config.findings, config.gates, baseline=baseline)
        self.results: dict[str, Result] = {}
        self.rules = {name: rules_in_force(name, config.findings) for name in catalogue()}
        self.study = Study(
            # Another package's analysis may read a table's whole `X`.
            inputs if set(self.plan) <= set(BUILT_IN) else inputs.unpacked(),
            config.seed,
            policy,
            self.thresholds(),
            config.features,
            config.suite.case_choice(),
            self.finished,
        )
        self.study.effort = config.effort
        self.study.plan = self.plan
        self.study.draws = getattr(self.plan.get("performance"), "draws", self.study.draws)

    def report(self, results: dict[str, Result], created: datetime) -> Report:
        """The report of some results, with no gates and not yet protected."""
        study = self.study
        config = self.config
        inputs = self.study.inputs
        data = {"test": inputs.test.info}
        if inputs.train:
            data["train"] = inputs.train.info
        if inputs.current:
            data["current"] = current_info(study)
        return Report(
            title=config.title,
            created=created,
            task=inputs.task,
            model=inputs.model.info if inputs.model else None,
            engine=study.engine.info if "engine" in vars(study) else None,
            data=data,
            evaluation=inputs.evaluation,
            features={name: _feature_info(study, name) for name in study.features},
            card=config.card,
            words=config.words,
            purpose=config.purpose and config.purpose.saved,
            privacy=config.privacy,
            results=results,
            config=provenance.settings_in_force(config, study, self.results),
            versions=provenance.versions(inputs),
        )

    def protected(self, report: Report) -> Report:
        """The report, with what the privacy policy lets be saved of it."""
        shapes = {key: shape_of(split_key(key)[1]) for key in report.results}
        return self.study.policy.protect(report, shapes, dummy_columns(self.study.test))

    def on_current(self) -> "_Run | None":
        """The same run, with the current rows whose outcome is known as its test data; None if there are too few."""
        inputs = self.study.once(known_inputs)
        return self._on(inputs) if inputs else None

    def on_parts(self) -> list[tuple[WindowInfo, dict[str, Result]]]:
        """For each part of the current rows' window, the results that gates read there. No report holds them."""
        gates = [gate for gate in self.config.gates if gate.judges_parts]
        needed = {gate.source(self.study.task) for gate in gates}
        if self.study.inputs.baseline is None:
            needed.discard("baseline")
        if not needed:
            return []
        found = []
        with self.progress.step("each month of the window"):
            for part, inputs in known_parts(self.study):
                run = self._on(inputs)
                run.progress = Progress()
                run.plan = {name: options for name, options in self.plan.items() if name in needed}
                run.study.gated_metrics = {gate.metric for gate in gates if hasattr(gate, "metric")}
                found.append((part, run.keyed(list(run.plan))))
        return found

    def _on(self, inputs: Inputs) -> "_Run":
        """The same run, with some current rows as its test data."""
        run = copy(self)
        run.data = "current"
        run.results = {}
        run.study = replace(self.study, inputs=inputs, case_choice=CaseChoice(), result=run.finished, parent=self.study)
        return run

    def keyed(self, names: list[str]) -> dict[str, Result]:
        """The results of some analyses, and of any that those asked for, by their keys in the report."""
        for name in names:
            self.result(name)
        return {result_key(name, self.data): self.results[name] for name in self.plan if name in self.results}

    def fit_budget(self, seconds: float) -> None:
        """Set the effort at which the analyses that draw samples should end in time."""
        sampling = [options for options in self.plan.values() if {"rows", "samples", "background"} & set(dict(options))]
        self.study.effort = effort_for(self.study, seconds, len(sampling))

    def finished(self, name: str) -> Result | None:
        """An analysis's result, for another that builds on it; None if it is not planned or gave none."""
        if name in self.plan and (result := self.result(name)).status == "done":
            return result
        return None

    def result(self, name: str) -> Result:
        """An analysis's result, from running it the first time that it is asked for."""
        if name not in self.results:
            with self.progress.step(result_key(name, self.data)):
                self.results[name] = self.attempt(name)
                self.study.test.release_memory()
        return self.results[name]

    def attempt(self, name: str) -> Result:
        # One analysis may run another, and each must see its own thresholds first.
        outer = self.study.thresholds
        self.study.thresholds = self.thresholds(name)
        try:
            evidence = catalogue()[name].run(self.study, self.plan[name], self.study.rng(name))
            return self.result_of(name, evidence)
        except NotApplicable as skip:
            return Result(status="skipped", reason=str(skip))
        except (Exception, SystemExit) as error:
            return self.errored(name, error)
        finally:
            self.study.thresholds = outer

    def result_of(self, name: str, evidence: Evidence) -> Result:
        return Result(**vars(evidence) | {"findings": self.findings(name, evidence.findings)})

    def thresholds(self, *analysis: str) -> dict[str, float]:
        """Each finding's threshold by its code, for the built-in analyses and any that is named."""
        rules = {code: rule for name in (*BUILT_IN, *analysis) for code, rule in self.rules[name].items()}
        return {code: rule.threshold for code, rule in rules.items() if rule.threshold is not None}

    def compared(self, earlier: Record, report: Record) -> Result:
        """The `baseline` result from comparing two reports."""
        try:
            result = compare_reports(earlier, report)
            lead = result.tables["metrics"].head(1).query("verdict == 'worse'")[["metric", "old", "new"]]
            found = {"worse_than_baseline": lead.to_dict("records")}
            change = change_in_total(result)
            if abs(change) > self.thresholds()["total_shift"]:
                found["total_shift"] = [{"change": change}]
            return result.model_copy(update={"findings": self.findings("baseline", found)})
        except Exception as error:
            return self.errored("baseline", error)

    def errored(self, name: str, error: BaseException) -> Result:
        log.error("%s failed: %s: %s", name, type(error).__name__, error)
        log.debug("where it failed", exc_info=True)
        return Result(status="errored", reason=scrubbed(error, self.config.privacy))

    def findings(self, analysis: str, found: Mapping[str, Any]) -> list[Finding]:
        findings = []
        for code, values in found.items():
            if self.data == "current" and code in _NOT_ON_CURRENT:
                continue
            accept = settings_for(analysis, code, self.config.findings).accept
            findings += findings_of(result_key(analysis, self.data), code, self.rules[analysis][code], values, accept)
        return findings
