"""`reportgen.run`, and the same run from settings that name files."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from reportgen.config import Config, Draft
from reportgen.config.baseline import model_or_report
from reportgen.config.gates import compared_columns
from reportgen.config.metrics import own_metrics
from reportgen.config.sources import dummy_settings, input_files
from reportgen.config.starter import majority_remark, starter
from reportgen.errors import InputError
from reportgen.evaluation.censoring import check_reach
from reportgen.inputs.bundle import Inputs
from reportgen.inputs.entry import read_inputs, take_inputs
from reportgen.inputs.outputs import with_output
from reportgen.models.spec import ModelSpec
from reportgen.report import Report
from reportgen.runner.suite import run_one_case, run_suite
from reportgen.runtime.borrowing import restoring_process
from reportgen.runtime.progress import Progress
from reportgen.study.cases.choice import OneCase


@restoring_process()
def run(
    model: Any,
    X: Any,
    y: Any,
    *,
    train: Any = None,
    sample_weight: Any = None,
    exposure: Any = None,
    positive_class: Any = None,
    threshold: float | None = None,
    groups: Any = None,
    id: Any = None,
    cluster: Any = None,
    date: Any = None,
    current: Any = None,
    predictions: Any = None,
    decisions: Any = None,
    cv: Any = None,
    time: Any = None,
    horizon: float | None = None,
    flag_share: float | None = None,
    negatives_kept: float | None = None,
    task: str | None = None,
    classes: list[Any] | None = None,
    favourable_class: Any = None,
    key: str | None = None,
    prepare: Any = None,
    higher_is: str | None = None,
    scaling: Mapping[str, float] | None = None,
    files: Any = None,
    family: str | None = None,
    power: float | None = None,
    quantile: float | None = None,
    baseline: Any = None,
    **settings: Any,
) -> Report:
    """Explain a fitted model on rows that it was not trained on.

    Args:
        model: An estimator, a booster, a function of a DataFrame, or a model's path. None with `predictions`.
        X: The test rows: a table, an array or a path.
        y: Their true outcomes, or the name of that column in `X`.
        train: The training data, as `(X, y)`, `(X, y, weight)` or one table that holds the target.
        sample_weight: Each row's weight, or a column's name. So are `id`, `date` and `predictions` given.
        exposure: Each row's exposure, such as years insured, or a column's name. `y` is then a total, and the model
            predicts a rate. `train` and `current` have that column, or come as `(X, y, exposure)`.
        positive_class: The class that a binary model is read as predicting. Default: its second.
        threshold: The prediction from which a row counts as positive. Default: the model's own, usually 0.5.
        groups: Columns to compare groups by: names, a Series or a DataFrame.
        cluster: What rows that belong together share, such as a customer: values or a column's name. Default: `id`.
        current: Recent rows, to check for drift: a table, or `(X, y)`. Outcomes that are pending may be missing.
        decisions: The decisions that were really taken, as values or a column's name. They are the ones judged.
        cv: To cross-validate: a number of folds, a scikit-learn splitter, or each row's fold as values or a column's
            name. `X` is then the training data, and `predictions` with named folds are out-of-fold ones.
        time: Each row's time to the event or to the end of its follow-up, or a column's name. `y` says which it was.
        horizon: The time by which the model predicts the event.
        flag_share: In place of `threshold`: the share of the rows that there is room to act on.
        negatives_kept: The share of the negative rows that the model was trained on.
        task: "binary", "multiclass" or "regression", for a function whose answers do not tell.
        classes: The labels in the order of a function's answers.
        favourable_class: The class that a person would want to be given, for comparing groups.
        key: The model's name, where `model` is a dict or a file of one.
        prepare: A function or fitted transformer that turns rows of `X` into the model's input; or its key or path.
        higher_is: "safer" for points that fall as the positive class gets likelier; `threshold` is then the cut-off.
        scaling: What points mean, as `{"points": 600, "odds": 50, "pdo": 20}`. They are then back-tested too.
        files: The paths of the files that a function loads. They enter the model's hash.
        family: "poisson", "gamma" or "tweedie" (with `power`), for a model of counts or costs that does not say.
        quantile: The quantile that the model predicts, where it does not say.
        baseline: A model to compare with, or an earlier report; either as an object or as a path.
        **settings: The other keys of report.yaml: `purpose`, `suite`, `card`, `gates`, `metrics`, `words` and so on.
            `output` is the block of that name, or which of the model's several targets to report on.

    Raises:
        InputError: The model, the data or a setting cannot be used.
    """
    if isinstance(settings.get("output"), Mapping):
        output = None
    else:
        output = settings.pop("output", None)
    draft = Draft(settings).overridden(
        {
            "data.horizon": horizon,
            "model.output": output,
            "model.flag_share": flag_share,
            "model.negatives_kept": negatives_kept,
            "model.key": key,
            "model.task": task,
            "model.favourable_class": favourable_class,
            "model.higher_is": higher_is,
            "model.scaling": scaling,
            "model.files": files,
            "model.family": family,
            "model.power": power,
            "model.quantile": quantile,
            "model.classes": None if classes is None else list(classes),
        }
    )
    config = draft.config()
    champion, earlier = model_or_report(baseline)
    read = partial(
        take_inputs,
        model,
        X,
        y,
        train=train,
        current=current,
        sample_weight=sample_weight,
        exposure=exposure,
        groups=groups,
        id=id,
        cluster=cluster,
        date=date,
        predictions=predictions,
        cv=cv,
        time=time,
        decisions=decisions,
        positive_class=positive_class,
        threshold=threshold,
        prepare=prepare,
        baseline=champion,
        compared=compared_columns(config.gates),
        breakdowns=config.suite.breakdowns(),
        dummies=dummy_settings(config),
        data_spec=config.data,
    )
    inputs = _matched(lambda spec: read(model_spec=spec), config)
    report = run_suite(inputs, draft.config(inputs), Progress(), earlier)
    report._output = config.output.model_dump(exclude={"dir", "formats"})
    report._is_new_run = True
    report._inputs = input_files(draft, config, model, X, train, current, prepare, baseline)
    return report


def _matched(read: Callable[[ModelSpec], Inputs], config: Config) -> Inputs:
    """What `read` gives for the model's settings, with the owner's metrics in its tasks."""
    metrics = own_metrics(config.metrics)
    return with_output(read, config.model).with_task(own_metrics=metrics).with_baseline_task(own_metrics=metrics)


def run_draft(draft: Draft, progress: Progress) -> tuple[Report, Config]:
    """Every mistake in the settings is raised before any analysis starts."""
    with draft.locating_errors():
        config = draft.config()
        config.output.check_folder()
        with progress.step("reading"):
            champion, earlier = model_or_report(config.baseline)
            compared = compared_columns(config.gates)
            dummies = dummy_settings(config)
            read = partial(read_inputs, data=config.data, baseline=champion, compared=compared, dummies=dummies)
            inputs = _matched(partial(read, breakdowns=config.suite.breakdowns()), config)
        config = draft.config(inputs)
        return run_suite(inputs, config, progress, earlier), config


def explain_draft(draft: Draft, case: OneCase, progress: Progress) -> tuple[Report, str]:
    """The report on one real row, and the data that the row is from."""
    with draft.locating_errors():
        config = draft.config()
        if config.model.path is None:
            raise InputError("explaining a case needs the model itself, and not only its predictions.", key="model")
        with progress.step("reading"):
            compared = compared_columns(config.gates)
            dummies = dummy_settings(config)
            inputs = _matched(partial(read_inputs, data=config.data, compared=compared, dummies=dummies), config)
        source, row = case.find(inputs.test, inputs.current)
        return run_one_case(inputs, draft.config(inputs), progress, row), source


def write_starter(draft: Draft, path: Path) -> str | None:
    """Write a commented config once the draft's model and data are known to work together, and return any warning."""
    if path.exists():
        raise InputError(f"{path} already exists. Remove it, or choose another file with --out.")
    config = draft.config()
    inputs = read_inputs(config.model, config.data)
    if inputs.task.horizon is not None:
        check_reach(inputs.test, inputs.task)
    text = starter(config, inputs, path, draft.values.get("purpose"))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return majority_remark(config, inputs)
