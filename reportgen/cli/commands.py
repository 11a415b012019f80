"""The commands and their options. Each imports what it needs when called, so that `--help` is quick."""

import atexit
import gc
import io
import logging
import sys
from pathlib import Path
from pkgutil import iter_modules
from typing import Annotated, Any

import typer

from reportgen.cli.preparing import are_large, prepare_for_run, prepare_to_render
from reportgen.errors import InputError, OutputError, suggest
from reportgen.outputs import formats as format_modules
from reportgen.runtime.borrowing import restoring_process
from reportgen.runtime.memory import collecting_as_usual, collecting_seldom, release_freed
from reportgen.runtime.worker import with_worker
from reportgen.version import __version__

GATE_FAILED = 1
BAD_INPUT = 2
INCOMPLETE = 3

app = typer.Typer(
    help="Explain a trained tabular model, and write its model card in HTML and PDF.",
    epilog="Exit codes: 0 all done; 1 a gate failed; 2 bad input, nothing written; 3 an analysis or output failed.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def option(help: str, metavar: str, *names: str) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, show_default=False)


Model = Annotated[Path | None, option("The fitted model's file, its MLflow address, or module:function.", "FILE")]
Key = Annotated[str | None, option("The model's name within a saved dict.", "NAME")]
Prepare = Annotated[str | None, option("What makes the model's input: module:function, a file or a key.", "NAME")]
Predictions = Annotated[list[str] | None, option("Recorded predictions; one column for each class.", "COLUMN")]
Data = Annotated[Path | None, option("Test data: rows that the model was not trained on.", "FILE")]
Target = Annotated[str | None, option("The column that the model predicts.", "COLUMN")]
Exposure = Annotated[str | None, option("For counts and costs: a column such as years insured.", "COLUMN")]
Train = Annotated[Path | None, option("Training data.", "FILE")]
Cv = Annotated[str | None, option("Cross-validate on the training data: so many folds, or their column.", "FOLDS")]
Time = Annotated[str | None, option("Times to the event, or to the end of follow-up.", "COLUMN")]
Horizon = Annotated[float | None, option("The time by which the model predicts the event.", "NUMBER")]
PositiveClass = Annotated[str | None, option("The class to explain. Default: the second.", "LABEL")]
Threshold = Annotated[float | None, option("The decision threshold. Default: the model's own.", "NUMBER")]
Groups = Annotated[list[str] | None, option("A column to compare groups by; may be repeated.", "COLUMN", "--group")]
Out = Annotated[Path | None, option("The folder to write to. Default: report.", "DIR")]
_FORMATS = ", ".join(module.name for module in iter_modules(format_modules.__path__))
Formats = Annotated[list[str] | None, option(f"Any of {_FORMATS}. Default: html,pdf.", "LIST", "--format")]
Template = Annotated[
    str | None, option("model_card (default), eu_annex_iv, validation, review, summary, monitoring, or a path.", "NAME")
]
Purpose = Annotated[str | None, option("lending, pricing, clinical, alerts, or a YAML file of your own.", "NAME")]
Reference = Annotated[Path | None, option("A house template for docx or pptx.", "FILE")]
Language = Annotated[str | None, option("The document's language: en (default) or zh.", "CODE")]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Print only errors and warnings.")]
Debug = Annotated[bool, typer.Option("--debug", help="Show where a failure happened.")]


def _show_version(asked: bool) -> None:
    if asked:
        print(f"reportgen {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command()
def run(
    config: Annotated[Path | None, typer.Argument(help="A report.yaml. Options override it.", metavar="CONFIG")] = None,
    model: Model = None,
    predictions: Predictions = None,
    key: Key = None,
    prepare: Prepare = None,
    data: Data = None,
    target: Target = None,
    exposure: Exposure = None,
    train: Train = None,
    cv: Cv = None,
    time: Time = None,
    horizon: Horizon = None,
    positive_class: PositiveClass = None,
    threshold: Threshold = None,
    groups: Groups = None,
    purpose: Purpose = None,
    baseline: Annotated[Path | None, option("A model, or an earlier report, to compare with.", "FILE")] = None,
    title: Annotated[str | None, option("The report's title.", "TEXT")] = None,
    privacy: Annotated[str | None, option("bands (default), aggregate or exact.", "LEVEL")] = None,
    seed: Annotated[int | None, option("The seed of every sample. Default: 0.", "NUMBER")] = None,
    out: Out = None,
    formats: Formats = None,
    template: Template = None,
    reference: Reference = None,
    language: Language = None,
    quiet: Quiet = False,
    debug: Debug = False,
) -> None:
    """Run the explanations and write the report."""
    if config is None and data is None and not (cv and train):
        raise InputError("give a config (reportgen run report.yaml), or --data, --target and --model or --predictions.")
    from reportgen.api import run_draft
    from reportgen.cli.terminal import summarise, watching
    from reportgen.config import Draft
    from reportgen.config.sources import input_files
    from reportgen.outputs.publish import check_destination, publish

    log_to_terminal(debug)
    draft = (Draft.read(config) if config else Draft({})).overridden(
        {
            **_model(model, key, prepare, predictions),
            **_inputs(positive_class, threshold, data, target, exposure, train, groups),
            **_design(cv, time, horizon, data, train),
            "purpose": _name_or_path(purpose),
            "baseline": baseline,
            "title": title,
            "privacy": privacy,
            "seed": seed,
            "output.dir": out,
            "output.formats": joined(formats),
            "output.template": _template(template),
            "output.reference": reference,
            "output.language": language,
        }
    )
    with draft.locating_errors():
        settings = draft.config()
        inputs = input_files(draft, settings)
        exported = getattr(dict(settings.suite)["reasons"], "export", False)
        check_destination(settings.output, inputs, besides=["reasons.csv"] if exported else [])
    is_large = are_large([settings.data.test, settings.data.train, settings.data.current])
    if not is_large:
        prepare_for_run(settings.output.formats)
    with watching(quiet) as progress:
        with collecting_as_usual():
            report, settings = run_draft(draft, progress)
        if is_large:
            # The tables and the model make room for the pages.
            gc.collect()
            release_freed()
        published = publish(report, settings.output, progress, inputs, is_new_run=True)
    summarise(published, quiet=quiet)
    if report.errored or published.failures:
        raise typer.Exit(INCOMPLETE)
    raise typer.Exit(0 if published.document.record.passed else GATE_FAILED)


@app.command()
def init(
    model: Model = None,
    predictions: Predictions = None,
    key: Key = None,
    prepare: Prepare = None,
    data: Data = None,
    target: Target = ...,  # type: ignore[assignment]
    exposure: Exposure = None,
    train: Train = None,
    cv: Cv = None,
    time: Time = None,
    horizon: Horizon = None,
    positive_class: PositiveClass = None,
    threshold: Threshold = None,
    groups: Groups = None,
    purpose: Purpose = None,
    out: Annotated[Path, option("The file to write. Default: report.yaml.", "FILE")] = Path("report.yaml"),
    template: Template = None,
    language: Language = None,
) -> None:
    """Check a model and its data, and write a commented report.yaml."""
    from reportgen.api import write_starter
    from reportgen.config import Draft

    draft = Draft({}).overridden(_model(model, key, prepare, predictions))
    given = _inputs(positive_class, threshold, data, target, exposure, train, groups)
    draft = draft.overridden(given | _design(cv, time, horizon, data, train) | {"purpose": purpose})
    with collecting_as_usual():
        remark = write_starter(draft.overridden({"output.template": template, "output.language": language}), out)
    if remark:
        print(remark)
    print(f"Wrote {out}. Fill in `card:`, then run: reportgen run {out}")


@app.command()
def render(
    report: Annotated[Path, typer.Argument(help="A report.json, its PDF, or its folder.")],
    out: Annotated[Path | None, option("The folder to write to. Default: the report's own.", "DIR")] = None,
    config: Annotated[
        Path | None, option("A report.yaml to take title, card, register and output from.", "FILE")
    ] = None,
    card: Annotated[Path | None, option("New text for the card, in Markdown or YAML.", "FILE")] = None,
    decision: Annotated[Path | None, option("A decision.yaml, as the deck's last slide saves it.", "FILE")] = None,
    formats: Formats = None,
    template: Template = None,
    reference: Reference = None,
    language: Language = None,
    quiet: Quiet = False,
    debug: Debug = False,
) -> None:
    """Make documents from a saved report. No model is loaded."""
    prepare_to_render(joined(formats))
    from reportgen.cli.terminal import summarise, watching
    from reportgen.outputs.folder import is_ours
    from reportgen.outputs.publish import output_to_render, publish
    from reportgen.report import load

    log_to_terminal(debug)
    folder = out or (report if report.is_dir() else report.parent)
    saved = load(report)
    if report.suffix.lower() == ".pdf" and is_ours(folder, "report.json"):
        # A PDF may hold fewer cases than the report.json that was written with it, and must not take that one's place.
        whole = load(folder)
        differing = {"results", "privacy"}
        if whole.model_dump(exclude=differing) == saved.model_dump(exclude=differing):
            saved = whole
    settings: dict[str, Any] = {}
    inputs: list[Path] = []
    if config or card:
        from reportgen.config.revision import revised

        saved, settings, inputs = revised(saved, config, card)
    if decision:
        from reportgen.config.decision import with_decision

        saved = with_decision(saved, decision)
        inputs = [*inputs, decision.absolute()]
    options = {"template": template, "reference": reference, "language": language}
    settings |= {name: value for name, value in options.items() if value is not None}
    output = output_to_render(saved, folder, settings, joined(formats))
    with watching(quiet) as progress:
        published = publish(saved, output, progress, inputs)
    summarise(published, quiet=quiet)
    raise typer.Exit(INCOMPLETE if published.failures else 0)


@app.command()
def schema(of: Annotated[str, typer.Argument(help="report or config.", metavar="[report|config]")] = "report") -> None:
    """Print the JSON Schema of report.json or of report.yaml."""
    import json

    from reportgen.analyses import report_schema
    from reportgen.config import Config

    if of not in ("report", "config"):
        raise InputError(f"there is no schema of {of!r}; choose 'report' or 'config'.")
    print(json.dumps(report_schema() if of == "report" else Config.model_json_schema(), indent=2))


@app.command("purpose")
def print_purpose(
    name: Annotated[str, typer.Argument(help="general, lending, pricing, clinical or alerts.", metavar="NAME")],
) -> None:
    """Print a built-in purpose, to copy and make your own."""
    from reportgen.render.purposes import PURPOSES, built_in_purposes

    if name not in built_in_purposes():
        raise InputError(f"there is no purpose {name!r}; {suggest(name, built_in_purposes())}")
    sys.stdout.buffer.write((PURPOSES / f"{name}.yaml").read_bytes())


def _name_or_path(purpose: str | None) -> str | Path | None:
    """A purpose's name, or its path, which on the command line is relative to the working folder."""
    if purpose and Path(purpose).is_file():
        return Path(purpose)
    return purpose


def joined(lists: list[str] | None) -> str | None:
    """Several lists as one: `--format html --format pdf` is `--format html,pdf`."""
    return ",".join(lists) if lists else None


def _model(model: Model, key: Key, prepare: Prepare, predictions: Predictions) -> dict[str, Any]:
    """The options that say where predictions come from, by the settings that they stand for."""
    preparation: Path | bool | None = None
    if prepare == "false":
        preparation = False
    elif prepare is not None:
        preparation = Path(prepare)
    return {
        "model.path": model,
        "model.key": key,
        "model.prepare": preparation,
        "data.predictions": predictions or None,
    }


def _inputs(
    positive_class: PositiveClass,
    threshold: Threshold,
    data: Data,
    target: Target,
    exposure: Exposure,
    train: Train,
    groups: Groups,
) -> dict[str, Any]:
    """The options that `run` and `init` share, by the settings that they stand for."""
    return {
        "model.positive_class": positive_class,
        "model.threshold": threshold,
        "data.test": data,
        "data.target": target,
        "data.exposure": exposure,
        "data.train": train,
        "data.groups": groups or None,
    }


def _design(
    cv: str | None, time: str | None, horizon: float | None, data: Path | None, train: Path | None
) -> dict[str, Any]:
    """The settings for cross-validation and a horizon. With --cv, --data may name the training data."""
    only_table = {"data.test": None, "data.train": data} if cv and not train else {}
    return {"data.cv": cv, "data.time": time, "data.horizon": horizon, **only_table}


def _template(given: str | None) -> str | Path | None:
    """A template's name, or its path, which on the command line is relative to the working folder."""
    from reportgen.render.settings import DOCUMENTS

    if given and given not in DOCUMENTS and Path(given).exists():
        return Path(given)
    return given


def log_to_terminal(debug: bool) -> None:
    logging.getLogger("reportgen").setLevel(logging.DEBUG if debug else logging.WARNING)
    if debug:
        logging.basicConfig(format="%(message)s")


def program() -> None:
    """The installed command: `main`, with a second process to render in."""
    # Python would otherwise spend a second at exit looking for cycles in memory that is about to be freed whole.
    atexit.register(gc.freeze)
    with collecting_seldom(), with_worker():
        main()


def main() -> None:
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        with restoring_process():
            app(prog_name="reportgen")
    except (InputError, OutputError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT if isinstance(error, InputError) else INCOMPLETE)
    except Exception:
        # Python's own exit code, 1, would say that a gate failed.
        sys.excepthook(*sys.exc_info())
        sys.exit(INCOMPLETE)
